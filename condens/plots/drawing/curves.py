"""A quantity against one predictor."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from condens.arrays import Vector
from condens.plots.drawing.axis import AxisScale

# A predictor with at most this many values is drawn at those alone, each with a marker.
FEW_VALUES = 30
HALF_DASH = 0.35


def draw_curve(ax: Axes, x_scale: AxisScale, x: Vector, y: Vector, **style: Any) -> Line2D:
    """Draw a line, or for a factor a dash at each level, since nothing lies between levels."""
    if x_scale.levels:
        x = (x[:, None] + [-HALF_DASH, HALF_DASH, np.nan]).ravel()
        y = np.repeat(y, 3)
    elif len(x) <= FEW_VALUES:
        style.update(marker="o", markersize=3)
    (line,) = ax.plot(x, y, **style)
    return line
