"""Predictors as the complete, well-scaled numbers that every learner can take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Matrix, Rows, Vector
from condens.learners.task import as_columns
from condens.state import stored


@dataclass(frozen=True)
class EncodedPredictor:
    """The columns that one predictor adds to `Inputs.x` and to `Inputs.raw`."""

    x: Sequence[Vector]
    raw: Sequence[Vector] = ()


@stored("inputs")
class Inputs:
    """In `x` a skewed predictor is transformed. `raw` has those predictors only standardised.

    Attributes
    ----------
    predictors
        For each column of `x`, and then of `raw`, the position of the predictor that it codes.
    """

    x: Matrix
    raw: Matrix
    predictors: Vector

    @classmethod
    def of(cls, predictors: Sequence[EncodedPredictor], rows: int) -> Inputs:
        x = [column for predictor in predictors for column in predictor.x]
        raw = [column for predictor in predictors for column in predictor.raw]
        positions = np.arange(len(predictors))
        of_x = np.repeat(positions, [len(predictor.x) for predictor in predictors])
        of_raw = np.repeat(positions, [len(predictor.raw) for predictor in predictors])
        return cls(as_columns(x, rows), as_columns(raw, rows), np.r_[of_x, of_raw])

    def __len__(self) -> int:
        return len(self.x)

    @property
    def has_predictors(self) -> bool:
        return self.x.shape[1] > 0

    @property
    def both(self) -> Matrix:
        return np.column_stack([self.x, self.raw])

    def take(self, rows: Rows) -> Inputs:
        return replace(self, x=self.x[rows], raw=self.raw[rows])
