"""Several regressions of the transformed response, for the instrument to stack."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.booster import Booster, cross_boost, quick_settings
from condens.learners.gaussian_process import GaussianProcess
from condens.learners.inputs import Inputs
from condens.learners.kernel import Kernel
from condens.learners.neighbours import NEIGHBOURS, Neighbourhoods, Neighbours
from condens.learners.network import Network
from condens.learners.network_training import NetworkSettings, fit_regression_network
from condens.learners.ridge import Ridge
from condens.learners.selection import select_regressions
from condens.learners.task import CrossFit, Task, as_columns
from condens.state import stored

Regression: TypeAlias = Ridge | Booster | GaussianProcess | Network

# The fewest rows on which each kind of learner earns its time.
ROWS_FOR_CURVES = 40
ROWS_FOR_NETWORK = 400
ROWS_FOR_NEIGHBOURS = 400
BOOSTING_ROUNDS = 400
# The additive model has curves in this many of the most important inputs.
MOST_CURVES = 40
NETWORK_SETTINGS = NetworkSettings(hidden=(48, 32), weight_decay=0.04)
# A prediction may lie this fraction of the response's range beyond either end of it.
OVERSHOOT = 0.25
# The neighbours are tried on so many rows, and kept if they help by so many standard errors.
NEIGHBOUR_TRIAL_ROWS = 2000
NEIGHBOUR_STANDARD_ERRORS = 3.0
# Added to the residuals' sd, which is a divisor.
SD_OFFSET = 1e-12


@dataclass(frozen=True)
class BasePredictions:
    """A column of predictions for each regression, and the rows' neighbours if those are used."""

    columns: Matrix
    neighbourhoods: Neighbourhoods | None

    @classmethod
    def of(cls, regressions: Matrix, neighbourhoods: Neighbourhoods | None) -> BasePredictions:
        """The neighbours' mean response counts as one more regression."""
        if neighbourhoods is None:
            return cls(regressions, None)
        return cls(np.column_stack([regressions, neighbourhoods.mean]), neighbourhoods)


@stored("ocde.location_learners")
class LocationLearners:
    """The regressions that were worth keeping, by name. Predictions stay within `limits`."""

    learners: dict[str, Regression]
    neighbours: Neighbours | None
    limits: tuple[float, float]

    @classmethod
    def fit(
        cls, inputs: Inputs, z: Vector, task: Task
    ) -> tuple[LocationLearners, BasePredictions, Vector]:
        """Also return the held-out predictions, and how much each input matters, from 0 to 1."""
        fits, relevance = _fit_regressions(inputs, z, task)
        overshoot = OVERSHOOT * np.ptp(z)
        limits = float(z.min() - overshoot), float(z.max() + overshoot)
        held_out = np.clip(as_columns([fit.held_out for fit in fits.values()], len(z)), *limits)
        is_tree = np.array([isinstance(fit.learner, Booster) for fit in fits.values()], bool)
        selected = select_regressions(held_out, is_tree, z, task)
        kept = [name for name, keep in zip(fits, selected.kept, strict=True) if keep]

        neighbours = None
        enough_in_each_fold = all(len(fold.train) >= NEIGHBOURS for fold in task.folds)
        # A target that has a precision only stands in for a response, and is no neighbour's value.
        has_values = inputs.has_predictors and task.precisions is None
        if has_values and len(z) >= ROWS_FOR_NEIGHBOURS and enough_in_each_fold:
            neighbours = _useful_neighbours(inputs.x, z, selected.stacked, task, np.sqrt(relevance))
        neighbourhoods = (
            None if neighbours is None else neighbours.of_training(np.arange(len(z)), task)
        )
        location = cls({name: fits[name].learner for name in kept}, neighbours, limits)
        return location, BasePredictions.of(held_out[:, selected.kept], neighbourhoods), relevance

    @property
    def names(self) -> list[str]:
        names = list(self.learners)
        if self.neighbours is not None:
            names.append("neighbours")
        return names

    def predict(self, inputs: Inputs) -> BasePredictions:
        columns = np.empty((len(inputs), len(self.learners)))
        for k, learner in enumerate(self.learners.values()):
            x = inputs.both if isinstance(learner, Ridge) else inputs.x
            columns[:, k] = learner.predict(x).ravel()
        neighbourhoods = None if self.neighbours is None else self.neighbours.of_new(inputs.x)
        return BasePredictions.of(np.clip(columns, *self.limits), neighbourhoods)


def _fit_regressions(
    inputs: Inputs, z: Vector, task: Task
) -> tuple[dict[str, CrossFit[Regression]], Vector]:
    """Every regression that there are enough rows for, by name; and each input's relevance."""
    x = inputs.x
    fits: dict[str, CrossFit[Regression]] = {}
    if inputs.has_predictors:
        fits["linear"] = Ridge.fit(inputs.both, z, task, curved=np.arange(0))
    if not inputs.has_predictors or len(z) < ROWS_FOR_CURVES:
        return fits, np.ones(x.shape[1])

    fits["boosted trees"], importance = cross_boost(x, z, task, quick_settings(x, BOOSTING_ROUNDS))
    task.work.advance(percent=25)
    curved = np.argsort(-importance, kind="stable")[:MOST_CURVES]
    fits["additive"] = Ridge.fit(inputs.both, z, task, curved)
    fits["Gaussian process"] = GaussianProcess.fit(x, z, task, Kernel.from_importance(importance))
    task.work.advance(percent=15)
    relevance = np.sqrt(importance / importance.max())
    if len(z) >= ROWS_FOR_NETWORK:
        fits["network"] = fit_regression_network(x, z, task, relevance, NETWORK_SETTINGS)
        task.work.advance(percent=10)
    return fits, relevance


def _useful_neighbours(
    x: Matrix, z: Vector, stacked: Vector, task: Task, relevance: Vector
) -> Neighbours | None:
    """The training rows, if near ones tend to lie on a row's own side of the stacked fit."""
    rows = task.random_rows(NEIGHBOUR_TRIAL_ROWS, "neighbours")
    neighbours, neighbourhoods = Neighbours.fit(x, z, task, relevance, rows)
    residuals = z - stacked
    closeness = 1 / (1 + neighbourhoods.distances[:, 0] ** 2)
    neighbours_side = np.tanh((neighbourhoods.mean - stacked[rows]) / (residuals.std() + SD_OFFSET))
    # A residual has a mean of 0 however skewed it is, which its sign has not.
    agreement = closeness * residuals[rows] * neighbours_side
    if task.resampling.take(rows).is_significant(agreement, NEIGHBOUR_STANDARD_ERRORS):
        return neighbours
    return None
