"""The table of `Fit.effects` as a figure: curves with bands, or for levels dots with bars."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from condens.arrays import Array, Vector
from condens.effects.table import Effects, effects
from condens.effects.treatment import DEFAULT_QUANTILES
from condens.errors import InputError
from condens.formula.columns import as_numbers, content_of, level_label, plain
from condens.models.base import Model
from condens.plots.drawing.axis import MANY_LEVELS, AxisScale
from condens.plots.drawing.captions import finish, legend
from condens.plots.drawing.curves import Slot, draw_band, draw_curve, panels_along
from condens.plots.drawing.panels import set_title
from condens.plots.drawing.style import GREY, line_style
from condens.prediction.bootstrap import DEFAULT_CONF, Bootstrap
from condens.prediction.predict import TYPES, takes_default_grid

# A continuous predictor's curve passes through these of its quantiles.
CURVE_QUANTILES = np.linspace(0.01, 0.99, 25)
# With more points in at= than this, they run along the axis even if the predictor is continuous.
MOST_POINTS_AS_CURVES = 8
MOST_CURVES_OR_PANELS = 12
# How an axis names the types whose own names would not do.
MEANINGS = {
    "cdf": "CDF",
    "survival": "survival function",
    "limited_mean": "limited mean",
    "tail_mean": "tail mean",
}


class Dimension(NamedTuple):
    """An axis of `Effects.figures`: where its entries stand along a scale, and what each is."""

    axis: int
    scale: AxisScale
    positions: Vector
    labels: Sequence[str]

    @classmethod
    def of(cls, axis: int, name: str, values: pd.Series, *, as_levels: bool) -> "Dimension":
        is_float = values.dtype.kind == "f" and not as_levels
        shown = [f"{each:g}" if is_float else level_label(each) for each in values]
        labels = [f"{name} = {each}" for each in shown]
        if as_levels:
            return cls(axis, AxisScale.of_levels(name, tuple(shown)), np.arange(len(shown)), labels)
        positions = as_numbers(plain(values))
        finite = positions[np.isfinite(positions)] if np.isfinite(positions).any() else np.zeros(1)
        scale = AxisScale.spanning(name, finite.min(), finite.max())
        return cls(axis, replace(scale, date=content_of(values) == "date"), positions, labels)


def plot(
    model: Model,
    *,
    x: str | None = None,
    type: str = "mean",
    at: Any = None,
    values: Any = None,
    contrast: bool = False,
    by: Any = None,
    newdata: Any = None,
    conf: float = DEFAULT_CONF,
    margin: str | int | None = None,
    bootstrap: Bootstrap | None = None,
    ax: Any = None,
) -> Any:
    if x is None and len(model.design.variables) > 1:
        example = model.design.variables[0]
        raise InputError(f'The "effects" plot needs the column to set, as in x="{example}".')
    is_a_curve_of_at = np.size(at) > MOST_POINTS_AS_CURVES or takes_default_grid(type, at)
    found = effects(
        model,
        bootstrap,
        x or next(iter(model.design.variables), ""),
        type,
        at=at,
        values=values,
        contrast=contrast,
        by=by,
        newdata=newdata,
        conf=conf,
        margin=margin,
        quantiles=DEFAULT_QUANTILES if is_a_curve_of_at else CURVE_QUANTILES,
    )
    along, curves, across = _arranged(found, has_levels=bool(model.measure.levels))
    # Panels by curves by figures by places along the axis.
    figures = found.figures.transpose(across.axis, curves.axis, 1, along.axis)
    x_scale = along.scale
    if x_scale.levels:
        is_sorted = len(x_scale.levels) > MANY_LEVELS
        order = (
            np.argsort(np.nan_to_num(figures[0, 0, 0], nan=-np.inf))
            if is_sorted
            else along.positions[::-1]
        )
        x_scale = x_scale.stood_up(order)
    y_scale = _scale_of_figures(found, model)

    axes = panels_along(ax, x_scale, len(across.labels), slots=len(curves.labels))
    for panel, title, of_panel in zip(axes, across.labels, figures, strict=True):
        lines = _draw_panel(panel, x_scale, y_scale, along.positions, of_panel)
        if contrast:
            (panel.axvline if x_scale.upright else panel.axhline)(0, color=GREY, linewidth=0.8)
        if len(axes) > 1:
            set_title(panel, title)
    if len(lines) > 1:
        legend(axes, lines, curves.labels)
    lone = [each.labels[0] for each in (curves, across) if len(each.labels) == 1 and each.labels[0]]
    return finish(axes, _notes(found, lone))


def _arranged(found: Effects, has_levels: bool) -> tuple[Dimension, Dimension, Dimension]:
    """What runs along the axis, what tells the curves apart, and what the panels."""
    question, treatment = found.question, found.question.treatment
    as_levels = treatment.has_arms or len(found.values) == 1
    values = Dimension.of(2, treatment.name, found.values, as_levels=as_levels)
    subgroups, points = (Dimension(axis, AxisScale("", 0, 1), np.zeros(1), [""]) for axis in (0, 3))
    if found.subgroups is not None:
        subgroups = Dimension.of(0, str(found.subgroups.name), found.subgroups, as_levels=True)
    if question.labels is not None:
        name = "quantile level" if TYPES[question.type].at == "levels" else found.response
        points = Dimension.of(3, name, question.labels.to_series(), as_levels=has_levels)

    n_points = len(points.labels)
    if not has_levels and n_points > (1 if as_levels else MOST_POINTS_AS_CURVES):
        arranged = points, values, subgroups
    elif len(values.labels) == 1 and len(subgroups.labels) > 1:
        arranged = subgroups, points, values
    else:
        arranged = (values, points, subgroups) if n_points > 1 else (values, subgroups, points)
    for each in arranged[1:]:
        if len(each.labels) > MOST_CURVES_OR_PANELS:
            raise InputError(
                f"The plot has room for {MOST_CURVES_OR_PANELS} values of {each.scale.label}, not "
                f"{len(each.labels):,}.\nAsk for fewer, with values=, at= or by=."
            )
    return arranged


def _scale_of_figures(found: Effects, model: Model) -> AxisScale:
    question = found.question
    shown = found.figures[:, [0, 2, 3]].ravel()
    shown = np.append(shown[np.isfinite(shown)], [0] if question.contrast else [])
    if not np.isfinite(found.figures[:, 0]).any():
        raise InputError("No estimate is finite, so there is nothing to draw. See fit.effects().")
    meaning = MEANINGS.get(question.type, question.type)
    if question.type == "density" and model.measure.discrete:
        meaning = "probability"
    label = f"{meaning} of {found.response}"
    label = f"difference in the {label}" if question.contrast else label
    return AxisScale.spanning(label, shown.min(), shown.max())


def _draw_panel(
    ax: Axes, x_scale: AxisScale, y_scale: AxisScale, x: Vector, curves: Array
) -> list[Any]:
    lines, order = [], np.argsort(x)
    # An infinite limit runs off the panel.
    bounds = y_scale.ends + np.ptp(y_scale.ends) * np.array([-1, 1])
    for k, (estimate, _, *limits) in enumerate(curves[:, :, order]):
        style, ends = line_style(k), np.clip(limits, *bounds)
        if x_scale.levels:
            places = Slot(len(curves) - 1 - k, len(curves)).middle(x_scale, x)
            ax.hlines(places, *ends, color=style["color"])
            lines += ax.plot(estimate, places, "o", color=style["color"], markersize=5)
        else:
            draw_band(ax, x_scale, x[order], ends, style["color"])
            lines.append(draw_curve(ax, x_scale, x[order], estimate, linewidth=2, **style))
    x_scale.apply(ax, x_scale.side, pad=0.02)
    y_scale.apply(ax, x_scale.other_side, pad=0.05)
    return lines


def _notes(found: Effects, lone_labels: Sequence[str]) -> list[str]:
    question = found.question
    places = [f"for {' and '.join(lone_labels)}"] if lone_labels else []
    if question.contrast:
        places.append(f"against {question.treatment.label(0)}")
    notes = [f"Shown {', '.join(places)}." if places else ""]
    source = "Doubly robust estimates" if found.is_corrected else "The model's predictions"
    notes.append(f"{source}, averaged over the rows.")
    if not np.isnan(found.figures[:, 2]).all():
        kind = "confidence" if found.is_corrected else "bootstrap"
        notes.append(f"With pointwise {100 * question.conf:g}% {kind} limits.")
    return notes
