"""Several regressions of the transformed response, for the instrument to blend."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.ocde.evidence import is_evident
from condens.models.ocde.inputs import Inputs
from condens.models.ocde.learners.booster import Booster, cross_boost, quick_settings
from condens.models.ocde.learners.neighbours import Nearby, Neighbours
from condens.models.ocde.learners.network import Network, Squares
from condens.models.ocde.learners.process import Kernel, Process
from condens.models.ocde.learners.ridge import MOST_CURVES, Ridge
from condens.models.ocde.learners.task import Task
from condens.models.ocde.shares import worth_keeping
from condens.state import stored

# The fewest rows on which each kind of learner earns its time.
ROWS_FOR_CURVES, ROWS_FOR_NETWORK = 40, 400
NEIGHBOUR_TRIAL_ROWS, NEIGHBOUR_T = 2000, 3.0


@dataclass(frozen=True)
class Guesses:
    """A column of predictions for each regression, and the rows' neighbours if those are used."""

    columns: Matrix
    nearby: Nearby | None


@stored("ocde.location")
class Location:
    """The regressions that earned a share, by name. Predictions stay within `limits`."""

    learners: dict[str, Ridge | Booster | Process | Network]
    neighbours: Neighbours | None
    limits: tuple[float, float]

    @classmethod
    def learn(cls, inputs: Inputs, z: Vector, task: Task) -> tuple[Location, Guesses, Vector]:
        """Also return out-of-fold guesses, and how much each input matters, from 0 to 1."""
        x, relevance = inputs.x, np.ones(inputs.x.shape[1])
        fits: dict[str, Any] = {}
        limits = float(z.min() - np.ptp(z) / 4), float(z.max() + np.ptp(z) / 4)
        if x.shape[1]:
            fits["linear"] = Ridge.learn(inputs.both, z, task, np.arange(0))
        if x.shape[1] and len(x) >= ROWS_FOR_CURVES:
            *fits["boosted trees"], importance = cross_boost(x, z, task, **quick_settings(x, 400))
            task.work.advance(25)
            curved = np.argsort(-importance, kind="stable")[:MOST_CURVES]
            fits["additive"] = Ridge.learn(inputs.both, z, task, curved)
            prior = Kernel.guess(importance)
            fits["Gaussian process"] = Process.learn(x, z, task, prior, prior)
            task.work.advance(15)
            relevance = np.sqrt(importance / importance.max())
        if x.shape[1] and len(x) >= ROWS_FOR_NETWORK:
            network, output = Network.learn(x, Squares(z.astype("f4")), task, relevance, decay=0.04)
            fits["network"] = network, output[:, 0]
            task.work.advance(10)
        columns = np.clip(np.column_stack([z, *(fit[1] for fit in fits.values())])[:, 1:], *limits)
        rough = np.array([name == "boosted trees" for name in fits], bool)
        kept, blend = worth_keeping(columns, rough, z, task)
        learners = {
            name: fit[0] for (name, fit), keep in zip(fits.items(), kept, strict=True) if keep
        }
        neighbours, nearby = None, None
        if "network" in fits:
            neighbours = _useful_neighbours(x, z, blend, task, np.sqrt(relevance))
        if neighbours is not None:
            nearby = neighbours.of_training(np.arange(len(x)))
        return cls(learners, neighbours, limits), _guesses(columns[:, kept], nearby), relevance

    @property
    def names(self) -> list[str]:
        return [*self.learners] + ["neighbours"] * (self.neighbours is not None)

    def predict(self, inputs: Inputs) -> Guesses:
        columns = np.empty((len(inputs), len(self.learners)))
        for k, learner in enumerate(self.learners.values()):
            columns[:, k] = learner.predict(
                inputs.both if isinstance(learner, Ridge) else inputs.x
            ).ravel()
        nearby = None if self.neighbours is None else self.neighbours.of_new(inputs.x)
        return _guesses(np.clip(columns, *self.limits), nearby)


def _guesses(columns: Matrix, nearby: Nearby | None) -> Guesses:
    return Guesses(columns if nearby is None else np.column_stack([columns, nearby.mean]), nearby)


def _useful_neighbours(
    x: Matrix, z: Vector, blend: Vector, task: Task, relevance: Vector
) -> Neighbours | None:
    """The training rows, if a sample shows that near ones know what the regressions do not."""
    rows = task.sample(NEIGHBOUR_TRIAL_ROWS, "neighbours")
    neighbours, nearby = Neighbours.of(x, z, task.weights, relevance, rows)
    closeness = 1 / (1 + nearby.distances[:, 0] ** 2)
    agreement = (
        closeness
        * np.sign(z[rows] - blend[rows])
        * np.tanh((nearby.mean - blend[rows]) / (np.std(z - blend) + 1e-12))
    )
    return neighbours if is_evident(agreement, task.weights[rows], NEIGHBOUR_T) else None
