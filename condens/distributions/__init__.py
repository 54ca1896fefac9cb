"""Vectors of distributions: what every model predicts and every score consumes."""

from condens.distributions.base import Distribution, Measure
from condens.distributions.parametric import Parametric
from condens.distributions.stacked import Stacked

__all__ = ["Distribution", "Measure", "Parametric", "Stacked"]
