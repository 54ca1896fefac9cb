"""Conditional density estimation with R-style formulas."""

__version__ = "0.1.0"
