"""What the training rows' columns held: their types, their ranges, and which had missing values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.formula.columns import as_numbers, content_of, plain
from condens.formula.reading import NARROW_FLOATS, NUMBER_TYPES
from condens.formula.variables import Predictor, is_missing
from condens.state import stored

# A value is far out if a tail like that of the training rows gives it less than this probability,
FAR_PROBABILITY = 1e-5
# and makes it at least this many times rarer than their extreme value.
LEAST_RARITY = 100
# The heaviest tail that is allowed for is Cauchy's.
LARGEST_TAIL_INDEX = 1.0
# A longer column is thinned to between this many rows and twice as many, to judge its tails.
ROWS_FOR_TAILS = 10_000


@stored("training_range")
class TrainingRange:
    """The least and greatest training values, and the limits beyond which a value is far out."""

    low: float
    high: float
    far_below: float
    far_above: float

    @classmethod
    def of(cls, values: Vector) -> TrainingRange | None:
        """Put each limit one range beyond the data, or further if the tail on that side is long."""
        finite = np.isfinite(values)
        values = values if finite.all() else values[finite]
        if not len(values):
            return None
        low, high = float(values.min()), float(values.max())
        sample = np.sort(values[:: max(1, len(values) // ROWS_FOR_TAILS)])
        median = float(sample[len(sample) // 2])
        rarity = max(LEAST_RARITY, 1 / (FAR_PROBABILITY * len(values)))
        # Weissman's extrapolation: a value r times rarer lies r ** index times as far out.
        with np.errstate(over="ignore", invalid="ignore"):
            below = median - (median - low) * rarity ** _tail_index(median - sample[::-1])
            above = median + (high - median) * rarity ** _tail_index(sample - median)
        width = high - low
        return cls(low, high, min(low - width, below), max(high + width, above))

    def excludes(self, values: Vector) -> Vector:
        return (values < self.low) | (values > self.high)

    def is_far(self, values: Vector) -> Vector:
        return (values < self.far_below) | (values > self.far_above)


def _tail_index(deviations: Vector) -> float:
    """Hill's estimate, from the largest sqrt(n) of n sorted deviations from the median."""
    largest = deviations[deviations > 0][-int(np.sqrt(len(deviations))) - 1 :]
    if len(largest) < 2:
        return 0.0
    return min(LARGEST_TAIL_INDEX, float(np.log(largest[1:] / largest[0]).mean()))


@stored("training_columns")
class TrainingColumns:
    """What new data are read by and checked against. A name that is absent is not known.

    Attributes
    ----------
    types
        The `column_type` of each of the user's columns that the formula reads.
    ranges
        Those of the numbers and dates among the predictors and the columns that they read.
    complete
        The columns that predictors read, and that had no missing value.
    """

    types: dict[str, str]
    ranges: dict[str, TrainingRange]
    complete: tuple[str, ...]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        types: Mapping[str, str],
        read_by_predictors: Iterable[str],
        predictors: Sequence[Predictor],
        encoded: Sequence[Vector],
    ) -> TrainingColumns:
        """Describe a training table, given its predictors and their `encoded` values."""
        pairs = list(zip(predictors, encoded, strict=True))
        values_of = {predictor.name: values for predictor, values in pairs}
        ranges = {each.name: TrainingRange.of(values) for each, values in pairs if not each.levels}
        complete = []
        for name in read_by_predictors:
            if name in values_of:
                missing = np.isnan(values_of[name])
            elif types.get(name) in (*NUMBER_TYPES, "date", "duration"):
                values = as_numbers(plain(table[name]))
                ranges[name] = TrainingRange.of(values)
                missing = np.isnan(values)
            else:
                missing = lacks_value(table[name])
            if not missing.any():
                complete.append(name)
        known = {name: found for name, found in ranges.items() if found is not None}
        return cls(dict(types), known, tuple(complete))

    def with_precision_of(self, earlier: TrainingColumns) -> TrainingColumns:
        """Remember which columns were float32 or float16, before an earlier fit read them."""
        narrow = {name: held for name, held in earlier.types.items() if held in NARROW_FLOATS}
        return replace(self, types=self.types | narrow)


def lacks_value(column: pd.Series) -> Vector:
    """Mark the missing values and blank text of any column, even one that only a function reads."""
    is_text = content_of(column) == "text"
    return is_missing(plain(column)) if is_text else column.isna().to_numpy()
