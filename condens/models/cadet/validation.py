"""Cross-validation of a tree's size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution, Stacked
from condens.families.sample import Sample
from condens.models.cadet.problem import Problem
from condens.models.cadet.sizing import Rule, Subtrees
from condens.parallel import run
from condens.state import stored

# In choosing the size, a row loses at most this many nats against the root. Otherwise one held-out
# row that falls on the wrong side of a sharp step would veto the step.
WORST_LOSS = 25.0
PAIRS_AT_ONCE = 1_000_000


@stored("curve")
class Curve:
    """Each subtree's cross-validated log loss, and the SE of its difference from the best one's."""

    loss: Vector
    se: Vector

    @property
    def choice(self) -> int:
        """The smallest subtree within one standard error of the best."""
        return int(np.argmax(self.loss <= self.loss.min() + self.se))


@dataclass(frozen=True)
class FoldTrees:
    """For each fold, its rows and the tree grown without them."""

    rows: list[Vector]
    trees: list[Subtrees]

    @classmethod
    def grow(cls, problem: Problem, folds: Vector, options: dict[str, Any]) -> FoldTrees:
        labels, total = range(folds.max() + 1), problem.statistics[:, 0].sum()
        grown = run(
            lambda fold: problem.grow(np.flatnonzero(folds != fold)),
            labels,
            n_jobs=options["n_jobs"],
            progress=options["progress"],
            label="Folds",
        )
        trees = [Subtrees(problem.criterion, each, each.sums[0, 0] / total) for each in grown]
        return cls([np.flatnonzero(folds == fold) for fold in labels], trees)

    def predict(self, x: Matrix, exposure: Vector | None, rule: Rule) -> Distribution:
        parts = [
            tree.leaves.predict(tree.route(x[rows], rule), _part(exposure, rows))
            for rows, tree in zip(self.rows, self.trees, strict=True)
        ]
        return Stacked.scatter(parts, self.rows)

    def curve(self, x: Matrix, sample: Sample, exposure: Vector | None, ladder: Vector) -> Curve:
        """Score the subtrees that each price of the ladder gives."""
        scored = list(self._score(x, sample, exposure, ladder))

        def total(values: Any) -> Vector:
            """For each subtree, a sum over the rows of a value that depends on their node."""
            steps = np.zeros(len(ladder) + 1)
            for pairs in scored:
                by_node = np.bincount(pairs.nodes, values(pairs), len(pairs.first))
                steps += np.bincount(pairs.first, by_node, len(steps))
                steps -= np.bincount(pairs.stop, by_node, len(steps))
            return np.cumsum(steps)[:-1]

        w = sample.weights
        weight = total(lambda pairs: w[pairs.rows])[0]
        if weight == 0:
            return Curve(np.zeros(len(ladder)), np.zeros(len(ladder)))
        loss = total(lambda pairs: w[pairs.rows] * pairs.losses) / weight
        best, at_best = int(loss.argmin()), np.zeros(len(w))
        for pairs in scored:
            here = ((pairs.first <= best) & (best < pairs.stop))[pairs.nodes]
            at_best[pairs.rows[here]] = pairs.losses[here]

        def moment(power: int) -> Vector:
            return total(lambda p: w[p.rows] ** 2 * (p.losses - at_best[p.rows]) ** power)

        # A row is one unit, whatever its weight.
        excess = loss - loss[best]
        squares = moment(2) - 2 * excess * moment(1) + excess**2 * moment(0)
        squares[best] = 0
        return Curve(loss, np.sqrt(np.maximum(squares, 0)) / weight)

    def _score(
        self, x: Matrix, sample: Sample, exposure: Vector | None, ladder: Vector
    ) -> Iterator[_Pairs]:
        for held, subtrees in zip(self.rows, self.trees, strict=True):
            tree = subtrees.grown.tree
            stop = np.searchsorted(-ladder, -subtrees.price, "right")
            first = np.where(tree.parent < 0, 0, stop[tree.parent])
            within, nodes = tree.paths(tree.route(x[held]))
            needed = (first < stop)[nodes]
            rows, nodes = held[within[needed]], nodes[needed]
            losses = np.empty(len(rows))
            for start in range(0, len(rows), PAIRS_AT_ONCE):
                some = slice(start, start + PAIRS_AT_ONCE)
                predicted = subtrees.leaves.predict(nodes[some], _part(exposure, rows[some]))
                losses[some] = -predicted.logpdf(sample.y[rows[some]])
            at_root = np.empty(len(x))
            at_root[rows[nodes == 0]] = losses[nodes == 0]
            # A row outside even the root's support, or nearly so, says nothing about the size.
            told = at_root[rows] < 1e9
            losses = np.minimum(losses, at_root[rows] + WORST_LOSS)
            yield _Pairs(rows[told].astype(np.int32), nodes[told], losses[told], first, stop)


@dataclass(frozen=True)
class _Pairs:
    """A fold's rows, each scored at every node that it passes.

    A node is a leaf in the subtrees from `first` up to, but not including, `stop`.
    """

    rows: Vector
    nodes: Vector
    losses: Vector
    first: Vector
    stop: Vector


def _part(exposure: Vector | None, rows: Vector) -> Vector | None:
    return None if exposure is None else exposure[rows]
