"""The rows that a verb works on, with their predictions, in chunks of bounded size."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector, blocks
from condens.distributions import Distribution, Measure
from condens.distributions.circular import nearest_turn
from condens.distributions.ordered_levels import OrderedLevels
from condens.errors import InputError, suggestion, warn
from condens.formula import Frame, RowArguments
from condens.formula.extrapolation import checked_frame
from condens.formula.new_rows import new_rows
from condens.formula.tables import count_rows
from condens.limits import check_result_size
from condens.models.base import Model
from condens.observations import Observations
from condens.resampling import Resampling

# The rows that a model predicts in one call, and the values that are computed from them in one.
ROWS_AT_ONCE = 8192
VALUES_AT_ONCE = 2**17


@dataclass(frozen=True)
class Predictions:
    """A model's predictions for some rows.

    Attributes
    ----------
    frame
        The rows.
    held_out
        The rows' distributions, if they are training rows predicted out of sample.
    margin
        The position of the one column of a vector response that is wanted.
    unpredicted
        The rows for which `held_out` has nothing, if there are any. Their results are missing.
    """

    model: Model
    frame: Frame
    held_out: Distribution | None = None
    margin: int | None = None
    unpredicted: Vector | None = None

    @classmethod
    def out_of_sample(cls, model: Model, margin: int | None = None) -> Predictions:
        """Predict each training row from a fit that did not see it."""
        unpredicted = None if model.is_held_out.all() else ~model.is_held_out
        return cls(model, model.rows, model.out_of_sample(), margin, unpredicted)

    @classmethod
    def of(
        cls,
        model: Model,
        newdata: Any,
        *,
        response: bool,
        out_of_sample: bool = False,
        margin: str | int | None = None,
    ) -> Predictions:
        """Predict `newdata`, with its `response` if that is wanted; or else the training rows."""
        position = margin_position(model, margin)
        if isinstance(newdata, str):
            raise InputError(
                f'newdata must be a table, not the text "{newdata:.40}".\n'
                "Name the argument that was meant, as in type= or rule=."
            )
        if newdata is None and out_of_sample:
            return cls.out_of_sample(model, position)
        if newdata is None:
            return cls(model, model.rows, None, position)
        if out_of_sample:
            raise InputError(
                "out_of_sample=True predicts the training rows from fits that did not see them.\n"
                "Leave out either it or newdata."
            )
        frame = checked_frame(model.design, newdata, response=response)
        return cls(model, frame, None, position)

    @classmethod
    def to_judge(
        cls,
        model: Model,
        newdata: Any,
        *,
        out_of_sample: bool = True,
        margin: str | int | None = None,
        weights: Any = None,
    ) -> Predictions:
        """Predict rows that have their response and weights: new ones, or else the training rows.

        New rows take `weights`, and the training rows' columns of weights, groups and times.
        """
        held_out = out_of_sample and newdata is None
        predictions = cls.of(model, newdata, response=True, out_of_sample=held_out, margin=margin)
        if newdata is None:
            refuse_new_weights(weights)
            return predictions
        return predictions.sampled_as(RowArguments(weights=weights))

    def sampled_as(self, given: RowArguments) -> Predictions:
        """Read these new rows by the arguments given, and otherwise as the training rows were."""
        frame = new_rows(self.frame, given, discrete=self.model.measure.discrete)
        return replace(self, frame=frame)

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Vector) -> Predictions:
        held_out = None if self.held_out is None else self.held_out[rows]
        unpredicted = None if self.unpredicted is None else self.unpredicted[rows]
        return replace(
            self, frame=self.frame.take(rows), held_out=held_out, unpredicted=unpredicted
        )

    def by_value(self, values: Vector) -> Iterator[tuple[float, Vector, Predictions]]:
        """Yield each distinct value, the mask of the rows that have it, and their predictions."""
        for value in np.unique(values).tolist():
            rows = values == value
            yield value, rows, self if rows.all() else self.take(rows)

    def within(self, lower: Vector, upper: Vector) -> Predictions:
        """The same predictions of one number, of rows known only to lie within these bounds."""
        observations = self.frame.observations.within(lower, upper)
        return replace(self, frame=replace(self.frame, observations=observations))

    def scalars(self) -> list[Predictions]:
        """The predictions of each column of a vector response; or else these alone."""
        if not self.measure.margins:
            return [self]
        return [replace(self, margin=k) for k in range(len(self.measure.margins))]

    @property
    def measure(self) -> Measure:
        whole = self.model.measure
        return whole if self.margin is None else whole.margins[self.margin]

    @property
    def observations(self) -> Observations:
        """What is known of the rows' response, or of its chosen margin."""
        whole = self.frame.observations
        return whole if self.margin is None else whole.columns[self.margin]

    @property
    def observed(self) -> Array:
        """The recorded values of the `observations`."""
        return self.observations.y

    @property
    def resampling(self) -> Resampling:
        return self.frame.resampling

    @property
    def names(self) -> list[str]:
        """The names of the response's columns."""
        names = list(self.model.design.response.names)
        return names if self.margin is None else [names[self.margin]]

    def counted(self, *, quiet: bool = False) -> Vector:
        """Which rows enter a mean. Unless `quiet`, it warns of those that lack a response."""
        has_weight = self.observations.weights > 0
        if self.unpredicted is not None:
            has_weight &= ~self.unpredicted
        counted = has_weight & self.observations.answered
        if not counted.any():
            raise InputError("No row has a response. Pass rows with their observed response.")
        lost = has_weight & ~counted
        if lost.any() and not quiet:
            warn(f"The response is missing in {count_rows(lost, self.frame.index)}, left out here.")
        return counted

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

    def need_cdf(self, what: str) -> None:
        """As `need_order`, but let an ordered factor pass."""
        if not self.model.design.response.order:
            self.need_order(what)

    def warn_of_unknown_trials(self) -> None:
        trials = self.model.design.left.trials
        if (
            trials is not None
            and (lacking := self.model.design.lacks_trials(self.frame.table)).any()
        ):
            names = " and ".join(f'"{each.label}"' for each in trials.sources)
            warn(
                f"The number of trials is not given in {count_rows(lacking, self.frame.index)}, so "
                f"those predictions are for one trial.\nGive {names} for more, or use "
                'type="parameters" for the probability.',
                topic="trials",
            )

    def distribution(self, rows: slice = slice(None)) -> Distribution:
        if self.held_out is None:
            whole = self.model.distribution(self.frame.take(rows))
        else:
            whole = self.held_out[rows]
        if self.model.design.response.order:
            return OrderedLevels.of(whole)
        return whole if self.margin is None else whole.margin(self.margin)

    def chunks(self, points: int = 1) -> Iterator[tuple[slice, Distribution]]:
        """Yield rows and their distributions, few enough to evaluate each at `points` points."""
        size = max(1, VALUES_AT_ONCE // max(1, points))
        for block in blocks(len(self), ROWS_AT_ONCE):
            predicted = self.distribution(block)
            for chunk in blocks(len(predicted), size):
                part = predicted if size >= len(predicted) else predicted[chunk]
                start = block.start + chunk.start
                yield slice(start, start + len(part)), part

    def collect(
        self, values: Callable[[Distribution, slice], Array], *shape: int, points: int = 1
    ) -> Array:
        """Fill an array with a row for each row, and further axes of `shape`, chunk by chunk."""
        width = int(np.prod(shape))
        check_result_size(len(self), width)
        out = np.empty((len(self), *shape))
        for rows, part in self.chunks(max(points, width)):
            out[rows] = values(part, rows)
        if self.unpredicted is not None:
            out[self.unpredicted] = np.nan
        return out

    def by_row(
        self,
        values: Callable[..., Array],
        *extras: Vector,
        shape: tuple[int, ...] = (),
        points: int = 1,
    ) -> Array:
        """Compute ``values(distribution, observations, *extras)`` chunk by chunk.

        Each of the `extras` has an entry for each row. The result has one of `shape` for each row,
        which is NaN if the row has no response.
        """
        observations = self.observations
        answered = observations.answered
        if not answered.all():
            out = np.full((len(self), *shape), np.nan)
            kept = [extra[answered] for extra in extras]
            out[answered] = self.take(answered).by_row(values, *kept, shape=shape, points=points)
            return out

        def of_chunk(part: Distribution, rows: slice) -> Array:
            observed = _in_nearest_turn(part, observations.take(rows))
            return values(part, observed, *(extra[rows] for extra in extras))

        return self.collect(of_chunk, *shape, points=points)

    def decode(self, values: Array) -> Any:
        """Turn a factor's positions into its levels; leave other responses as they are."""
        if not self.measure.levels:
            return values
        levels = list(self.model.design.response.levels or ())
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels)

    def decode_quantiles(self, values: Vector) -> Any:
        """Turn an ordered factor's positions into an ordered categorical of all its levels."""
        order = list(self.model.design.response.order)
        return self.decode(values).set_categories(order, ordered=True) if order else values

    def quantile_table(self, values: Array, columns: Any) -> pd.DataFrame:
        if not self.measure.levels:
            return self.table(values, columns)
        decoded = dict(enumerate(map(self.decode_quantiles, values.T)))
        return pd.DataFrame(decoded, index=self.frame.index).set_axis(columns, axis=1)

    def series(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, index=self.frame.index, name=name)

    def table(self, values: Array, columns: Any) -> pd.DataFrame:
        return pd.DataFrame(values, index=self.frame.index, columns=columns, copy=False)


def refuse_new_weights(weights: Any) -> None:
    """Refuse ``weights=`` in a call that judges the training rows."""
    if weights is not None:
        raise InputError("The training rows have their own weights. Leave out weights=.")


def _in_nearest_turn(distribution: Distribution, observations: Observations) -> Observations:
    """Move each angle by whole turns to the one about its mean, which the CDF describes."""
    period = distribution.measure.period
    if not period:
        return observations
    return replace(observations, y=nearest_turn(observations.y, distribution.mean(), period))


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
