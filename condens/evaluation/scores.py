"""Proper scoring rules, as a loss for each row: lower is better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions import Distribution
from condens.evaluation.cde import cde_loss
from condens.evaluation.crps import crps


def log_loss(distribution: Distribution, y: Array) -> Vector:
    return -distribution.logpdf(y)


def pinball(distribution: Distribution, y: Vector, at: Vector) -> Vector:
    """The check loss of the quantiles at the levels `at`, averaged over the levels."""
    levels = at[:, None]
    excess = y - distribution.ppf(levels)
    return (excess * (levels - (excess < 0))).mean(axis=0)


def interval_score(lower: Vector, upper: Vector, y: Vector, level: float) -> Vector:
    """An interval's length, plus 2 / (1 - level) times the distance by which it misses."""
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return upper - lower + 2 / (1 - level) * miss


@dataclass(frozen=True)
class Rule:
    """A scoring rule.

    Attributes
    ----------
    loss
        Takes the distributions, the responses, and the `options` by name.
    points
        About how many points it evaluates at once for a row, which sets the size of a chunk.
    """

    loss: Callable[..., Vector]
    options: tuple[str, ...] = ()
    takes_factor: bool = False
    takes_vector: bool = False
    points: int = 8


def _interval(
    distribution: Distribution, y: Vector, level: float, tail: float | None = None
) -> Vector:
    tail = (1 - level) / 2 if tail is None else tail
    if tail == 0:
        return np.full(len(y), np.inf)
    lower, upper = distribution.ppf(np.array([[tail], [1 - tail]]))
    return interval_score(lower, upper, y, level)


RULES = {
    "log": Rule(log_loss, takes_factor=True, takes_vector=True),
    "crps": Rule(crps, points=64),
    "cde": Rule(cde_loss, takes_factor=True, points=256),
    "pinball": Rule(pinball, ("at",), points=32),
    "interval": Rule(_interval, ("level",)),
}
