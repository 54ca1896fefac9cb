"""The plots of a vector response's joint density."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Measure
from condens.errors import InputError
from condens.models.fit import Fit
from condens.models.forecast import margin_position
from condens.models.model import Model
from condens.models.plotting.along import thinned
from condens.models.plotting.chosen import Chosen, choose
from condens.models.plotting.response import margins
from condens.models.points import check_level
from condens.plots import canvas, cloud, density
from condens.plots import joint as drawing
from condens.plots.cloud import Cloud
from condens.plots.joint import CORNERS, Surface
from condens.seeds import stream

# 4,000 draws put a region's probability within 0.016 of its level, 19 times in 20.
DRAWS, SMOOTHED_DRAWS, SIDE = 4000, 20_000, 90


def _is_continuous(measure: Measure) -> bool:
    return not (measure.discrete or measure.atoms or measure.period)


def has_contours(measure: Measure) -> bool:
    return len(measure.margins) - measure.simplex > 1 and all(map(_is_continuous, measure.margins))


def is_triangle(measure: Measure) -> bool:
    return measure.simplex and len(measure.margins) == 3 and has_contours(measure)


def contour(
    fit: Fit,
    *,
    newdata: Any = None,
    x: str | None = None,
    hold: Any = None,
    margin: Any = None,
    level: Any = None,
    ax: Any = None,
) -> Any:
    model, measure = fit._model, fit._model.measure
    pair, chosen = _pair(model, margin), choose(model, newdata, x, hold)
    levels = _levels(level, chosen)
    exact = len(measure.margins) - measure.simplex == 2
    surfaces = [
        _exact(one, levels, lambda y: y[..., pair]) if exact else _smoothed(one, levels, pair)
        for one in chosen.each()
    ]
    (panel,) = canvas.panels(ax, size=(5.6, 5.4))
    notes = _draw(panel, model, chosen, surfaces, levels, lambda y: y[..., pair])
    inside = np.vstack([each.points[each.heights >= each.cuts[-1]] for each in surfaces])
    for k, side, reached in zip(pair, "xy", inside.T, strict=True):
        column = margins(model, k, log=False)[0].covering(reached)
        column.scale.apply(panel, side, pad=0.02)
        notes.append(column.beyond(model.training))
    notes.append("The regions are smoothed from simulated draws." * (not exact))
    return canvas.finish([panel], notes)


def simplex(
    fit: Fit,
    *,
    newdata: Any = None,
    x: str | None = None,
    hold: Any = None,
    level: Any = None,
    ax: Any = None,
) -> Any:
    model = fit._model
    if not is_triangle(model.measure):
        other = "contour" if has_contours(model.measure) else "density"
        raise InputError(
            'kind="simplex" needs a joint density of three shares that sum to 1, and this fit of '
            f'{model.design.response.label} is not one.\nUse kind="{other}".'
        )
    chosen = choose(model, newdata, x, hold)
    levels = _levels(level, chosen)
    surfaces = [_exact(one, levels, lambda y: y @ CORNERS) for one in chosen.each()]
    (panel,) = canvas.panels(ax, size=(5.6, 6.0))
    notes = _draw(panel, model, chosen, surfaces, levels, lambda y: y @ CORNERS)
    drawing.triangle(panel, model.design.response.names)
    return canvas.finish([panel], notes)


def _levels(level: Any, chosen: Chosen) -> Vector:
    if level is None:
        # Two rings each for more rows than this are a tangle.
        level = [0.5, 0.9] if len(chosen.labels) <= 2 else 0.8
    levels = list(level) if np.ndim(level) and len(level) else [level]
    for each in levels:
        check_level(each)
    return np.unique(levels)


def _pair(model: Model, margin: Any) -> list[int]:
    """The positions of the two columns to draw."""
    measure, response = model.measure, model.design.response
    if len(measure.margins) - measure.simplex < 2:
        raise InputError(
            f'kind="contour" needs a response that varies in two columns, unlike {response.label}.'
            '\nUse kind="density" or "heatmap".'
        )
    given = [0, 1] if margin is None else list(margin) if np.ndim(margin) == 1 else []
    pair = [k for each in given if (k := margin_position(model, each)) is not None]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InputError(f"margin must name two columns, as in {list(response.names[:2])}.")
    for k in pair:
        if not _is_continuous(measure.margins[k]):
            raise InputError(
                f'Contours need a density, but "{response.names[k]}" is discrete, has a point '
                'mass or is an angle.\nUse kind="density".'
            )
    return pair


def _draw(
    ax: Any,
    model: Model,
    chosen: Chosen,
    surfaces: list[Surface],
    levels: Vector,
    project: Callable[[Array], Array],
) -> list[str]:
    shares = " and ".join(f"{100 * level:g}%" for level in levels)
    notes = [
        f"Lines bound the smallest regions that hold {shares} of the probability.",
        chosen.note,
    ]
    if (frame := model.training) is not None:
        rows, sampled = thinned(np.arange(len(frame)))
        across, up = project(frame.observed[rows]).T
        cloud.draw(ax, Cloud(across, up, frame.counts[rows]))
        notes += [sampled or "Points are the training rows."]
    drawing.contours(ax, surfaces)
    density.key([ax], chosen.labels, curves=True, marginal=False)
    return notes


def _exact(one: Distribution, levels: Vector, project: Callable[[Array], Array]) -> Surface:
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
    axes = [np.linspace(each.min() - 0.5, each.max() + 0.5, SIDE) for each in white]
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


def _smoothed(one: Distribution, levels: Vector, pair: list[int]) -> Surface:
    """Two of more columns, whose joint density no model gives. Each cut still holds its level."""
    from scipy.ndimage import gaussian_filter

    draws: Matrix = one.rvs(SMOOTHED_DRAWS, stream(0, "regions"))[:, 0, pair]
    centre, root = draws.mean(0), np.linalg.cholesky(np.cov(draws.T))
    white = np.linalg.solve(root, (draws - centre).T)
    ends = np.quantile(white, [0.0005, 0.9995], axis=1).T + np.array([-0.5, 0.5])
    counts, *edges = np.histogram2d(white[0], white[1], bins=SIDE, range=ends)
    heights = gaussian_filter(counts, 2.0, mode="constant")
    order = np.argsort(-heights, axis=None)
    enough = np.searchsorted(counts.ravel()[order].cumsum(), levels * len(draws))
    axes = [(each[1:] + each[:-1]) / 2 for each in edges]
    points = centre + np.stack(np.meshgrid(*axes, indexing="ij"), -1) @ root.T
    return Surface(points, heights, heights.ravel()[order[enough.clip(max=len(order) - 1)]])
