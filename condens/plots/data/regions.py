"""Highest-density regions of a vector response, from its density on a grid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage, special

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Measure
from condens.formula import Frame
from condens.limits import MOST_CURVES, check_length
from condens.plots.data.thinning import thinned
from condens.plots.drawing.regions import DensitySurface
from condens.plots.drawing.scatter import Scatter
from condens.prediction.points import check_level
from condens.seeds import stream

# From points of the response to points of the plane, along the last axis.
Projection = Callable[[Array], Array]

# 4,000 draws put a region's probability within 0.016 of its level, 19 times in 20.
DRAWS = 4000
SMOOTHED_DRAWS = 20_000
GRID_SIDE = 90
# How far a grid reaches beyond the draws, in their standard deviations.
GRID_PAD = 0.5
# The smoothing kernel's standard deviation, in cells.
BANDWIDTH = 2.0
# Log densities are clipped this far beyond the contours' own, which makes them finite.
LOG_DENSITY_PAD = 10


def free_dimensions(measure: Measure) -> int:
    """How many columns of a vector response can vary, given that shares sum to 1."""
    return len(measure.margins) - 1 if measure.simplex else len(measure.margins)


def has_plain_density(measure: Measure) -> bool:
    """Whether one column has a density on the line, and nothing else."""
    return not (measure.has_point_masses or measure.period)


def has_contours(measure: Measure) -> bool:
    return free_dimensions(measure) > 1 and all(map(has_plain_density, measure.margins))


def region_levels(level: Any, n_rows: int) -> Vector:
    """Read ``level=``: the probabilities inside each row's contours, in increasing order."""
    check_length("level", level, MOST_CURVES)
    if level is None:
        # Two rings each for more rows than this are a tangle.
        level = [0.5, 0.9] if n_rows <= 2 else 0.8
    levels = list(level) if np.ndim(level) and len(level) else [level]
    for each in levels:
        check_level(each)
    return np.unique(levels)


def levels_note(levels: Vector) -> str:
    listed = " and ".join(f"{100 * level:g}%" for level in levels)
    return f"Shaded: the smallest regions that hold {listed} of the probability."


def training_scatter(frame: Frame, project: Projection) -> tuple[Scatter, str]:
    """The training rows as points of the plane, and a note that says what they are."""
    rows, thinning_note = thinned(np.arange(len(frame)))
    shown = frame.observations.take(rows)
    x, y = project(shown.y).T
    return Scatter(x, y, shown.weights), thinning_note or "Points are the training rows."


@dataclass(frozen=True)
class PlaneWhitening:
    """The map ``z = inverse(root) @ (y - centre)``, which gives some draws unit covariance.

    A grid in z follows the draws' own axes, and so resolves a density that is a thin ridge.
    """

    centre: Vector
    root: Matrix

    @classmethod
    def of(cls, draws: Matrix) -> PlaneWhitening:
        return cls(draws.mean(axis=0), np.linalg.cholesky(np.cov(draws.T)))

    def whitened(self, draws: Matrix) -> Matrix:
        """The draws' z, with a row for each coordinate."""
        return np.linalg.solve(self.root, (draws - self.centre).T)

    def grid(self, first: Vector, second: Vector) -> Array:
        """The points y at every pair of these coordinates of z."""
        z = np.stack(np.meshgrid(first, second, indexing="ij"), axis=-1)
        return self.centre + z @ self.root.T


def exact_surface(one: Distribution, levels: Vector, project: Projection) -> DensitySurface:
    """One row's log density, for a response with two free dimensions.

    The region of probability p is cut at the 1 - p quantile of log f(Y), over draws of Y
    (Hyndman, 1996).
    """
    draws = one.rvs(DRAWS, stream(0, "regions"))[:, 0]
    points = _points_around(one, draws)
    cuts = np.quantile(one.logpdf(draws), 1 - levels, method="nearest")
    heights = np.clip(one.logpdf(points), cuts[-1] - LOG_DENSITY_PAD, cuts[0] + LOG_DENSITY_PAD)
    return DensitySurface(project(points), heights, cuts)


def _points_around(one: Distribution, draws: Matrix) -> Array:
    """A grid of points of the response that covers its draws."""
    is_positive = (draws > 0).all() and not any(one.margin(k).cdf(0)[0] for k in (0, 1))
    free = draws[:, :2]
    # A grid that is even in logarithms, or log ratios, resolves a density that crowds an edge.
    if is_positive and one.measure.simplex:
        log_ratios = _grid_around(np.log(free / draws[:, 2:]))
        return special.softmax(np.insert(log_ratios, 2, 0, axis=-1), axis=-1)
    if is_positive:
        return np.exp(_grid_around(np.log(free)))
    points = _grid_around(free)
    if one.measure.simplex:
        return np.concatenate([points, 1 - points.sum(axis=-1, keepdims=True)], axis=-1)
    return points


def _grid_around(draws: Matrix) -> Array:
    """A grid that is finest in the middle, where the contours are, however far the draws stray."""
    whitening = PlaneWhitening.of(draws)
    z = whitening.whitened(draws)
    low, high = np.arcsinh([z.min(axis=1) - GRID_PAD, z.max(axis=1) + GRID_PAD])
    return whitening.grid(*np.sinh(np.linspace(low, high, GRID_SIDE)).T)


def smoothed_surface(one: Distribution, levels: Vector, pair: Sequence[int]) -> DensitySurface:
    """A smoothed histogram of draws of two columns out of more, whose density no model gives.

    The region of probability p is the fewest of the highest cells that hold p of the draws.
    """
    draws = one.rvs(SMOOTHED_DRAWS, stream(0, "regions"))[:, 0, pair]
    whitening = PlaneWhitening.of(draws)
    z = whitening.whitened(draws)
    ends = np.quantile(z, [0.0005, 0.9995], axis=1).T + np.array([-GRID_PAD, GRID_PAD])
    counts, *edges = np.histogram2d(z[0], z[1], bins=GRID_SIDE, range=ends)
    heights = ndimage.gaussian_filter(counts, BANDWIDTH, mode="constant")
    highest_first = np.argsort(-heights, axis=None)
    needed = np.searchsorted(counts.ravel()[highest_first].cumsum(), levels * len(draws))
    cuts = heights.ravel()[highest_first[needed.clip(max=heights.size - 1)]]
    middles = [(each[1:] + each[:-1]) / 2 for each in edges]
    return DensitySurface(whitening.grid(*middles), heights, cuts)
