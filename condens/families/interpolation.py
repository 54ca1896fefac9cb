"""A costly smooth function of one number, at many points."""

from collections.abc import Callable

import numpy as np

from condens.arrays import Vector

# A spline is quicker than the function itself once there are this many points to a knot.
POINTS_A_KNOT = 2
# Knots beyond the points, which keep them from the spline's less accurate ends.
SPARE_KNOTS = 5


def interpolated(function: Callable[[Vector], Vector], x: Vector, spacing: float) -> Vector:
    """The function at x, by a quintic spline with knots at multiples of `spacing` if that pays."""
    from scipy.interpolate import PPoly, splrep

    first = np.floor(x.min() / spacing) - SPARE_KNOTS
    last = np.ceil(x.max() / spacing) + SPARE_KNOTS
    if POINTS_A_KNOT * (last - first) < len(x):
        knots = spacing * np.arange(first, last + 1)
        values = function(knots)
        if np.isfinite(values).all():
            return PPoly.from_spline(splrep(knots, values, k=5))(x)
    return function(x)
