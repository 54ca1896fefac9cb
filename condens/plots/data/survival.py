"""Fitted and estimated survival curves, in the units of a response's axis."""

from typing import NamedTuple

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.plots.data.empirical import Empirical
from condens.plots.data.response import PlottedResponse
from condens.plots.data.shapes import CURVE_LEVELS, CURVE_POINTS


class Line(NamedTuple):
    points: Vector
    heights: Vector


def fitted_survival(response: PlottedResponse, one: Distribution) -> Line:
    """One row's survival function, with an upright step at each point mass."""
    points = survival_points(response, one)
    return Line(response.scale.place(np.repeat(points, 2)), survival_heights(one, points))


def survival_points(response: PlottedResponse, one: Distribution) -> Vector:
    measure, scale = response.measure, response.scale
    points = np.concatenate([scale.grid(CURVE_POINTS), one.ppf(CURVE_LEVELS)])
    points = measure.nearest(points[(points >= scale.low) & (points <= scale.high)])
    return np.union1d(points, [scale.low, scale.high, *measure.atoms])


def survival_heights(one: Distribution, points: Vector) -> Vector:
    """The survival just before each point, and then at it."""
    after = one.sf(points)
    return np.column_stack([after + one.mass(points), after]).ravel()


def estimated_survival(response: PlottedResponse, estimate: Empirical, at_entry: float) -> Line:
    """The rows' own curve. It is relative to the survival `at_entry`, of which they say nothing."""
    points, heights = estimate.survival_curve()
    scale = response.scale
    points = scale.place(points)
    if estimate.entry == -np.inf and estimate.lower[0] > -np.inf:
        points, heights = np.append(min(scale.low, points[0]), points), np.append(1, heights)
    if scale.log:
        points = np.maximum(points, scale.ends_with_zero[0] / 2)
    return Line(points, at_entry * heights)
