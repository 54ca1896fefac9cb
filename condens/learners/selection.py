"""Which of several regressions are worth keeping, by stacking their held-out predictions."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from condens.arrays import Matrix, Vector
from condens.learners.task import Task

# The precision of the prior that the weights of a stack are equal. On few rows, fitted weights
# do worse than a plain average.
WEIGHT_PRECISION = 10.0
# A regression with no more of the stack's weight than this is not worth its time in predicting.
LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class SelectedRegressions:
    """Which regressions are `kept`, and the `stacked` prediction of each row."""

    kept: Vector
    stacked: Vector


def select_regressions(
    predictions: Matrix, has_steps: Vector, target: Vector, task: Task
) -> SelectedRegressions:
    """Keep the columns of `predictions` that have weight, unless they do not pay for steps."""
    smooth = _stack(predictions, ~has_steps, target, task)
    if not has_steps.any():
        return smooth
    with_steps = _stack(predictions, np.ones(len(has_steps), bool), target, task)
    before, after = (target - smooth.stacked) ** 2, (target - with_steps.stacked) ** 2
    # In nats, were the errors normal.
    gains = (before - after) / (2 * task.mean(before) or 1)
    return with_steps if task.accepts_steps(gains) else smooth


def _stack(predictions: Matrix, allowed: Vector, target: Vector, task: Task) -> SelectedRegressions:
    """Fit ``m + sum(a[j] * (predictions[j] - m))`` by least squares, with m the target's mean.

    Each a[j] is at least 0, and is drawn toward an equal share. It is 0 unless j is allowed.
    """
    mean = task.mean(target)
    coefficients = np.zeros(len(allowed))
    if allowed.any():
        columns, centred = predictions[:, allowed] - mean, target - mean
        count = columns.shape[1]
        prior = np.sqrt(WEIGHT_PRECISION * task.mean((centred - columns.mean(axis=1)) ** 2))
        root_weights = np.sqrt(task.weights)
        coefficients[allowed], _ = optimize.nnls(
            np.vstack([columns * root_weights[:, None], prior * np.eye(count)]),
            np.r_[centred * root_weights, np.full(count, prior / count)],
        )
    return SelectedRegressions(
        kept=coefficients > LEAST_WEIGHT * coefficients.sum(),
        stacked=mean + (predictions - mean) @ coefficients,
    )
