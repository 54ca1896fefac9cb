"""Which of several regressions are worth keeping, by stacking their held-out predictions."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from condens.arrays import Matrix, Vector
from condens.learners.task import Task

# A regression is dropped if it has at most this fraction of the stack's total weight.
LEAST_WEIGHT = 0.02
# A larger stack must lower the squared error by this many standard errors, and by this fraction:
# the smooth regressions against a constant, and then with the trees against without them.
STANDARD_ERRORS = 1.0
LEAST_GAIN_OF_SMOOTH = 0.002
LEAST_GAIN_OF_TREES = 0.005
NNLS_ITERATIONS = 100


@dataclass(frozen=True)
class SelectedRegressions:
    """Which regressions are `kept`, and the `stacked` prediction of each row."""

    kept: Vector
    stacked: Vector


def select_regressions(
    predictions: Matrix, is_tree: Vector, target: Vector, task: Task
) -> SelectedRegressions:
    """Keep the columns of `predictions` that have weight in a significantly better stack.

    Trees put steps into every curve, so they must improve on the smooth regressions.
    """
    everything = np.ones(len(is_tree), bool)
    selected = _stack(predictions, ~everything, target, task)
    trials = ((~is_tree, LEAST_GAIN_OF_SMOOTH), (everything, LEAST_GAIN_OF_TREES))
    for allowed, least_gain in trials:
        trial = _stack(predictions, allowed, target, task)
        before = (target - selected.stacked) ** 2
        after = (target - trial.stacked) ** 2
        least = least_gain * task.mean(before)
        if task.resampling.is_significant(before - after, STANDARD_ERRORS, least):
            selected = trial
    return selected


def _stack(predictions: Matrix, allowed: Vector, target: Vector, task: Task) -> SelectedRegressions:
    """Fit ``m + sum(a[j] * (predictions[j] - m))`` by least squares, with m the target's mean.

    Each a[j] is at least 0, and is 0 unless column j is allowed.
    """
    mean = task.mean(target)
    coefficients = np.zeros(len(allowed))
    if allowed.any():
        root_weights = np.sqrt(task.weights)
        coefficients[allowed], _ = optimize.nnls(
            (predictions[:, allowed] - mean) * root_weights[:, None],
            (target - mean) * root_weights,
            maxiter=NNLS_ITERATIONS,
        )
    return SelectedRegressions(
        kept=coefficients > LEAST_WEIGHT * coefficients.sum(),
        stacked=mean + (predictions - mean) @ coefficients,
    )
