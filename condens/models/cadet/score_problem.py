"""Growing trees on scores: each node is fitted, and split where its rows' gradients differ most."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.newton import covering
from condens.models.cadet.problem import Problem
from condens.models.cadet.score_criterion import ScoreCriterion, rough
from condens.observations import Observations
from condens.resampling import Fold
from condens.trees.nodes import Grown
from condens.trees.objective import LANES, Objective

if TYPE_CHECKING:
    from condens.trees.levels import SearchedLevels  # which loads numba

# Trees are grown together until they hold this many rows, so that small ones share each call.
ROWS_AT_ONCE = 100_000
# A node with fewer events than this is not split.
LEAST_EVENTS = 3
# A direction in which the scores vary by less than this fraction of the most is left out.
LEAST_VARIANCE = 1e-8
# The first columns of a row of sums are the weight and the number of rows.
FIRST_SCORE = 2


def minus_half_score_statistic(means: Vector, constants: Vector, out: Vector) -> float:
    """For each unit of weight, from the means of scores that have unit variance in the parent."""
    total = 0.0
    for mean in means:
        total += mean * mean
    return -total / 2


@dataclass(frozen=True)
class ScoreProblem(Problem):
    """A `Problem` whose nodes are fitted by search."""

    criterion: ScoreCriterion

    @property
    def trees_at_once(self) -> int:
        return max(ROWS_AT_ONCE // len(self.observations), 1)

    @cached_property
    def root(self) -> Matrix:
        likelihoods = self.criterion.likelihoods(
            self.observations, np.zeros(len(self.observations), int), 1
        )
        fits = list(map(covering, likelihoods, self.criterion.starts(1)))
        for fit, likelihood in zip(fits, likelihoods, strict=True):
            fit.cost[:] = -likelihood.totals(likelihood.by_row(fit.linked))
        return self.criterion.sums(likelihoods[0], fits, [np.zeros(1)] * len(fits))

    @cached_property
    def _objective(self) -> Objective:
        from condens.trees.intrinsics import address_of

        n_scores = max(family.n_free for family in self.criterion.families)
        return Objective(
            addresses=np.array([address_of(minus_half_score_statistic, on_disk=False)], np.int64),
            weight_column=np.zeros(1, np.int64),
            columns=FIRST_SCORE + np.arange(n_scores),
            constants=np.zeros(1),
            offsets=np.array([[0, 0, 0], [n_scores, 1, 1]]),
            members=np.zeros((1, 1), np.int64),
            penalties=np.zeros(1),
            n_summed=math.ceil((FIRST_SCORE + n_scores) / LANES) * LANES,
        )

    def grow_all(
        self, folds: Sequence[Fold | None], seeds: Sequence[int], **drawing: Any
    ) -> list[Grown]:
        from condens.trees.levels import SearchedLevels

        all_rows, criterion = np.arange(len(self.observations)), self.criterion
        bags = [Fold(0, all_rows, all_rows[:0]) if fold is None else fold for fold in folds]
        row_of_item = np.concatenate([bag.train for bag in bags])
        items = self.observations.take(row_of_item)
        fractions = [bag.train_fractions for bag in bags if bag.train_fractions is not None]
        if fractions:
            items = items.weighted(items.weights * np.concatenate(fractions))
        sizes = np.ones(len(items)) if criterion.counts_rows else items.weights
        drawing |= {
            "min_leaf": self.min_leaf,
            "max_depth": self.max_depth,
            "size_column": criterion.layout.size_column,
        }
        levels = SearchedLevels(
            self._objective, self.bins, [bag.train for bag in bags], sizes, seeds[0], **drawing
        )
        growth = _Growth(criterion, items, levels)
        growth.run()
        responses = self._responses_that_can_tie
        return growth.trees(None if responses is None else responses[:, row_of_item])


class _Growth:
    """Some trees as they grow, with the fits of their nodes.

    Attributes
    ----------
    sums, best_statistic
        For each node, its row of sums as the criterion lays it out, and half its split's statistic.
    scores
        For each family, the scores of each item in the deepest node that holds it so far.
    statistics
        What the search sums: each item's weight, a 1, and its standardised scores.
    """

    def __init__(
        self, criterion: ScoreCriterion, items: Observations, levels: SearchedLevels
    ) -> None:
        self.criterion, self.items, self.levels = criterion, items, levels
        self.sums = np.empty((len(levels.nodes.left), criterion.layout.width))
        self.best_statistic = np.zeros(len(self.sums))
        self.scores = [np.zeros((len(items), family.n_free)) for family in criterion.families]
        self.statistics = np.zeros((len(items), levels.objective.n_summed))
        self.statistics[:, 0], self.statistics[:, 1] = items.weights, 1

    def run(self) -> None:
        levels, criterion = self.levels, self.criterion
        nodes, parents = np.arange(levels.n_trees), criterion.starts(levels.n_trees)
        events_a_row = np.ones(len(nodes))
        for depth in range(levels.limits.max_depth + 1):
            items, groups = levels.items_in(nodes)
            likelihoods = criterion.likelihoods(self.items.take(items), groups, len(nodes))
            fits = []
            for likelihood, start, scores in zip(likelihoods, parents, self.scores, strict=True):
                fit, scores[items] = rough(likelihood, start, events_a_row, scores.take(items, 0))
                fits.append(fit)
            self.sums[nodes] = criterion.sums(
                likelihoods[0], fits, [np.ones(len(nodes))] * len(fits)
            )
            if depth == levels.limits.max_depth or not len(levels.bins.sizes):
                return
            events, weights = likelihoods[0].events, likelihoods[0].weights
            chosen = criterion.choice(np.array([fit.cost for fit in fits]), weights)
            self._set_statistics(items, groups, chosen)
            children, split = self._split(nodes[events >= LEAST_EVENTS])
            if not len(children):
                return
            places = np.argsort(nodes)[np.searchsorted(np.sort(nodes), split)]
            parents, events_a_row = [fit.take(places) for fit in fits], (events / weights)[places]
            nodes = children

    def _set_statistics(self, items: Vector, groups: Vector, chosen: Vector) -> None:
        own = _of_chosen([scores.take(items, 0) for scores in self.scores], chosen[groups])
        standard = standardised(own, self.statistics[items, 0], groups)
        self.statistics[items, FIRST_SCORE : FIRST_SCORE + standard.shape[1]] = standard

    def _split(self, nodes: Vector) -> tuple[Vector, Vector]:
        # A node's standardised scores sum to 0.
        sums = np.zeros((len(nodes), self.statistics.shape[1]))
        sums[:, :FIRST_SCORE] = self.sums[nodes, :FIRST_SCORE]
        children, parents = self.levels.split(nodes, sums, self.statistics)
        np.add.at(self.best_statistic, parents, -self.levels.nodes.cost[children])
        return children, parents

    def trees(self, responses: Matrix | None) -> list[Grown]:
        """The finished trees. `responses` are the items', as `tied_nodes` takes them."""
        from condens.trees.ties import tied_nodes

        levels, found = self.levels, self.levels.nodes
        sums, tied = self.sums[: levels.n_nodes], np.zeros(levels.n_nodes, bool)
        if responses is not None:
            spans = found.span[: levels.n_nodes]
            tied = tied_nodes(responses, self.statistics[:, 0], levels.items, spans)
        cost = self.criterion.leaves(sums).cost
        # The competitor has only its score statistic, so its gain is put in the winner's ratio.
        ratio = found.competitor_gain / np.where(
            self.best_statistic > 0, self.best_statistic, np.inf
        )
        grown = []
        for tree, own in levels.trees():
            competitor = found.competitor[own], ratio[own] * tree.gains(cost[own])
            grown.append(Grown(tree, sums[own], cost[own], *competitor, tied[own]))
        return grown


def _of_chosen(scores: Sequence[Matrix], chosen: Vector) -> Matrix:
    """Each row's scores under its node's family, padded with zeros to one width."""
    if len(scores) == 1:
        return scores[0]
    own = np.zeros((len(chosen), max(each.shape[1] for each in scores)))
    for k, each in enumerate(scores):
        own[chosen == k, : each.shape[1]] = each[chosen == k]
    return own


def standardised(scores: Matrix, weights: Vector, groups: Vector) -> Matrix:
    """The weights times scores that have, in each group, mean 0 and the identity as covariance."""
    totals, k = np.bincount(groups, weights), scores.shape[1]

    def means(values: Vector) -> Vector:
        return np.bincount(groups, weights * values) / totals

    centred = [column - means(column)[groups] for column in scores.T]
    covariance = np.empty((len(totals), k, k))
    for i in range(k):
        for j in range(i + 1):
            covariance[:, i, j] = covariance[:, j, i] = means(centred[i] * centred[j])
    # The correlation, since the parameters' units may differ by many powers of ten.
    sds = np.sqrt(np.maximum(np.diagonal(covariance, 0, 1, 2), np.finfo(float).tiny))
    values, vectors = np.linalg.eigh(covariance / sds[:, :, None] / sds[:, None, :])
    varies = values > LEAST_VARIANCE
    whitening = (
        vectors / sds[:, :, None] * (varies / np.sqrt(np.where(varies, values, 1)))[:, None, :]
    )
    columns = [sum(centred[i] * whitening[:, i, j][groups] for i in range(k)) for j in range(k)]
    return np.column_stack(columns) * weights[:, None]
