"""Highest-density regions of two columns of a vector response."""

from typing import Any

import numpy as np

from condens.arrays import Array
from condens.errors import InputError
from condens.models.base import Model
from condens.plots.data import regions
from condens.plots.data.chosen import ChosenRows
from condens.plots.data.response import plotted_responses
from condens.plots.drawing.captions import finish
from condens.plots.drawing.panels import Inches, panels
from condens.plots.drawing.regions import draw_regions
from condens.plots.drawing.scatter import draw_scatter
from condens.prediction.predictions import margin_position

SIZE = Inches(5.6, 5.4)


def plot(
    model: Model,
    *,
    newdata: Any = None,
    x: str | None = None,
    hold: Any = None,
    margin: Any = None,
    level: Any = None,
    ax: Any = None,
) -> Any:
    pair = _pair(model, margin)
    chosen = ChosenRows.of(model, newdata, x, hold)
    levels = regions.region_levels(level, len(chosen.labels))

    def project(y: Array) -> Array:
        return y[..., pair]

    is_exact = regions.free_dimensions(model.measure) == 2
    if is_exact:
        surfaces = [regions.exact_surface(one, levels, project) for one in chosen.each()]
    else:
        surfaces = [regions.smoothed_surface(one, levels, pair) for one in chosen.each()]

    (panel,) = panels(ax, size=SIZE)
    notes = [regions.levels_note(levels), chosen.note]
    if model.training is not None:
        scatter, scatter_note = regions.training_scatter(model.training, project)
        draw_scatter(panel, scatter)
        notes.append(scatter_note)
    draw_regions(panel, surfaces, chosen.labels)
    inside = np.vstack([each.points[each.heights >= each.cuts[-1]] for each in surfaces])
    responses = plotted_responses(model, log=False)
    across, up = (responses[k].covering(values) for k, values in zip(pair, inside.T, strict=True))
    across.scale.apply(panel, "x", pad=0.02)
    up.scale.apply(panel, "y", pad=0.02)
    notes += [across.beyond_axis_note(model.training), up.beyond_axis_note(model.training)]
    if not is_exact:
        notes.append("The regions are smoothed from simulated draws.")
    return finish([panel], notes)


def _pair(model: Model, margin: Any) -> list[int]:
    """The positions of the two columns to draw."""
    response = model.design.response
    if regions.free_dimensions(model.measure) < 2:
        raise InputError(
            f'kind="contour" needs a response that varies in two columns, unlike {response.label}.'
            '\nUse kind="density" or "heatmap".'
        )
    if margin is None:
        margin = [0, 1]
    pair = []
    if np.ndim(margin) == 1:
        positions = [margin_position(model, each) for each in margin]
        pair = [k for k in positions if k is not None]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InputError(f"margin must name two columns, as in {list(response.names[:2])}.")
    for k in pair:
        if not regions.has_plain_density(model.measure.margins[k]):
            raise InputError(
                f'Contours need a density, but "{response.names[k]}" is discrete, has a point '
                'mass or is an angle.\nUse kind="density".'
            )
    return pair
