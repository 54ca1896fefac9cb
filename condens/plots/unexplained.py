"""How much an odds estimator gains over its instrument, in groups of rows."""

from dataclasses import dataclass

from matplotlib.axes import Axes

from condens.arrays import Vector
from condens.plots.canvas import BLUE, GREY, INK
from condens.plots.scale import Scale


@dataclass(frozen=True)
class Gains:
    """Each group's place on an axis, its mean gain in nats, and that mean's standard error."""

    positions: Vector
    means: Vector
    errors: Vector


def draw(ax: Axes, across: Scale, gains: Gains, overall: float) -> None:
    ax.axhline(0, color=INK, linewidth=0.8)
    ax.axhline(overall, color=GREY, linewidth=1, linestyle="--")
    line = "none" if across.levels else "-"
    ax.errorbar(
        gains.positions,
        gains.means,
        2 * gains.errors,
        color=BLUE,
        marker="o",
        markersize=4,
        linestyle=line,
        linewidth=1,
    )
    across.apply(ax, "x", pad=0.02)
    ax.set_ylabel("unexplained (nats a row)")
