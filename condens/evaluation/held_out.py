"""The predictions that a comparison scores on new rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError, warn, warning_once
from condens.evaluation.judged_rows import judged_rows
from condens.evaluation.overlap import reused_rows
from condens.formula import Frame, RowArguments
from condens.models.base import Model
from condens.prediction.predictions import Predictions
from condens.resampling import Resampling

# One model's predictions of each fold. New rows are a single fold.
ByFold: TypeAlias = list[Predictions]


@dataclass(frozen=True)
class OnNewRows:
    """Predictions of the rows of `newdata` that have a response and a weight."""

    newdata: Any
    rows: RowArguments

    label = "new data"

    def predict(self, models: Sequence[Model]) -> list[ByFold]:
        """Predict by each model, with warnings about the rows."""
        with warning_once({}):
            every = [self._all_rows(model) for model in models]
        if not same_weights([each.frame for each in every]):
            raise InputError(
                "The fits have different columns of weights. Choose one with weights=."
            )
        if not all_equal([each.observations.answered for each in every]):
            raise InputError("The fits' responses are missing in different rows. Drop those rows.")
        rows = every[0].counted()
        counted = [each.take(rows) for each in every]
        reused = max(reused_rows(each.model, each.frame) for each in counted)
        if reused:
            warn(
                f"{reused:,} of these {rows.sum():,} rows were used in fitting, which favours the "
                "model that overfits most. Pass other rows, or folds= instead."
            )
        lack_groups = all(each.frame.sampling.groups is None for each in counted)
        if lack_groups and any("groups" in model.design.roles.vectors for model in models):
            warn(
                "A fit's groups were a vector, so these rows have none, and the standard errors "
                "take them as independent. Pass groups= for them."
            )
        return [[each] for each in counted]

    def predict_baseline(self, model: Model) -> ByFold:
        """Predict by one more model, without repeating the warnings."""
        predictions = self._all_rows(model)
        return [predictions.take(predictions.counted(quiet=True))]

    def resampling(self, models: Sequence[ByFold]) -> Resampling:
        """That of the first model which finds groups or times in the rows, if any does."""
        every = [predictions.resampling for (predictions,) in models]
        return max(
            every, key=lambda each: each.sampling.needs_robust_errors + each.sampling.is_dependent
        )

    def _all_rows(self, model: Model) -> Predictions:
        return judged_rows(model, self.newdata, self.rows)


def same_weights(frames: Sequence[Frame]) -> bool:
    """Whether frames of the same rows weight them in the same ratios."""
    first, *others = (
        each.observations.weights / each.observations.weights.sum() for each in frames
    )
    return all(np.allclose(each, first, atol=0) for each in others)


def all_equal(vectors: list[Vector]) -> bool:
    return all(np.array_equal(each, vectors[0]) for each in vectors)
