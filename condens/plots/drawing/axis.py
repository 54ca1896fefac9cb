"""An axis of numbers, dates or levels."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from condens.arrays import Array, Vector
from condens.plots.drawing.panels import Inches, size_of
from condens.plots.drawing.style import SMALL_FONT
from condens.plots.drawing.text import literal, text_width, wrapped

MOST_LEVEL_TICKS = 150
# More levels than this are many: they run up a panel where they can, in smaller type.
MANY_LEVELS = 12
# In characters: the lines of a level's label beside an axis or turned, and those tried under one.
LONGEST_LEVEL_LINE = 60
LEVEL_LINES = (40, 24, 16, 12, 8)
MOST_LEVEL_LINES = 3
# The room for a line of a level's label along an axis, and the most for all of them, in inches.
LEVEL_INCHES, MOST_LEVELS_INCHES = 0.17, 26.0
# The size of matplotlib's tick labels, in points.
TICK_FONT = 10
LOG_TICK_INCHES = 0.6
LABEL_CHARACTERS_AN_INCH = 12
# The least padding of a logarithmic axis that shows 0, as a fraction of its length.
PAD_BESIDE_ZERO = 0.03

Side = Literal["x", "y"]


@dataclass(frozen=True)
class AxisScale:
    """What an axis is called, what it spans and how its ticks read.

    Attributes
    ----------
    zero
        Where a logarithmic axis shows the value 0, apart from the rest.
    levels
        A factor's levels, which stand at 0, 1, ...
    date, whole
        Whether the values are days since 1970, or whole numbers.
    places
        Where each level stands instead, if the levels run up the panel.
    """

    label: str
    low: float
    high: float
    log: bool = False
    zero: float | None = None
    levels: tuple[str, ...] = ()
    date: bool = False
    whole: bool = False
    places: tuple[int, ...] = ()

    @classmethod
    def spanning(cls, label: str, low: float, high: float) -> AxisScale:
        """An axis of numbers, which has some length even if its ends are equal."""
        margin = 0 if high > low else 0.1 * (abs(low) or 1)
        return cls(label, low - margin, high + margin)

    @classmethod
    def of_levels(cls, label: str, levels: tuple[str, ...]) -> AxisScale:
        return cls(label, -0.5, len(levels) - 0.5, levels=levels)

    def stood_up(self, order: Vector) -> AxisScale:
        """The same levels running up the panel, in this order from the bottom."""
        return replace(self, places=tuple(np.argsort(order).tolist()))

    @property
    def upright(self) -> bool:
        return bool(self.places)

    @property
    def side(self) -> Side:
        """Which of a panel's axes this is, if it is a predictor's."""
        return "y" if self.upright else "x"

    @property
    def other_side(self) -> Side:
        return "x" if self.upright else "y"

    def across_and_up(self, own: Any, other: Any) -> tuple[Any, Any]:
        """Coordinates along a predictor's axis and along the other, in matplotlib's order."""
        return (other, own) if self.upright else (own, other)

    @property
    def tick_labels(self) -> list[str]:
        """The levels' labels, where nothing but their length limits them."""
        return [wrapped(level, LONGEST_LEVEL_LINE) for level in self.levels]

    def length_for_levels(self, least_lines: float = 1) -> float:
        """The inches of axis that the levels need, if their labels are at right angles to it."""
        lines = max([least_lines, *(label.count("\n") + 1 for label in self.tick_labels)])
        return min(LEVEL_INCHES * lines * len(self.levels), MOST_LEVELS_INCHES)

    @property
    def longest_label(self) -> float:
        """In inches."""
        font = SMALL_FONT if len(self.levels) > MANY_LEVELS else TICK_FONT
        return max((text_width(label, font) for label in self.tick_labels), default=0)

    def room_lacking(self, inches: float) -> Inches:
        """What a figure must add for the levels' labels, under a panel of this width."""
        if not self.levels or self.labels_across(inches):
            return Inches(0, 0)
        return Inches(max(self.length_for_levels() - inches, 0), self.longest_label)

    def labels_across(self, inches: float) -> tuple[list[str], float] | None:
        """The levels' labels and their size, to stand side by side in this width, if they can."""
        room = 0.9 * inches / len(self.levels)
        for font, characters in itertools.product((TICK_FONT, SMALL_FONT), LEVEL_LINES):
            labels = [wrapped(level, characters) for level in self.levels]
            if all(
                label.count("\n") < MOST_LEVEL_LINES and text_width(label, font) <= room
                for label in labels
            ):
                return labels, font
        return None

    @property
    def ends(self) -> Vector:
        return np.array([self.low, self.high])

    @property
    def ends_with_zero(self) -> Vector:
        return np.array([self.zero or self.low, self.high])

    def forward(self, values: Array) -> Array:
        """Values in the units in which the axis is even."""
        return np.log10(values) if self.log else values

    def inverse(self, even: Array) -> Array:
        return 10**even if self.log else even

    def grid(self, size: int) -> Vector:
        if self.log:
            return np.geomspace(self.low, self.high, size)
        return np.linspace(self.low, self.high, size)

    def place(self, values: Array) -> Array:
        """Where values are drawn."""
        if self.upright:
            return np.array(self.places, float)[values.astype(int)]
        return values if self.zero is None else np.where(values == 0, self.zero, values)

    def apply(self, ax: Axes, side: Side, pad: float = 0.0) -> None:
        """Set up one axis of a panel, with `pad` of its length free at each end."""
        if self.zero:
            pad = max(pad, PAD_BESIDE_ZERO)
        if self.upright:
            pad = 0
        ends = self.forward(self.ends_with_zero)
        ends = ends + np.ptp(ends) * pad * np.array([-1, 1])
        if self.log:
            ax.set(**{f"{side}scale": "log"})
        ax.set(**{f"{side}lim": self.inverse(ends)})

        axis = ax.xaxis if side == "x" else ax.yaxis
        inches = size_of(ax).width if side == "x" else size_of(ax).height
        label = f"{self.label} (log scale)" if self.log else self.label
        characters = max(int(LABEL_CHARACTERS_AN_INCH * inches), 20)
        axis.set_label_text(literal(wrapped(label, characters)))
        if self.levels:
            self._level_ticks(axis, inches, horizontal=side == "x")
        elif self.date:
            locator = dates.AutoDateLocator(minticks=3, maxticks=8)
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))
        elif self.log:
            self._log_ticks(axis, inches)
        else:
            self._number_ticks(axis, span=np.ptp(ends))

    def _number_ticks(self, axis: Axis, span: float) -> None:
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=self.whole))
        if 1e3 < span < 1e7:
            needs_commas = max(-self.low, self.high) >= 1e4
            axis.set_major_formatter(_tick_label if needs_commas else ticker.ScalarFormatter())

    def _level_ticks(self, axis: Axis, inches: float, horizontal: bool) -> None:
        fitting = self.labels_across(inches) if horizontal else None
        is_few_beside = not horizontal and len(self.levels) <= MANY_LEVELS
        labels, font = fitting or (self.tick_labels, TICK_FONT if is_few_beside else SMALL_FONT)
        places = self.place(np.arange(len(labels)))
        shown = np.argsort(places)[:: math.ceil(len(labels) / MOST_LEVEL_TICKS)]
        axis.set_ticks(places[shown], [literal(labels[k]) for k in shown])
        if font != TICK_FONT:
            axis.set_tick_params(labelsize=font)
        if horizontal and fitting is None:
            axis.set_tick_params(labelrotation=90)

    def _log_ticks(self, axis: Axis, inches: float) -> None:
        ticks = self._round_values(most=max(inches / LOG_TICK_INCHES, 3))
        ticks = ticks[(ticks >= self.low) & (ticks <= self.high)]
        labels = [_tick_label(tick) for tick in ticks]
        if self.zero:
            ticks = np.append(self.zero, ticks)
            labels.insert(0, "0")
        axis.set_ticks(ticks, labels)
        axis.set_minor_locator(ticker.NullLocator())

    def _round_values(self, most: float) -> Vector:
        """Round numbers that cover a logarithmic axis, with about `most` of them or fewer on it."""
        decades = np.log10(self.high / self.low)
        if decades < 1:
            return np.asarray(ticker.MaxNLocator(int(most)).tick_values(self.low, self.high))
        if 3 * decades < most:
            multiples = [1, 2, 5]
        elif 2 * decades < most:
            multiples = [1, 3]
        else:
            multiples = [1]
        powers = np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1)
        every = max(1, round(decades / most))
        return np.outer(10 ** powers[::every], multiples).ravel()


def _tick_label(value: float, position: float | None = None) -> str:
    text = f"{value:z,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:z.6g}"
    return text.replace("-", "\N{MINUS SIGN}")
