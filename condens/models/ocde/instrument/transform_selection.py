"""The choice of the response's scale, by a quick regression on a sample of the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.warped import Warped
from condens.learners.kernel import Kernel
from condens.learners.ridge import basis_functions
from condens.learners.task import Task
from condens.models.ocde.instrument.location import ROWS_FOR_CURVES
from condens.models.ocde.instrument.mixture_fitting import fit_normal_mixture
from condens.models.ocde.instrument.transforms import (
    PARAMETERS_A_COMPONENT,
    CandidateTransform,
    candidate_transforms,
)
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations

MOST_ROWS = 1000
TUNING_ROWS = 300
TUNING_ROUNDS = 2
# A simpler scale is kept unless another gains this many nats in all, for each parameter.
COMPLEXITY_PENALTY = 2.0
# The linear regression's ridge penalty. Its intercept's column is so large as to escape it.
LINE_PENALTY = 0.5
INTERCEPT_COLUMN = 1e3

# The errors' scale follows the fitted value if there are this many rows, and it varies by this sd.
ROWS_FOR_A_SCALE_CURVE = 60
LEAST_FITTED_SD = 0.1
SCALE_PENALTY = 3
SCORING_STEPS = 8
# The most that one row adds to a step of that fit, and what is added to each absolute error.
LARGEST_SCORE = 6
ERROR_OFFSET = 1e-9
# The mixture for the standardised errors.
LEAST_SD = 0.2
MOST_COMPONENTS = 3
# The floors on one row's log density, and on the log probability of its cell.
LEAST_LOG_DENSITY = -1e3
LEAST_LOG_PROBABILITY = np.log(1e-300)


def choose_transform(
    x: Matrix, observations: Observations, response_spec: ResponseSpec, task: Task
) -> CandidateTransform:
    """The regression is a Gaussian process, or a line if there are few rows.

    Its kernel is tuned on the most normal scale, and once more if it then prefers another.
    """
    has_predictors = x.shape[1] > 0
    candidates = candidate_transforms(observations.y, response_spec, task, has_predictors)
    rows = task.random_rows(MOST_ROWS, "pilot")
    x = x[rows]
    y = observations.y[rows]
    task = task.take(rows)
    best_by = partial(_best, candidates, observations.take(rows), response_spec, task)
    if not has_predictors or len(rows) < ROWS_FOR_CURVES:
        return best_by(partial(_left_out_line_errors, x, task))

    prior = Kernel.from_importance(np.full(x.shape[1], 1 / x.shape[1]))
    kernel = prior
    chosen = max(candidates, key=lambda each: each.transform.log_slope(y).mean())
    for _ in range(TUNING_ROUNDS):
        target = chosen.transform(response_spec.midpoints(y[:TUNING_ROWS]))
        kernel = kernel.tuned(x[:TUNING_ROWS], target, prior)
        best = best_by(partial(kernel.left_out_errors, x, task))
        if best is chosen:
            break
        chosen = best
    return chosen


def _left_out_line_errors(x: Matrix, task: Task, targets: Matrix) -> Matrix:
    """The left-out errors of a lightly penalised linear regression."""
    x = np.column_stack([np.full(len(x), INTERCEPT_COLUMN), x])
    hat = x @ np.linalg.solve(x.T @ x + LINE_PENALTY * np.eye(x.shape[1]), x.T)
    return task.left_out_errors(np.eye(len(x)) - hat, targets)


def _best(
    candidates: list[CandidateTransform],
    observations: Observations,
    response_spec: ResponseSpec,
    task: Task,
    left_out_errors: Callable[[Matrix], Matrix],
) -> CandidateTransform:
    """The candidate of least penalised log loss, under a regression with these errors."""
    midpoints = response_spec.midpoints(observations.y)
    targets = np.column_stack([each.transform(midpoints) for each in candidates])
    recorded = response_spec.as_recorded(observations, Warped.measure)
    floor = LEAST_LOG_DENSITY if recorded.bounds is None else LEAST_LOG_PROBABILITY
    all_errors = left_out_errors(targets).T
    rows = task.evidence(all_errors[0])
    costs = []
    for candidate, z, errors in zip(candidates, targets.T, all_errors, strict=True):
        distribution, components = _error_model(candidate.transform, z - errors, errors, task)
        shape_penalty = COMPLEXITY_PENALTY * PARAMETERS_A_COMPONENT * (components - 1) / rows
        losses = shape_penalty - np.maximum(distribution.log_likelihood(recorded), floor)
        costs.append(
            task.weights @ losses * (rows / len(z))
            + COMPLEXITY_PENALTY * candidate.parameters
            + rows * candidate.penalty_a_row
        )
    return candidates[int(np.argmin(costs))]


def _error_model(
    transform: Monotone, fitted: Vector, errors: Vector, task: Task
) -> tuple[Warped, int]:
    """Each row's distribution, with errors from a normal mixture; and the mixture's size."""
    scale = _error_scale(fitted, errors)
    mixture = fit_normal_mixture(errors / scale, task, LEAST_SD, most_components=MOST_COMPONENTS)
    shape = mixture.guarded(task.evidence(errors)).monotone()
    return Warped(transform, shape, fitted, scale), len(mixture)


def _error_scale(fitted: Vector, errors: Vector) -> Vector:
    """Each row's mean absolute error, whose log may be a curve in the fitted value.

    That is a penalised gamma regression, by Fisher scoring.
    """
    size = np.abs(errors) + ERROR_OFFSET
    scale = np.full(len(size), size.mean())
    if len(size) >= ROWS_FOR_A_SCALE_CURVE and fitted.std() > LEAST_FITTED_SD:
        basis = np.column_stack([np.ones(len(size)), basis_functions(fitted[:, None])])
        penalties = np.r_[0, np.full(basis.shape[1] - 1, SCALE_PENALTY)]
        information = basis.T @ basis + np.diag(penalties)
        coefficients = np.zeros(basis.shape[1])
        for _ in range(SCORING_STEPS):
            score = basis.T @ np.minimum(size / scale - 1, LARGEST_SCORE)
            coefficients += np.linalg.solve(information, score - penalties * coefficients)
            scale = size.mean() * np.exp(basis @ coefficients)
    return scale
