"""A tree beside its leaves' distributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from condens.arrays import Vector
from condens.notation import percent
from condens.plots import canvas
from condens.plots.canvas import BLUE, GREY, INK, PALE, RED, SMALL, inches, literal
from condens.plots.scale import Scale
from condens.plots.shapes import Histogram, Shape, draw_histogram

ROW_INCHES, COLUMN_INCHES = 0.58, 4.2
# Within a row of height 1: where its baseline is, and how high a distribution rises.
BASE, RISE = 0.4, 0.8
MOST_LABELLED_SPIKES = 3


@dataclass(frozen=True)
class Branch:
    """A node, in depth-first order: its parent's position, its condition and a leaf's caption."""

    parent: int
    condition: str
    caption: str = ""


@dataclass(frozen=True)
class Column:
    """One response: for each leaf from the top, its fit and, if they are known, its rows."""

    scale: Scale
    shapes: Sequence[Shape]
    histograms: Sequence[Histogram | None]


def draw(
    branches: Sequence[Branch], columns: Sequence[Column], notes: Sequence[str], ax: Any
) -> Any:
    """Draw the tree and a panel for each column. One unit of height is a leaf, from 0 down."""
    labels = [_wrapped(branch.condition) for branch in branches]
    x, y = _layout(branches, labels)
    captions = {k: branch.caption for k, branch in enumerate(branches) if branch.caption}
    tree_width = x.max() + max(map(inches, captions.values())) + 0.1
    # In the user's Axes the tree's text must shrink to fit, so it gets the larger share.
    each = max(COLUMN_INCHES / len(columns), 2.2) if ax is None else 2.4
    widths = [tree_width, *[each] * len(columns)]
    height = max(ROW_INCHES * len(captions), min(0.9 * len(captions) + 0.8, 3.6))
    size = (sum(widths) + 0.4, height + 1.0)
    axes = canvas.panels(ax, len(widths), columns=len(widths), size=size, widths=widths)
    font = SMALL
    if ax is not None:
        width, height = canvas.extent(axes[:1])
        font *= min(1, width / tree_width, 1.2 * height / (ROW_INCHES * len(captions)))
    _draw_branches(axes[0], branches, labels, x, y, font)
    for k, caption in captions.items():
        axes[0].text(x.max() + 0.06, y[k], literal(caption), va="center", size=font, color=INK)
    axes[0].set(xlim=(0, tree_width), ylim=(0.5 - len(captions), 0.5))
    axes[0].set_axis_off()
    for panel, column in zip(axes[1:], columns, strict=True):
        pairs = list(zip(column.shapes, column.histograms, strict=True))
        peaks = [
            max(shape.peak, 0 if rows is None else rows.heights.max()) for shape, rows in pairs
        ]
        for row, pair in enumerate(pairs):
            peak = max(peaks) if column.scale.levels else peaks[row]
            _draw_leaf(panel, column.scale, *pair, -row - BASE, RISE / (peak or 1), font)
        column.scale.apply(panel, "x", pad=0.02)
        panel.set(ylim=axes[0].get_ylim(), yticks=[])
        panel.spines["left"].set_visible(False)
        if not column.scale.levels:
            panel.grid(axis="x", color="#EEEEEE", linewidth=0.6)
        panel.set_axisbelow(True)
        if len(captions) > 12 and not column.scale.levels:
            panel.tick_params(labeltop=True)
    whole = canvas.finish(axes, notes)
    return axes[1] if len(columns) == 1 else whole


def _wrapped(condition: str) -> str:
    """At most four lines, which is what a row has room for."""
    width = 20
    while (text := canvas.wrapped(condition, width)).count("\n") > 3 + condition.count("\n"):
        width += 4
    return text


def _layout(branches: Sequence[Branch], labels: Sequence[str]) -> tuple[Vector, Vector]:
    """Where each node's line ends: in inches across, and in rows down."""
    x, y = np.zeros(len(branches)), np.zeros(len(branches))
    leaves = [k for k, branch in enumerate(branches) if branch.caption]
    y[leaves] = -np.arange(len(leaves))
    for k, branch in enumerate(branches):
        x[k] = (x[branch.parent] if k else 0) + (inches(labels[k]) + 0.28 if labels[k] else 0.12)
    for k in range(len(branches) - 1, 0, -1):
        y[branches[k].parent] += y[k] / 2
    return x, y


def _draw_branches(
    ax: Axes, branches: Sequence[Branch], labels: Sequence[str], x: Vector, y: Vector, font: float
) -> None:
    lines, box = [], {"facecolor": ax.figure.get_facecolor(), "edgecolor": "none", "pad": 1.5}
    for k, branch in enumerate(branches):
        start = (x[branch.parent], y[branch.parent]) if k else (0, y[0])
        lines.append([start, (start[0], y[k]), (x.max() if branch.caption else x[k], y[k])])
        if labels[k]:
            text = literal(labels[k])
            ax.text(start[0] + 0.12, y[k], text, va="center", size=font, bbox=box, in_layout=False)
    ax.add_collection(LineCollection(lines, colors=GREY, linewidths=1, clip_on=False))


def _draw_leaf(
    ax: Axes,
    scale: Scale,
    shape: Shape,
    rows: Histogram | None,
    base: float,
    unit: float,
    font: float,
) -> None:
    ax.axhline(base, color=PALE, linewidth=0.6)
    if rows is not None:
        draw_histogram(ax, rows, apart=not len(shape.points), base=base, unit=unit)
    if len(shape.points):
        heights = np.where(unit * shape.heights > RISE * 1.12, np.nan, unit * shape.heights)
        ax.plot(shape.points, base + heights, color=BLUE, linewidth=1.4)
    if not len(shape.spikes):
        return
    beside_curve, spikes = len(shape.points) > 0, scale.place(shape.spikes)
    # A stem beside a density has its own scale, on which the full height is probability 1.
    unit = RISE if beside_curve else unit
    if rows is not None and len(rows.spikes):
        tops = base + unit * rows.masses
        ax.vlines(scale.place(rows.spikes), base, tops, color="#BBBBBB", linewidth=6)
    colour, tops = RED if beside_curve else BLUE, base + unit * shape.masses
    ax.vlines(spikes, base, tops, color=colour, linewidth=1.1)
    ax.plot(spikes, tops, "o", color=colour, markersize=3 if len(spikes) < 30 else 2)
    if len(spikes) <= (MOST_LABELLED_SPIKES if beside_curve else 5 * bool(scale.levels)):
        for spike, top, mass in zip(spikes, tops, shape.masses, strict=True):
            side = -1 if beside_curve and spike > scale.grid(3)[1] else 1
            ax.annotate(
                percent(mass),
                (spike, max(top, base + 0.15 * beside_curve)),
                (5 * side, 0 if beside_curve else 5),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
                size=font - 1,
                color=colour,
            )
