"""Permutation importances, with their standard errors."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from condens.errors import InputError, check_count
from condens.evaluation.importance import importance
from condens.models.base import Model
from condens.plots.data.notes import judged_on_note
from condens.plots.drawing.captions import finish
from condens.plots.drawing.panels import ONE_PANEL, Inches, panels
from condens.plots.drawing.style import BLUE, GREY, GRID
from condens.plots.drawing.text import literal

# The height of a figure: this much for each predictor, and this for its axis and notes.
ROW_INCHES = 0.26
CAPTION_INCHES = 1.4


def plot(
    model: Model,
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
    if not model.design.predictors:
        raise InputError('This fit has no predictors to rank. Use kind="density".')
    table = importance(
        model, newdata, rule, repeats=repeats, margin=margin, weights=weights, seed=seed
    )
    infinite = table.index[~np.isfinite(table["importance"])]
    finite = table.drop(infinite)
    shown = finite.head(top)

    height = CAPTION_INCHES + ROW_INCHES * max(len(shown), 3)
    (panel,) = panels(ax, size=Inches(ONE_PANEL.width, height))
    loss = {"crps": "CRPS", "cde": "CDE", "brier": "Brier"}.get(rule, rule)
    _draw(panel, shown, f"rise in the {loss} loss when the predictor is shuffled")
    notes = [judged_on_note(model, newdata), "Bars reach two standard errors each way."]
    if len(finite) > top:
        notes.append(f"The first {top} of {len(table):,} predictors.")
    if len(infinite):
        notes.append(f"The rise is infinite for {', '.join(infinite)}.")
    return finish([panel], notes)


def _draw(ax: Axes, table: pd.DataFrame, label: str) -> None:
    """Draw each row's `importance` and two of its `se`, the first row at the top."""
    heights = np.arange(len(table))[::-1]
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.errorbar(table["importance"], heights, xerr=2 * table["se"], fmt="o", color=BLUE, ms=5)
    ax.set_yticks(heights, [literal(name) for name in table.index])
    ax.set(xlabel=literal(label), ylim=(-0.6, len(table) - 0.4))
    ax.grid(axis="y", color=GRID)
