"""Where an odds estimator finds its instrument wrong."""

from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError, check_choice
from condens.evaluation.means import mean, mean_and_error
from condens.models.fit import Fit
from condens.models.ocde.model import Ocde
from condens.models.plotting.variable import Variable
from condens.plots import canvas
from condens.plots.scale import Scale
from condens.plots.unexplained import Gains, draw

MOST_GROUPS, ROWS_A_GROUP, MOST_CANDIDATES = 12, 40, 50


def unexplained(fit: Fit, *, x: str | None = None, ax: Any = None) -> Any:
    model = fit._model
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
    frame, gains = model.rows.take(finite), gains[finite]
    offered = [Variable.of(name, frame) for name in ([x] if x else design.variables)]
    views = [max(offered[:MOST_CANDIDATES], key=lambda each: _contrast(each, gains))]
    if len(design.response.variables) == 1:
        views.append(Variable.of(design.response.variables[0], frame))
    scales: list[Scale] = [each.scale() for each in views]
    axes, overall = canvas.panels(ax, len(views)), mean(gains, frame.counts)
    for panel, scale, view in zip(axes, scales, views, strict=True):
        draw(panel, scale, _grouped(view, gains), overall)
    notes = [
        f"The gain in log density over the instrument, {model.held_out_label}, in groups of rows.",
        "Bars: two standard errors. Dashed: all rows.",
        "Below 0, the instrument makes those responses too likely." * (len(views) > 1),
        f"{(~finite).sum():,} rows of density 0 are left out." * (not finite.all()),
    ]
    return canvas.finish(axes, notes)


def _groups(variable: Variable) -> list[Vector]:
    """The rows of each level, or of each of some ranges of equal count."""
    rows = np.flatnonzero(np.isfinite(variable.positions))
    labels = variable.positions[rows]
    if len(rows) and not (variable.levels or variable.gap):
        count = int(np.clip(len(rows) // ROWS_A_GROUP, 2, MOST_GROUPS))
        labels = np.searchsorted(np.quantile(labels, np.arange(1, count) / count), labels)
    return [rows[labels == label] for label in np.unique(labels)]


def _grouped(variable: Variable, gains: Vector) -> Gains:
    found = [
        (np.median(variable.positions[rows]), *mean_and_error(gains[rows], variable.weights[rows]))
        for rows in _groups(variable)
    ]
    return Gains(*np.array(found).T)


def _contrast(variable: Variable, gains: Vector) -> float:
    """The sum of squares between groups, less what chance would give."""
    between = [len(rows) * (gains[rows].mean() - gains.mean()) ** 2 for rows in _groups(variable)]
    return float(sum(between) - len(between) * gains.var()) if between else -np.inf
