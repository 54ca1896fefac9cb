"""What every learner is given."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Rows, Vector
from condens.models.ocde.work import Work

FOLDS = 4


@dataclass(frozen=True)
class Task:
    """The training rows' weights, of mean 1, and the folds that every stage shares."""

    weights: Vector
    folds: Vector
    work: Work

    @classmethod
    def of(cls, weights: Vector, work: Work) -> Task:
        folds = work.rng("folds").permutation(len(weights)) % FOLDS
        return cls(weights / weights.mean(), folds, work)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Rows) -> Task:
        return replace(self, weights=self.weights[rows], folds=self.folds[rows])

    def mean(self, values: Vector) -> float:
        return float(np.average(values, weights=self.weights))

    def sample(self, size: int, purpose: str) -> Vector:
        """The positions of at most `size` random rows."""
        return self.work.rng(purpose).permutation(len(self))[:size]
