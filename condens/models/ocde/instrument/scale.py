"""The scale covariates: columns that predict the log of the size of a row's error."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.booster import Booster, cross_boost, quick_settings
from condens.learners.network import Network
from condens.learners.network_training import NetworkSettings, fit_regression_network
from condens.learners.ridge import Ridge, basis_functions
from condens.learners.selection import select_regressions
from condens.learners.task import CrossFit, Task, as_columns
from condens.models.ocde.instrument.location import ROWS_FOR_NETWORK, BasePredictions
from condens.state import stored

ScaleRegression: TypeAlias = Ridge | Booster | Network

# The learners' target is cut off at this many times its mean.
LARGEST_RELATIVE_ROOT = 4
MOST_CURVES = 8
BOOSTING_ROUNDS = 150
TREE_SETTINGS = {"depth": 4, "early_stopping_rounds": 10}
NETWORK_SETTINGS = NetworkSettings(
    hidden=(24, 16), weight_decay=0.1, most_steps=800, tolerance=0.001
)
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
    """Regressions of ``r / mean(r) - 1``, for r the root of the absolute error: nearly normal."""

    learners: tuple[ScaleRegression, ...]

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
        kept = []
        if np.ptp(target) > 0:
            fits = _fit_regressions(x, target, task, relevance)
            held_out = np.column_stack([fit.held_out for fit in fits])
            is_tree = np.array([isinstance(fit.learner, Booster) for fit in fits])
            selected = select_regressions(held_out, is_tree, target, task)
            kept = [fit for fit, keep in zip(fits, selected.kept, strict=True) if keep]
        learners = cls(tuple(fit.learner for fit in kept))
        return CrossFit(learners, _as_covariates([fit.held_out for fit in kept], len(x)))

    def predict(self, x: Matrix) -> Matrix:
        """A scale covariate from each learner."""
        return _as_covariates([learner.predict(x).ravel() for learner in self.learners], len(x))


def _fit_regressions(
    x: Matrix, target: Vector, task: Task, relevance: Vector
) -> list[CrossFit[ScaleRegression]]:
    curved = np.argsort(-relevance, kind="stable")[:MOST_CURVES]
    additive = Ridge.fit(x, target, task, curved)
    boosted, _ = cross_boost(x, target, task, quick_settings(x, BOOSTING_ROUNDS) | TREE_SETTINGS)
    fits: list[CrossFit[ScaleRegression]] = [additive, boosted]
    if len(x) >= ROWS_FOR_NETWORK:
        fits.append(fit_regression_network(x, target, task, relevance, NETWORK_SETTINGS))
    return fits


def _as_covariates(outputs: list[Vector], rows: int) -> Matrix:
    return LEARNED_SCALE * np.log1p(np.maximum(as_columns(outputs, rows), LEAST_OUTPUT))
