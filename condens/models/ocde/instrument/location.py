"""Several regressions of the transformed response, for the instrument to stack."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import TypeAlias

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.booster import Booster, cross_boost, quick_settings
from condens.learners.gaussian_process import GaussianProcess, tuned_kernels
from condens.learners.inputs import Inputs
from condens.learners.kernel import Kernel
from condens.learners.neighbours import NEIGHBOURS, Neighbourhoods, Neighbours
from condens.learners.network import Network
from condens.learners.network_training import NetworkSettings, fit_regression_network
from condens.learners.ridge import Ridge
from condens.learners.selection import select_regressions
from condens.learners.task import CrossFit, Task, as_columns
from condens.learners.uncertainty import Uncertainty
from condens.models.ocde import defaults
from condens.state import stored

Regression: TypeAlias = Ridge | Booster | GaussianProcess | Network

BOOSTING_ROUNDS = 400
NETWORK_SETTINGS = NetworkSettings(hidden=(48, 32), weight_decay=0.04)
# The neighbours are tried on so many rows.
NEIGHBOUR_TRIAL_ROWS = 2000
# Added to the residuals' sd, which is a divisor.
SD_OFFSET = 1e-12


@dataclass(frozen=True)
class BasePredictions:
    """A column of predictions for each regression, and the rows' neighbours if those are used.

    `uncertainty` is added to the log scale, as `Uncertainty` describes.
    """

    columns: Matrix
    neighbourhoods: Neighbourhoods | None = None
    uncertainty: Vector | float = 0.0

    def with_neighbours(self, neighbourhoods: Neighbourhoods) -> BasePredictions:
        """The neighbours' mean response counts as one more regression."""
        columns = np.column_stack([self.columns, neighbourhoods.mean])
        return BasePredictions(columns, neighbourhoods, self.uncertainty)


@stored("ocde.location_learners")
class LocationLearners:
    """The regressions that were worth keeping, by name. Predictions stay within `limits`."""

    learners: dict[str, Regression]
    neighbours: Neighbours | None = None
    limits: tuple[float, float] = (0.0, 0.0)
    uncertainty: Uncertainty | None = None

    @classmethod
    def fit(
        cls, inputs: Inputs, z: Vector, task: Task
    ) -> tuple[LocationLearners, BasePredictions, Vector]:
        """Also return the held-out predictions, and how much each input matters, from 0 to 1."""
        if not inputs.has_predictors:
            return cls({}), BasePredictions(np.empty((len(z), 0))), np.ones(0)
        fits, uncertainty, relevance = _fit_regressions(inputs, z, task)
        overshoot = defaults.OVERSHOOT * np.ptp(z)
        limits = float(z.min() - overshoot), float(z.max() + overshoot)
        held_out = np.clip(np.column_stack([fit.held_out for fit in fits.values()]), *limits)
        is_tree = np.array([isinstance(fit.learner, Booster) for fit in fits.values()])
        selected = select_regressions(held_out, is_tree, z, task)
        kept = {name: fits[name].learner for name in compress(fits, selected.kept)}
        base = BasePredictions(held_out[:, selected.kept], uncertainty=uncertainty.held_out)

        neighbours = _useful_neighbours(inputs.x, z, selected.stacked, task, np.sqrt(relevance))
        if neighbours is not None:
            base = base.with_neighbours(neighbours.of_training(np.arange(len(z)), task))
        return cls(kept, neighbours, limits, uncertainty.learner), base, relevance

    @property
    def names(self) -> list[str]:
        names = list(self.learners)
        if self.neighbours is not None:
            names.append("neighbours")
        return names

    @property
    def keeps_rows(self) -> bool:
        has_process = any(isinstance(each, GaussianProcess) for each in self.learners.values())
        return has_process or self.neighbours is not None or self.uncertainty is not None

    def predict(self, inputs: Inputs) -> BasePredictions:
        predictions = [_predict(learner, inputs) for learner in self.learners.values()]
        columns = np.clip(as_columns(predictions, len(inputs)), *self.limits)
        uncertainty = 0.0 if self.uncertainty is None else self.uncertainty.predict(inputs)
        base = BasePredictions(columns, uncertainty=uncertainty)
        if self.neighbours is None:
            return base
        return base.with_neighbours(self.neighbours.of_new(inputs.x))


def _predict(learner: Regression, inputs: Inputs) -> Vector:
    if isinstance(learner, GaussianProcess):
        return learner.predict(inputs)
    return learner.predict(inputs.both if isinstance(learner, Ridge) else inputs.x).ravel()


def _fit_regressions(
    inputs: Inputs, z: Vector, task: Task
) -> tuple[dict[str, CrossFit[Regression]], CrossFit[Uncertainty], Vector]:
    """Every regression that there are enough rows for; the uncertainty; each input's relevance."""
    x = inputs.x
    line = Ridge.fit(inputs.both, z, task, curved=np.arange(0))
    fits: dict[str, CrossFit[Regression]] = {"linear": line}
    importance = np.ones(x.shape[1])
    if len(z) >= defaults.ROWS_FOR_BOOSTING:
        settings = quick_settings(x, BOOSTING_ROUNDS)
        fits["boosted trees"], importance = cross_boost(x, z, task, settings)
    task.work.advance(percent=25)
    kernels = tuned_kernels(inputs, z, task, Kernel.prior(importance, len(z)), may_shear=True)
    fits["Gaussian process"] = GaussianProcess.fit(inputs, z, task, kernels)
    task.work.advance(percent=15)
    relevance = np.sqrt(importance / importance.max())
    if len(z) >= defaults.ROWS_FOR_A_NETWORK:
        fits["network"] = fit_regression_network(x, z, task, relevance, NETWORK_SETTINGS)
        task.work.advance(percent=10)
    return fits, Uncertainty.fit(kernels, inputs, task), relevance


def _useful_neighbours(
    x: Matrix, z: Vector, stacked: Vector, task: Task, relevance: Vector
) -> Neighbours | None:
    """The training rows, if near ones tend to lie on a row's own side of the stacked fit."""
    enough_in_each_fold = all(len(fold.train) >= NEIGHBOURS for fold in task.folds)
    enough = len(z) >= defaults.ROWS_FOR_NEIGHBOURS and enough_in_each_fold
    # A target that has a precision only stands in for a response, and is no neighbour's value.
    if not enough or task.precisions is not None:
        return None
    rows = task.random_rows(NEIGHBOUR_TRIAL_ROWS, "neighbours")
    neighbours, neighbourhoods = Neighbours.fit(x, z, task, relevance, rows)
    residuals = z - stacked
    closeness = 1 / (1 + neighbourhoods.distances[:, 0] ** 2)
    neighbours_side = np.tanh((neighbourhoods.mean - stacked[rows]) / (residuals.std() + SD_OFFSET))
    # A residual has a mean of 0 however skewed it is, which its sign has not.
    agreement = closeness * residuals[rows] * neighbours_side
    trial = task.take(rows)
    if not trial.resampling.is_significant(agreement, defaults.NEIGHBOUR_STANDARD_ERRORS):
        return None
    both = np.column_stack([stacked[rows], neighbourhoods.mean])
    _, is_kept = select_regressions(both, np.array([False, True]), z[rows], trial).kept
    return neighbours if is_kept else None
