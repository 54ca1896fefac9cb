"""Tick labels that never overprint."""

import itertools
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from condens.plots.drawing.style import POINTS_AN_INCH

# The least space between two labels, in points. Side by side they need more, or they read as one.
GAPS = {"x": 2.0, "y": 0.0}
# A tick this far outside an axis, as a fraction of its length, differs from its end by rounding.
END_TOLERANCE = 1e-9


class TickThinner(Artist):
    """Where a panel's tick labels would collide, show only every second one, or third, and so on.

    A panel's size is not known until its figure is laid out, and the user may change it. So this
    is an artist, which draws nothing but is called before the axes each time that they are drawn.
    """

    zorder = -1

    def __init__(self, ax: Any) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._ax = ax
        self._hidden: list[Text] = []

    def draw(self, renderer: Any) -> None:
        for label in self._hidden:
            label.set_visible(True)
        self._hidden = []
        for axis, side in ((self._ax.xaxis, "x"), (self._ax.yaxis, "y")):
            gap = GAPS[side] * self._ax.figure.dpi / POINTS_AN_INCH
            for labels in _shown_labels(axis):
                boxes = [label.get_window_extent(renderer).padded(gap / 2) for label in labels]
                stride = _least_stride(boxes)
                self._hidden += [label for k, label in enumerate(labels) if k % stride]
        for label in self._hidden:
            label.set_visible(False)


def _shown_labels(axis: Axis) -> list[list[Text]]:
    """The labels within the axis's limits, on one side of the panel and on the other."""
    axis.get_majorticklabels()  # which brings the ticks' places and texts up to date
    low, high = sorted(axis.get_view_interval())
    slack = END_TOLERANCE * (high - low)
    ticks = [
        tick for tick in axis.get_major_ticks() if low - slack <= tick.get_loc() <= high + slack
    ]
    sides = [tick.label1 for tick in ticks], [tick.label2 for tick in ticks]
    return [[label for label in side if label.get_visible() and label.get_text()] for side in sides]


def _least_stride(boxes: Sequence[Bbox]) -> int:
    for stride in itertools.count(1):
        if not any(one.overlaps(other) for one, other in itertools.pairwise(boxes[::stride])):
            break
    return stride
