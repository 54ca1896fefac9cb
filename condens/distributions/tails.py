"""Probabilities held from both sides, P(Y <= y) with P(Y > y), so that no tail rounds away."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import special

from condens.arrays import Array

Tails: TypeAlias = tuple[Array, Array]  # the probability at or below a point, and above it

LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2
# Beyond this normal score a tail probability underflows.
FARTHEST = 37.0


def normal_score(below: Array, above: Array) -> Array:
    """The standard normal quantile of a level given from both sides."""
    return np.where(below < above, 1, -1) * special.ndtri(np.minimum(below, above))


def normal_tails(score: Array) -> Tails:
    smaller = special.ndtr(-np.abs(score))
    return np.where(score < 0, smaller, 1 - smaller), np.where(score < 0, 1 - smaller, smaller)


def between(start: Tails, end: Tails) -> Array:
    """The probability from one point to a higher one, taken from the nearer tail."""
    return np.maximum(np.where(end[0] < start[1], end[0] - start[0], start[1] - end[1]), 0)


def log_between(
    start: Tails, end: Tails, width: Array | float, log_density: Callable[[], Array]
) -> Array:
    """The log probability of a cell.

    Where that underflows, the density within the cell times its `width` still tells how far out
    the cell is. An open cell counts as one unit wide.
    """
    with np.errstate(divide="ignore"):
        out = np.log(between(start, end))
        lost = out == -np.inf
        if not lost.any():
            return out
        return np.where(lost, log_density() + np.log(np.where(np.isinf(width), 1, width)), out)
