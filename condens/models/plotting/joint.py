"""The plots of a vector response's joint density."""

from collections.abc import Callable
from typing import Any

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.models.fit import Fit
from condens.models.model import Model
from condens.models.plotting.along import thinned
from condens.models.plotting.chosen import Chosen, choose
from condens.models.plotting.response import margins
from condens.models.plotting.surfaces import exact, smoothed
from condens.models.verbs.forecast import margin_position
from condens.models.verbs.points import check_level
from condens.plots import canvas, cloud, density
from condens.plots import joint as drawing
from condens.plots.cloud import Cloud
from condens.plots.joint import CORNERS, Surface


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
    whole = len(measure.margins) - measure.simplex == 2
    surfaces = [
        exact(one, levels, lambda y: y[..., pair]) if whole else smoothed(one, levels, pair)
        for one in chosen.each()
    ]
    (panel,) = canvas.panels(ax, size=(5.6, 5.4))
    notes = _draw(panel, model, chosen, surfaces, levels, lambda y: y[..., pair])
    inside = np.vstack([each.points[each.heights >= each.cuts[-1]] for each in surfaces])
    for k, side, reached in zip(pair, "xy", inside.T, strict=True):
        column = margins(model, k, log=False)[0].covering(reached)
        column.scale.apply(panel, side, pad=0.02)
        notes.append(column.beyond(model.training))
    notes.append("The regions are smoothed from simulated draws." * (not whole))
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
    surfaces = [exact(one, levels, lambda y: y @ CORNERS) for one in chosen.each()]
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
        f"Shaded: the smallest regions that hold {shares} of the probability.",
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
