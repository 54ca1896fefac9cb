"""Vectors of distributions: what every model predicts and every score consumes."""

from condens.distributions.base import Distribution
from condens.distributions.concatenated import Concatenated
from condens.distributions.measure import Measure
from condens.distributions.parametric import Parametric

__all__ = ["Concatenated", "Distribution", "Measure", "Parametric"]
