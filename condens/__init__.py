"""Conditional density estimation with R-style formulas."""

from condens import families
from condens.models.cadet import cadet, cadet_forest
from condens.models.ocde import ocde
from condens.models.verbs.compare import compare
from condens.storage import load

__all__ = ["cadet", "cadet_forest", "compare", "families", "load", "ocde"]
__version__ = "0.1.0"
