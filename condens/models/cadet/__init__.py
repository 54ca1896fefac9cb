"""CADET: trees and forests with a parametric distribution in each leaf."""

from condens.models.cadet.entry import cadet, cadet_forest

__all__ = ["cadet", "cadet_forest"]
