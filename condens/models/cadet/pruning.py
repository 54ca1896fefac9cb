"""A grown tree's cost-complexity sequence of subtrees, and the rules that pick one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.cadet.criterion import NodeCriterion
from condens.models.cadet.leaves import Leaves
from condens.models.cadet.options import PruningRule
from condens.resampling import Resampling
from condens.trees.nodes import Grown
from condens.trees.pruning import best_subtree, complexities

# Penalties this close, relative to their size, differ by rounding alone.
EQUAL_PENALTIES = 1e-9


def penalty_inflation(resampling: Resampling) -> float:
    """How many times a log-likelihood overstates its evidence, if a group's rows say one thing."""
    groups = resampling.sampling.groups
    if groups is not None:
        independent = Resampling(np.bincount(groups, resampling.weights)).effective_rows
    elif resampling.sampling.weight_type == "sampling":
        independent = resampling.capped.effective_rows
    else:
        return max(resampling.weight_of_a_draw, 1)
    return max(float(resampling.weights.sum()) / independent, 1)


@dataclass(frozen=True)
class PruningPath:
    """The subtrees that minimise ``-log likelihood + penalty * splits``, as the penalty falls.

    `fraction` is the part of all the weight that the tree was grown on. Its gains are divided by
    that, so that a penalty means the same in a fold as in the whole table. `inflation` multiplies
    the penalty of AIC or BIC.
    """

    criterion: NodeCriterion
    grown: Grown
    fraction: float = 1.0
    inflation: float = 1.0

    @cached_property
    def leaves(self) -> Leaves:
        """Every node of the grown tree, fitted as if it were a leaf."""
        return self.criterion.leaves(self.grown.sums, self.grown.tied)

    @cached_property
    def complexity(self) -> Vector:
        """For each node, the penalty below which it splits."""
        return complexities(self.grown.tree, self.grown.gain) / self.fraction

    @cached_property
    def penalties(self) -> Vector:
        """One penalty for each subtree, from the root alone up: the geometric mean of its range."""
        steps = np.append(np.unique(self.complexity[self.complexity > 0])[::-1], 0)
        steps = steps[np.append(True, steps[1:] < steps[:-1] * (1 - EQUAL_PENALTIES))]
        return np.append(np.inf, np.sqrt(steps[:-1] * steps[1:]))

    def first_split(self, penalties: Vector) -> Vector:
        """For each node, the position of the first of these falling penalties that splits it."""
        return np.searchsorted(-penalties, -self.complexity, "right")

    def totals(self, values: Vector) -> Vector:
        """For each subtree, the sum of `values` over the nodes that split in it."""
        first = self.first_split(self.penalties)
        return np.cumsum(np.bincount(first, values, len(self.penalties) + 1))[:-1]

    @property
    def sizes(self) -> Vector:
        """Each subtree's number of leaves."""
        return 1 + self.totals(~self.grown.tree.is_leaf).astype(int)

    def splits(self, rule: PruningRule) -> Vector:
        """Which nodes split under a rule."""
        if rule is None:
            return ~self.grown.tree.is_leaf
        if not isinstance(rule, str):
            return self.complexity > rule
        per_parameter = 1.0 if rule == "aic" else max(np.log(self.grown.sums[0, 0]) / 2, 1.0)
        # A split counts as one parameter, so each leaf brings one beyond its own.
        penalised = self.leaves.cost + self.inflation * per_parameter * (self.leaves.n_free + 1)
        return best_subtree(self.grown.tree, penalised)

    def route(self, x: Matrix, rule: PruningRule) -> Vector:
        """The node at which each row stops under a rule."""
        return self.grown.tree.ends(self.splits(rule))[self.grown.tree.route(x)]
