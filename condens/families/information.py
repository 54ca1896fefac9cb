"""Standard errors from the curvature of the log-likelihood."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.base import Family

# Differences are taken where the mean log-likelihood has dropped by about this much.
DROP = 1e-6

# Gives each sample's mean log-likelihood at its row of parameters.
Likelihood = Callable[[Matrix], Vector]


def standard_errors(
    family: Family, parameters: Matrix, n: Vector, likelihood: Likelihood
) -> tuple[Matrix, Vector]:
    """The standard errors of several samples' MLEs, and of the means that these imply.

    A parameter that is fixed, floored or on a boundary has none, and is held where it is.
    """
    closed_form = family.standard_errors(parameters, n)
    if closed_form is not None:
        return closed_form, np.full(len(n), np.nan)
    with np.errstate(all="ignore"):
        steps, covariance = _covariance(family, parameters, likelihood)
        errors = np.sqrt(np.diagonal(covariance, 0, 1, 2) / n[:, None]) * steps
        of_mean = np.full(len(n), np.nan)
        if not family.support.margins:
            slopes = np.column_stack(
                [
                    family.distribution(*(parameters + shift).T).mean() / 2
                    - family.distribution(*(parameters - shift).T).mean() / 2
                    for shift in _shifts(steps)
                ]
            )
            of_mean = np.sqrt(np.einsum("ni,nij,nj->n", slopes, covariance, slopes) / n)
    return np.where(errors > 0, errors, np.nan), np.where(of_mean > 0, of_mean, np.nan)


def _shifts(steps: Matrix) -> Array:
    """For each parameter, the steps with every other parameter's set to 0."""
    return steps * np.eye(steps.shape[1])[:, None, :]


def _covariance(family: Family, parameters: Matrix, likelihood: Likelihood) -> tuple[Matrix, Array]:
    """A step for each parameter, and the inverse information of one row in units of the steps."""
    peak, width = likelihood(parameters), parameters.shape[1]

    def curvature(shift: Matrix) -> tuple[Vector, Vector]:
        up, down = likelihood(parameters + shift), likelihood(parameters - shift)
        return 2 * peak - up - down, (up - down) / 2

    steps, information = np.zeros_like(parameters), np.zeros((len(peak), width, width))
    for j, name in enumerate(family.parameters):
        information[:, j, j] = 1
        if name in family.fixed:
            continue
        step = 1e-3 * np.where(parameters[:, j] == 0, 1, np.abs(parameters[:, j]))
        for _ in range(10):
            bend, slope = curvature(step[:, None] * (np.arange(width) == j))
            settled = (bend > DROP / 10) & (bend < DROP * 10)
            if settled.all():
                break
            factor = np.where(np.isfinite(bend), np.sqrt(DROP / np.maximum(bend, 1e-12)), 0.03)
            step = np.where(settled, step, step * factor)
        at_peak = settled & (np.abs(slope) < 0.01 * np.sqrt(bend))
        steps[at_peak, j], information[at_peak, j, j] = step[at_peak], bend[at_peak]
    shifts, free = _shifts(steps), steps > 0
    for i, j in combinations(np.flatnonzero(free.any(0)).tolist(), 2):
        cross = (curvature(shifts[i] + shifts[j])[0] - curvature(shifts[i] - shifts[j])[0]) / 4
        information[:, i, j] = information[:, j, i] = np.where(free[:, i] & free[:, j], cross, 0)
    usable = np.isfinite(information).all((1, 2))
    covariance = np.full_like(information, np.nan)
    covariance[usable] = np.linalg.pinv(information[usable], hermitian=True)
    return steps, covariance * free[:, None, :] * free[:, :, None]
