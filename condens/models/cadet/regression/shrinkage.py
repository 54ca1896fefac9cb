"""The ridge that pulls a node's coefficients toward its parent's, chosen by empirical Bayes.

Each change of a standardised slope has a normal prior with a variance of its own. Those follow
MacKay's updates, each pooled with the variance that fits all the changes together. A few large
changes are thus kept, and many small ones are shrunk hard.
"""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Matrix, Vector

UPDATES = 3
# At first the prior on a slope is worth this many events.
FIRST_EVENTS = 20.0
# The weight, in well-determined coefficients, of the pooled variance in each slope's own; and of
# the first variance in the pooled one.
POOLING, FIRST_WEIGHT = 1.0, 0.1
# A column with under this fraction of its usual variance starts with a prior wide enough for its
# change, if that has a z**2 above the second number.
NARROW, CLEAR_SQUARED_Z = 1e-5, 12.0
# The prior on an intercept is worth at least this many events.
LEAST_EVENTS_FOR_THE_INTERCEPT = 0.01


def ridge(
    information: Array, score: Matrix, is_held: Matrix, variance_of_an_event: Vector
) -> tuple[Matrix, Matrix]:
    """The prior precisions of the slopes; and the contrast whose square is the intercept's prior.

    `score` is that of the coefficients at the prior's mean. The contrast takes the intercept at the
    node's mean regressors, where its estimate is independent of the slopes'.
    """
    least = LEAST_EVENTS_FOR_THE_INTERCEPT / variance_of_an_event
    total = information[:, 0, 0] + least * np.finfo(float).eps
    means = information[:, 0] / total[:, None]
    means[:, 0] = 1
    # As in James and Stein's estimate, a change of z standard errors is shrunk by 1 / z**2.
    squared_z = score[:, 0] ** 2 / total
    of_intercept = np.maximum(total / np.maximum(squared_z - 1, 1), least)

    free = ~is_held[:, 1:] * np.sqrt(variance_of_an_event)[:, None]
    centred = information[:, 1:, 1:] - information[:, 1:, :1] * means[:, None, 1:]
    centred *= free[:, :, None] * free[:, None, :]
    variances = _variances(
        centred, (score[:, 1:] - means[:, 1:] * score[:, :1]) * free, total * variance_of_an_event
    )
    precisions = np.pad(1 / variances / variance_of_an_event[:, None], ((0, 0), (1, 0)))
    return precisions, means * np.sqrt(of_intercept)[:, None]


def _variances(information: Array, score: Matrix, events: Vector) -> Matrix:
    """The prior variances of the changes, in units in which one event's information is about 1."""
    from condens.trees.linear import posterior

    # A slope may be clear though its column varies far less here than in all rows.
    own = np.diagonal(information, 0, 1, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        clear = np.where(own > 0, (score**2 / own - CLEAR_SQUARED_Z) / own, 0)
    is_narrow = own < NARROW * events[:, None]
    variances = np.maximum(clear * is_narrow, 1 / FIRST_EVENTS)
    for _ in range(UPDATES):
        changes, posterior_variances = posterior(information, 1 / variances, score)
        determined, squares = np.maximum(1 - posterior_variances / variances, 0), changes**2
        pooled = squares.sum(axis=1, keepdims=True) + FIRST_WEIGHT / FIRST_EVENTS
        pooled /= determined.sum(axis=1, keepdims=True) + FIRST_WEIGHT
        variances = (squares + POOLING * pooled) / (determined + POOLING)
    return variances


def degrees_of_freedom(
    information: Array, precisions: Matrix, contrast: Matrix, is_held: Matrix
) -> Vector:
    """The effective number of coefficients: the trace of the hat matrix."""
    from condens.trees.linear import posterior

    free = ~is_held
    with_contrast = information + contrast[:, :, None] * contrast[:, None, :]
    with_contrast *= free[:, :, None] * free[:, None, :]
    precisions = np.where(free, precisions, 1)
    solution, variances = posterior(with_contrast, precisions, contrast * free)
    lost = (precisions * variances).sum(axis=1) + (solution * contrast).sum(axis=1)
    return np.maximum(free.shape[1] - lost, 0)
