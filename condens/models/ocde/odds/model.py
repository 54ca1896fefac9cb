"""The log odds of a real row against a draw from the instrument, as a function of its PIT."""

from __future__ import annotations

from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.learners.booster import Booster
from condens.learners.custom_classifier import CustomClassifier
from condens.learners.task import Task
from condens.models.ocde.instrument.base import InstrumentFit, odds_can_place_modes
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.odds.candidates import CandidateInputs
from condens.models.ocde.odds.classifier import ClassifierTraining
from condens.models.ocde.odds.mixture_density import MixtureDensityNetwork
from condens.state import stored

ROWS_FOR_TREES = 500
ROWS_FOR_CUSTOM = 8
# The trees see only this many of the most relevant inputs, if the instrument ranked them.
MOST_TREE_INPUTS = 12
# Otherwise each input has this relevance, where the instrument's own features have 1.
DEFAULT_RELEVANCE = 0.7
LARGEST_LOG_ODDS = 15.0


@stored("ocde.odds")
class Odds:
    """Log odds: a network's, plus `weight` times a classifier's, smoothed along the response.

    The network's odds integrate to 1 by their form, so it needs no draws. Trees are trained on
    draws, and learn what the network left. A user's classifier replaces both.

    Attributes
    ----------
    transform
        Puts a candidate response on the scale of the instrument's centre.
    columns
        The features that `classifier` sees.
    bandwidth
        That of `pit_grid.smoother`.
    """

    transform: Monotone
    columns: Vector
    network: MixtureDensityNetwork | None = None
    classifier: Booster | CustomClassifier | None = None
    weight: float = 0.0
    bandwidth: float = 1.0

    @classmethod
    def fit(
        cls, x: Matrix, fit: InstrumentFit, pits: pit_grid.PitIntervals, task: Task, custom: Any
    ) -> Odds:
        """`pits` are those of the rows' responses under their held-out instrument."""
        rows, predictors = x.shape
        features = fit.held_out.training_features(x, task.work.rng("blur", 1))
        columns = _classifier_columns(fit.relevance, predictors, features.shape[1], custom)

        network = None
        baseline = np.zeros((rows, pit_grid.SIZE), np.float32)
        if custom is None and odds_can_place_modes(rows, predictors):
            relevance = np.ones(features.shape[1])
            relevance[:predictors] = DEFAULT_RELEVANCE if fit.relevance is None else fit.relevance
            network_fit = MixtureDensityNetwork.fit(features, pits, task, relevance)
            if network_fit is not None:
                network = network_fit.learner
                baseline = network_fit.held_out
        task.work.advance(percent=10)

        transform = fit.instrument.transform
        if _can_train_classifier(rows, predictors, custom):
            inputs = CandidateInputs(features, columns, fit.held_out, transform)
            trained = ClassifierTraining(inputs, pits, baseline, task).fit(custom)
            if trained is not None:
                classifier, smoothing = trained
                return cls(
                    transform, columns, network, classifier, smoothing.weight, smoothing.bandwidth
                )
        return cls(transform, columns, network)

    @property
    def is_flat(self) -> bool:
        return self.network is None and self.classifier is None

    @property
    def label(self) -> str:
        if isinstance(self.classifier, CustomClassifier):
            return f"{self.classifier.label}, its log odds times {self.weight:g}"
        parts = []
        if self.network is not None:
            parts.append("network")
        if self.classifier is not None:
            parts.append(self.classifier.label)
        return " and ".join(parts) or "none improved on the instrument"

    def log_odds(self, x: Matrix, prediction: InstrumentPrediction) -> Matrix:
        """Rows by `pit_grid.GRID`."""
        features = prediction.features(x)
        if self.network is None:
            log_odds = np.zeros((len(x), pit_grid.SIZE))
        else:
            log_odds = self.network.log_odds(features)
        if self.classifier is not None:
            inputs = CandidateInputs(features, self.columns, prediction, self.transform)
            coarse = inputs.coarse_log_odds(self.classifier, np.arange(len(x)))
            log_odds += (self.weight * coarse) @ pit_grid.smoother(self.bandwidth)
        return np.clip(log_odds, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)


def _classifier_columns(
    relevance: Vector | None, predictors: int, features: int, custom: Any
) -> Vector:
    """Some or all of the inputs, and then the features that the instrument adds to them."""
    if relevance is None or custom is not None:
        return np.arange(features)
    most_relevant = np.argsort(-relevance, kind="stable")[:MOST_TREE_INPUTS]
    return np.r_[np.sort(most_relevant), np.arange(predictors, features)]


def _can_train_classifier(rows: int, predictors: int, custom: Any) -> bool:
    if custom is not None:
        return rows >= ROWS_FOR_CUSTOM
    return predictors > 0 and rows >= ROWS_FOR_TREES
