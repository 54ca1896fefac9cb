"""The rows that a verb works on, with their predictions, in chunks of bounded size."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.distributions import Distribution, Measure
from condens.errors import InputError, suggestion, warn
from condens.formula import Frame
from condens.formula.checks import checked_weights
from condens.formula.tables import count_rows
from condens.models.model import Model

ROWS_A_BLOCK = 8192
VALUES_A_CHUNK = 2**17
# 4 GB of float64.
LARGEST_RESULT = 500_000_000


@dataclass(frozen=True)
class Forecast:
    """A model's predictions for some rows.

    Attributes
    ----------
    held_out
        The rows' distributions, if they are training rows predicted out of sample.
    margin
        The position of the one column of a vector response that is wanted.
    """

    model: Model
    frame: Frame
    held_out: Distribution | None = None
    margin: int | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        newdata: Any,
        *,
        response: bool,
        out_of_sample: bool = False,
        margin: str | int | None = None,
    ) -> Forecast:
        """Predict `newdata`, or the training rows if that is None."""
        position = margin_position(model, margin)
        if isinstance(newdata, str):
            raise InputError(
                f'newdata must be a table, not the text "{newdata:.40}".\n'
                "Name the argument that was meant, as in type= or rule=."
            )
        if newdata is None:
            return cls(
                model, model.rows, model.out_of_sample() if out_of_sample else None, position
            )
        if out_of_sample:
            raise InputError(
                "out_of_sample=True predicts the training rows from fits that did not see them.\n"
                "Leave out either it or newdata."
            )
        return cls(model, model.design.frame(newdata, response=response), None, position)

    @classmethod
    def to_judge(
        cls,
        model: Model,
        newdata: Any,
        *,
        out_of_sample: bool = True,
        margin: str | int | None = None,
        weights: Any = None,
    ) -> Forecast:
        """Predict rows that have their response and weights: new ones, or else the training rows.

        New rows take `weights`, or else the column that weighted the training rows, if present.
        """
        held_out = out_of_sample and newdata is None
        self = cls.of(model, newdata, response=True, out_of_sample=held_out, margin=margin)
        table = self.frame.table
        if newdata is None and weights is not None:
            raise InputError("The training rows have their own weights. Leave out weights=.")
        if newdata is not None and weights is None and model.design.weights_column in table.columns:
            weights = model.design.weights_column
        if weights is None:
            return self
        return replace(self, frame=replace(self.frame, weights=checked_weights(weights, table)))

    def take(self, rows: Vector) -> Forecast:
        held_out = None if self.held_out is None else self.held_out[rows]
        return replace(self, frame=self.frame.take(rows), held_out=held_out)

    @property
    def answered(self) -> Vector:
        """Which rows have a response."""
        missing = np.isnan(self.observed)
        return np.logical_not(missing.any(axis=1) if missing.ndim == 2 else missing)

    def counted(self) -> Vector:
        """Which rows enter a mean. Warns of those that lack a response."""
        weighted = self.frame.counts > 0
        counted = weighted & self.answered
        if not counted.any():
            raise InputError("No row has a response. Pass rows with their observed response.")
        if (lost := weighted & ~counted).any():
            warn(f"The response is missing in {count_rows(lost, self.frame.index)}, left out here.")
        return counted

    def by_row(
        self,
        values: Callable[..., Array],
        *extras: Vector,
        shape: tuple[int, ...] = (),
        points: int = 1,
    ) -> Array:
        """Compute ``values(distributions, y, *extras)``, or NaN for a row with no response."""
        answered = self.answered
        if not answered.all():
            out = np.full((len(answered), *shape), np.nan)
            rest = (each[answered] for each in extras)
            out[answered] = self.take(answered).by_row(values, *rest, shape=shape, points=points)
            return out

        def chunk(part: Distribution, rows: slice) -> Array:
            return values(part, part._wrap(self.observed[rows]), *(e[rows] for e in extras))

        return self.collect(chunk, *shape, points=points)

    def scalars(self) -> list[Forecast]:
        """One forecast for each column of a vector response; else this one alone."""
        return [replace(self, margin=k) for k in range(len(self.measure.margins))] or [self]

    @property
    def measure(self) -> Measure:
        whole = self.model.measure
        return whole if self.margin is None else whole.margins[self.margin]

    @property
    def observed(self) -> Array:
        y = self.frame.observed
        return y if self.margin is None else y[:, self.margin]

    @property
    def names(self) -> list[str]:
        """The names of the response's columns."""
        names = list(self.model.design.response.names)
        return names if self.margin is None else [names[self.margin]]

    def need_order(self, what: str) -> None:
        """Refuse a factor or a vector, for `what` needs the response to be one number."""
        if self.measure.margins:
            raise InputError(
                f"{what} needs one number, but the response has {len(self.names)} columns.\n"
                f'Choose one, as in margin="{self.names[0]}".'
            )
        if self.measure.levels:
            raise InputError(
                f'{what} needs a numeric response, but "{self.names[0]}" is a factor.\n'
                'Use predict(type="density") for its probabilities, or score(rule="log").'
            )

    def distribution(self, rows: slice = slice(None)) -> Distribution:
        if self.held_out is None:
            whole = self.model.distribution(self.frame.take(rows))
        else:
            whole = self.held_out[rows]
        return whole if self.margin is None else whole.margin(self.margin)

    def chunks(self, points: int = 1) -> Iterator[tuple[slice, Distribution]]:
        """Yield rows and their distributions, few enough to evaluate each at `points` points."""
        size = max(1, VALUES_A_CHUNK // max(1, points))
        for first in range(0, len(self.frame), ROWS_A_BLOCK):
            block = self.distribution(slice(first, first + ROWS_A_BLOCK))
            for start in range(0, len(block), size):
                part = block if size >= len(block) else block[start : start + size]
                yield slice(first + start, first + start + len(part)), part

    def collect(
        self, values: Callable[[Distribution, slice], Array], *shape: int, points: int = 1
    ) -> Array:
        """Fill an array with a row for each row, and further axes of `shape`, chunk by chunk."""
        width = int(np.prod(shape))
        check_size(len(self.frame), width)
        out = np.empty((len(self.frame), *shape))
        for rows, part in self.chunks(max(points, width)):
            out[rows] = values(part, rows)
        return out

    def decode(self, values: Array) -> Any:
        """Turn a factor's positions into its levels; leave other responses as they are."""
        if not self.measure.levels:
            return values
        levels = list(self.model.design.response.levels or ())
        return pd.Categorical.from_codes(values.astype(int), levels)

    def series(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, index=self.frame.index, name=name)

    def table(self, values: Array, columns: Any) -> pd.DataFrame:
        return pd.DataFrame(values, index=self.frame.index, columns=columns, copy=False)


def check_size(rows: int, width: int) -> None:
    """Refuse a result that would exhaust the memory, before computing any of it."""
    if rows * width > LARGEST_RESULT:
        raise InputError(
            f"{rows:,} rows by {width:,} values is {8e-9 * rows * width:,.1f} GB; one result may "
            f"hold at most {LARGEST_RESULT:,} values.\n"
            "Ask for fewer values a row, or pass the rows in parts."
        )


def margin_position(model: Model, margin: str | int | None) -> int | None:
    """Find a column of a vector response by its name or position."""
    if margin is None:
        return None
    names = list(model.design.response.names)
    if not model.measure.margins:
        raise InputError(f'The response "{names[0]}" is one column. Leave out margin=.')
    if isinstance(margin, str) and margin in names:
        return names.index(margin)
    if isinstance(margin, Integral) and not isinstance(margin, bool) and 0 <= margin < len(names):
        return int(margin)
    listed = ", ".join(f'"{name}"' for name in names)
    raise InputError(
        f"margin={margin!r} is not a column of the response.{suggestion(margin, names)}\n"
        f"Choose from {listed}."
    )
