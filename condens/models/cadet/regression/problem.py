"""Growing trees whose nodes hold regressions, a level at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.cadet.problem import Problem
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.derivatives import LOCATION
from condens.models.cadet.regression.estimators import NodeFits
from condens.models.cadet.regression.fitting import Fitter
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.score_problem import LEAST_EVENTS, ROWS_AT_ONCE, standardised
from condens.resampling import Fold
from condens.seeds import stream
from condens.trees.nodes import Grown

if TYPE_CHECKING:
    from condens.trees.levels import Levels  # which loads numba
    from condens.trees.regression_search import NodeSplits

# While a tree grows, a node's last step promises under this many nats.
ROUGH = 0.3
# Trees are grown together while their nodes' square matrices hold no more than this many numbers.
NUMBERS_AT_ONCE = 10_000_000
# The search puts a ridge of this many events on each change of a slope; or, without shrinkage,
# just enough to make its equations solvable.
SEARCH_EVENTS, TRACE_OF_A_RIDGE = 5.0, 1e-7
# In a single tree with slopes, a branch ends after this many splits in a row that gain no more than
# a search of noise would, among so many independent cuts of each predictor.
PATIENCE = 3
CUTS_A_PREDICTOR = 10


@dataclass(frozen=True)
class RegressionProblem(Problem):
    """A `Problem` whose nodes hold regressions. `x` is the routing matrix."""

    criterion: RegressionCriterion
    x: Matrix

    @property
    def trees_at_once(self) -> int:
        leaves = min(self.root[0, self.criterion.layout.size_column] / self.min_leaf, len(self.x))
        by_memory = NUMBERS_AT_ONCE / (leaves * self.criterion.layout.width**2)
        return max(min(ROWS_AT_ONCE // len(self.observations), int(by_memory)), 1)

    @cached_property
    def likelihood(self) -> NodeLikelihood:
        return self.criterion.likelihood(self.observations, self.x)

    @cached_property
    def root(self) -> Matrix:
        fitter, start = self.criterion.fitter, self.criterion.starts(1)
        fit = fitter.roots(self.likelihood, start, fitter.n_columns, fitter.free)
        return self.criterion.sums(self.likelihood, fit)

    @cached_property
    def _in_the_pilot(self) -> tuple[Vector, NodeFits]:
        """Each row's leaf in the pilot tree, and the fits of that tree's nodes."""
        pilot = self.criterion.pilot
        assert pilot is not None
        fits = self.criterion.fitted(self.observations, pilot, self.x, ROUGH)[2]
        return pilot.route(self.x), fits

    def _given_the_pilot(
        self, likelihood: NodeLikelihood, fitter: Fitter, roots: NodeFits
    ) -> NodeFits:
        """The roots again, with common coefficients that allow for the splits to come.

        Each tree estimates them from its own rows alone, so that other rows can judge it fairly.
        """
        if self.criterion.pilot is None:
            return roots
        leaf_of_row, pilot_fits = self._in_the_pilot
        common, values = slice(fitter.n_local, fitter.n_columns), roots.point.values.copy()
        for tree, (first, end) in enumerate(pairwise(likelihood.starts)):
            nodes, groups = np.unique(leaf_of_row[likelihood.rows[first:end]], return_inverse=True)
            order = np.argsort(groups, kind="stable")
            in_leaves = likelihood.take(first + order, groups[order], len(nodes))
            root, leaves = roots.take(np.array([tree])), pilot_fits.take(nodes)
            leaves.point.held[:, common] = is_aliased = root.point.held[:, common]
            leaves.point.values[:, common] *= ~is_aliased
            values[tree, common] = fitter.jointly(in_leaves, leaves, root)[common]
        return fitter.root_given(likelihood, roots, values)

    def grow_all(
        self, folds: Sequence[Fold | None], seeds: Sequence[int], **drawing: Any
    ) -> list[Grown]:
        from condens.trees.levels import Levels
        from condens.trees.limits import limits_of

        all_rows, criterion = np.arange(len(self.observations)), self.criterion
        bags = [Fold(0, all_rows, all_rows[:0]) if fold is None else fold for fold in folds]
        rows = [bag.train for bag in bags]
        owners = np.repeat(np.arange(len(bags)), [len(each) for each in rows])
        items = self.likelihood.take(np.concatenate(rows), owners, len(bags))
        if fractions := [bag.train_fractions for bag in bags if bag.train_fractions is not None]:
            weights = items.observations.weights * np.concatenate(fractions)
            items = replace(items, observations=items.observations.weighted(weights))

        sizes = np.ones(len(owners)) if criterion.counts_rows else items.observations.weights
        limits = limits_of(
            len(self.bins.sizes), min_leaf=self.min_leaf, max_depth=self.max_depth, **drawing
        )
        levels = Levels(self.bins, rows, sizes, limits)
        fitter = replace(criterion.fitter, tolerance=ROUGH)
        roots = fitter.roots(items, criterion.starts(len(bags)), fitter.n_columns, fitter.free)
        growth = _Branching(criterion, fitter, items, sizes, levels, stream(seeds[0], "mtry"))
        growth.record(np.arange(len(bags)), items, fitter.predictive(items, roots))
        if len(self.bins.sizes):
            # A forest, which draws its predictors, gains from every split that it can make.
            is_patient = bool(drawing) or fitter.n_local == 1
            first = fitter.predictive(items, self._given_the_pilot(items, fitter, roots))
            growth.run(first, np.inf if is_patient else PATIENCE)
        return growth.trees()


class _Branching:
    """Some trees as they grow.

    Attributes
    ----------
    items, sizes
        The likelihood of the roots, and what each of its entries adds to the size of a leaf.
    sums, cost
        For each node, its row of sums and the cost by which it is pruned.
    ratio
        For each node, its competitor's gain in the search over that of its own split.
    """

    def __init__(
        self,
        criterion: RegressionCriterion,
        fitter: Fitter,
        items: NodeLikelihood,
        sizes: Vector,
        levels: Levels,
        rng: np.random.Generator,
    ) -> None:
        self.criterion, self.fitter, self.items, self.sizes = criterion, fitter, items, sizes
        self.levels, self.rng = levels, rng
        room = len(levels.nodes.left)
        self.sums = np.empty((room, criterion.layout.width))
        self.cost, self.ratio = np.empty(room), np.zeros(room)

    def record(self, nodes: Vector, likelihood: NodeLikelihood, fits: NodeFits) -> None:
        self.sums[nodes] = self.criterion.sums(likelihood, fits)
        self.cost[nodes] = fits.cost + fits.optimism

    def run(self, fits: NodeFits, patience: float) -> None:
        levels, likelihood = self.levels, self.items
        nodes, entries = np.arange(levels.n_trees), np.arange(len(self.sizes))
        idle = np.zeros(len(nodes), int)
        gain_of_noise = math.log(CUTS_A_PREDICTOR * levels.limits.mtry)
        for _ in range(levels.limits.max_depth):
            size = self.sums[nodes, self.criterion.layout.size_column]
            is_open = (size >= 2 * levels.limits.min_leaf) & (idle < patience)
            is_open &= (likelihood.events >= LEAST_EVENTS) | bool(self.fitter.location.hurdles)
            if not is_open.any():
                return
            sizes = self.sizes[entries[is_open[likelihood.groups]]]
            nodes, fits, idle = nodes[is_open], fits.take(is_open), idle[is_open]
            found = self._search(likelihood.only(is_open), fits, sizes)
            splits = np.flatnonzero(found.feature >= 0)
            if not len(splits):
                return
            levels.nodes.competitor[nodes] = np.where(
                found.competitor_gain > 0, found.competitor, -1
            )
            has_competitor = (found.competitor_gain > 0) & (found.gain > 0)
            self.ratio[nodes[has_competitor]] = (
                found.competitor_gain[has_competitor] / found.gain[has_competitor]
            )
            weights = self.items.observations.weights
            nodes, parents = levels.divide(
                nodes[splits], found.feature[splits], found.side_of_bin[splits], weights
            )
            entries, groups = levels.items_in(nodes)
            likelihood = self.items.take(entries, groups, len(nodes))
            cuts = self.fitter.constraints.cuts(levels.splits(parents[::2]))
            fits = self.fitter.children(likelihood, fits.take(splits.repeat(2)), cuts)
            self.record(nodes, likelihood, fits)
            idle = np.where(found.gain > gain_of_noise, 0, idle + 1)[splits].repeat(2)

    def _search(self, likelihood: NodeLikelihood, fits: NodeFits, sizes: Vector) -> NodeSplits:
        from condens.trees.regression_gain import GainRules
        from condens.trees.regression_search import NodeRows, Predictors, best_regression_splits

        fitter, bins, limits = self.fitter, self.levels.bins, self.levels.limits
        has_spread = fitter.location.spread in fitter.free
        has_spread &= likelihood.observations.bounds is None
        statistics = _statistics(likelihood, fits, sizes, fitter.free, has_spread)
        ridge = np.ones(likelihood.n_groups) if has_spread else 1 / fits.variance_of_an_event
        ridge *= SEARCH_EVENTS if fitter.shrink else TRACE_OF_A_RIDGE
        draws = self.rng.random((likelihood.n_groups, len(bins.sizes)))
        drawn = draws.argsort(axis=1) < limits.mtry
        free = ~fits.point.held[:, : fitter.n_local]
        own_columns = self.criterion.regressors.own_columns
        directions = fitter.constraints.directions
        return best_regression_splits(
            Predictors(bins.codes, bins.is_factor, likelihood.x, own_columns, directions),
            NodeRows(likelihood.starts, likelihood.rows, statistics, drawn, free, ridge),
            GainRules(limits.min_leaf, has_spread, fitter.shrink),
        )

    def trees(self) -> list[Grown]:
        grown = []
        for tree, own in self.levels.trees():
            cost = self.cost[own]
            competitor = self.levels.nodes.competitor[own], self.ratio[own] * tree.gains(cost)
            grown.append(Grown(tree, self.sums[own], cost, *competitor, np.zeros(len(own), bool)))
        return grown


def _statistics(
    likelihood: NodeLikelihood, fits: NodeFits, sizes: Vector, free: list[int], has_spread: bool
) -> Matrix:
    """Each entry's statistics, as `regression_gain` lays them out."""
    from condens.trees import regression_gain as columns

    scored = [1 + j for j in free if not (has_spread and j == likelihood.location.spread)]
    rows = likelihood.derivatives(fits.point.values, fits.point.units, [LOCATION, *scored])
    weights, groups = likelihood.observations.weights, likelihood.groups
    gradient, curvature = rows.scores[0], np.maximum(rows.curvatures[0, 0], 0)
    if has_spread:
        curvature = likelihood.is_informative * 1.0
        gradient = gradient * fits.point.units[groups, LOCATION]
        mean_square = likelihood.totals(gradient**2) / np.maximum(likelihood.totals(curvature), 1)
        gradient = gradient / np.sqrt(np.where(mean_square > 0, mean_square, 1))[groups]
    statistics = np.empty((len(groups), columns.FIRST_SCORE + len(scored)))
    statistics[:, columns.SIZE], statistics[:, columns.WEIGHT] = sizes, weights
    statistics[:, columns.SQUARE] = weights * gradient**2 if has_spread else 0
    statistics[:, columns.GRADIENT] = weights * gradient
    statistics[:, columns.CURVATURE] = weights * curvature
    if scored:
        statistics[:, columns.FIRST_SCORE :] = standardised(rows.scores[1:].T, weights, groups)
    return statistics
