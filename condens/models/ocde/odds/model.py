"""The log odds of a real row against a draw from the instrument, as a function of its PIT."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.monotone import Monotone
from condens.distributions.tilted import Tilted
from condens.learners.booster import Booster
from condens.learners.custom_classifier import CustomClassifier
from condens.learners.task import CrossFit, Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.base import InstrumentFit, odds_can_place_modes
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.odds.candidates import CandidateInputs
from condens.models.ocde.odds.classifier import ClassifierTraining
from condens.models.ocde.odds.mixture_density import MixtureDensityNetwork
from condens.state import stored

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
    tilt
        This times the instrument's normal score is added, to balance a discrete response's total.
    """

    transform: Monotone
    columns: Vector
    network: MixtureDensityNetwork | None = None
    classifier: Booster | CustomClassifier | None = None
    weight: float = 0.0
    bandwidth: float = 1.0
    tilt: float = 0.0

    @classmethod
    def fit(
        cls, x: Matrix, fit: InstrumentFit, pits: pit_grid.PitIntervals, task: Task, custom: Any
    ) -> CrossFit[Odds]:
        """`pits` are those of the rows' responses under their held-out instrument.

        The held-out outputs are the rows' gains in log-likelihood over that instrument.
        """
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

        odds = cls(fit.instrument.transform, columns, network)
        gains = pits.gains(baseline)
        if _can_train_classifier(rows, predictors, custom):
            inputs = CandidateInputs(features, columns, fit.held_out, odds.transform)
            trained = ClassifierTraining(inputs, pits, baseline, task).fit(custom)
            if trained is not None:
                classifier, smoothing = trained
                weight, bandwidth = smoothing.weight, smoothing.bandwidth
                odds = replace(odds, classifier=classifier, weight=weight, bandwidth=bandwidth)
                # The classifier was judged on only some of the rows.
                gains += smoothing.gains.mean()
        return CrossFit(odds, gains)

    @property
    def has_learners(self) -> bool:
        return self.network is not None or self.classifier is not None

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

    def times(self, prediction: InstrumentPrediction, x: Matrix) -> Distribution:
        """The instrument's distribution times these odds, normalised."""
        if not self.has_learners and not self.tilt:
            return prediction.distribution
        return Tilted.of(prediction.distribution, pit_grid.GRID, self.log_odds(x, prediction))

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
        return np.clip(log_odds, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS) + self.tilt * pit_grid.SCORES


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
        return rows >= defaults.ROWS_FOR_PREDICTORS
    return predictors > 0 and rows >= defaults.ROWS_FOR_ODDS_TREES
