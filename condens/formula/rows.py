"""Weights, groups and times read from a table, as the `Sampling` of the rows that are kept."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.errors import InputError, check_choice
from condens.formula import given_folds
from condens.formula.columns import as_numbers, is_date, is_text, plain
from condens.formula.reading import read_column
from condens.formula.roles import Roles, RowArguments, is_splitter
from condens.formula.tables import count_rows, per_row
from condens.observations import Observations
from condens.resampling import Sampling

WEIGHT_TYPES = ("auto", "frequency", "sampling")
# Beyond this, floats cannot count.
MOST_DRAWS = 2**53


@dataclass(frozen=True)
class KeptRows:
    """The user's table, and a mask of the rows of it that are in use."""

    table: pd.DataFrame
    kept: Vector

    def values(self, given: Any, argument: str) -> pd.Series:
        """The kept rows of a column that is named, or of a vector for the whole table."""
        values = per_row(given, self.table, argument)
        if len(values) != len(self.table):
            raise InputError(
                f"{argument} has {len(values):,} values for {len(self.table):,} rows. "
                "Give one for every row."
            )
        name = given if isinstance(given, str) else argument
        return read_column(values.set_axis(self.table.index).rename(name).iloc[self.kept])

    def weights(self, given: Any) -> Vector:
        """The weights, in an array that is not the user's."""
        column = plain(self.values(given, "weights"))
        if is_date(column):
            raise InputError("weights holds dates. Give the number of times that each row counts.")
        values = np.array(as_numbers(column))
        faults = {"missing": np.isnan(values), "negative": values < 0, "infinite": np.isinf(values)}
        for fault, bad in faults.items():
            if bad.any():
                raise InputError(
                    f"weights is {fault} in {count_rows(bad, column.index)}.\n"
                    "A weight is the number of times that a row counts; 0 leaves the row out."
                )
        if len(values) and not values.any():
            raise InputError("weights is zero in every row. Give some rows a weight above 0.")
        return values

    def labels(self, given: Any, argument: str) -> Vector:
        """Number the labels of groups or of folds, in order of appearance."""
        column = self.values(given, argument)
        try:
            numbers, labels = pd.factorize(column)
        except TypeError:
            raise InputError(f"{argument} must have one number or text in each row.") from None
        blank = [
            k for k, label in enumerate(labels) if isinstance(label, str) and not label.strip()
        ]
        missing = (numbers < 0) | np.isin(numbers, blank)
        if missing.any():
            raise InputError(
                f"{argument} has missing labels in {count_rows(missing, column.index)}.\n"
                "Give every row one, or drop those rows."
            )
        return numbers

    def times(self, given: Any) -> Vector:
        """Numbers as they are, dates in days, and an ordered factor's positions."""
        column = plain(self.values(given, "time"))
        if not is_text(column):
            times = np.array(as_numbers(column))
        elif column.cat.ordered:
            times = column.cat.codes.where(column.notna()).to_numpy(float)
        else:
            raise InputError(
                f'time needs an order, but "{column.name}" is text, such as "{column.iloc[0]}".\n'
                "Convert it with pandas.to_datetime(), or to numbers."
            )
        missing = ~np.isfinite(times)
        if missing.any():
            raise InputError(
                f"time is missing in {count_rows(missing, column.index)}.\n"
                "Give every row one, or drop those rows."
            )
        return times

    def sampling(self, arguments: RowArguments, observations: Observations) -> Sampling:
        """Read all but the subset. `observations` are those of the kept rows."""
        check_choice("weight_type", arguments.weight_type, WEIGHT_TYPES)
        sampling = Sampling(discrete=observations.is_discrete)
        if arguments.weights is not None:
            weights = self.weights(arguments.weights)
            weight_type = _weight_type(weights, arguments.weight_type)
            sampling = replace(sampling, weight_type=weight_type, raw_weights=weights)
        if arguments.groups is not None:
            sampling = replace(sampling, groups=self.labels(arguments.groups, "groups"))
        if arguments.time is not None:
            sampling = replace(sampling, times=self.times(arguments.time))
        if arguments.folds is not None:
            folds = self._folds(arguments.folds, observations.y, sampling.groups)
            sampling = replace(sampling, folds=given_folds.checked_folds(folds, sampling))
        return sampling

    def _folds(self, given: Any, y: Array, groups: Vector | None) -> Array:
        if is_splitter(given):
            return given_folds.roles_of_splitter(given, self.table.iloc[self.kept], y, groups)
        if given_folds.are_pairs(given):
            return given_folds.roles_of_pairs(given, len(self.table))[self.kept]
        return self.labels(given, "folds")


def _weight_type(weights: Vector, asked: str) -> str:
    countable = weights.max(initial=0) < MOST_DRAWS / max(len(weights), 1)
    if asked == "frequency" and not countable:
        raise InputError('The weights are too large to count rows. Use weight_type="sampling".')
    if asked != "auto":
        return asked
    return "frequency" if countable and (weights == np.floor(weights)).all() else "sampling"


def weighted(observations: Observations, sampling: Sampling) -> Observations:
    """Attach the weights. Only the ratios of sampling weights matter, so their mean is made 1."""
    weights = sampling.raw_weights
    if weights is not None and sampling.weight_type == "sampling" and len(weights):
        weights = weights / weights.max()
        weights = weights / weights[weights > 0].mean()
    return replace(observations, given_weights=weights)


def check_can_be_split(sampling: Sampling) -> None:
    for argument, values in (("groups", sampling.groups), ("time", sampling.times)):
        if values is not None and np.ptp(values) == 0:
            raise InputError(
                f"{argument} is the same in every row, so nothing could be held out.\n"
                f"Leave out {argument}=, or check its column."
            )


def roles_of(arguments: RowArguments, sampling: Sampling, outside_subset: int) -> Roles:
    given = arguments.given()
    if sampling.folds is None:
        given.pop("folds", None)
    counts = {"subset": outside_subset}
    for name, values in (("groups", sampling.groups), ("time", sampling.times)):
        counts[name] = 0 if values is None else len(np.unique(values))
    copies = sampling.copies
    counts["copies"] = 0 if copies is None else len(copies) - len(np.unique(copies))
    return Roles(
        texts={name: value for name, value in given.items() if isinstance(value, str)},
        vectors=tuple(name for name, value in given.items() if not isinstance(value, str)),
        asked_weight_type=arguments.weight_type,
        weight_type=sampling.weight_type,
        counts=counts,
        splitter=arguments.folds if is_splitter(given.get("folds")) else None,
    )
