"""Standard errors from the observed information: the curvature of the log-likelihood."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.likelihood import Likelihood
from condens.resampling import Resampling

# Differences are taken where the mean log-likelihood has dropped by about this much: far above
# its rounding, and near enough to the peak for it to be quadratic.
DROP = 1e-6
# The search for such a step begins at this fraction of the parameter, and is cut by the second
# wherever it leaves the parameter's range.
FIRST_STEP, RETREAT = 1e-3, 0.03
STEP_TRIALS = 10
# At a peak the slope over a step is under this fraction of the root of the curvature.
FLAT_SLOPE = 0.01
ROUNDING = 1e-14
# A clustered error from fewer than three clusters of about equal weight is no estimate.
LEAST_CLUSTERS = 2.5


def standard_errors(likelihood: Likelihood, parameters: Matrix, n: Vector) -> tuple[Matrix, Vector]:
    """The standard errors of each group's MLE, and by the delta method of the mean that it implies.

    A parameter that is fixed, floored or on a boundary has none, and is held where it is.
    """
    family, of_mean = likelihood.family, np.full(len(n), np.nan)
    closed_form = family.standard_errors(parameters, n)
    if closed_form is not None:
        return closed_form, of_mean

    with np.errstate(all="ignore"):
        steps, covariance = _covariance(likelihood, parameters)
        errors = np.sqrt(np.diagonal(covariance, 0, 1, 2) / n[:, None]) * steps
        if not family.support.margins:
            slopes = _slopes(lambda at: family.distributions(at).mean(), parameters, steps)
            of_mean = np.sqrt(np.einsum("ni,nij,nj->n", slopes, covariance, slopes) / n)
    return np.where(errors > 0, errors, np.nan), np.where(of_mean > 0, of_mean, np.nan)


def sandwich_errors(
    likelihood: Likelihood, parameters: Matrix, resampling: Resampling
) -> tuple[Matrix, Vector]:
    """As `standard_errors`, but right for clusters and sampling weights, and for a wrong family.

    To first order, an MLE's error is the mean of its rows' influences: the inverse information
    times each row's score. `resampling` gives the standard error of that mean.
    """
    with np.errstate(all="ignore"):
        influences = _influences(likelihood, parameters)
    order = np.argsort(likelihood.groups, kind="stable")
    errors = np.empty((len(parameters), influences.shape[1]))
    for group, rows in enumerate(np.split(order, np.bincount(likelihood.groups).cumsum()[:-1])):
        own = resampling.take(rows)
        errors[group] = [own.mean_and_error(column)[1] for column in influences[rows].T]
        if (
            own.clusters is not None
            and Resampling(own.independent_terms()[0]).effective_rows < LEAST_CLUSTERS
        ):
            errors[group] = np.nan
    # Rows that all have one influence leave only the rounding of their mean.
    noise = np.zeros_like(errors)
    np.maximum.at(noise, likelihood.groups, ROUNDING * np.nan_to_num(np.abs(influences)))
    errors = np.where(errors > noise, errors, np.nan)
    return errors[:, :-1], errors[:, -1]


def _influences(likelihood: Likelihood, parameters: Matrix) -> Matrix:
    """Each row's influence on each of its group's parameters, and last on the mean."""
    family, groups, y = likelihood.family, likelihood.groups, likelihood.observations.y
    closed_form = family.influences(y)
    if closed_form is not None:
        return np.column_stack([closed_form, y])
    steps, covariance = _covariance(likelihood, parameters)
    scores = _slopes(likelihood.by_row, parameters, steps)
    in_steps = np.column_stack([(row[groups] * scores).sum(1) for row in covariance.swapaxes(0, 1)])
    of_mean = np.full(len(groups), np.nan)
    if not family.support.margins:
        slopes = _slopes(lambda at: family.distributions(at).mean(), parameters, steps)
        of_mean = (slopes[groups] * in_steps).sum(axis=1)
    return np.column_stack([in_steps * steps[groups], of_mean])


def _slopes(function: Callable[[Matrix], Vector], parameters: Matrix, steps: Matrix) -> Matrix:
    """A column for each parameter: the function's central difference over one step of it."""
    return np.column_stack(
        [function(parameters + s) / 2 - function(parameters - s) / 2 for s in _shifts(steps)]
    )


def _shifts(steps: Matrix) -> Array:
    """For each parameter, the steps with every other parameter's set to 0."""
    return steps * np.eye(steps.shape[1])[:, None, :]


def _covariance(likelihood: Likelihood, parameters: Matrix) -> tuple[Matrix, Array]:
    """A step for each parameter, and the inverse information of one row in units of the steps."""
    family, peak, width = likelihood.family, likelihood(parameters), parameters.shape[1]

    def differences(shift: Matrix) -> tuple[Vector, Vector]:
        """The curvature and the slope over a shift."""
        up, down = likelihood(parameters + shift), likelihood(parameters - shift)
        return 2 * peak - up - down, (up - down) / 2

    steps, information = np.zeros_like(parameters), np.tile(np.eye(width), (len(peak), 1, 1))
    for j, name in enumerate(family.parameters):
        if name in family.fixed:
            continue
        step = FIRST_STEP * np.where(parameters[:, j] == 0, 1, np.abs(parameters[:, j]))
        for _ in range(STEP_TRIALS):
            curvature, slope = differences(np.outer(step, np.eye(width)[j]))
            settled = (curvature > DROP / 10) & (curvature < DROP * 10)
            if settled.all():
                break
            towards_drop = np.sqrt(DROP / np.maximum(curvature, DROP**2))
            factor = np.where(np.isfinite(curvature), towards_drop, RETREAT)
            step = np.where(settled, step, step * factor)
        at_peak = settled & (np.abs(slope) < FLAT_SLOPE * np.sqrt(curvature))
        steps[at_peak, j], information[at_peak, j, j] = step[at_peak], curvature[at_peak]

    shifts, free = _shifts(steps), steps > 0
    for i, j in combinations(np.flatnonzero(free.any(0)).tolist(), 2):
        together, _ = differences(shifts[i] + shifts[j])
        opposed, _ = differences(shifts[i] - shifts[j])
        cross = np.where(free[:, i] & free[:, j], (together - opposed) / 4, 0)
        information[:, i, j] = information[:, j, i] = cross
    usable = np.isfinite(information).all((1, 2))
    covariance = np.full_like(information, np.nan)
    covariance[usable] = np.linalg.pinv(information[usable], hermitian=True)
    return steps, covariance * free[:, None, :] * free[:, :, None]
