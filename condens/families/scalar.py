"""Scalar functions that a family's `fit` may call, in Python or compiled."""

import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from condens.arrays import Matrix, Vector

C = TypeVar("C", bound=Callable[..., Any])

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)
# A variance below this fraction of the mean square is the rounding of the sums that gave it.
LEAST_RELATIVE_VARIANCE = 1e-12
# The floor on sd / mean lies between these. Below the first, scipy's densities lose their accuracy.
# The second is for values far smaller than the resolution, such as 1e-9 standing in for 0 among
# whole numbers.
LEAST_CV, HIGHEST_CV_FLOOR = 1e-5, 0.3

# The compiler is handed these on first use, so that importing a family does not import numba.
_UNDECLARED: list[Callable[..., Any]] = []
_DECLARING = threading.Lock()


def compilable(function: C) -> C:
    _UNDECLARED.append(function)
    return function


def declare_to_numba() -> None:
    """Let compiled code call the `compilable` functions."""
    from numba.extending import register_jitable

    with _DECLARING:
        while _UNDECLARED:
            register_jitable(error_model="numpy")(_UNDECLARED.pop())


@compilable
def xlogx(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@compilable
def floored_variance(variance: float, mean_square: float, least_sd: float) -> float:
    """Floor a variance at the response's resolution, and above the rounding of its own sums."""
    return max(variance, least_sd * least_sd, LEAST_RELATIVE_VARIANCE * mean_square)


@compilable
def least_cv(least_sd: float, mean: float) -> float:
    """The floor on sd / mean."""
    return min(max(least_sd / mean, LEAST_CV), HIGHEST_CV_FLOOR)


@compilable
def digamma_trigamma(x: float) -> tuple[float, float]:
    """Both functions, by their recurrences up to 8 and their asymptotic series from there."""
    first, second = 0.0, 0.0
    while x < 8:
        first -= 1 / x
        second += 1 / (x * x)
        x += 1
    r = 1 / x
    s = r * r
    series = 1 / 12 - s * (
        1 / 120 - s * (1 / 252 - s * (1 / 240 - s * (1 / 132 - s * 691 / 32760)))
    )
    first += math.log(x) - r / 2 - s * series
    second += r + s / 2 + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s / 30)))
    return first, second


def tabulate(x: Vector, y: Vector, pieces: int = 2000) -> Matrix:
    """Tabulate a smooth function, known at unevenly spaced x, for `look_up`.

    Some MLEs invert a special function. Its inverse, tabulated once, saves the split search a
    Newton loop for every candidate. Row 0 holds the start and the scale; each other row a cubic.
    """
    from scipy.interpolate import CubicSpline

    order = np.argsort(x)
    even = np.linspace(x.min(), x.max(), pieces + 1)
    cubics = CubicSpline(np.arange(pieces + 1), CubicSpline(x[order], y[order])(even)).c.T
    return np.ascontiguousarray(np.vstack([[even[0], pieces / np.ptp(even), 0, 0], cubics]))


@compilable
def look_up(table: Matrix, x: float) -> float:
    """A tabulated function at x, or at the nearer end of the table."""
    position = (x - table[0, 0]) * table[0, 1]
    position = min(position, len(table) - 1.0000001) if position > 0 else 0.0
    row = int(position) + 1
    t = position - int(position)
    return ((table[row, 0] * t + table[row, 1]) * t + table[row, 2]) * t + table[row, 3]
