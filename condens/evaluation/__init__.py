"""How well a model predicts: scores, diagnostics, summaries and comparisons."""
