"""Cross-fitted regressions and classifiers on numeric matrices. None knows of densities."""
