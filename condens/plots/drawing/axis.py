"""An axis of numbers, dates or levels."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from condens.arrays import Array, Vector
from condens.plots.drawing.panels import size_of
from condens.plots.drawing.text import literal, text_width

MOST_LEVEL_TICKS = 40
# More levels than this have smaller labels, which stand upright if they must turn.
MANY_LEVELS = 15
LOG_TICK_INCHES = 0.6
LABEL_CHARACTERS_AN_INCH = 12
# The least padding of a logarithmic axis that shows 0, as a fraction of its length.
PAD_BESIDE_ZERO = 0.03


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
    """

    label: str
    low: float
    high: float
    log: bool = False
    zero: float | None = None
    levels: tuple[str, ...] = ()
    date: bool = False
    whole: bool = False

    @classmethod
    def of_levels(cls, label: str, levels: tuple[str, ...]) -> AxisScale:
        return cls(label, -0.5, len(levels) - 0.5, levels=levels)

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
        return values if self.zero is None else np.where(values == 0, self.zero, values)

    def apply(self, ax: Axes, side: Literal["x", "y"], pad: float = 0.0) -> None:
        """Set up one axis of a panel, with `pad` of its length free at each end."""
        if self.zero:
            pad = max(pad, PAD_BESIDE_ZERO)
        ends = self.forward(self.ends_with_zero)
        ends = ends + np.ptp(ends) * pad * np.array([-1, 1])
        if self.log:
            ax.set(**{f"{side}scale": "log"})
        ax.set(**{f"{side}lim": self.inverse(ends)})

        axis = ax.xaxis if side == "x" else ax.yaxis
        inches = size_of(ax).width if side == "x" else size_of(ax).height
        label = f"{self.label} (log scale)" if self.log else self.label
        characters = max(int(LABEL_CHARACTERS_AN_INCH * inches), 20)
        axis.set_label_text(literal(textwrap.fill(label, characters)))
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
        every = math.ceil(len(self.levels) / MOST_LEVEL_TICKS)
        labels = [literal(level) for level in self.levels[::every]]
        axis.set_ticks(np.arange(len(self.levels))[::every], labels)
        many = len(labels) > MANY_LEVELS
        if many:
            axis.set_tick_params(labelsize="x-small")
        if horizontal and max(text_width(each, 10) for each in labels) > 0.9 * inches / len(labels):
            for label in axis.get_ticklabels():
                label.set(rotation=90 if many else 45, rotation_mode="anchor")
                label.set(ha="right", va="center" if many else "top")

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
