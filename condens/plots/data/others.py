"""What a plot does with the columns that it does not vary: hold them, or average over them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.errors import InputError, check_choice
from condens.evaluation.groups import condition, group_values, groups
from condens.formula import Design, Frame
from condens.models.base import Model
from condens.plots.data.notes import held_note, trials_note
from condens.plots.data.thinning import thinned
from condens.plots.data.variable import PlottedVariable
from condens.plots.drawing.style import COLOURS
from condens.prediction.averaging import rows_to_average, with_values

MOST_GROUPS = len(COLOURS)
# An averaged curve predicts many rows at each of its points, and so makes at most this many
# predictions; or fewer, if every refit must make them too. But it never has fewer rows than this.
MOST_PREDICTIONS, MOST_PREDICTIONS_A_REFIT = 20_000, 5_000
FEWEST_AVERAGED = 100
# Those rows are chosen among at most this many.
MOST_RANKED = 20_000


@dataclass(frozen=True)
class Others:
    """A plot's ``hold=``, ``newdata=``, ``by=`` and ``average=``.

    Attributes
    ----------
    observed
        The rows that give the columns their ranges and typical values, or are averaged over.
    typical
        One row, with the values in `hold` and otherwise typical ones.
    by
        The column that makes the groups, if the model reads it.
    groups
        Each group's label and its mask of the observed rows. Without ``by=``, one unnamed group.
    """

    model: Model
    observed: Frame
    typical: pd.DataFrame
    hold: Mapping[str, Any]
    by: str | None
    groups: dict[str, Vector]
    average: bool
    most_predictions: int

    @classmethod
    def of(
        cls, model: Model, hold: Any, newdata: Any, by: Any, average: Any, for_refits: bool
    ) -> Others:
        design = model.design
        hold = {} if hold is None else hold
        by_column = by if isinstance(by, str) and by in design.variables else None
        _check_hold(design, hold, by_column)
        if not isinstance(average, bool):
            raise InputError(f"average must be True or False, not {average!r:.40}.")
        observed = rows_to_average(model, newdata).frame
        masks = _group_masks(observed, by, training=newdata is None)
        if by is not None and by_column is None and not average:
            raise InputError(
                "by= is not the name of a predictor, so every group would have the same curve.\n"
                "Name a predictor, or use average=True to average over each group's own rows."
            )
        values = {
            name: [hold[name]] if name in hold else _typical_value(name, observed)
            for name in design.variables
        }
        typical = pd.DataFrame(values)
        if average and hold:
            Frame.of(design, typical)  # which warns of a level that training never had
        most = MOST_PREDICTIONS_A_REFIT if for_refits else MOST_PREDICTIONS
        return cls(model, observed, typical, hold, by_column, masks, average, most)

    @property
    def free(self) -> list[str]:
        """The columns that a plot may vary."""
        return [name for name in self.typical if name not in self.hold and name != self.by]

    def held_row(self, members: Vector) -> pd.DataFrame:
        """The typical row, with the value of `by` that is typical of these observed rows."""
        if self.by is None:
            return self.typical
        row = self.typical.copy()
        row[self.by] = _typical_value(self.by, self.observed.take(members))
        return row

    def averaged_rows(
        self, members: Vector, x: str | None, n_points: int, per_unit: bool = False
    ) -> Frame:
        """Rows that stand for these observed ones at `n_points` points, with the values in `hold`.

        If `per_unit` they are chosen to give the right rate, in which a row counts by its exposure.
        """
        weights = self.observed.observations.weights
        positions, _ = thinned(np.flatnonzero(members & (weights > 0)), MOST_RANKED)
        rows = with_typical_trials(self.observed.take(positions))
        for name, value in self.hold.items():
            rows = with_values(rows, name, [value])
        size = max(self.most_predictions // n_points, FEWEST_AVERAGED)
        if len(rows) <= size:
            return rows
        at_one_x = rows if x is None else with_values(rows, x, self.typical[x].array)
        units = at_one_x.observations.exposure if per_unit else np.ones(len(rows))
        means = centres(self.model.distribution(at_one_x)) / units
        chosen, totals = _representatives(means, rows.observations.weights * units, size)
        return rows.take(chosen).with_weights(totals / units[chosen])

    def note(self, x: str | None, used: Sequence[Frame]) -> str:
        """Say what became of the columns other than `x`, in the rows that were `used`."""
        design = self.model.design
        if not self.average:
            held = self.typical.drop(columns=[name for name in (x, self.by) if name is not None])
            notes = [held_note(held), trials_note(design, held)]
            if self.by is not None and self.observed.table[self.by].nunique() > len(self.groups):
                notes.append(f"In each group, {self.by} is at its median.")
            return " ".join(filter(None, notes))
        notes = [held_note(self.typical[list(self.hold)]), trials_note(design, self.observed.table)]
        if set(design.variables) - {x, *self.hold}:
            whose = "the rows" if "" in self.groups else "each group's rows"
            if sum(map(len, used)) < np.count_nonzero(self.observed.observations.weights):
                whose = f"a stratified sample of {whose}"
            notes.append(f"Averaged over the other predictors, as they are in {whose}.")
        return " ".join(filter(None, notes))


def centres(distribution: Distribution) -> Vector:
    """A number to rank rows by: the mean, of a vector's first column or a factor's positions."""
    if n_levels := distribution.measure.levels:
        positions = np.arange(n_levels)
        return positions @ distribution.pdf(positions[:, None])
    return (distribution.margin(0) if distribution.measure.margins else distribution).mean()


def check_has_average_density(model: Model, average: bool) -> None:
    if average and any(column.has_limits for column in model.measure.columns):
        raise InputError(
            "Each row has point masses at its own limits, which an average would hide.\n"
            'Leave out average=, or use kind="quantiles".'
        )


def with_typical_trials(frame: Frame) -> Frame:
    """Give a binomial's rows that lack their trials the median number, to suit the axis."""
    lacking = frame.design.lacks_trials(frame.table)
    if not lacking.any():
        return frame
    typical = frame.design.response.trials
    return frame.with_exposure(np.where(lacking, typical, frame.observations.exposure))


def _typical_value(name: str, frame: Frame) -> Any:
    return PlottedVariable.of(name, frame).typical_values([0.5], most_levels=1)


def _representatives(values: Vector, weights: Vector, size: int) -> tuple[Vector, Vector]:
    """One row from each of about `size` strata of the values, and each stratum's total weight.

    The row is that nearest to its stratum's mean, so their average is much nearer to that of all
    the rows than a random sample's would be. Cuts lie at even steps of weight and also of value,
    so that a long tail is not left to one row.
    """
    values = np.where(np.isfinite(values), values, 0)
    order = np.argsort(values, kind="stable")
    ranks = weights[order].cumsum() / weights.sum()
    spans = (values[order] - values.min()) / (np.ptp(values) or 1)
    strata = np.ceil(size * (ranks + spans) / (1 + spans[-1]))
    chosen, totals = [], []
    for rows in np.split(order, np.flatnonzero(np.diff(strata)) + 1):
        mean = np.average(values[rows], weights=weights[rows])
        chosen.append(rows[np.abs(values[rows] - mean).argmin()])
        totals.append(weights[rows].sum())
    return np.array(chosen), np.array(totals)


def _check_hold(design: Design, hold: Any, by: str | None) -> None:
    if not design.variables:
        raise InputError('This fit has no predictor to plot against. Use kind="density".')
    if not isinstance(hold, Mapping) or any(map(np.ndim, hold.values())):
        name = design.variables[0]
        raise InputError(f'hold must give one value for a column, as in {{"{name}": ...}}.')
    for name in hold:
        check_choice("hold", name, design.variables)
    if by in hold:
        raise InputError(f'"{by}" cannot be in both by= and hold=. Leave it out of one.')


def _group_masks(frame: Frame, by: Any, training: bool) -> dict[str, Vector]:
    if by is None:
        return {"": np.ones(len(frame), bool)}
    values = group_values(frame, by, training=training)
    name, has_weight = str(values.name or "group"), frame.observations.weights > 0
    masks = {
        condition(name, label): members
        for label, members in groups(values).items()
        if has_weight[members].any()
    }
    if len(masks) > MOST_GROUPS:
        raise InputError(
            f"by makes {len(masks)} groups, and a plot has room for {MOST_GROUPS}.\n"
            "Merge some, or pass that column as x= instead."
        )
    return masks
