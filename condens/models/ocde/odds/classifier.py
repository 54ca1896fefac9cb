"""Training boosted trees, or a user's classifier, to tell real rows from the instrument's draws."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.booster import Booster
from condens.learners.custom_classifier import CustomClassifier
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.odds.candidates import CandidateInputs
from condens.models.ocde.odds.draws import Examples, stratified_uniforms
from condens.models.ocde.odds.smoothing import Smoothing, choose_smoothing
from condens.resampling import Fold

# The draws are divided among the rows, within these limits for each.
DRAWS_IN_ALL = 150_000
DRAW_LIMITS = (2, 8)
# So many classifiers are averaged, each fitted without one fold and judged on so many of its rows.
FITS = 2
MOST_VALIDATION_ROWS = 4000
TREE_SETTINGS = {
    "loss_function": "Logloss",
    "iterations": 300,
    "learning_rate": 0.15,
    "depth": 6,
    "border_count": 48,
    "rsm": 0.5,
    "l2_leaf_reg": 20,
    "bootstrap_type": "No",
    "leaf_estimation_iterations": 1,
    "early_stopping_rounds": 15,
}
PERCENT_OF_WORK = 20


def _thinned(rows: Vector) -> Vector:
    """Evenly spaced rows, since the first of a sorted table would not stand for the others."""
    count = min(len(rows), MOST_VALIDATION_ROWS)
    return rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]


@dataclass(frozen=True)
class ClassifierTraining:
    """The training rows. `baseline` is their held-out log odds so far, rows by the PIT grid."""

    inputs: CandidateInputs
    pits: pit_grid.PitIntervals
    baseline: Matrix
    task: Task

    def fit(self, custom: Any) -> tuple[Booster | CustomClassifier, Smoothing] | None:
        """Fit the user's classifier, or else trees, which give None if they gain too little."""
        fits: list[Any] = []
        tables = []
        validated = []
        for fold in islice(self.task.folds, FITS):
            validation_rows = _thinned(fold.test)
            fits.append(self._fit_without(fold, validation_rows, custom))
            tables.append(self.inputs.coarse_log_odds(fits[-1], validation_rows))
            validated.append(validation_rows)

            rows = np.concatenate(validated)
            resampling = self.task.resampling.take(rows)
            smoothing = choose_smoothing(
                np.vstack(tables), self.baseline[rows], self.pits.take(rows), resampling
            )
            # The bar rises with each fit, so that hopeless trees cost only one.
            errors, least = np.array(defaults.ODDS_TREES_BAR) * len(fits) / FITS
            least += self.task.price_of_steps
            if custom is None and not resampling.is_significant(smoothing.gains, errors, least):
                return None
            self.task.work.advance(percent=PERCENT_OF_WORK / FITS)
        classifier = Booster.average(fits) if custom is None else CustomClassifier.average(fits)
        return classifier, smoothing

    def _fit_without(
        self, fold: Fold, validation_rows: Vector, custom: Any
    ) -> Booster | CustomClassifier:
        rng = self.task.work.rng("draws", fold.number)
        train = self._examples(fold.train, rng)
        if custom is not None:
            return train.fit_custom(custom, rng)
        validation = self._examples(validation_rows, rng)
        return train.fit_booster(validation, self.task.work, fold.number, TREE_SETTINGS)

    def _examples(self, rows: Vector, rng: np.random.Generator) -> Examples:
        """Each row at a random PIT within its interval, and at stratified draws."""
        draws = int(np.clip(DRAWS_IN_ALL // len(self.task), *DRAW_LIMITS))
        own, so_far = self.pits.take(rows), self.baseline[rows]
        pits = np.column_stack([own.draw(so_far, rng), stratified_uniforms(len(rows), draws, rng)])
        if own.entry is not None:
            # A draw must exceed the entry, as the real row had to.
            pits[:, 1:] = own.entry[:, None] + (1 - own.entry[:, None]) * pits[:, 1:]
            so_far = so_far - np.log(own.expected(np.exp(so_far)))[:, None]
        log_odds = np.take_along_axis(so_far, pit_grid.nearest_positions(pits), axis=1)
        baseline = log_odds.ravel() - np.log(draws)
        return Examples.of(self.inputs.at(rows, pits), self.task.weights[rows], draws, baseline)
