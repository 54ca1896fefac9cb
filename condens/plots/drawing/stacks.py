"""The probabilities of a factor's levels, stacked from 0 to 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from condens.arrays import Matrix, Vector
from condens.plots.drawing.captions import legend
from condens.plots.drawing.style import COLOURS, INK

# Ordered levels go from light to dark, over this part of a colour map.
SHADES = (0.12, 0.85)
# A smaller share of a bar has no room for its label.
LEAST_LABELLED = 0.08
# The weights of red, green and blue in a colour's brightness (ITU-R BT.601).
LUMA = (0.299, 0.587, 0.114)


def level_colours(count: int, is_ordered: bool) -> list[Any]:
    if is_ordered:
        return list(colormaps["YlGnBu"](np.linspace(*SHADES, count)))
    return list(COLOURS[:count])


def draw_stacked_bars(
    ax: Axes,
    places: Vector,
    probabilities: Matrix,
    colours: Sequence[Any],
    thickness: float,
    *,
    sideways: bool,
    font: float | None = None,
) -> None:
    """Draw a bar at each place. `probabilities` is levels by places; a `font` labels them."""
    draw = ax.barh if sideways else ax.bar
    starts = probabilities.cumsum(axis=0) - probabilities
    for shares, start, colour in zip(probabilities, starts, colours, strict=True):
        bars = draw(places, shares, thickness, start, color=colour, linewidth=0)
        if font is not None:
            labels = [f"{share:.0%}" if share >= LEAST_LABELLED else "" for share in shares]
            ink = INK if np.dot(to_rgb(colour), LUMA) > 0.55 else "white"
            ax.bar_label(bars, labels, label_type="center", size=font, color=ink)


def level_legend(axes: Sequence[Axes], levels: Sequence[str], colours: Sequence[Any]) -> None:
    legend(axes, [Patch(color=colour) for colour in colours], levels, by_rows=True)
