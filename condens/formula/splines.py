"""R's bs() and ns(). formulaic places other knots among ties, and has other natural splines.

Both functions take their arguments as formulaic's transforms do.
"""

from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.formula.values import State, as_tuple, flag

CUBIC = 3
# As in R, a quantile that falls on a boundary moves this share of the way to the next knot.
KNOT_SHIFT = 1 / 8


def with_state(transform: Any, state: State, /, *arguments: Any, **options: Any) -> Any:
    """Call one of formulaic's transforms, or one written like them."""
    return transform(*arguments, _state=state, **options)


def b_spline(
    x: Vector,
    df: int | None = None,
    knots: Any = None,
    degree: int = CUBIC,
    include_intercept: Any = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    *,
    _state: State,
    extrapolation: str = "extend",
) -> Any:
    """formulaic's B-splines, on the knots that R chooses."""
    from formulaic.transforms import TRANSFORMS

    intercept = flag(include_intercept)
    if not _state:
        lower_bound, upper_bound = _bounds(x, lower_bound, upper_bound)
        knots = _inner_knots(x, df, degree + intercept, knots, lower_bound, upper_bound)
    arguments = None, knots, degree, intercept, lower_bound, upper_bound, extrapolation
    return with_state(TRANSFORMS["bs"], _state, x, *arguments)


def natural_spline(
    x: Vector,
    df: int | None = None,
    knots: Any = None,
    include_intercept: Any = False,
    bounds: Any = None,
    *,
    _state: State,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Matrix:
    """R's ns(): cubic B-splines, combined so as to be linear from each boundary knot outward.

    Column k has the B-spline coefficients Q[:, k + 2], where QR is the Householder decomposition
    of the B-splines' second derivatives at the two boundary knots.
    """
    from scipy.interpolate import BSpline

    intercept = flag(include_intercept)
    if not _state:
        low, high = _bounds(x, *(sorted(bounds) if bounds else (lower_bound, upper_bound)))
        inner = _inner_knots(x, df, 1 + intercept, knots, low, high)
        if not all(low < knot < high for knot in inner) or low == high:
            raise ValueError(f"its knots must lie strictly between {low:g} and {high:g}")
        _state.update(lower_bound=low, upper_bound=high, knots=inner)
    low, high = _state["lower_bound"], _state["upper_bound"]
    padded = np.r_[[low] * (CUBIC + 1), _state["knots"], [high] * (CUBIC + 1)]
    used = np.eye(len(padded) - CUBIC - 1)[:, 0 if intercept else 1 :]
    # Adding 0 turns -0 into 0, whose sign would choose the other reflection.
    curvatures = BSpline(padded, used, CUBIC)([low, high], nu=2).T + 0.0
    spline = BSpline(padded, used @ np.linalg.qr(curvatures, mode="complete").Q[:, 2:], CUBIC)
    inside = x.clip(low, high)
    return spline(inside) + spline(inside, nu=1) * (x - inside)[:, None]


def _bounds(x: Vector, low: float | None, high: float | None) -> tuple[float, float]:
    return float(x.min() if low is None else low), float(x.max() if high is None else high)


def _inner_knots(
    x: Vector, df: int | None, least_df: int, given: Any, low: float, high: float
) -> list[float]:
    """The knots that were given, or else quantiles of the values between the bounds."""
    if given is not None:
        return sorted(map(float, as_tuple(given)))
    if df is None or df == least_df:
        return []
    if not isinstance(df, int) or df < least_df:
        raise ValueError(f"df must be a whole number, and at least {least_df}")
    inside = x[(x >= low) & (x <= high)]
    levels = np.linspace(0, 1, df - least_df + 2)[1:-1]
    knots = np.quantile(inside, levels) if len(inside) else np.array([low])
    if (knots == low).all() or (knots == high).all():
        # R has no full basis for values that are so heaped on a bound.
        return np.quantile(np.union1d(inside, [low, high]), levels).tolist()
    knots[knots == low] += KNOT_SHIFT * (knots[knots > low].min() - low)
    knots[knots == high] -= KNOT_SHIFT * (high - knots[knots < high].max())
    return knots.tolist()
