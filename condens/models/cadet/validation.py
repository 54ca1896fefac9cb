"""Cross-validation of a tree's size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Distribution
from condens.models.cadet.loss_limits import LossLimits
from condens.models.cadet.options import DEFAULT_FOLDS, PruningRule, TreeOptions
from condens.models.cadet.problem import Problem
from condens.models.cadet.pruning import PruningPath
from condens.models.folds import scattered
from condens.observations import Observations
from condens.parallel import run
from condens.resampling import Folds, Resampling
from condens.resampling.path import PathLosses, along_path
from condens.seeds import stream
from condens.state import stored
from condens.trees.nodes import Grown

PAIRS_AT_ONCE = 1_000_000


@stored("curve")
class Curve:
    """Each subtree's cross-validated log loss, and the SE of its difference from the best one's."""

    loss: Vector
    se: Vector
    n_folds: int

    @property
    def choice(self) -> int:
        """The smallest subtree within one standard error of the best."""
        return int(np.argmax(self.loss <= self.loss.min() + self.se))


@dataclass(frozen=True)
class FoldTrees:
    """For each fold, the tree grown without it."""

    resampling: Resampling
    folds: Folds
    paths: list[PruningPath]

    @classmethod
    def grow(cls, problem: Problem, resampling: Resampling, options: TreeOptions) -> FoldTrees:
        count = options.folds or DEFAULT_FOLDS
        folds = resampling.given_or_folds(count, stream(options.seed, "folds"))
        total = problem.observations.weights.sum()
        batches = run(
            partial(_grow_without, problem, folds),
            problem.batches(folds.numbers),
            n_jobs=options.n_jobs,
            progress=options.progress,
            label="Folds",
        )
        grown = [each for batch in batches for each in batch]
        paths = [PruningPath(problem.criterion, each, each.sums[0, 0] / total) for each in grown]
        return cls(resampling, folds, paths)

    def predict(
        self, x: Matrix, observations: Observations, rule: PruningRule, inflation: float
    ) -> Distribution:
        """Predict each training row from the tree that did not see it, pruned by the rule."""
        parts, predicted = [], [self.folds.predicted_by(number) for number in self.folds.numbers]
        for rows, path in zip(predicted, self.paths, strict=True):
            nodes = replace(path, inflation=inflation).route(x[rows], rule)
            exposure = observations.take(rows).given_exposure
            parts.append(
                path.leaves.for_rows(x[rows], np.arange(len(rows)), nodes, exposure).predict()
            )
        return scattered(parts, predicted, len(x))

    def curve(self, x: Matrix, observations: Observations, penalties: Vector) -> Curve:
        """Score the subtrees that each of the falling penalties gives."""
        parts, n_tested = [], 0
        for fold, path in zip(self.folds, self.paths, strict=True):
            losses = held_out_losses(path, x[fold.test], observations.take(fold.test), penalties)
            parts.append(replace(losses, rows=n_tested + losses.rows))
            n_tested += len(fold.test)
        at_root = np.concatenate([part.losses[part.first == 0] for part in parts])
        limits = LossLimits.of(at_root)
        parts = [limited(part, limits) for part in parts]
        tested = self.resampling.capped.of_tests(self.folds)
        return Curve(*along_path(tested, parts, len(penalties)), n_folds=len(self.folds))


def _grow_without(problem: Problem, folds: Folds, numbers: Sequence[int]) -> list[Grown]:
    return problem.grow_all([folds[number] for number in numbers], [0] * len(numbers))


def held_out_losses(
    path: PruningPath, x: Matrix, observations: Observations, penalties: Vector
) -> PathLosses:
    """Score some rows at every node that they pass and that is a leaf under some penalty."""
    tree = path.grown.tree
    # A node is a leaf from when its parent splits until it splits itself.
    stop = path.first_split(penalties).astype(np.int32)
    first = np.where(tree.parent < 0, 0, stop[tree.parent])
    rows, nodes = tree.paths(tree.route(x))
    ever_a_leaf = (first < stop)[nodes]
    rows, nodes = rows[ever_a_leaf], nodes[ever_a_leaf]

    losses = np.empty(len(rows))
    for pairs in blocks(len(rows), PAIRS_AT_ONCE):
        observed = observations.take(rows[pairs])
        placed = path.leaves.for_rows(x, rows[pairs], nodes[pairs], observed.given_exposure)
        losses[pairs] = -placed.predict().log_likelihood(observed)
    return PathLosses(rows, losses, first[nodes], stop[nodes])


def limited(part: PathLosses, limits: LossLimits) -> PathLosses:
    """Cap each row's loss against the root, and leave out the hopeless rows."""
    position, is_root = part.rows - part.rows.min(), part.first == 0
    by_row = np.empty(is_root.sum())
    by_row[position[is_root]] = part.losses[is_root]
    at_root = by_row[position]
    losses = np.minimum(part.losses, at_root + limits.worst)
    counted = at_root < limits.hopeless
    return PathLosses(part.rows[counted], losses[counted], part.first[counted], part.stop[counted])
