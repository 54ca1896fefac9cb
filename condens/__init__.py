"""Conditional density estimation with R-style formulas."""

# `compiling` comes first: it takes the digest of the sources before any of them is imported.
from condens import compiling, families  # noqa: F401
from condens.api import cadet, cadet_forest, compare, load, ocde
from condens.fit import Fit, TreeFit
from condens.reports import Report
from condens.version import __version__ as __version__

__all__ = [
    "Fit",
    "Report",
    "TreeFit",
    "cadet",
    "cadet_forest",
    "compare",
    "families",
    "load",
    "ocde",
]
