"""What a model predicts for some rows: every type of `predict`, and draws."""
