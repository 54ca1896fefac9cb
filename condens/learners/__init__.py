"""The cross-fitted regressions and classifiers that OCDE stacks. None knows of densities."""
