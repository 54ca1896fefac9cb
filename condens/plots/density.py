"""A few rows' distributions, over a histogram of all the training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from condens.arrays import Vector
from condens.models.base import Model
from condens.plots.data.bands import AUTO, Bands
from condens.plots.data.chosen import ChosenRows
from condens.plots.data.notes import own_exposures_note
from condens.plots.data.response import PlottedResponse, plotted_responses
from condens.plots.data.shapes import density_shape, heights_and_masses, histogram
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish, legend
from condens.plots.drawing.curves import draw_band
from condens.plots.drawing.panels import ONE_PANEL, ONE_PANEL_AXIS, panels, size_of
from condens.plots.drawing.shapes import DensityShape, ResponseHistogram, draw_histogram
from condens.plots.drawing.style import BAND_ALPHA, COLOURS, GREY, PALE, POINTS_AN_INCH, line_style
from condens.plots.drawing.text import literal
from condens.plots.follow_up import mark_follow_up
from condens.prediction.bootstrap import Bootstrap

# The probability that the axis may leave out at each end.
TAIL = 0.01
MARKERS = "osD^vPX*"
# The distance in points between different rows' stems at an atom, and the most at a discrete value.
ATOM_STEM_GAP = 4
WIDEST_STEM_GAP = 12
# The axis makes room for a band up to this multiple of its curve's peak.
TALLEST_BAND = 1.5


def plot(
    model: Model,
    *,
    newdata: Any = None,
    x: str | None = None,
    by: Any = None,
    average: bool = False,
    hold: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    conf: Any = AUTO,
    bootstrap: Bootstrap | None = None,
    ax: Any = None,
) -> Any:
    responses = plotted_responses(model, margin, log)
    bands = Bands.of(model, bootstrap, conf)
    chosen = ChosenRows.of(model, newdata, x, hold, by, average, for_refits=bands.are_drawn)
    training = model.training
    size = ONE_PANEL.plus(responses[0].scale.room_lacking(ONE_PANEL_AXIS))
    axes = panels(ax, len(responses), size=size if len(responses) == 1 else None)
    notes = [chosen.note, bands.note()]
    any_curve = False
    for panel, response in zip(axes, responses, strict=True):
        predicted = response.marginal(chosen.distribution)
        response = response.covering_bulk(predicted, TAIL)
        shapes = _shapes(response, chosen, bands)
        observed = None if training is None else histogram(response, training)
        _draw_panel(panel, response, shapes, observed)
        notes += [response.beyond_axis_note(training), response.below_zero_note(predicted)]
        notes.append(mark_follow_up(panel, "x", model, response.scale))
        any_curve = any_curve or shapes[0].has_curve
    notes.append(own_exposures_note(model.design, training))
    if training is not None and training.observations.is_censored:
        notes.append(
            "The histogram is of the rows' estimated distribution, allowing for censoring."
        )
        if training.observations.entry is not None:
            notes.append("It is conditional on exceeding the least entry.")
    _draw_legend(axes, chosen.labels, as_curves=any_curve, with_histogram=training is not None)
    return finish(axes, notes)


def _shapes(response: PlottedResponse, chosen: ChosenRows, bands: Bands) -> list[DensityShape]:
    """The shape of each chosen distribution, with any confidence limits."""
    shapes = [density_shape(response, response.marginal(one)) for one in chosen.each()]
    if not bands.are_drawn:
        return shapes

    def values(fit: Model) -> list[Vector]:
        found = []
        for one, shape in zip(chosen.each(fit), shapes, strict=True):
            found += heights_and_masses(response, response.marginal(one), shape.points, shape.stems)
        return found

    limits = [estimate.limits for estimate in bands.estimates(values)]
    return [
        replace(shape, height_limits=limits[2 * k], mass_limits=limits[2 * k + 1])
        for k, shape in enumerate(shapes)
    ]


def _height_needed(shape: DensityShape) -> float:
    """The peak, with room for the band above it unless that would flatten the curve."""
    limits = shape.height_limits if shape.has_curve else shape.mass_limits
    if limits is None:
        return shape.peak
    return float(np.clip(np.nan_to_num(limits[1]).max(), shape.peak, TALLEST_BAND * shape.peak))


def _draw_panel(
    ax: Axes,
    response: PlottedResponse,
    shapes: Sequence[DensityShape],
    observed: ResponseHistogram | None,
) -> None:
    """Draw each shape. Point masses beside a density get an axis of their own, at the right."""
    scale = response.scale
    is_mixed = shapes[0].has_stems and shapes[0].has_curve
    stem_axes: Any = ax.twinx() if is_mixed else ax
    peaks = [_height_needed(shape) for shape in shapes]
    if observed is not None:
        draw_histogram(ax, observed, apart=not shapes[0].has_curve)
        peaks.append(observed.heights.max())
        if len(observed.atoms):
            at = scale.place(observed.atoms)
            width = ATOM_STEM_GAP * (len(shapes) + 1)
            stem_axes.vlines(at, 0, observed.masses, color=GREY, alpha=0.4, linewidth=width)
    for k, shape in enumerate(shapes):
        if shape.has_curve:
            draw_band(ax, scale, shape.points, shape.height_limits, COLOURS[k])
            ax.plot(shape.points, shape.heights, **line_style(k))
        if shape.has_stems:
            _draw_stems(stem_axes, scale, shape, k, len(shapes), is_mixed)
    scale.apply(ax, "x", pad=0.05 if is_mixed else 0)
    ax.set(ylim=(0, 1.08 * max(peaks) or 1), ylabel=literal(response.height_label))
    if is_mixed:
        stem_axes.set(ylim=(0, 1.02), ylabel="probability of a point mass (stems)")
        stem_axes.spines["top"].set_visible(False)


def _draw_stems(
    ax: Axes, scale: AxisScale, shape: DensityShape, k: int, n_shapes: int, is_mixed: bool
) -> None:
    """Draw the k-th shape's stems beside the others', by a shift that leaves their data alone."""
    if is_mixed:
        gap: float = ATOM_STEM_GAP
    else:
        room_for_a_value = POINTS_AN_INCH * size_of(ax).width / (len(shape.stems) + 1)
        gap = min(WIDEST_STEM_GAP, 0.7 * room_for_a_value / n_shapes)
    inches = gap * (k - (n_shapes - 1) / 2) / POINTS_AN_INCH
    shift = ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
    at = scale.place(shape.stems)
    style: dict[str, Any] = {"color": COLOURS[k], "transform": ax.transData + shift}
    if shape.mass_limits is not None:
        ax.vlines(at, *shape.mass_limits, linewidth=max(gap - 1, 3), alpha=2 * BAND_ALPHA, **style)
    ax.vlines(at, 0, shape.masses, linewidth=np.clip(gap / 3, 0.6, 1.5), **style)
    ax.plot(at, shape.masses, MARKERS[k], markersize=np.clip(gap + 1, 3, 5), **style)


def _draw_legend(
    axes: Sequence[Axes], labels: Sequence[str], as_curves: bool, with_histogram: bool
) -> None:
    handles: list[Any] = []
    for k in range(len(labels)):
        marker = {"color": COLOURS[k], "linestyle": "none", "marker": MARKERS[k], "markersize": 5}
        style: dict[str, Any] = line_style(k) if as_curves else marker
        handles.append(Line2D([], [], **style))
    if with_histogram:
        handles.append(Patch(color=PALE))
        labels = [*labels, "all training rows"]
    legend(axes, handles, labels)
