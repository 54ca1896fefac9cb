"""One row's joint density on a grid, with the heights that bound its densest regions."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, special

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution
from condens.plots.joint import Surface
from condens.seeds import stream

# 4,000 draws put a region's probability within 0.016 of its level, 19 times in 20.
DRAWS, SMOOTHED_DRAWS, SIDE = 4000, 20_000, 90


def exact(one: Distribution, levels: Vector, project: Callable[[Array], Array]) -> Surface:
    """A density of two free coordinates, cut where Hyndman's (1996) sample of heights says."""
    draws, shares = one.rvs(DRAWS, stream(0, "regions"))[:, 0], one.measure.simplex
    # A grid that is even in logarithms resolves a density that crowds an edge.
    logged = bool((draws > 0).all() and not one.margin(0).cdf(0)[0] and not one.margin(1).cdf(0)[0])
    free = draws[:, :2]
    if logged:
        free = np.log(free / draws[:, 2:] if shares else free)
    # So does one along the draws' own axes, for a density that is a thin ridge.
    centre, root = free.mean(0), np.linalg.cholesky(np.cov(free.T))
    white = np.linalg.solve(root, (free - centre).T)
    # It is finest in the middle, where the contours are, however far the draws stray.
    ends = np.arcsinh([white.min(1) - 0.5, white.max(1) + 0.5])
    axes = np.sinh(np.linspace(ends[0], ends[1], SIDE)).T
    points = centre + np.stack(np.meshgrid(*axes, indexing="ij"), -1) @ root.T
    if shares and logged:
        points = special.softmax(np.insert(points, 2, 0, -1), -1)
    elif shares:
        points = np.concatenate([points, 1 - points.sum(-1, keepdims=True)], -1)
    elif logged:
        points = np.exp(points)
    cuts = np.quantile(one.logpdf(draws), 1 - levels, method="nearest")
    heights = np.clip(one.logpdf(points), cuts[-1] - 10, cuts[0] + 10)
    return Surface(project(points), heights, cuts)


def smoothed(one: Distribution, levels: Vector, pair: list[int]) -> Surface:
    """Two of more columns, whose joint density no model gives. Each cut still holds its level."""
    draws: Matrix = one.rvs(SMOOTHED_DRAWS, stream(0, "regions"))[:, 0, pair]
    centre, root = draws.mean(0), np.linalg.cholesky(np.cov(draws.T))
    white = np.linalg.solve(root, (draws - centre).T)
    ends = np.quantile(white, [0.0005, 0.9995], axis=1).T + np.array([-0.5, 0.5])
    counts, *edges = np.histogram2d(white[0], white[1], bins=SIDE, range=ends)
    heights = ndimage.gaussian_filter(counts, 2.0, mode="constant")
    order = np.argsort(-heights, axis=None)
    enough = np.searchsorted(counts.ravel()[order].cumsum(), levels * len(draws))
    axes = [(each[1:] + each[:-1]) / 2 for each in edges]
    points = centre + np.stack(np.meshgrid(*axes, indexing="ij"), -1) @ root.T
    return Surface(points, heights, heights.ravel()[order[enough.clip(max=len(order) - 1)]])
