"""The scale covariates: columns that predict the log of the size of a row's error."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.booster import Booster
from condens.learners.gaussian_process import GaussianProcess, tuned_kernels
from condens.learners.inputs import Inputs
from condens.learners.kernel import Kernel
from condens.learners.network import Network
from condens.learners.ridge import Ridge, basis_functions
from condens.learners.task import CrossFit, Task, as_columns
from condens.models.ocde import defaults
from condens.models.ocde.instrument.location import BasePredictions
from condens.state import stored

# The learners' target is cut off at this many times its mean.
LARGEST_RELATIVE_ROOT = 4
MOST_CURVES = 8
# The process's prior, beside that of a location: a scale is mostly noise, and may bend sharply.
PRIOR_NOISE = 5.0
SCALES_FACTOR = 1.5
TREND_FACTOR = 0.3
# A learner's covariate is LEARNED_SCALE * log(1 + output), of an output no less than this. It is
# scaled up so that the stacking's penalty, which suits the fixed covariates, hardly shrinks it.
LEAST_OUTPUT = -0.8
LEARNED_SCALE = 8


def fixed_covariates(centre: Vector, base: BasePredictions) -> Matrix:
    """Those that need no learner: a curve in the location, and the neighbours' features.

    There are none if the location is constant.
    """
    if not base.columns.shape[1]:
        return np.empty((len(centre), 0))
    columns = [centre[:, None], basis_functions(centre[:, None])]
    if base.neighbourhoods is not None:
        columns.append(base.neighbourhoods.features)
    return np.column_stack(columns)


def scale_inputs(x: Matrix, centre: Vector, base: BasePredictions) -> Matrix:
    """What `ScaleLearners` see: the inputs, the location, and the neighbours' features."""
    columns = [x, centre]
    if base.neighbourhoods is not None:
        columns.append(base.neighbourhoods.features)
    return np.column_stack(columns)


@stored("ocde.scale_learners")
class ScaleLearners:
    """Regressions of ``r / mean(r) - 1``, for r the root of the absolute error: nearly normal.

    They are an additive ridge regression and a Gaussian process, where each pays. Only a fit from
    an older file has other learners.
    """

    learners: tuple[Ridge | GaussianProcess | Network | Booster, ...]

    @classmethod
    def fit(
        cls, x: Matrix, errors: Vector, task: Task, relevance: Vector
    ) -> CrossFit[ScaleLearners]:
        """The held-out outputs are covariates, as from `predict`."""
        root = np.sqrt(np.abs(errors))
        relative = root / task.mean(root) if np.ptp(root) > 0 else np.ones(len(root))
        return cls.fit_target(x, relative - 1, task, relevance)

    @classmethod
    def fit_target(
        cls, x: Matrix, target: Vector, task: Task, relevance: Vector
    ) -> CrossFit[ScaleLearners]:
        """As `fit`, for any target of mean 0 that rises by about half as much as the log scale."""
        target = np.clip(target, 1 - LARGEST_RELATIVE_ROOT, LARGEST_RELATIVE_ROOT - 1)
        curved = np.argsort(-relevance, kind="stable")[:MOST_CURVES]
        fits: list[CrossFit[Ridge | GaussianProcess]] = [Ridge.fit(x, target, task, curved)]
        if len(x) <= defaults.MOST_ROWS_FOR_A_SCALE_PROCESS:
            fits.append(_fit_process(_as_inputs(x), target, task, relevance))
        kept = [fit for fit in fits if _pays(fit.held_out, target, task)]
        covariates = _as_covariates([fit.held_out for fit in kept], len(x))
        return CrossFit(cls(tuple(fit.learner for fit in kept)), covariates)

    def predict(self, x: Matrix) -> Matrix:
        """A scale covariate from each learner."""
        outputs = [
            each.predict(_as_inputs(x)) if isinstance(each, GaussianProcess) else each.predict(x)
            for each in self.learners
        ]
        return _as_covariates([output.ravel() for output in outputs], len(x))


def _fit_process(
    inputs: Inputs, target: Vector, task: Task, relevance: Vector
) -> CrossFit[GaussianProcess]:
    """It can follow a sharp change of scale, which the ridge's few knots cannot."""
    usual = Kernel.prior(relevance**2, len(inputs))
    prior = Kernel(
        SCALES_FACTOR * usual.scales, TREND_FACTOR * usual.trend, PRIOR_NOISE, usual.shear
    )
    kernels = tuned_kernels(inputs, target, task, prior, may_shear=False)
    return GaussianProcess.fit(inputs, target, task, kernels)


def _as_inputs(x: Matrix) -> Inputs:
    return Inputs(x, raw=x[:, :0], predictors=np.arange(x.shape[1]))


def _pays(held_out: Vector, target: Vector, task: Task) -> bool:
    before, after = (target - task.mean(target)) ** 2, (target - held_out) ** 2
    # In nats, were the target normal.
    gains = (before - after) / (2 * task.mean(before) or 1)
    return task.resampling.is_significant(gains, *defaults.SCALE_BAR)


def _as_covariates(outputs: list[Vector], rows: int) -> Matrix:
    return LEARNED_SCALE * np.log1p(np.maximum(as_columns(outputs, rows), LEAST_OUTPUT))
