"""Conditional density estimation with R-style formulas."""

from condens.models.compare import compare

__all__ = ["compare"]
__version__ = "0.1.0"
