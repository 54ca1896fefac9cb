"""The lines that mark where a censored or truncated response could be seen."""

from typing import Literal

from matplotlib.axes import Axes

from condens.models.base import Model
from condens.plots.data.notes import value_label
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.style import DARK_GREY


def mark_follow_up(ax: Axes, side: Literal["x", "y"], model: Model, scale: AxisScale) -> str:
    """Draw a line at each limit that lies inside the response's axis, and return their note."""
    limits = model.seen_range
    if limits is None:
        return ""
    is_left = model.design.response.censoring == "left"
    named = {
        "the least entry": limits.least_entry,
        "the lowest detection limit" if is_left else "the start of follow-up": limits.start,
        "the end of follow-up": limits.end,
    }
    shown = {name: at for name, at in named.items() if scale.low < at < scale.high}
    if not shown:
        return ""
    line = ax.axvline if side == "x" else ax.axhline
    for at in shown.values():
        line(at, color=DARK_GREY, linewidth=0.9, linestyle=":")
    listed = " and ".join(f"{name} ({value_label(at)})" for name, at in shown.items())
    return f"Dotted: {listed}, beyond which the fit is extrapolated."
