"""What predicts the size of a row's error."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.ocde.learners.booster import Booster, cross_boost, quick_settings
from condens.models.ocde.learners.network import Network, Squares
from condens.models.ocde.learners.ridge import Ridge, bends
from condens.models.ocde.learners.task import Task
from condens.models.ocde.location import ROWS_FOR_CURVES, ROWS_FOR_NETWORK, Guesses
from condens.state import stored

PENALTY = 6.0
# A learner is kept if its out-of-fold predictions correlate with the errors by this many
# standard errors.
EVIDENCE = 1.5


def plain_signs(centre: Vector, guesses: Guesses, unit: float) -> tuple[Matrix, Vector]:
    """Columns that need no learner, with their penalties.

    They are a curve in the location, how much the regressions disagree, and the neighbours'
    distance and spread. `unit` is a typical error.
    """
    columns = [centre[:, None], bends(centre[:, None])]
    if guesses.columns.shape[1] > 1:
        columns.append(np.log(guesses.columns.std(axis=1, keepdims=True) / unit + 0.4))
    if guesses.nearby is not None:
        columns.append(guesses.nearby.features)
    signs = np.column_stack(columns)
    return signs, np.full(signs.shape[1], PENALTY)


@stored("ocde.spread")
class Spread:
    """Regressions of the square root of the absolute error, which is nearly normal."""

    learners: tuple[Ridge | Booster | Network, ...]

    @classmethod
    def learn(
        cls, x: Matrix, errors: Vector, task: Task, relevance: Vector
    ) -> tuple[Spread, Matrix]:
        """Also return out-of-fold columns for the log scale."""
        root = np.sqrt(np.abs(errors))
        fits: list[tuple[Ridge | Booster | Network, Vector]] = []
        if len(x) >= ROWS_FOR_CURVES and x.shape[1] and np.ptp(root) > 0:
            target = np.minimum(root / task.mean(root), 4) - 1
            curved = np.argsort(-relevance, kind="stable")[:8]
            fits.append(Ridge.learn(x, target, task, curved))
            settings = {**quick_settings(x, 150), "depth": 4, "early_stopping_rounds": 10}
            fits.append(cross_boost(x, target, task, **settings)[:2])
            if len(x) >= ROWS_FOR_NETWORK:
                loss = Squares(target.astype("f4"))
                network, output = Network.learn(
                    x, loss, task, relevance, hidden=(24, 16), decay=0.1
                )
                fits.append((network, output[:, 0]))
            fits = [fit for fit in fits if _evidence(fit[1], target, task) > EVIDENCE]
        return cls(tuple(fit[0] for fit in fits)), _logs([fit[1] for fit in fits], len(x))

    def predict(self, x: Matrix) -> Matrix:
        return _logs([learner.predict(x).ravel() for learner in self.learners], len(x))


def _logs(outputs: list[Vector], rows: int) -> Matrix:
    # Scaled up so that the penalty, which suits the plain signs, hardly shrinks these.
    return 8 * np.log1p(np.maximum(np.column_stack([np.empty((rows, 0)), *outputs]), -0.8))


def _evidence(predicted: Vector, target: Vector, task: Task) -> float:
    products = task.weights * (predicted - task.mean(predicted)) * (target - task.mean(target))
    return float(products.sum() / (np.sqrt((products**2).sum()) + 1e-12))
