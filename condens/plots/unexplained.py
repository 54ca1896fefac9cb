"""Where an odds estimator gains over its instrument, in groups of rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Vector
from condens.errors import InputError, check_choice
from condens.models.base import Model
from condens.models.ocde.model import Ocde
from condens.plots.data.variable import MOST_CANDIDATES, PlottedVariable
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish
from condens.plots.drawing.panels import panels
from condens.plots.drawing.style import BLUE, GREY, INK
from condens.resampling import Resampling


def plot(model: Model, *, x: str | None = None, ax: Any = None) -> Any:
    if not isinstance(model, Ocde):
        raise InputError(
            'The "unexplained" plot needs a fit of ocde().\n'
            "To see what this fit misses, make one with ocde(formula, data, instrument=fit)."
        )
    design = model.design
    if not design.variables:
        raise InputError('This fit has no predictor to plot against. Use kind="diagnostics".')
    if x is not None:
        check_choice("x", x, design.variables)
    gains = model.unexplained()
    finite = np.isfinite(gains)
    if not finite.any():
        raise InputError("Out of sample every row has density 0. Use more rows.")
    gains = gains[finite]
    frame = model.rows.take(finite)

    names = [x] if x else design.variables[:MOST_CANDIDATES]
    candidates = [PlottedVariable.of(name, frame) for name in names]
    variables = [max(candidates, key=lambda each: _excess_between_groups(each, gains))]
    notes = [
        f"The gain in log density over the instrument, {model.held_out_label}, in groups of rows.",
        "Bars: two standard errors. Dashed: all rows.",
    ]
    if len(design.response.variables) == 1 and not design.response.censoring:
        variables.append(PlottedVariable.of(design.response.variables[0], frame))
        notes.append("Below 0, the instrument makes those responses too likely.")
    impossible = ~finite & model.is_held_out
    if impossible.any():
        notes.append(f"{impossible.sum():,} rows of density 0 are left out.")

    scales = [variable.scale() for variable in variables]
    axes = panels(ax, len(variables))
    for panel, variable, scale in zip(axes, variables, scales, strict=True):
        _draw(panel, variable, scale, gains, frame.resampling)
    return finish(axes, notes)


def _excess_between_groups(variable: PlottedVariable, gains: Vector) -> float:
    """The sum of squares between groups, less about what noise alone would give.

    That is ``sum(n_g * (mean_g - mean)**2) - G * variance``, for G groups of sizes n_g.
    """
    between = [len(rows) * (gains[rows].mean() - gains.mean()) ** 2 for rows in variable.groups()]
    if not between:
        return -np.inf
    return float(sum(between) - len(between) * gains.var())


def _draw(
    ax: Axes, variable: PlottedVariable, scale: AxisScale, gains: Vector, resampling: Resampling
) -> None:
    """Draw each group's mean gain, with two standard errors, at its median position."""
    groups = variable.groups()
    positions = variable.medians(groups)
    estimates = [resampling.take(rows).mean_and_error(gains[rows]) for rows in groups]
    means, errors = np.transpose(estimates)
    ax.axhline(0, color=INK, linewidth=0.8)
    ax.axhline(resampling.mean(gains), color=GREY, linewidth=1, linestyle="--")
    ax.errorbar(
        positions,
        means,
        2 * errors,
        color=BLUE,
        marker="o",
        markersize=4,
        linestyle="none" if scale.levels else "-",
        linewidth=1,
    )
    scale.apply(ax, "x", pad=0.02)
    ax.set_ylabel("unexplained (nats a row)")
