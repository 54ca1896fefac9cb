"""Quantiles or parameters against one predictor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Matrix, Vector
from condens.plots import canvas, cloud
from condens.plots.canvas import BLUE, COLOURS, DASHES, SMALL, literal
from condens.plots.cloud import Cloud
from condens.plots.scale import Scale

MOST_MARKED = 30
DASH = 0.35  # half the length of a level's dash


def curve(ax: Axes, scale: Scale, x: Vector, y: Vector, **style: Any) -> Any:
    """Draw a line, or for a factor a dash at each level, since nothing lies between levels."""
    if scale.levels:
        x, y = (x[:, None] + [-DASH, DASH, np.nan]).ravel(), np.repeat(y, 3)
    elif len(x) <= MOST_MARKED:
        style.update(marker="o", markersize=3)
    return ax.plot(x, y, **style)[0]


def quantiles(
    ax: Axes,
    across: Scale,
    up: Scale,
    x: Vector,
    levels: Vector,
    values: Matrix,
    rows: Cloud | None,
) -> None:
    """Draw a curve for each of the increasing `levels`; `values` is levels by `x`."""
    cloud.draw(ax, rows)
    labels, values = [f"{100 * level:g}%" for level in levels], up.place(values)
    for level, label, heights in zip(levels, labels, values, strict=True):
        dashes = "-" if abs(level - 0.5) < 0.3 else (0, (4, 1.5))
        width = 2.4 if level == 0.5 else 1.2
        curve(ax, across, x, heights, color=BLUE, linewidth=width, linestyle=dashes, label=label)
    across.apply(ax, "x", pad=0.01)
    up.apply(ax, "y", pad=0.03)
    _label_ends(ax, up, x[-1] + DASH * bool(across.levels), values[:, -1], labels)


def _label_ends(ax: Axes, up: Scale, x: float, ends: Vector, labels: Sequence[str]) -> None:
    """Write the labels where the curves end, in order, pushed apart where curves are close."""
    from scipy.optimize import isotonic_regression

    low, high = up.forward(np.array(ax.get_ylim()))
    wanted = 72 * canvas.extent([ax])[1] * (up.forward(ends) - low) / (high - low)
    steps = 1.3 * SMALL * np.arange(len(ends))
    shifts = np.maximum(isotonic_regression(wanted - steps).x, 0.8 * SMALL) + steps - wanted
    line = {"arrowstyle": "-", "color": BLUE, "linewidth": 0.5, "relpos": (0, 0.5), "shrinkB": 3}
    for label, end, shift in zip(labels, ends, shifts, strict=True):
        # Anchored to the data, a label stays with its curve if the user changes the limits.
        ax.annotate(
            label,
            (x, end),
            (15, shift),
            textcoords="offset points",
            va="center",
            size=SMALL,
            color=BLUE,
            weight="bold" if label == "50%" else "normal",
            arrowprops={**line, "patchA": None},
        )


def parameter(
    ax: Axes, across: Scale, x: Vector, name: str, by_family: dict[str, Vector]
) -> list[Any]:
    """Draw one parameter, with a line for each family; it is NaN where another family holds."""
    lines = [
        curve(ax, across, x, values, color=COLOURS[k % len(COLOURS)], linestyle=DASHES[k % 4])
        for k, values in enumerate(by_family.values())
    ]
    across.apply(ax, "x", pad=0.02)
    ax.set_ylabel(literal(name))
    return lines
