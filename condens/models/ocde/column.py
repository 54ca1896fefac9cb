"""What the model of one response column implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.formula import Frame
from condens.learners.encoding import Encoder
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.learners.work import Work
from condens.models.ocde import defaults
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations
from condens.resampling import Resampling
from condens.state import frozen

# A predictor with many levels is coded by its effects on this many of a response's classes.
MOST_CLASS_EFFECTS = 5


@dataclass(frozen=True)
class ColumnPrediction:
    """The estimate, the instrument alone, and the integral of their ratio before normalising."""

    distribution: Distribution
    instrument: Distribution
    integral: Vector


@frozen
class ColumnModel(ABC):
    """The distribution of one response given the predictors and any `earlier` responses."""

    response_spec: ResponseSpec
    encoder: Encoder

    @abstractmethod
    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> ColumnPrediction: ...

    @property
    @abstractmethod
    def instrument_label(self) -> str:
        """What the instrument is, for reports."""

    @property
    @abstractmethod
    def classifier_label(self) -> str:
        """What the classifier is, for reports."""

    @property
    def keeps_rows(self) -> bool:
        """Whether it holds training rows, in order to predict."""
        return False

    def inputs(self, frame: Frame, earlier: Sequence[Vector]) -> Inputs:
        return self.encoder.encode([*frame.columns, *earlier], len(frame))


def column_task(frame: Frame, resampling: Resampling, work: Work) -> Task:
    """The task of fitting some of the frame's rows, in which heavy ones are capped.

    A censored table's counts are not capped. Those of its events may stay whole while the others
    are divided, and a cap would then lose events.
    """
    has_censored_counts = frame.observations.is_censored and frame.resampling.divisible is not None
    task = Task.of(resampling, work, cap=not has_censored_counts)
    return replace(task, price_of_steps=_price_of_steps(frame))


def _price_of_steps(frame: Frame) -> float:
    if frame.design.smooth_terms:
        return np.inf
    predictors = zip(frame.design.predictors, frame.columns, strict=True)
    curves = sum(each.kind != "factor" and len(pd.unique(x)) > 2 for each, x in predictors)
    return defaults.PRICE_OF_STEPS if 0 < curves <= defaults.MOST_PREDICTORS_OF_A_CHART else 0.0


def fit_encoder(
    frame: Frame, earlier: Sequence[Vector], task: Task, targets: Matrix | None = None
) -> tuple[Encoder, Inputs]:
    """Encode the training rows of a frame with one response column.

    `targets` summarise the response, as in `Encoder.fit`, if its recorded values do not.
    """
    levels = [len(each.levels) if each.kind == "factor" else 0 for each in frame.design.predictors]
    levels += [0] * len(earlier)
    if targets is None:
        targets = _encoding_targets(frame.observations)
    return Encoder.fit([*frame.columns, *earlier], levels, targets, task)


def _encoding_targets(observations: Observations) -> Matrix:
    """Indicators of a factor's commonest levels; or a number's normal score and its size."""
    y = observations.y
    if observations.levels:
        commonest = np.argsort(-np.bincount(y.astype(int)), kind="stable")[:MOST_CLASS_EFFECTS]
        return (y[:, None] == commonest).astype(float)
    scores = special.ndtri((pd.Series(y).rank().to_numpy() - 0.5) / len(y))
    return np.column_stack([scores, np.abs(scores)])
