"""The few distributions that a plot compares: the user's rows, a tree's leaves, or typical rows."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from condens.distributions import Distribution
from condens.errors import InputError
from condens.models.cadet import tree_report, wording
from condens.models.cadet.tree import Cadet
from condens.models.model import Model
from condens.models.plotting.sweep import Sweep, held_note, shown
from condens.plots.canvas import COLOURS

MOST_ROWS, MOST_LEVELS, MOST_IN_LABEL = len(COLOURS), 5, 3


@dataclass(frozen=True)
class Chosen:
    distribution: Distribution
    labels: list[str]
    note: str

    def each(self) -> list[Distribution]:
        return [self.distribution[k] for k in range(len(self.labels))]


def choose(model: Model, newdata: Any, x: Any, hold: Any) -> Chosen:
    design, sweeping = model.design, x is not None or hold is not None
    if newdata is not None:
        if sweeping:
            raise InputError("newdata gives the rows to draw. Leave out x= and hold=.")
        frame = design.frame(newdata)
        if not 0 < len(frame) <= MOST_ROWS:
            raise InputError(
                f"This plot draws each row of newdata, and has room for 1 to {MOST_ROWS}, "
                f"not {len(frame):,}.\nPass a few, such as newdata.head(3)."
            )
    elif not sweeping and isinstance(model, Cadet) and model.tree.is_leaf.sum() <= MOST_LEVELS:
        leaves, rules = tree_report.leaf_order(model), tree_report.rules_of(model)
        labels = [rules.rule(leaf) if leaf else "fitted" for leaf in leaves]
        return Chosen(model.leaves.predict(leaves), labels, wording.per_exposure(design))
    elif not sweeping and not design.variables:
        frame = design.frame(pd.DataFrame(index=[0]))
    else:
        frame = Sweep.of(model, x, hold).at([0.1, 0.5, 0.9], MOST_LEVELS)
    table = frame.table[list(design.variables)]
    varies = table.nunique(dropna=False) > 1
    note = held_note(table.loc[:, ~varies])
    return Chosen(model.distribution(frame), _labels(table.loc[:, varies]), note)


def _labels(table: pd.DataFrame) -> list[str]:
    """Name rows by the values that set them apart, or by their index if those are many."""
    if not table.shape[1]:
        return ["fitted"] * len(table)
    if table.shape[1] > MOST_IN_LABEL:
        return [f"row {label}" for label in table.index]
    for show in (shown, str):
        columns = [[f"{name} = {show(value)}" for value in table[name]] for name in table]
        labels = [", ".join(parts) for parts in zip(*columns, strict=True)]
        if len(set(labels)) == len(table.drop_duplicates()):
            break
    return labels
