"""The pruned tree that predicts, with all that reports and plots read of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.formula import Design, Frame
from condens.models.cadet.criterion import NodeCriterion
from condens.models.cadet.leaves import Leaves, RowLeaves
from condens.models.cadet.problem import routing_matrix
from condens.models.cadet.regression.absorption import reads_a_constant
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.inference import (
    LeafEstimates,
    errors_given_held,
    fitted_coefficients,
    leaf_estimates,
)
from condens.models.cadet.regression.intercepts import as_regressions
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.rules import NodeRules
from condens.trees.nodes import LEAF, Tree

# A report or a plot counts the levels of a split beyond this many. leaves() lists them all.
MOST_LEVELS_SHOWN = 20


def node_totals(tree: Tree, leaves: Vector, frame: Frame, values: Vector) -> Vector:
    """Each node's sum of the values of rows in these leaves. Only frequency weights count."""
    weights = 1.0 if frame.sampling.weight_type == "sampling" else frame.observations.weights
    rows, nodes = tree.paths(leaves)
    return np.bincount(nodes, (weights * values)[rows], len(tree))


def is_event(frame: Frame) -> Vector:
    """Which rows of a censored response are not open on the censored side."""
    side = 0 if frame.design.response.censoring == "left" else 1
    return np.isfinite(frame.observations.limits[:, side])


@dataclass(frozen=True)
class Subtree:
    """A tree with a fitted distribution at each node.

    Attributes
    ----------
    training, is_sampled
        The training rows, if they were kept; and whether those are only a sample of them.
    gain
        For each node, the rise in log-likelihood from its split, as the search found it.
    competitor, competitor_gain
        The predictor whose split came second, or -1, and what that split would have gained.
    events
        For a censored response, each node's number of rows that are not open on the censored side.
    """

    design: Design
    training: Frame | None
    level_bins: tuple[Vector | None, ...]
    tree: Tree
    criterion: NodeCriterion
    leaves: Leaves
    gain: Vector
    competitor: Vector
    competitor_gain: Vector
    events: Vector | None
    is_sampled: bool = False

    def route(self, frame: Frame) -> Vector:
        """The leaf of each row."""
        return self.tree.route(routing_matrix(frame, self.level_bins))

    def for_rows(self, frame: Frame, nodes: Vector | None = None) -> RowLeaves:
        """Each row's distribution in its leaf, or in a given node."""
        x = routing_matrix(frame, self.level_bins)
        nodes = self.tree.route(x) if nodes is None else nodes
        return self.leaves.for_rows(x, np.arange(len(x)), nodes, frame.observations.given_exposure)

    def totals(self, frame: Frame, values: Vector) -> Vector:
        return node_totals(self.tree, self.route(frame), frame, values)

    @cached_property
    def regressions(self) -> tuple[RegressionCriterion, Matrix]:
        """The criterion and the nodes' values. A constant leaf has an intercept alone."""
        if isinstance(self.leaves, RegressionLeaves):
            assert isinstance(self.criterion, RegressionCriterion)
            return self.criterion, self.leaves.values
        return as_regressions(self.leaves, self.leaf_order, len(self.level_bins))

    def estimates(self, frame: Frame, tree: Tree | None = None) -> LeafEstimates:
        """What these rows say of the leaves' regressions, or of those of a `tree` cut shorter."""
        x, tree = routing_matrix(frame, self.level_bins), tree or self.tree
        absorbable = self.absorbable(frame, tree)
        return leaf_estimates(*self.regressions, frame, x, tree.route(x), absorbable)

    def absorbable(self, frame: Frame, tree: Tree) -> Matrix:
        """Nodes by terms: those that, if aliased in these rows, leave the others their meaning."""
        regression, training = self.design.regression, self.training
        if regression is None or training is None or not self.design.regressors:
            return np.zeros((len(tree), self.regressions[0].regressors.n_columns), bool)
        frames = [training] if frame is training else [training, frame]
        predictors = np.vstack([each.matrix() for each in frames])
        nodes = np.hstack([tree.route(routing_matrix(each, self.level_bins)) for each in frames])
        is_constant = reads_a_constant(regression, predictors, nodes, len(tree))
        return is_constant | self._aliased_at_the_root

    @cached_property
    def _aliased_at_the_root(self) -> Vector:
        assert self.training is not None
        x = routing_matrix(self.training, self.level_bins)
        at_root = np.zeros(len(x), int)
        return np.isnan(fitted_coefficients(*self.regressions, self.training, x, at_root)[0])

    def shortened(self) -> Iterator[tuple[Vector, Tree]]:
        """Each depth's inner nodes, the deepest first, and the tree in which they are leaves."""
        left = self.tree.left.copy()
        for splits in reversed(self.tree.generations):
            left[splits] = LEAF
            yield splits, replace(self.tree, left=left.copy())

    @cached_property
    def training_estimates(self) -> LeafEstimates | None:
        """As `estimates`, but the errors take the slopes that ``monotone=`` holds as given."""
        if self.training is None or self.is_sampled:
            return None
        plain, is_held = self.estimates(self.training), self.is_held
        if not is_held[self.tree.is_leaf].any():
            return plain
        x = routing_matrix(self.training, self.level_bins)
        of_coefficients, of_parameters = errors_given_held(
            *self.regressions, self.training, x, self.tree.route(x), is_held
        )
        of_coefficients[np.isnan(plain.coefficients)] = np.nan
        return replace(plain, coefficient_errors=of_coefficients, parameter_errors=of_parameters)

    @cached_property
    def is_held(self) -> Matrix:
        """Nodes by fitted columns: the slopes that ``monotone=`` keeps at 0, or at the parent's."""
        criterion, values = self.regressions
        regressors, tree = criterion.regressors, self.tree
        is_held = (values[:, : regressors.n_columns] == 0) & (regressors.signs != 0)
        is_frozen = np.zeros((len(tree), regressors.n_local), bool)
        constraints = criterion.fitter.constraints
        for splits in tree.generations if regressors.directions.any() else ():
            children = (tree.left[splits, None] + [0, 1]).ravel()
            by_this_split = constraints.frozen(constraints.cuts(tree.entries(splits)))
            is_frozen[children] = is_frozen[splits.repeat(2)] | by_this_split
        is_held[:, : regressors.n_local] |= is_frozen
        return is_held

    @property
    def n_leaves(self) -> int:
        return int(self.tree.is_leaf.sum())

    @property
    def node_order(self) -> Vector:
        """The nodes as they print: depth first."""
        return np.array(self.tree.depth_first())

    @property
    def leaf_order(self) -> Vector:
        order = self.node_order
        return order[self.tree.is_leaf[order]]

    def rules(self, most_levels: int | None = MOST_LEVELS_SHOWN) -> NodeRules:
        return NodeRules(self.tree, self.design.predictors, self.level_bins, most_levels)
