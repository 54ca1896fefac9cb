"""A few distributions over a histogram."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from condens.plots import canvas
from condens.plots.canvas import COLOURS, DASHES, GREY, PALE, literal
from condens.plots.scale import Scale
from condens.plots.shapes import Histogram, Shape, draw_histogram

MARKERS = "osD^vPX*"


def draw(
    ax: Axes, scale: Scale, unit: str, shapes: Sequence[Shape], marginal: Histogram | None
) -> None:
    """Draw each shape. Point masses beside a density get an axis of their own, at the right."""
    peaks = [shape.peak for shape in shapes]
    if marginal is not None:
        draw_histogram(ax, marginal, apart=not len(shapes[0].points))
        peaks.append(marginal.heights.max())
    mixed = len(shapes[0].spikes) > 0 and len(shapes[0].points) > 0
    spike_axes: Any = ax.twinx() if mixed else ax
    if marginal is not None and len(marginal.spikes):
        at, width = scale.place(marginal.spikes), 4 * len(shapes) + 4
        spike_axes.vlines(at, 0, marginal.masses, color=GREY, alpha=0.4, linewidth=width)
    for k, shape in enumerate(shapes):
        if len(shape.points):
            ax.plot(shape.points, shape.heights, color=COLOURS[k], linestyle=DASHES[k % 4])
        if len(shape.spikes):
            _draw_spikes(spike_axes, scale, shape, k, len(shapes), mixed)
    scale.apply(ax, "x", pad=0.05 * mixed)
    ax.set(ylim=(0, 1.08 * max(peaks) or 1), ylabel=literal(unit))
    if mixed:
        spike_axes.set(ylim=(0, 1.02), ylabel="probability of a point mass (stems)")
        spike_axes.spines["top"].set_visible(False)


def _draw_spikes(ax: Axes, scale: Scale, shape: Shape, k: int, count: int, mixed: bool) -> None:
    """Stems of different shapes stand side by side, by a shift that leaves their data alone."""
    slot = 72 * canvas.extent([ax])[0] / (len(shape.spikes) + 1)
    gap = 4 if mixed else min(12, 0.7 * slot / count)
    shift = ScaledTranslation(gap * (k - (count - 1) / 2) / 72, 0, ax.figure.dpi_scale_trans)
    at = scale.place(shape.spikes)
    style: dict[str, Any] = {"color": COLOURS[k], "transform": ax.transData + shift}
    ax.vlines(at, 0, shape.masses, linewidth=np.clip(gap / 3, 0.6, 1.5), **style)
    ax.plot(at, shape.masses, MARKERS[k], markersize=np.clip(gap + 1, 3, 5), **style)


def key(axes: Sequence[Axes], labels: Sequence[str], curves: bool, marginal: bool) -> None:
    """Name each shape, and the histogram."""
    handles: list[Any] = [
        Line2D([], [], color=COLOURS[k], linestyle=DASHES[k % 4])
        if curves
        else Line2D([], [], color=COLOURS[k], linestyle="none", marker=MARKERS[k], markersize=5)
        for k in range(len(labels))
    ]
    if marginal:
        handles, labels = [*handles, Patch(color=PALE)], [*labels, "all training rows"]
    canvas.legend(axes, handles, labels)
