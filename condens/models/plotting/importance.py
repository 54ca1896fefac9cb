"""The plot of permutation importances."""

from typing import Any

import numpy as np

from condens.errors import InputError, check_count
from condens.models.fit import Fit
from condens.models.plotting.diagnostics import source
from condens.plots import canvas, selection


def importance(
    fit: Fit,
    *,
    newdata: Any = None,
    rule: str = "log",
    top: int = 20,
    repeats: int = 3,
    margin: str | int | None = None,
    weights: Any = None,
    seed: int = 0,
    ax: Any = None,
) -> Any:
    check_count("top", top, 1)
    if not fit._model.design.predictors:
        raise InputError('This fit has no predictors to rank. Use kind="density".')
    table = fit.importance(
        newdata, rule, repeats=repeats, margin=margin, weights=weights, seed=seed
    )
    endless = table.index[~np.isfinite(table["importance"])]
    shown = table.drop(endless).head(top)
    (panel,) = canvas.panels(ax, size=(canvas.ONE_PANEL[0], 1.4 + 0.26 * max(len(shown), 3)))
    loss = rule.upper() if rule in ("crps", "cde") else rule
    selection.importance(panel, shown, f"rise in the {loss} loss when the predictor is shuffled")
    notes = [
        source(fit._model, newdata),
        "Bars reach two standard errors each way.",
        f"The first {top} of {len(table):,} predictors." * (len(table) - len(endless) > top),
        f"The rise is infinite for {', '.join(endless)}." * bool(len(endless)),
    ]
    return canvas.finish([panel], notes)
