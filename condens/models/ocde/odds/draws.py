"""A classifier's table: each real row, and copies of it whose response is the instrument's draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.booster import Booster, as_pool, boost
from condens.learners.custom_classifier import CustomClassifier
from condens.learners.work import Work, draw_seed


def stratified_uniforms(rows: int, draws: int, rng: np.random.Generator) -> Matrix:
    """For each row, one uniform draw from each of `draws` equal parts of (0, 1)."""
    return (np.arange(draws) + rng.random((rows, draws))) / draws


def with_candidates(x: Matrix, features: Sequence[Matrix]) -> Matrix:
    """Each row of `x` once for each of its candidate responses, beside the candidate's `features`.

    Each feature is rows by candidates.
    """
    rows, candidates = features[0].shape
    table = np.empty((rows * candidates, x.shape[1] + len(features)), np.float32, order="F")
    for k, column in enumerate(x.T):
        table[:, k] = np.repeat(column, candidates)
    for k, feature in enumerate(features, start=x.shape[1]):
        table[:, k] = feature.ravel()
    return table


@dataclass(frozen=True)
class Examples:
    """Each real row, labelled 1, followed by its `draws` copies, labelled 0.

    Boosting starts from the log odds in `baseline`, if there are any.
    """

    x: Matrix
    labels: Vector
    weights: Vector
    draws: int
    baseline: Vector | None = None

    @classmethod
    def of(
        cls, x: Matrix, row_weights: Vector, draws: int, baseline: Vector | None = None
    ) -> Examples:
        """`x` comes from `with_candidates`, and a row's first candidate is its real response."""
        labels = np.tile([1] + [0] * draws, len(row_weights))
        return cls(x, labels, np.repeat(row_weights, draws + 1), draws, baseline)

    def take(self, rows: Vector) -> Examples:
        """The real rows at these positions, with their copies."""
        kept = (rows[:, None] * (self.draws + 1) + np.arange(self.draws + 1)).ravel()
        baseline = None if self.baseline is None else self.baseline[kept]
        return Examples(self.x[kept], self.labels[kept], self.weights[kept], self.draws, baseline)

    def fit_custom(self, classifier: Any, rng: np.random.Generator) -> CustomClassifier:
        """Fit a user's classifier, with its odds corrected for the number of draws."""
        fit = CustomClassifier.fit(classifier, self.x, self.labels, self.weights, draw_seed(rng))
        return replace(fit, offset=float(np.log(self.draws)))

    def fit_booster(
        self, validation: Examples, work: Work, index: int, settings: dict[str, Any]
    ) -> Booster:
        return Booster.of([boost(self._pool(), validation._pool(), work, index, settings)])

    def _pool(self) -> Any:
        return as_pool(self.x, self.labels, self.weights, self.baseline)
