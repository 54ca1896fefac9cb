"""What predicts the size of a row's error."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.ocde.learners.booster import Booster, cross_boost, quick_settings
from condens.models.ocde.learners.network import Network, Squares
from condens.models.ocde.learners.ridge import Ridge, bends
from condens.models.ocde.learners.task import Task
from condens.models.ocde.location import ROWS_FOR_NETWORK, Guesses
from condens.models.ocde.shares import worth_keeping
from condens.state import stored

PENALTY = 6.0
ROWS_FOR_SIGNS = 50


def plain_signs(centre: Vector, guesses: Guesses) -> tuple[Matrix, Vector]:
    """Columns that need no learner, with their penalties.

    They are a curve in the location, and the neighbours' distance and spread.
    """
    columns = [centre[:, None], bends(centre[:, None])]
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
        if len(x) >= ROWS_FOR_SIGNS and x.shape[1] and np.ptp(root) > 0:
            target = np.minimum(root / task.mean(root), 4) - 1
            curved = np.argsort(-relevance, kind="stable")[:8]
            fits.append(Ridge.learn(x, target, task, curved))
            settings = {**quick_settings(x, 150), "depth": 4, "early_stopping_rounds": 10}
            fits.append(cross_boost(x, target, task, **settings)[:2])
            if len(x) >= ROWS_FOR_NETWORK:
                loss = Squares(target.astype("f4"))
                network, output = Network.learn(
                    x, loss, task, relevance, hidden=(24, 16), decay=0.1, steps=800, tolerance=0.001
                )
                fits.append((network, output[:, 0]))
            rough = np.array([isinstance(fit[0], Booster) for fit in fits])
            kept = worth_keeping(np.column_stack([fit[1] for fit in fits]), rough, target, task)[0]
            fits = [fit for fit, keep in zip(fits, kept, strict=True) if keep]
        return cls(tuple(fit[0] for fit in fits)), _logs([fit[1] for fit in fits], len(x))

    def predict(self, x: Matrix) -> Matrix:
        return _logs([learner.predict(x).ravel() for learner in self.learners], len(x))


def _logs(outputs: list[Vector], rows: int) -> Matrix:
    # Scaled up so that the penalty, which suits the plain signs, hardly shrinks these.
    return 8 * np.log1p(np.maximum(np.column_stack([np.empty((rows, 0)), *outputs]), -0.8))
