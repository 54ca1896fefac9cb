"""The model of one tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.formula import Frame
from condens.models.base import common_fields
from condens.models.cadet import tree_report
from condens.models.cadet.base import OVERFITTING, TreeModel
from condens.models.cadet.criterion import NodeCriterion
from condens.models.cadet.options import DEFAULT_FOLDS, PruningRule, TreeOptions
from condens.models.cadet.prepare import Trial, problem_of
from condens.models.cadet.problem import Problem, bins_of, routing_matrix
from condens.models.cadet.pruning import PruningPath, penalty_inflation
from condens.models.cadet.regression.prepare import preparation_for
from condens.models.cadet.regression_trial import RegressionTrial
from condens.models.cadet.regression_wording import monotone_field
from condens.models.cadet.subtree import Subtree, is_event, node_totals
from condens.models.cadet.validation import Curve, FoldTrees
from condens.reports.content import Content
from condens.state import stored, unsaved
from condens.trees.nodes import Grown, Tree


def _events(frame: Frame, tree: Tree, level_bins: Sequence[Vector | None]) -> Vector | None:
    if not frame.design.response.censoring:
        return None
    return node_totals(tree, tree.route(routing_matrix(frame, level_bins)), frame, is_event(frame))


def trial_of_a_tree(frame: Frame, options: TreeOptions) -> Trial:
    def trial(problem: Problem, x: Matrix) -> Distribution:
        folds = FoldTrees.grow(problem, frame.resampling, options)
        return folds.predict(x, problem.observations, "bic", penalty_inflation(frame.resampling))

    return trial


@stored("cadet")
class Cadet(TreeModel):
    """A grown tree and the subtree of it that predicts.

    Attributes
    ----------
    rule
        What picks the subtree, here and in each fold. It is never "cv", but the penalty that
        cross-validation chose.
    inflation
        What multiplies the penalty of AIC or BIC: the design effect of sampling weights, or 1.
    events
        For a censored response, the number of events in each node of the grown tree.
    curve
        The cross-validation curve, if pruning has needed it.
    subtree_criterion, subtree_sums
        The subtree's criterion and statistics. They differ from the grown tree's where leaves
        share a parameter, which is estimated again for the subtree.
    grown_folds
        The folds' trees, if pruning has needed them.
    """

    options: TreeOptions
    grown: Grown
    rule: PruningRule
    inflation: float
    events: Vector | None
    curve: Curve | None
    subtree_criterion: NodeCriterion
    subtree_sums: Matrix
    grown_folds: FoldTrees | None = unsaved()

    title: ClassVar[str] = tree_report.TITLE

    @classmethod
    def fit(cls, frame: Frame, options: TreeOptions) -> Self:
        frame = frame.read_as(discrete=options.asks_for_discrete)
        kind, trial = preparation_for(frame, options), trial_of_a_tree(frame, options)
        problem = kind(frame, options, options.min_leaf, options.max_depth, trial).problem()
        grown, folds = problem.grow(options.n_jobs), None
        if options.prune == "cv":
            folds = FoldTrees.grow(problem, frame.resampling, options)
        unpruned = cls(
            **common_fields(frame, options, problem.criterion.measure),
            criterion=problem.criterion,
            level_bins=problem.bins.level_bins,
            grown=grown,
            rule=None,
            inflation=penalty_inflation(frame.resampling) if problem.criterion.counts_rows else 1.0,
            events=_events(frame, grown.tree, problem.bins.level_bins),
            curve=None,
            subtree_criterion=problem.criterion,
            subtree_sums=grown.sums,
            grown_folds=folds,
        )
        return unpruned.pruned(options.prune)

    def pruned(self, prune: PruningRule) -> Self:
        """The same grown tree, cut back by another rule."""
        model = replace(self, options=replace(self.options, prune=prune), rule=prune)
        if prune == "cv":
            folds = self.fold_trees if self.curve is None else self.grown_folds
            penalty = float(self.path.penalties[self.validation.choice])
            model = replace(model, rule=penalty, curve=self.validation, grown_folds=folds)

        tree, kept = self.grown.tree.cut(self.path.splits(model.rule))
        criterion, sums = self.criterion, self.grown.sums[kept]
        # A sample cannot give the sums of all the rows at another value of a shared parameter.
        if criterion.needs_rows() and not self.is_sampled:
            x = self.matrix(self.rows)
            criterion, sums = criterion.for_tree(self.rows.observations, tree, x)
        criterion.leaves(sums)  # a family that cannot fit fails here, not at the first prediction
        return replace(model, subtree_criterion=criterion, subtree_sums=sums)

    @cached_property
    def path(self) -> PruningPath:
        return PruningPath(self.criterion, self.grown, inflation=self.inflation)

    @cached_property
    def subtree(self) -> Subtree:
        tree, kept = self.grown.tree.cut(self.path.splits(self.rule))
        return Subtree(
            design=self.design,
            training=self.training,
            is_sampled=self.is_sampled,
            level_bins=self.level_bins,
            tree=tree,
            criterion=self.subtree_criterion,
            leaves=self.subtree_criterion.leaves(self.subtree_sums, self.grown.tied[kept]),
            gain=self.grown.gain[kept],
            competitor=self.grown.competitor[kept],
            competitor_gain=self.grown.competitor_gain[kept],
            events=None if self.events is None else self.events[kept],
        )

    @cached_property
    def fold_trees(self) -> FoldTrees:
        if self.grown_folds is not None:
            return self.grown_folds
        frame, options = self.rows, self.options
        limits = options.min_leaf, options.max_depth
        problem = problem_of(self.criterion, frame, frame.observations, bins_of(frame), *limits)
        return FoldTrees.grow(problem, frame.resampling, options)

    @cached_property
    def validation(self) -> Curve:
        if self.curve is not None:
            return self.curve
        frame = self.rows
        return self.fold_trees.curve(self.matrix(frame), frame.observations, self.path.penalties)

    def cp_table(self) -> pd.DataFrame:
        """Compute `TreeFit.cp_table`."""
        path, grown = self.path, self.grown
        cost = path.leaves.cost
        return pd.DataFrame(
            {
                "cp": path.penalties,
                "leaves": path.sizes,
                "training": (cost[0] - path.totals(grown.tree.gains(cost))) / grown.sums[0, 0],
                "cv": self.validation.loss,
                "se": self.validation.se,
                "chosen": path.sizes == self.subtree.n_leaves,
            }
        )

    @property
    def loglik(self) -> float:
        return -float(self.subtree.leaves.cost[self.subtree.tree.is_leaf].sum())

    @property
    def n_parameters(self) -> float:
        """The leaves' own parameters, the shared ones in use, and one for each split."""
        is_leaf, leaves = self.subtree.tree.is_leaf, self.subtree.leaves
        shared = self.criterion.n_shared_by(np.unique(leaves.chosen[is_leaf]).tolist())
        return float(leaves.n_free[is_leaf].sum() + shared + (~is_leaf).sum())

    def distribution(self, frame: Frame) -> Distribution:
        return self.subtree.for_rows(frame).predict()

    def held_out_distribution(self, frame: Frame) -> Distribution:
        if self.design.roles.has("time"):
            # The folds that chose the size were fitted on later times too.
            return super().held_out_distribution(frame)
        return self.fold_trees.predict(
            self.matrix(frame), frame.observations, self.rule, self.inflation
        )

    @property
    def n_folds(self) -> int:
        return self.options.folds or DEFAULT_FOLDS

    def parameters(self, frame: Frame) -> pd.DataFrame:
        leaves = self.subtree.leaves
        # Every leaf's columns, so that they do not depend on the rows asked for.
        columns = leaves.table(np.flatnonzero(self.subtree.tree.is_leaf)).columns
        return self.subtree.for_rows(frame).table().reindex(columns=columns)

    def nodes(self, frame: Frame) -> Vector:
        return self.subtree.tree.ids[self.subtree.route(frame)]

    def null(self) -> Cadet:
        families = self.criterion.families
        return self.refit(
            self.rows.without_predictors(), family=families, prune=None, monotone=None
        )

    def _size(self) -> str:
        grown = int(self.grown.tree.is_leaf.sum())
        n_folds = 0 if self.curve is None else self.curve.n_folds
        return tree_report.size_phrase(self.subtree.n_leaves, grown, self.options.prune, n_folds)

    def _fields(self) -> tuple[tuple[str, str], ...]:
        fields = monotone_field(self.options.monotone)
        if self.design.regression is not None and self.subtree.n_leaves == 1:
            fields += (("Log-lik", tree_report.likelihood_phrase(self.loglik, self.n_parameters)),)
        return fields

    def brief(self) -> Content:
        return tree_report.brief(self.subtree, self.nobs, self._size(), self._fields())

    def describe(self) -> Content:
        judged_by_its_folds = self.options.prune == "cv" and not self.design.roles.has("time")
        own = tree_report.describe(self.subtree, self._size(), self._fields(), judged_by_its_folds)
        if self.training is None or self.design.regression is not None:
            return own
        # The folds' trees have seen later times, which the figures out of sample must not.
        paths = None if self.design.roles.has("time") else self.fold_trees.paths
        trial = RegressionTrial(self, self.subtree, self.rule, paths)
        return replace(own, notes=(*trial.notes(), *own.notes))

    def suggest(self, misfit: str) -> str:
        has_grown = self.design.regression is None or self.subtree.n_leaves > 1
        if misfit in OVERFITTING and self.options.prune != "cv" and has_grown:
            return "Let cross-validation choose the size with fit.prune()."
        return super().suggest(misfit)
