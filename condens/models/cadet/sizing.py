"""A grown tree's subtrees, and the rules that pick one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.leaves import Leaves
from condens.models.cadet.criterion import Criterion
from condens.trees.nodes import Grown
from condens.trees.pruning import best_subtree, complexities

# "aic", "bic", None for the whole tree, or the price of a split in nats.
Rule: TypeAlias = str | float | None


@dataclass(frozen=True)
class Subtrees:
    """`share` is the part of all the weight that the tree was grown on, which scales a price."""

    criterion: Criterion
    grown: Grown
    share: float = 1.0

    @cached_property
    def leaves(self) -> Leaves:
        return self.criterion.leaves(self.grown.sums)

    @cached_property
    def price(self) -> Vector:
        """For each node, the price of a split below which it splits."""
        return complexities(self.grown.tree, self.grown.gain) / self.share

    @cached_property
    def ladder(self) -> Vector:
        """One price for each subtree in the cost-complexity sequence, from the root alone up."""
        steps = np.append(np.unique(self.price[self.price > 0])[::-1], 0)
        # Prices that differ by rounding alone are one step.
        steps = steps[np.append(True, steps[1:] < steps[:-1] * (1 - 1e-9))]
        return np.append(np.inf, np.sqrt(steps[:-1] * steps[1:]))

    def along_ladder(self, values: Vector) -> Vector:
        """For each subtree of the ladder, the sum of `values` over the nodes that split in it."""
        first = np.searchsorted(-self.ladder, -self.price, "right")
        return np.cumsum(np.bincount(first, values, len(self.ladder) + 1))[:-1]

    def splits(self, rule: Rule, caution: float = 1.0) -> Vector:
        """Which nodes split under a rule. `caution` multiplies an information criterion's fine."""
        if rule is None:
            return ~self.grown.tree.is_leaf
        if not isinstance(rule, str):
            return self.price > rule
        fine = 1.0 if rule == "aic" else max(np.log(self.grown.sums[0, 0]) / 2, 1.0)
        # A split counts as one parameter, so each leaf brings one beyond its own.
        fined = self.grown.cost + caution * fine * (self.leaves.n_free + 1)
        return best_subtree(self.grown.tree, fined)

    def route(self, x: Matrix, rule: Rule, caution: float = 1.0) -> Vector:
        """The node at which each row stops under a rule."""
        return self.grown.tree.ends(self.splits(rule, caution))[self.grown.tree.route(x)]
