"""Which of several out-of-fold predictions are worth keeping."""

import numpy as np
from scipy import optimize

from condens.arrays import Matrix, Vector
from condens.models.ocde.evidence import is_evident
from condens.models.ocde.learners.task import Task

LEAST_SHARE = 0.02
EVIDENCE = 1.0
# As shares of the squared error.
LEAST_GAIN, LEAST_ROUGH_GAIN = 0.002, 0.005


def worth_keeping(
    columns: Matrix, rough: Vector, target: Vector, task: Task
) -> tuple[Vector, Vector]:
    """Mark the columns with a share in a non-negative least-squares blend, and return that blend.

    Those marked `rough` put steps into every curve, so they must evidently improve on the rest;
    and the whole blend must evidently improve on a constant.
    """
    kept, blend = _blend(columns, np.zeros(len(rough), bool), target, task)
    for allowed, least in ((~rough, LEAST_GAIN), (np.ones(len(rough), bool), LEAST_ROUGH_GAIN)):
        trial, better = _blend(columns, allowed, target, task)
        before, after = (target - blend) ** 2, (target - better) ** 2
        if is_evident(before - after, task.weights, EVIDENCE, least * task.mean(before)):
            kept, blend = trial, better
    return kept, blend


def _blend(columns: Matrix, allowed: Vector, target: Vector, task: Task) -> tuple[Vector, Vector]:
    root, mean, shares = np.sqrt(task.weights), task.mean(target), np.zeros(len(allowed))
    if allowed.any():
        scaled = (columns[:, allowed] - mean) * root[:, None]
        shares[allowed] = optimize.nnls(scaled, (target - mean) * root, maxiter=100)[0]
    return shares > LEAST_SHARE * shares.sum(), mean + (columns - mean) @ shares
