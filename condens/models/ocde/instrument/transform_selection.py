"""The choice of the response's scale, by a quick regression on a sample of the rows."""

from dataclasses import dataclass

import numpy as np

from condens.arrays import Vector
from condens.distributions.warped import Warped
from condens.learners.inputs import Inputs
from condens.learners.kernel import Kernel
from condens.learners.ridge import basis_functions
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.mixture_fitting import fit_normal_mixture
from condens.models.ocde.instrument.transforms import (
    CandidateTransform,
    candidate_transforms,
    mixture_penalty,
)
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations

# The regression is fitted to so many rows, and its kernel is tuned on so many.
MOST_ROWS = 1000
TUNING_ROWS = 300
# The errors' scale follows the fitted value if that varies by this sd.
LEAST_FITTED_SD = 0.1
SCALE_PENALTY = 3
SCORING_STEPS = 8
# The most that one row adds to a step of that fit, and what is added to each absolute error.
LARGEST_SCORE = 6
ERROR_OFFSET = 1e-9
# The least sd of a component of the errors' mixture, in mean absolute errors.
LEAST_SD = 0.1
# The floors on one row's log density, and on the log probability of its cell.
LEAST_LOG_DENSITY = -1e3
LEAST_LOG_PROBABILITY = np.log(1e-300)


@dataclass(frozen=True)
class _Trial:
    """A candidate's penalised log loss over all rows, and what the support's bounds save."""

    candidate: CandidateTransform
    cost: float
    saved_by_bounds: float


def choose_transform(
    inputs: Inputs, observations: Observations, response_spec: ResponseSpec, task: Task
) -> tuple[CandidateTransform, float]:
    """The likeliest candidate, and the nats that the rows gain from the support's bounds.

    The regression is a Gaussian process, whose kernel is tuned on the most normal scale.
    """
    candidates = candidate_transforms(observations.y, response_spec, task, inputs.has_predictors)
    rows = task.random_rows(MOST_ROWS, "pilot")
    inputs, observations, task = inputs.take(rows), observations.take(rows), task.take(rows)
    midpoints = response_spec.midpoints(observations.y)
    targets = np.column_stack([each.transform(midpoints) for each in candidates])
    # That of a constant, with one row of prior so that a lone row can be left out.
    precision = np.eye(len(rows)) - 1 / (len(rows) + 1)
    if inputs.has_predictors:
        most_normal = np.argmax([each.transform.log_slope(midpoints).mean() for each in candidates])
        ones, some = np.ones(len(rows)), slice(TUNING_ROWS)
        prior = Kernel.prior(np.ones(inputs.x.shape[1]), len(rows))
        kernel = prior.tuned(inputs.take(some), targets[some, most_normal], ones[some], prior)
        precision = kernel.precision(inputs, ones)
    errors = task.left_out_errors(precision, targets - targets.mean(axis=0))
    evidence = task.evidence(errors[:, 0])
    trials = [
        _trial(candidate, z, own_errors, observations, response_spec, task, evidence)
        for candidate, z, own_errors in zip(candidates, targets.T, errors.T, strict=True)
    ]
    unbounded = min(trial.cost for trial in trials if not trial.candidate.follows_a_bound)
    bounded = min(trial.cost - trial.saved_by_bounds for trial in trials)
    return min(trials, key=lambda trial: trial.cost).candidate, unbounded - bounded


def _trial(
    candidate: CandidateTransform,
    z: Vector,
    errors: Vector,
    observations: Observations,
    response_spec: ResponseSpec,
    task: Task,
    rows: float,
) -> _Trial:
    """Judge a regression of the transformed response z, with errors from a normal mixture.

    The observations say as much as so many independent `rows`.
    """
    scale = _error_scale(z - errors, errors)
    mixture = fit_normal_mixture(errors / scale, task, LEAST_SD)
    distribution = Warped(candidate.transform, mixture.guarded_shape(rows), z - errors, scale)
    recorded = response_spec.as_recorded(observations, Warped.measure)
    floor = LEAST_LOG_DENSITY if recorded.bounds is None else LEAST_LOG_PROBABILITY
    loss = -task.mean(np.maximum(distribution.log_likelihood(recorded), floor))
    cost = rows * (loss + candidate.penalty_a_row) + candidate.penalty + mixture_penalty(mixture)
    outside = distribution.cdf(response_spec.lower) + distribution.sf(response_spec.upper)
    return _Trial(candidate, cost, saved_by_bounds=rows * task.mean(outside))


def _error_scale(fitted: Vector, errors: Vector) -> Vector:
    """Each row's mean absolute error, whose log may be a curve in the fitted value.

    That is a penalised gamma regression, by Fisher scoring.
    """
    size = np.abs(errors) + ERROR_OFFSET
    scale = np.full(len(size), size.mean())
    if len(size) >= defaults.ROWS_FOR_A_VARYING_SCALE and fitted.std() > LEAST_FITTED_SD:
        basis = np.column_stack([np.ones(len(size)), basis_functions(fitted[:, None])])
        penalties = np.r_[0, np.full(basis.shape[1] - 1, SCALE_PENALTY)]
        information = basis.T @ basis + np.diag(penalties)
        coefficients = np.zeros(basis.shape[1])
        for _ in range(SCORING_STEPS):
            score = basis.T @ np.minimum(size / scale - 1, LARGEST_SCORE)
            coefficients += np.linalg.solve(information, score - penalties * coefficients)
            scale = size.mean() * np.exp(basis @ coefficients)
    return scale
