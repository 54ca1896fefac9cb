"""A factor response, whose odds are those of its levels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.hurdle import Levels
from condens.formula import Frame
from condens.models.ocde.chances import PRIOR_COUNT, Chances
from condens.models.ocde.column import Column, Prediction, learn_encoder
from condens.models.ocde.given import Given, Offer, Readable, fit_offer
from condens.models.ocde.learners.task import Task
from condens.models.ocde.reading import Reading
from condens.state import stored


@stored("ocde.classes")
class Classes(Column):
    """The instrument is the levels' `shares`, unless a CADET model is `given`."""

    shares: Vector
    given: Given | None
    chances: Chances

    @classmethod
    def learn(
        cls, frame: Frame, reading: Reading, task: Task, offer: Offer | None, classifier: Any
    ) -> Classes:
        encoder, inputs = learn_encoder(frame, (), task)
        labels, count = frame.observed.astype(int), reading.measure.levels
        given, known = None, []
        if isinstance(offer, Readable):
            given, held_out = fit_offer(offer, frame, task.folds, task.work.threads)
            known.append(_table(held_out))
        hint = inputs.x[:, :0]
        chances = Chances.learn(inputs.x, hint, labels, count, task, classifier, known)
        shares = np.bincount(labels, task.weights, count) + PRIOR_COUNT
        task.work.advance(100)
        return cls(reading, encoder, shares / shares.sum(), given, chances)

    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> Prediction:
        x = self.inputs(frame, earlier).x
        alone: Distribution = Levels(np.tile(self.shares, (len(x), 1)))
        if self.given is not None:
            alone = self.given.distribution(frame)
        known = [] if self.given is None else [_table(alone)]
        return Prediction(Levels(self.chances.predict(x, x[:, :0], known)), alone, np.ones(len(x)))

    def wording(self) -> tuple[str, str]:
        return "the levels' shares" if self.given is None else self.given.label, self.chances.label


def _table(distribution: Distribution) -> Matrix:
    return np.log(distribution.pdf(np.arange(distribution.measure.levels)[:, None]).T + 1e-6)
