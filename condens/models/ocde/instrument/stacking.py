"""Maximum likelihood for a location and a log scale that are each linear in some columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from condens.arrays import Matrix, Vector
from condens.learners.selection import WEIGHT_PRECISION
from condens.learners.task import Task
from condens.models.ocde.instrument.location import BasePredictions
from condens.state import stored

LEAST_SCALE = 1e-6
# The sd of a logistic distribution of scale 1, which is pi / sqrt(3).
LOGISTIC_SD = 1.8
# Stands for the open end of a first or last cell.
FAR = 1e3
# The ridge penalty on the coefficients of the scale covariates.
SCALE_PENALTY = 12.0
# During the search, the limits on the size of those coefficients and of the log scale.
LARGEST_COEFFICIENT = 15
LARGEST_LOG_SCALE = 30
# A new row's log scale may exceed the training rows' largest by this much.
LOG_SCALE_MARGIN = 0.5
SEARCH_OPTIONS = {"maxiter": 100, "ftol": 1e-8}


@dataclass(frozen=True)
class TransformedCells:
    """The interval of each row's transformed response, within `FAR`. An exact one has no width.

    The cells can show no scale below `least_scale`.
    """

    low: Vector
    high: Vector
    least_scale: float

    @property
    def typical(self) -> Vector:
        """Each cell's middle, or its finite end if it is open."""
        middle = np.where(self.high > FAR / 2, self.low, (self.low + self.high) / 2)
        return np.where(self.low < -FAR / 2, self.high, middle)


@stored("ocde.stacking")
class Stacking:
    """``z = centre + scale * e``, with logistic errors e, which an outlier cannot dominate.

    The centre is linear in the base predictions, and the log scale in the scale covariates. Each
    vector of coefficients has its intercept first. That log scale keeps within `limits`, and the
    base predictions' uncertainty is then added to it.
    """

    location: Vector
    log_scale: Vector
    limits: tuple[float, float]

    @classmethod
    def fit(
        cls,
        base: BasePredictions,
        covariates: Matrix,
        cells: TransformedCells,
        task: Task,
        n_learned: int = 0,
    ) -> Stacking:
        """No base prediction gets a negative weight, nor do the last `n_learned` covariates.

        A learner that leaves a row out errs away from it, and a negative weight would read that.
        """
        weights = task.weights / task.weights.sum()
        covariate_means = weights @ covariates
        likelihood = _StackingLikelihood(base, covariates - covariate_means, cells, task)
        bounds = likelihood.bounds(n_learned)
        result = optimize.minimize(
            likelihood.loss_and_gradient,
            np.zeros(len(bounds)),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options=SEARCH_OPTIONS,
        )
        location, gamma = likelihood.coefficients(result.x)

        log_unit = np.log(likelihood.unit) - np.mean(base.uncertainty)
        log_scales = log_unit + likelihood.scale_design @ gamma
        floor = np.log(likelihood.least_scale) - np.mean(base.uncertainty)
        lowest = float(max(log_scales.min(), floor))
        highest = float(max(log_scales.max() + LOG_SCALE_MARGIN, floor))
        intercept = log_unit + gamma[0] - covariate_means @ gamma[1:]
        return cls(location, np.r_[intercept, gamma[1:]], (lowest, highest))

    @property
    def covariate_count(self) -> int:
        return len(self.log_scale) - 1

    def centre(self, base: BasePredictions) -> Vector:
        return self.location[0] + base.columns @ self.location[1:]

    def scale(self, base: BasePredictions, covariates: Matrix) -> Vector:
        log_scale = np.clip(self.log_scale[0] + covariates @ self.log_scale[1:], *self.limits)
        return np.exp(log_scale + base.uncertainty)

    def losses(self, base: BasePredictions, covariates: Matrix, cells: TransformedCells) -> Vector:
        """Each row's log loss, with logistic errors."""
        losses, _, _ = logistic_loss(cells, self.centre(base), self.scale(base, covariates))
        return losses


class _StackingLikelihood:
    """The penalised mean log loss of ``theta = (delta, gamma)``, which starts at 0.

    The location's coefficients are ``start + unit * delta``, and the scale is
    ``least_scale + unit * exp(offset + scale_design @ gamma)``. `start` averages the base
    predictions, and is the centre of their weights' prior. `unit` is its mean absolute error: in
    any larger unit, a sharp fit would stall the search.
    """

    def __init__(
        self, base: BasePredictions, covariates: Matrix, cells: TransformedCells, task: Task
    ) -> None:
        weights = task.weights / task.weights.sum()
        self.cells = cells
        self.weights = weights
        self.least_scale = max(cells.least_scale, LEAST_SCALE)
        self.location_design = _with_intercept(base.columns)
        self.offset = base.uncertainty - np.mean(base.uncertainty)
        self.scale_design = _with_intercept(covariates)

        count = base.columns.shape[1]
        self.start = np.r_[0, np.full(count, 1 / max(count, 1))]
        self.start[0] = weights @ (cells.typical - self.location_design @ self.start)
        errors = cells.typical - self.location_design @ self.start
        self.unit = max(float(weights @ np.abs(errors)), self.least_scale)
        of_weights = np.full(count, WEIGHT_PRECISION * self.unit**2)
        penalties = np.r_[0, of_weights, 0, np.full(covariates.shape[1], SCALE_PENALTY)]
        self.penalties = penalties / task.evidence(errors)

    def bounds(self, n_learned: int) -> list[tuple[float | None, float | None]]:
        free_intercept = (None, None)
        non_negative = [(-weight / self.unit, None) for weight in self.start[1:]]
        n_fixed = self.scale_design.shape[1] - n_learned
        fixed = [(-LARGEST_COEFFICIENT, LARGEST_COEFFICIENT)] * n_fixed
        learned = [(0, LARGEST_COEFFICIENT)] * n_learned
        return [free_intercept, *non_negative, *fixed, *learned]

    def coefficients(self, theta: Vector) -> tuple[Vector, Vector]:
        """The location's coefficients, and gamma."""
        delta, gamma = np.split(theta, [len(self.start)])
        return self.start + self.unit * delta, gamma

    def loss_and_gradient(self, theta: Vector) -> tuple[float, Vector]:
        location, gamma = self.coefficients(theta)
        centre = self.location_design @ location
        log_scale = self.offset + self.scale_design @ gamma
        above_floor = self.unit * np.exp(np.clip(log_scale, -LARGEST_LOG_SCALE, LARGEST_LOG_SCALE))
        scale = above_floor + self.least_scale
        losses, by_centre, by_log_scale = logistic_loss(self.cells, centre, scale)
        by_delta = (self.unit * (self.weights * by_centre / scale)) @ self.location_design
        by_gamma = (self.weights * by_log_scale * above_floor / scale) @ self.scale_design
        loss = self.weights @ losses + self.penalties @ theta**2 / 2
        return loss, np.r_[by_delta, by_gamma] + self.penalties * theta


def _with_intercept(columns: Matrix) -> Matrix:
    return np.column_stack([np.ones(len(columns)), columns])


def logistic_loss(
    cells: TransformedCells, centre: Vector, scale: Vector
) -> tuple[Vector, Vector, Vector]:
    """Minus the log probability of each cell, or log density of a point; and two derivatives.

    They are in the centre, times the scale; and in the log scale. With F the logistic CDF, a cell
    from a to b in standard units has the probability ``F(b) * F(-a) * (1 - exp(a - b))``.
    """
    a = (cells.low - centre) / scale
    b = (cells.high - centre) / scale
    below = special.expit(a)
    above = special.expit(-b)
    losses = np.logaddexp(0, a) + np.logaddexp(0, -b)
    by_log_scale = b * above - a * below

    is_wide = b > a
    width = (b - a)[is_wide]
    last_factor = -np.expm1(-width)
    losses[is_wide] -= np.log(last_factor)
    by_log_scale[is_wide] += width * (1 - last_factor) / last_factor

    # A point has a density, which is divided by the scale.
    is_point = cells.low == cells.high
    losses[is_point] += np.log(scale[is_point])
    by_log_scale[is_point] += 1
    return losses, above - below, by_log_scale
