"""A quick tree, in whose leaves the signal no longer passes for spread or shape."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.ordinal import MAX_LEVELS
from condens.models.cadet.problem import Problem
from condens.models.cadet.pruning import PruningPath, penalty_inflation
from condens.observations import Observations
from condens.resampling import Fold, Resampling
from condens.seeds import stream
from condens.trees.nodes import Tree

PILOT_LEAF = 20
# Where the leaves are to be fitted by search, the tree takes at most this many rows.
SEARCHED_ROWS = 5000


class Pilot(NamedTuple):
    """Some rows, a tree of them that is pruned by BIC, their routing matrix and positions."""

    observations: Observations
    tree: Tree
    x: Matrix
    rows: Vector


def _few_rows(observations: Observations, resampling: Resampling, seed: int, most: int) -> Vector:
    if len(observations) <= most:
        return np.arange(len(observations))
    rows = np.sort(resampling.sample(most, stream(seed, "pilot")))
    if observations.is_vector or len(observations.distinct) > MAX_LEVELS:
        return rows
    # An ordered level with no rows would have no room between its thresholds.
    return np.union1d(rows, np.unique(observations.y, return_index=True)[1])


def root_pilot(
    observations: Observations, x: Matrix, resampling: Resampling, seed: int, most_rows: int
) -> Pilot:
    """A pilot of few rows with no splits."""
    rows = _few_rows(observations, resampling, seed, most_rows)
    return Pilot(observations.take(rows), Tree.of_one_leaf(), x[rows], rows)


def pilot_of(
    problem: Problem, x: Matrix, resampling: Resampling, seed: int, most_rows: int
) -> Pilot:
    observations, fold = problem.observations, None
    rows = np.arange(len(observations))
    if len(observations) > most_rows:
        rows = _few_rows(observations, resampling, seed, most_rows)
        observations, x, fold = observations.take(rows), x[rows], Fold(0, rows, rows[:0])
    (grown,) = replace(problem, min_leaf=max(problem.min_leaf, PILOT_LEAF)).grow_all([fold], [0])
    path = PruningPath(problem.criterion, grown, inflation=penalty_inflation(resampling))
    tree, _ = grown.tree.cut(path.splits("bic"))
    return Pilot(observations, tree, x, rows)
