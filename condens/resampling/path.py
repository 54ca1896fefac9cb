"""Mean losses and paired standard errors along a sequence of models, such as a tree's subtrees.

A row's loss changes at few of the models, so no table of rows by models is ever held.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from condens.arrays import Vector
from condens.resampling.core import Resampling


@dataclass(frozen=True)
class PathLosses:
    """Row ``rows[i]`` loses ``losses[i]`` under the models from ``first[i]`` up to ``stop[i]``.

    That range leaves out its end. A row that is listed at all has one loss under every model.
    """

    rows: Vector
    losses: Vector
    first: Vector
    stop: Vector

    def totals(self, values: Vector, n_models: int) -> Vector:
        """For each model, the sum of the values whose range includes it."""
        entering = np.bincount(self.first, values, n_models + 1)
        leaving = np.bincount(self.stop, values, n_models + 1)
        return np.cumsum(entering - leaving)[:-1]


def along_path(
    resampling: Resampling, parts: Sequence[PathLosses], n_models: int
) -> tuple[Vector, Vector]:
    """Each model's mean loss, and the uncorrected SE of its difference from the best one's."""
    listed = np.zeros(len(resampling), bool)
    for part in parts:
        listed[part.rows] = True
    if not listed.any():
        return np.zeros(n_models), np.zeros(n_models)
    by_row = np.where(listed, resampling.weights, 0) / resampling.weights[listed].sum()
    weights, draws = by_row, resampling.independent_terms()[1]
    if resampling.clusters is not None:
        weights = np.bincount(resampling.clusters, by_row)
        parts = [_cluster_means(parts, resampling.clusters, by_row, n_models)]

    means = sum(part.totals(weights[part.rows] * part.losses, n_models) for part in parts)
    assert isinstance(means, np.ndarray)
    best, at_best = int(means.argmin()), np.zeros(len(weights))
    for part in parts:
        applies = (part.first <= best) & (best < part.stop)
        at_best[part.rows[applies]] = part.losses[applies]

    # With d a row's difference and m their mean, w**2 (d - m)**2 is expanded in powers of d.
    squared_weights, moments = weights**2 / draws, np.zeros((3, n_models))
    for part in parts:
        differences = part.losses - at_best[part.rows]
        for power in range(3):
            moments[power] += part.totals(squared_weights[part.rows] * differences**power, n_models)
    excess = means - means[best]
    squares = moments[2] - 2 * excess * moments[1] + excess**2 * moments[0]
    squares[best] = 0
    return means, np.sqrt(np.maximum(squares, 0))


def _cluster_means(
    parts: Sequence[PathLosses], clusters: Vector, weights: Vector, n_models: int
) -> PathLosses:
    """Each cluster's weighted mean loss, which changes wherever one of its rows' does."""
    rows = np.concatenate([part.rows for part in parts])
    terms = np.concatenate([part.losses for part in parts])
    terms = terms * weights[rows] / np.bincount(clusters, weights)[clusters[rows]]
    # A term joins its cluster's sum at its first model and leaves at its stop. These events are
    # sorted by cluster and then by model, so one running sum serves all the clusters in turn.
    starts = clusters[rows].astype(np.int64) * (n_models + 1)
    joins = starts + np.concatenate([part.first for part in parts])
    leaves = starts + np.concatenate([part.stop for part in parts])
    events, which = np.unique(np.concatenate([joins, leaves]), return_inverse=True)
    running = np.bincount(which, np.concatenate([terms, -terms])).cumsum()
    cluster, model = np.divmod(events, n_models + 1)
    lasting = np.flatnonzero(model < n_models)
    return PathLosses(cluster[lasting], running[lasting], model[lasting], model[lasting + 1])
