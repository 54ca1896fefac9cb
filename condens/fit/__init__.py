"""Fitted models as users hold them."""

from condens.fit.base import Fit, unwrapped
from condens.fit.tree import TreeFit

__all__ = ["Fit", "TreeFit", "unwrapped"]
