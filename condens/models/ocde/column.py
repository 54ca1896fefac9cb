"""What the model of one response column implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.distributions.rounded import Rounded
from condens.formula import Frame
from condens.models.ocde.inputs import Encoder, Inputs
from condens.models.ocde.learners.task import Task
from condens.models.ocde.reading import Reading
from condens.state import stored

MOST_CLASS_EFFECTS = 5


@dataclass(frozen=True)
class Prediction:
    """The estimate, the instrument alone, and the integral of their ratio before normalising."""

    distribution: Distribution
    instrument: Distribution
    integral: Vector


@stored("ocde.column")
class Column(ABC):
    """The distribution of one response given the predictors and any `earlier` responses."""

    reading: Reading
    encoder: Encoder

    @abstractmethod
    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> Prediction: ...

    @abstractmethod
    def wording(self) -> tuple[str, str]:
        """What the instrument and the classifier are, for reports."""

    def inputs(self, frame: Frame, earlier: Sequence[Vector]) -> Inputs:
        return self.encoder.encode([*frame.columns, *earlier], len(frame))

    def on_measure(self, distribution: Distribution) -> Distribution:
        """Round a continuous distribution if the response is discrete."""
        reading = self.reading
        if not reading.measure.discrete or distribution.measure.discrete:
            return distribution
        return Rounded(distribution, reading.measure, reading.lower, reading.upper)


def learn_encoder(frame: Frame, earlier: Sequence[Vector], task: Task) -> tuple[Encoder, Inputs]:
    """Encode the training rows of a frame with one response column."""
    y = frame.observed
    if frame.design.response.levels:
        commonest = np.argsort(-np.bincount(y.astype(int)), kind="stable")[:MOST_CLASS_EFFECTS]
        targets = (y[:, None] == commonest).astype(float)
    else:
        scores = special.ndtri((pd.Series(y).rank().to_numpy() - 0.5) / len(y))
        targets = np.column_stack([scores, np.abs(scores)])
    levels = [len(each.levels) * (each.kind == "factor") for each in frame.design.predictors]
    return Encoder.learn(
        [*frame.columns, *earlier],
        levels + [0] * len(earlier),
        targets,
        task.weights,
        task.work.rng("encoding"),
    )
