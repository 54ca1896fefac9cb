"""Predictors as the complete, well-scaled numbers that every learner can take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Rows, Vector
from condens.learners.task import as_columns


@dataclass(frozen=True)
class EncodedPredictor:
    """The columns that one predictor adds to `Inputs.x` and to `Inputs.raw`."""

    x: Sequence[Vector]
    raw: Sequence[Vector] = ()


@dataclass(frozen=True)
class Inputs:
    """In `x` a skewed predictor is transformed. `raw` has those predictors only standardised."""

    x: Matrix
    raw: Matrix

    @classmethod
    def of(cls, predictors: Sequence[EncodedPredictor], rows: int) -> Inputs:
        x = [column for predictor in predictors for column in predictor.x]
        raw = [column for predictor in predictors for column in predictor.raw]
        return cls(as_columns(x, rows), as_columns(raw, rows))

    def __len__(self) -> int:
        return len(self.x)

    @property
    def has_predictors(self) -> bool:
        return self.x.shape[1] > 0

    @property
    def both(self) -> Matrix:
        return np.column_stack([self.x, self.raw])

    def take(self, rows: Rows) -> Inputs:
        return Inputs(self.x[rows], self.raw[rows])
