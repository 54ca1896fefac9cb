"""A model's response as a function of a column, such as log(y) of y, for a change of variable."""

import warnings
from dataclasses import dataclass

import numpy as np

from condens.arrays import Vector
from condens.errors import CondensWarning
from condens.formula import Design
from condens.formula.evaluate import evaluate
from condens.prediction.predictions import Predictions

# The steps tried for a derivative, relative to the value. They shrink, as the pole of a logit
# needs, until halving the step changes the slope by less than the tolerance.
RELATIVE_STEPS = np.logspace(-4, -12, 5)
SLOPE_TOLERANCE = 1e-5


class NoCommonMeasure(Exception):
    """Why the log densities cannot be ranked against each other."""


def modelled_variables(design: Design) -> tuple[str, ...]:
    """The columns that the response is a function of, without those that only censor it."""
    if not design.response.censoring:
        return design.response.variables
    return design.bindings.columns(design.left_side)


@dataclass(frozen=True)
class ResponseFunction:
    """The response of some rows as a function of the column `variable`; of itself, if None."""

    predictions: Predictions
    variable: str | None

    @property
    def is_identity(self) -> bool:
        return self.variable is None or self.predictions.names == [self.variable]

    @property
    def argument(self) -> Vector:
        """The column's value in each row."""
        if self.is_identity:
            return self.predictions.observed
        return self.predictions.frame.table[self.variable].to_numpy(float)

    def at(self, values: Vector) -> Vector:
        """The response where the column has these values; NaN where it is undefined."""
        if self.is_identity:
            return values
        frame = self.predictions.frame
        table = frame.table.copy(deep=False)
        table[self.variable] = values
        with warnings.catch_warnings(action="ignore", category=CondensWarning):
            column = evaluate(frame.design.left_side[0], table, frame.design.bindings)[0]
        return column.to_numpy(float)

    def log_jacobian(self, rows: Vector) -> Vector:
        """log |g'| in the rows of a mask, where the response g must be smooth and monotone."""
        if self.is_identity or not rows.any():
            return np.zeros(rows.sum())
        slope = self._derivative()[rows]
        if not ((slope > 0).all() or (slope < 0).all()):
            raise self._not_smooth()
        return np.log(np.abs(slope))

    def cell(self, step: float) -> tuple[Vector, Vector]:
        """The lower and upper ends of each row's cell of the column, on the response's scale."""
        centre = self.predictions.observed
        left, right = self.at(self.argument - step / 2), self.at(self.argument + step / 2)
        rising = (right > centre) | (left < centre)
        lower, upper = np.where(rising, left, right), np.where(rising, right, left)
        # Where the function stops, as sqrt does at 0, the cell takes all that lies beyond.
        lower[np.isnan(lower)] = -np.inf
        upper[np.isnan(upper)] = np.inf
        is_monotone = rising.all() or not rising.any()
        if not (is_monotone and ((lower < centre) & (centre < upper)).all()):
            raise self._not_smooth()
        return lower, upper

    def _derivative(self) -> Vector:
        """Central differences with Richardson's extrapolation; NaN where they never settle."""
        x = self.argument
        size = np.where(x == 0, np.nanmean(np.abs(x)), np.abs(x))
        slope = np.full(len(x), np.nan)
        with np.errstate(all="ignore"):
            for relative_step in RELATIVE_STEPS:
                step = size * relative_step
                wide = self._secant(x - step, x + step)
                narrow = self._secant(x - step / 2, x + step / 2)
                agree = np.abs(wide - narrow) < SLOPE_TOLERANCE * np.abs(narrow)
                settled = agree & np.isnan(slope)
                slope[settled] = (narrow + (narrow - wide) / 3)[settled]
        return slope

    def _secant(self, left: Vector, right: Vector) -> Vector:
        return (self.at(right) - self.at(left)) / (right - left)

    def _not_smooth(self) -> NoCommonMeasure:
        name = self.predictions.names[0]
        return NoCommonMeasure(f"{name} is not a smooth one-to-one function of {self.variable}")
