"""Several regressions of the transformed response, for the instrument to blend."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from condens.arrays import Matrix, Vector
from condens.models.ocde.inputs import Inputs
from condens.models.ocde.learners.booster import Booster, cross_boost, quick_settings
from condens.models.ocde.learners.neighbours import Nearby, Neighbours
from condens.models.ocde.learners.network import Network, Squares
from condens.models.ocde.learners.process import Kernel, Process
from condens.models.ocde.learners.ridge import MOST_CURVES, Ridge
from condens.models.ocde.learners.task import Task
from condens.state import stored

NAMES = ("linear", "additive", "boosted trees", "Gaussian process", "network", "neighbours")
# The fewest rows on which each kind of learner earns its time.
ROWS_FOR_CURVES, ROWS_FOR_NETWORK = 40, 400
NEIGHBOUR_TRIAL_ROWS, NEIGHBOUR_T = 2000, 3.0
LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Guesses:
    """A column of predictions for each regression, and the rows' neighbours if those are used."""

    columns: Matrix
    nearby: Nearby | None


@stored("ocde.location")
class Location:
    """The regressions that earned a share, by their `NAMES`. Predictions stay within `limits`."""

    learners: dict[str, Ridge | Booster | Process | Network]
    neighbours: Neighbours | None
    limits: tuple[float, float]

    @classmethod
    def learn(
        cls, inputs: Inputs, z: Vector, task: Task, pilot: Kernel | None, relevance: Vector
    ) -> tuple[Location, Guesses, Vector]:
        """Also return out-of-fold guesses, and how much each input matters, from 0 to 1."""
        x, fits = inputs.x, {}
        limits = float(z.min() - np.ptp(z) / 4), float(z.max() + np.ptp(z) / 4)
        if x.shape[1]:
            fits["linear"] = Ridge.learn(inputs.both, z, task, np.arange(0))
        if pilot is not None:
            *fits["boosted trees"], importance = cross_boost(x, z, task, **quick_settings(x, 400))
            task.work.advance(25)
            curved = np.argsort(-importance, kind="stable")[:MOST_CURVES]
            fits["additive"] = Ridge.learn(inputs.both, z, task, curved)
            prior = Kernel.guess(importance)
            fits["Gaussian process"] = Process.learn(x, z, task, prior, prior)
            task.work.advance(15)
            relevance = np.sqrt(importance / importance.max())
        if pilot is not None and len(x) >= ROWS_FOR_NETWORK:
            network, output = Network.learn(x, Squares(z.astype("f4")), task, relevance, decay=0.04)
            fits["network"] = network, output[:, 0]
            task.work.advance(10)
        columns = np.clip(np.column_stack([z, *(fit[1] for fit in fits.values())])[:, 1:], *limits)
        shares, blend = _blend(columns, z, task)
        kept = shares > LEAST_SHARE * shares.sum()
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


def _blend(columns: Matrix, z: Vector, task: Task) -> tuple[Vector, Vector]:
    """Non-negative least squares: the shares, and the blended prediction."""
    root, mean = np.sqrt(task.weights), task.mean(z)
    if not columns.shape[1]:
        return np.zeros(0), np.full(len(z), mean)
    shares = optimize.nnls((columns - mean) * root[:, None], (z - mean) * root)[0]
    return shares, mean + (columns - mean) @ shares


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
    evidence = agreement.sum() / (np.sqrt((agreement**2).sum()) + 1e-12)
    return neighbours if evidence > NEIGHBOUR_T else None
