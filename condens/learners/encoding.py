"""The codings of all the predictors, learned from the training rows and replayed on new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.factor_coding import FactorCoding
from condens.learners.inputs import Inputs
from condens.learners.numeric_coding import NumericCoding
from condens.learners.task import Task
from condens.state import stored

ENCODING_FOLDS = 10
# The training inputs are rounded to this. The learners would magnify the last digits, in which a
# predictor's origin and unit still show.
PRECISION = 2.0**-22


@stored("encoder")
class Encoder:
    """One coding for each predictor."""

    columns: tuple[NumericCoding | FactorCoding, ...]

    @classmethod
    def fit(
        cls, columns: Sequence[Vector], levels: Sequence[int], targets: Matrix, task: Task
    ) -> tuple[Encoder, Inputs]:
        """Also return the training rows, in which no level's effect includes its own row.

        `levels` is 0 for a column of numbers. `targets` summarise the response for factors with
        too many levels for indicators.
        """
        folds = task.resampling.folds(ENCODING_FOLDS, task.work.rng("encoding"))
        codings: list[NumericCoding | FactorCoding] = []
        encoded = []
        for column, count in zip(columns, levels, strict=True):
            if count:
                factor = FactorCoding.fit(column, count, targets, task.weights)
                codings.append(factor)
                encoded.append(factor.encode_held_out(column, targets, task.weights, folds))
            else:
                numeric = NumericCoding.fit(column, targets[:, 0], task)
                codings.append(numeric)
                encoded.append(numeric.encode(column))
        inputs = Inputs.of(encoded, len(task))
        x, raw = (PRECISION * np.rint(each / PRECISION) for each in (inputs.x, inputs.raw))
        return cls(tuple(codings)), replace(inputs, x=x, raw=raw)

    def encode(self, columns: Sequence[Vector], rows: int) -> Inputs:
        pairs = zip(self.columns, columns, strict=True)
        return Inputs.of([coding.encode(column) for coding, column in pairs], rows)
