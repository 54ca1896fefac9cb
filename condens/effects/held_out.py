"""Predictions of rows with the treatment changed, each from a fit that did not see that row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.distributions import Concatenated, Distribution
from condens.evaluation.overlap import row_hashes
from condens.formula import Frame
from condens.models.base import TIME_FOLDS, Model, predicted_by_folds
from condens.prediction.averaging import with_values
from condens.prediction.predictions import Predictions
from condens.seeds import stream


@dataclass(frozen=True)
class HeldOut:
    """`rows` may be training rows, new ones, or some of each."""

    rows: Predictions
    name: str

    def distribution(self, changed: Frame) -> Distribution:
        """Predict the rows as they are in `changed`, where the treatment has one value."""
        model, is_new = self.rows.model, self._training_positions < 0
        parts, served = [], []
        if is_new.any():
            parts.append(model.distribution(changed.take(is_new)))
            served.append(np.flatnonzero(is_new))
        if not is_new.all():
            training = with_values(model.rows, self.name, changed.table[self.name].iloc[:1])
            parts.append(self._of_training_rows(training)[self._training_positions[~is_new]])
            served.append(np.flatnonzero(~is_new))
        whole = Concatenated.scatter(parts, served)
        return replace(self.rows, held_out=whole).distribution()

    @cached_property
    def _training_positions(self) -> Vector:
        """The training row that each row repeats, or -1. A match by chance does no harm."""
        frame, training = self.rows.frame, self.rows.model.training
        if training is None:
            return np.full(len(frame), -1)
        if frame is training:
            return np.arange(len(frame))
        hashes, first = np.unique(row_hashes(training), return_index=True)
        return np.append(first, -1)[pd.Index(hashes).get_indexer(row_hashes(frame))]

    def _of_training_rows(self, changed: Frame) -> Distribution:
        model = self.rows.model
        if model.is_held_out.all():
            return model.held_out_distribution(changed)
        return predicted_by_folds(self._fits_for_every_row, changed)

    @cached_property
    def _fits_for_every_row(self) -> list[tuple[Model, Vector]]:
        """Forward validation never predicts the earliest rows, so here later ones predict them."""
        model = self.rows.model
        folds = model.rows.resampling.folds(TIME_FOLDS, stream(model.options.seed, "folds"))
        return model.fits_without(folds)
