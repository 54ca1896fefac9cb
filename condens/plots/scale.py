"""An axis of numbers, dates or levels."""

import textwrap
from dataclasses import dataclass

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from condens.arrays import Array
from condens.plots.canvas import extent, inches, literal

MOST_LEVEL_TICKS = 40


@dataclass(frozen=True)
class Scale:
    """What an axis is called, what it spans and how its ticks read.

    Attributes
    ----------
    levels
        A factor's levels, which stand at 0, 1, ...
    zero
        Where a logarithmic axis shows the value 0, apart from the rest.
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

    def forward(self, values: Array) -> Array:
        """Values in the units in which the axis is even."""
        return np.log10(values) if self.log else values

    def grid(self, size: int) -> Array:
        return (np.geomspace if self.log else np.linspace)(self.low, self.high, size)

    def place(self, values: Array) -> Array:
        """Where values are drawn."""
        return values if self.zero is None else np.where(values == 0, self.zero, values)

    def apply(self, ax: Axes, side: str, pad: float = 0.0) -> None:
        """Set up the "x" or the "y" axis, with `pad` of its length free at each end."""
        axis = getattr(ax, f"{side}axis")
        ends = self.forward(np.array([self.zero or self.low, self.high]))
        ends = ends + np.ptp(ends) * max(pad, 0.03 if self.zero else 0) * np.array([-1, 1])
        if self.log:
            ax.set(**{f"{side}scale": "log"})
        ax.set(**{f"{side}lim": 10**ends if self.log else ends})
        room = extent([ax])[side == "y"]
        label = f"{self.label} (log scale)" if self.log else self.label
        axis.set_label_text(literal(textwrap.fill(label, max(int(12 * room), 20))))
        if self.levels:
            self._level_ticks(axis, room, side == "x")
        elif self.date:
            axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))
        elif self.log:
            self._log_ticks(axis, room)
        else:
            steps = [1, 2, 5, 10]
            axis.set_major_locator(ticker.MaxNLocator("auto", steps=steps, integer=self.whole))
            if 1e3 < np.ptp(ends) < 1e7:
                thousands = max(-self.low, self.high) >= 1e4
                axis.set_major_formatter(_plain if thousands else ticker.ScalarFormatter())

    def _level_ticks(self, axis: Axis, room: float, across: bool) -> None:
        every = -(-len(self.levels) // MOST_LEVEL_TICKS)
        shown = [literal(level) for level in self.levels[::every]]
        axis.set_ticks(np.arange(len(self.levels))[::every], shown)
        if len(shown) > 15:
            axis.set_tick_params(labelsize="x-small")
        if across and max(inches(each, 10) for each in shown) > 0.9 * room / len(shown):
            for label in axis.get_ticklabels():
                label.set(rotation=45 if len(shown) <= 15 else 90, rotation_mode="anchor")
                label.set(ha="right", va="top" if len(shown) <= 15 else "center")

    def _log_ticks(self, axis: Axis, room: float) -> None:
        decades, most = np.log10(self.high / self.low), max(room / 0.6, 3)
        if decades < 1:
            ticks = np.asarray(ticker.MaxNLocator(int(most)).tick_values(self.low, self.high))
        else:
            steps = [1, 2, 5] if 3 * decades < most else [1, 3] if 2 * decades < most else [1]
            powers = np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1)
            ticks = np.outer(10 ** powers[:: max(1, round(decades / most))], steps).ravel()
        ticks = ticks[(ticks >= self.low) & (ticks <= self.high)]
        shown = [_plain(tick) for tick in ticks]
        if self.zero:
            ticks, shown = np.append(self.zero, ticks), ["0", *shown]
        axis.set_ticks(ticks, shown)
        axis.set_minor_locator(ticker.NullLocator())


def _plain(value: float, position: int | None = None) -> str:
    text = f"{value:z,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:z.6g}"
    return text.replace("-", "\N{MINUS SIGN}")
