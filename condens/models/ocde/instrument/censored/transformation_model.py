"""Penalised maximum likelihood for a transformation model of censored and truncated rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.models.ocde.instrument.censored.cells import Cells
from condens.models.ocde.instrument.censored.curve import LinkCurve
from condens.models.ocde.instrument.censored.error_laws import ErrorLaw

# The precisions of normal priors. Those of the intercepts only keep a search from running off.
INTERCEPT_PRECISION = 0.01
LOG_SCALE_PRECISION = 0.1
# The scale sets the size of the curve, so the mean of its log slopes is held at 0.
MEAN_SLOPE_PRECISION = 100.0
# The weights of the base predictions are drawn to their mean.
WEIGHT_PRECISION = 10.0
COVARIATE_PRECISION = 6.0
# Truncated rows could be the far tail of almost anything, where the instrument's guards would take
# over. So this many rows' worth is added to the probability of being seen: a prior against that.
LEAST_ROWS_SEEN = 0.3
LARGEST_LOG = 14.0
# A parameter costs this many nats: a little more than in AIC, since simple tails extrapolate best.
NATS_A_PARAMETER = 1.5
# The search runs in units of standard errors, which are taken afresh for each of so many runs.
MOST_RUNS = 6
SEARCH_OPTIONS = {"maxiter": 25, "gtol": 0.02, "ftol": 1e-10}
# A run that gains fewer nats than this is the last.
SETTLED = 3.0
JITTER = 1e-10


@dataclass(frozen=True)
class Sample:
    """The rows to fit. The weights sum to the number of independent rows that they are worth.

    `predictions` and `covariates` are the columns of the centre and of the log scale. No
    prediction gets a negative weight, nor do the last `n_learned` covariates: a learner that
    leaves a row out errs away from it, and a negative weight would read that.
    """

    cells: Cells
    weights: Vector
    predictions: Matrix
    covariates: Matrix
    n_learned: int = 0

    @classmethod
    def of(cls, cells: Cells, weights: Vector) -> Sample:
        no_columns = np.empty((len(weights), 0))
        return cls(cells, weights, no_columns, no_columns)

    def take(self, rows: Vector) -> Sample:
        columns = self.predictions[rows], self.covariates[rows]
        return Sample(self.cells.take(rows), self.weights[rows], *columns, self.n_learned)


@dataclass(frozen=True)
class Form:
    """What a model is before it is fitted. `stiffness` penalises changes of the log slope."""

    curve: LinkCurve
    law: ErrorLaw
    stiffness: float = 0.0


class RowTerms(NamedTuple):
    """Each row's log-likelihood but for the Jacobian, and its derivatives.

    They are in the three transformed ends, in the centre and in the log scale.
    """

    logs: Vector
    by_ends: Matrix
    by_centre: Vector
    by_log_scale: Vector


def row_terms(
    law: ErrorLaw, ends: Matrix, is_point: Vector, centre: Vector, scale: Vector
) -> RowTerms:
    """`ends` are those of `Cells`, after the transform."""
    errors = (ends - centre) / scale
    logs, by_errors = np.empty(len(centre)), np.zeros(ends.shape)
    logs[is_point], by_errors[0, is_point] = law.log_pdf(errors[0, is_point])
    wide = ~is_point
    logs[wide], by_errors[0, wide], by_errors[1, wide] = law.log_probability(*errors[:2, wide])
    late = np.isfinite(ends[2])
    if late.any():
        seen = np.logaddexp(law.log_sf(errors[2, late]), np.log(LEAST_ROWS_SEEN / len(centre)))
        logs[late] -= seen
        by_errors[2, late] = np.exp(law.log_pdf(errors[2, late])[0] - seen)
    by_log_scale = -(by_errors * np.where(np.isfinite(ends), errors, 0)).sum(axis=0) - is_point
    by_ends = by_errors / scale
    return RowTerms(logs - is_point * np.log(scale), by_ends, -by_ends.sum(axis=0), by_log_scale)


@dataclass(frozen=True)
class TransformationModel:
    """``(h(y) - centre) / scale`` follows the form's law, where h is its curve with these slopes.

    The centre is linear in the sample's predictions, and the log scale in its covariates, each
    with the intercept first. `cost` is the log loss in all, plus a charge for the parameters.
    """

    form: Form
    sample: Sample
    slopes: Vector
    location: Vector
    log_scale: Vector
    cost: float

    @classmethod
    def fit(
        cls, form: Form, sample: Sample, near: TransformationModel | None = None
    ) -> TransformationModel:
        """The search starts from `near`, if given: a fit to this sample with the same link."""
        likelihood = _Likelihood(form, sample)
        free = np.ones(likelihood.size, bool)
        if near is None:
            theta = likelihood.start()
        else:
            log_slopes = np.broadcast_to(np.log(near.slopes), len(form.curve.knots))
            theta = np.r_[log_slopes, near.location, near.log_scale]
        while True:
            theta, cost = likelihood.maximum(theta, free)
            negative = likelihood.is_non_negative & (theta < 0)
            if not negative.any():
                break
            worst = np.where(negative, theta, 0).argmin()
            theta[worst], free[worst] = 0, False
        log_slopes, location, log_scale = likelihood.split(theta)
        return cls(form, sample, _exp(log_slopes), location, log_scale, cost)

    @cached_property
    def transform(self) -> Monotone:
        return self.form.curve.monotone(self.slopes)

    @cached_property
    def ends(self) -> Matrix:
        """The cells' ends, transformed."""
        return self.transform(self.sample.cells.ends)

    @property
    def centre(self) -> Vector:
        return self.location[0] + self.sample.predictions @ self.location[1:]

    @property
    def scale(self) -> Vector:
        return _exp(self.log_scale[0] + self.sample.covariates @ self.log_scale[1:])

    def terms(self, shift: Vector | float = 0.0) -> RowTerms:
        """The rows' terms, with the centres moved by `shift`."""
        is_point = self.sample.cells.is_point
        with np.errstate(all="ignore"):
            return row_terms(self.form.law, self.ends, is_point, self.centre + shift, self.scale)

    def varied(self, **changes: Any) -> TransformationModel:
        """The fit to the same sample, with changes to the form that keep its link."""
        return self.fit(replace(self.form, **changes), self.sample, near=self)

    def refitted(self, **columns: Any) -> TransformationModel:
        """The same form, with other columns in the sample."""
        return self.fit(self.form, replace(self.sample, **columns))


def _exp(logs: Vector) -> Vector:
    return np.exp(np.clip(logs, -LARGEST_LOG, LARGEST_LOG))


class _Likelihood:
    """The penalised log loss of theta: the log slopes, the location and the log scale."""

    def __init__(self, form: Form, sample: Sample) -> None:
        curve, cells = form.curve, sample.cells
        self.form, self.weights, self.is_point = form, sample.weights, cells.is_point
        is_closed = np.isfinite(cells.ends)
        z = curve.link(cells.ends[is_closed])
        self.integrals = np.zeros((*cells.ends.shape, len(curve.knots)))
        self.integrals[is_closed] = curve.integrals(z)
        self.open_ends = np.where(is_closed, 0, cells.ends)
        points = cells.ends[0, self.is_point]
        self.hats = curve.hats(curve.link(points))
        self.link_jacobian = self.weights[self.is_point] @ curve.link.log_slope(points)

        ones = np.ones(len(self.weights))
        self.location_design = np.column_stack([ones, sample.predictions])
        self.scale_design = np.column_stack([ones, sample.covariates])
        self.cuts = np.cumsum([len(curve.knots), self.location_design.shape[1]])
        self.size = self.cuts[-1] + self.scale_design.shape[1]
        self.is_non_negative = np.zeros(self.size, bool)
        self.is_non_negative[self.cuts[0] + 1 : self.cuts[1]] = True
        self.is_non_negative[self.size - sample.n_learned :] = True

    def split(self, theta: Vector) -> list[Vector]:
        return np.split(theta, self.cuts)

    def start(self) -> Vector:
        """A straight curve, and the mean of the predictions, as if every end were a value."""
        count = self.location_design.shape[1] - 1
        location = np.r_[0, np.full(count, 1 / max(count, 1))]
        errors = self.integrals[:2].sum(axis=-1) - self.location_design @ location
        errors = errors[self.open_ends[:2] == 0]
        location[0] = np.median(errors)
        # No row starts so far out that it would swamp the others.
        spread = max(errors.std(), np.abs(errors - location[0]).max() / 4) or 1.0
        log_scale = np.r_[np.log(spread), np.zeros(self.scale_design.shape[1] - 1)]
        return np.r_[np.zeros(self.cuts[0]), location, log_scale]

    def penalty(self, free: Vector) -> Matrix:
        """The prior's precision. The parameters that are not free are 0."""
        knots = self.cuts[0]
        changes = np.diff(np.eye(knots), axis=0)
        kept = free[knots + 1 : self.cuts[1]].astype(float)
        deviations = np.diag(kept) - np.outer(kept, kept) / max(kept.sum(), 1)
        return linalg.block_diag(
            self.form.stiffness * changes.T @ changes + MEAN_SLOPE_PRECISION / knots**2,
            INTERCEPT_PRECISION,
            WEIGHT_PRECISION * deviations + INTERCEPT_PRECISION * np.eye(len(kept)),
            LOG_SCALE_PRECISION,
            COVARIATE_PRECISION * np.eye(self.scale_design.shape[1] - 1),
        )

    def loss_and_scores(self, theta: Vector) -> tuple[float, Matrix]:
        """The log loss in all, and rows by parameters the derivatives of each log-likelihood."""
        log_slopes, location, log_scale = self.split(theta)
        slopes = _exp(log_slopes)
        terms = row_terms(
            self.form.law,
            self.integrals @ slopes + self.open_ends,
            self.is_point,
            self.location_design @ location,
            _exp(self.scale_design @ log_scale),
        )
        by_slopes = np.einsum("ei,eik->ik", terms.by_ends, self.integrals)
        at_points = self.hats @ slopes
        by_slopes[self.is_point] += self.hats / at_points[:, None]
        jacobian = self.link_jacobian + self.weights[self.is_point] @ np.log(at_points)
        scores = [
            by_slopes * slopes,
            terms.by_centre[:, None] * self.location_design,
            terms.by_log_scale[:, None] * self.scale_design,
        ]
        return -float(self.weights @ terms.logs + jacobian), np.hstack(scores)

    def maximum(self, theta: Vector, free: Vector) -> tuple[Vector, float]:
        """The best parameters from this start, and their cost."""
        penalty = self.penalty(free)

        def whitened(steps: Vector, start: Vector, units: Matrix) -> tuple[float, Vector]:
            at = start + units @ steps
            loss, scores = self.loss_and_scores(at)
            gradient = (penalty @ at - self.weights @ scores) @ units
            if not np.isfinite(loss + gradient.sum()):
                return float(np.finfo(np.float32).max), np.zeros(len(steps))
            return loss + at @ penalty @ at / 2, gradient

        is_settled = False
        with np.errstate(all="ignore"):
            for run in range(MOST_RUNS + 1):
                loss, scores = self.loss_and_scores(theta)
                information = scores.T @ (self.weights[:, None] * scores)
                units = _standard_errors(information + penalty, free)
                if is_settled or run == MOST_RUNS:
                    break
                before = loss + theta @ penalty @ theta / 2
                origin, arguments = np.zeros(free.sum()), (theta, units)
                found = optimize.minimize(
                    whitened, origin, arguments, "L-BFGS-B", jac=True, options=SEARCH_OPTIONS
                )
                theta = theta + units @ found.x
                is_settled = found.status == 0 and before - found.fun < SETTLED
        parameters = float(np.trace(units.T @ information @ units))
        return theta, loss + NATS_A_PARAMETER * parameters


def _standard_errors(precision: Matrix, free: Vector) -> Matrix:
    """Parameters by free ones: directions in which the `precision` is the identity."""
    values, vectors = np.linalg.eigh(precision[np.ix_(free, free)])
    units = np.zeros((len(free), free.sum()))
    units[free] = vectors / np.sqrt(np.maximum(values, JITTER * values.max()))
    return units
