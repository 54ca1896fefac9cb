"""Stacking classifiers, by a lightly penalised multinomial regression on their log odds."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from condens.arrays import Array, Matrix, Vector
from condens.learners.task import Task

# Ridge penalties on the classifiers' weights and on the spline's coefficients.
WEIGHT_PENALTY = 0.5
SPLINE_PENALTY = 2.0
# Added to each class's count, so that a level that a fold lacks is still possible.
PRIOR_COUNT = 0.25
MOST_ITERATIONS = 150
BALANCING_ROUNDS = 10


class ClassCoefficients(NamedTuple):
    """A weight for each classifier, an intercept for each class, and basis functions by classes."""

    weights: Vector
    intercepts: Vector
    spline: Matrix

    def log_probabilities(self, log_odds: Array, basis: Matrix) -> Matrix:
        logits = self.intercepts + np.tensordot(self.weights, log_odds, 1) + basis @ self.spline
        return special.log_softmax(logits, axis=1)


def class_proportions(labels: Vector, classes: int, task: Task) -> Vector:
    """The weighted proportion of each class, none of which is 0."""
    counts = np.bincount(labels, task.weights, classes) + PRIOR_COUNT
    return counts / counts.sum()


def balancing_shifts(probabilities: Matrix, labels: Vector, task: Task) -> Vector:
    """What to add to each class's log odds for its total to be the observed one.

    It is found by iterative proportional fitting.
    """
    wanted = class_proportions(labels, probabilities.shape[1], task)
    factors = np.ones(len(wanted))
    for _ in range(BALANCING_ROUNDS):
        shares = task.weights / (probabilities @ factors) @ probabilities
        factors = wanted / shares * task.weights.sum()
    return np.log(factors)


def stack_classifiers(
    log_odds: Array, basis: Matrix, labels: Vector, task: Task
) -> ClassCoefficients:
    """Fit ``softmax(intercepts + sum(weights[j] * log_odds[j]) + basis @ spline)``.

    `log_odds` is classifiers by rows by classes. No weight is negative.
    """
    classifiers, rows, classes = log_odds.shape
    targets = task.weights[:, None] * np.eye(classes)[labels] + PRIOR_COUNT / rows
    totals = targets.sum(axis=1, keepdims=True)

    def unpack(theta: Vector) -> ClassCoefficients:
        weights, intercepts, spline = np.split(theta, [classifiers, classifiers + classes])
        return ClassCoefficients(weights, intercepts, spline.reshape(-1, classes))

    def loss_and_gradient(theta: Vector) -> tuple[float, Vector]:
        weights, _, spline = coefficients = unpack(theta)
        log_probabilities = coefficients.log_probabilities(log_odds, basis)
        penalty = WEIGHT_PENALTY * (weights @ weights) + SPLINE_PENALTY * (spline**2).sum()
        loss = penalty / 2 - (targets * log_probabilities).sum()
        error = totals * np.exp(log_probabilities) - targets
        by_weight = np.tensordot(log_odds, error, 2) + WEIGHT_PENALTY * weights
        by_spline = basis.T @ error + SPLINE_PENALTY * spline
        return loss, np.r_[by_weight, error.sum(axis=0), by_spline.ravel()]

    start = np.r_[
        np.zeros(classifiers),
        np.log(class_proportions(labels, classes, task)),
        np.zeros(basis.shape[1] * classes),
    ]
    bounds = [(0, None)] * classifiers + [(None, None)] * (len(start) - classifiers)
    result = optimize.minimize(
        loss_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": MOST_ITERATIONS},
    )
    return unpack(result.x)
