"""Whether a regression would clearly beat a tree's constant leaves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.families import Family
from condens.families.candidates import checked, is_auto
from condens.families.location import has_location, location_of
from condens.families.ordinal import Ordinal
from condens.formula import Frame
from condens.formula.monotone import directions
from condens.models.cadet.base import TreeModel
from condens.models.cadet.loss_limits import LossLimits
from condens.models.cadet.options import PruningRule
from condens.models.cadet.problem import routing_matrix
from condens.models.cadet.pruning import PruningPath
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.regression.monotone import Cuts
from condens.models.cadet.regression.problem import ROUGH
from condens.models.cadet.regression.regressors import Regressors
from condens.models.cadet.regression_proposal import ProposedRegression
from condens.models.cadet.subtree import Subtree
from condens.notation import number
from condens.seeds import stream
from condens.trees.nodes import Tree

# These bound the trial's time.
MOST_ROWS, MOST_FOLDS = 4000, 10
# The gain must exceed this many standard errors, and these nats for each event or else each row.
GAIN_ERRORS, LEAST_GAIN = 2.5, 0.02


@dataclass(frozen=True)
class RegressionTrial:
    """Regressions on a tree's own predictors, in the root and below the first split of each fold.

    Attributes
    ----------
    rule, paths
        What prunes the folds' trees, and those trees; None to try the root alone.
    """

    model: TreeModel
    subtree: Subtree
    rule: PruningRule
    paths: Sequence[PruningPath] | None

    def notes(self) -> list[str]:
        try:
            with np.errstate(all="ignore"):
                best = self._best_in_sample()
                gain = None if best is None else self._clear_gain(best)
        except (InputError, np.linalg.LinAlgError):
            return []  # a regression that cannot be fitted beats nothing
        if best is None or gain is None:
            return []
        return [
            "A regression beats these constant leaves: on the same folds its log loss is "
            f"{number(gain, 2)} lower. For one in each leaf, try\n"
            + best.proposal.call(self.model.options.shrink)
        ]

    @cached_property
    def _rows(self) -> Vector:
        rng = stream(self.model.options.seed, "regression trial")
        return np.sort(self.model.rows.resampling.sample(MOST_ROWS, rng))

    @cached_property
    def _frame(self) -> Frame:
        return self.model.rows.take(self._rows)

    @cached_property
    def _x(self) -> Matrix:
        return routing_matrix(self._frame, self.model.level_bins)

    def _best_in_sample(self) -> _Candidate | None:
        """The predictors as they are or, under a log link, their logs. Only one gets the folds."""
        family, rows, tree = self._family(), self.model.rows, self.subtree.tree
        if family is None:
            return None
        plain = ProposedRegression.of(rows, set(tree.feature[~tree.is_leaf].tolist()))
        if not plain.terms:
            return None
        proposals = [plain]
        if location_of(family).scale == "log" and (in_logs := plain.with_logs(rows)).logged:
            proposals.append(in_logs)
        fitted = filter(None, (self._fitted(each, family) for each in proposals))
        return min(fitted, key=lambda candidate: candidate.loss, default=None)

    def _fitted(self, proposal: ProposedRegression, family: Family) -> _Candidate | None:
        """None if its log loss would not compare with the tree's."""
        model, tree, frame = self.model, self.subtree.tree, proposal.applied_to(self._frame)
        observations, x = frame.observations, routing_matrix(frame, model.level_bins)
        signs = proposal.extended(directions(model.design, model.options.monotone))
        criterion = RegressionCriterion.of(
            family,
            observations,
            Regressors.of(frame.design, x, observations.weights, signs),
            counts_rows=model.criterion.counts_rows,
            shrink=True,
            has_bars=True,
        )
        if criterion.measure != model.measure:
            return None
        top = _first_split(tree, ~tree.is_leaf, x)
        criterion, _, fits = criterion.fitted(observations, top, x, ROUGH)
        loss = fits.cost[top.is_leaf].sum() / observations.weights.sum()
        return _Candidate(proposal, x, criterion, loss, fits.events_a_row[0])

    def _clear_gain(self, candidate: _Candidate) -> float | None:
        observations = self._frame.observations
        own = self.model.out_of_sample()[self._rows].log_likelihood(observations)
        least = LEAST_GAIN * min(candidate.events_a_row, 1)
        # What does not gain even on its training rows needs no folds.
        if -np.average(own, weights=observations.weights) - candidate.loss < least:
            return None

        tested, logs = self._held_out_logs(candidate.criterion, candidate.x)
        if not len(tested):
            return None
        worst, resampling = LossLimits.of(-own).worst, self._frame.resampling.take(tested)
        gains = np.clip(np.nan_to_num(logs - own[tested], nan=-worst), -worst, worst)
        best = max(gains, key=resampling.capped.mean)
        is_clear = resampling.is_significant(best, GAIN_ERRORS, least)
        return resampling.capped.mean(best) if is_clear else None

    def _held_out_logs(self, criterion: RegressionCriterion, x: Matrix) -> tuple[Vector, Matrix]:
        """The rows that are tested; and their log-likelihoods at the root, and below any split."""
        folds = self._folds()
        if not folds:
            return np.empty(0, int), np.empty((2, 0))
        observations = self._frame.observations
        fitter = replace(criterion.fitter, tolerance=ROUGH)
        whole = criterion.likelihood(observations, x)
        likelihood = _in_groups(whole, [fold.weights for fold in folds])
        roots = fitter.roots(
            likelihood, criterion.starts(len(folds)), fitter.n_columns, fitter.free
        )
        sums = criterion.sums(likelihood, roots)
        at_roots = [np.full(len(fold.test), k) for k, fold in enumerate(folds)]

        at_leaves = list(at_roots)
        split = {k: fold for k, fold in enumerate(folds) if len(fold.tree) > 1}
        if split:
            sides = [
                fold.weights * (fold.tree.route(x) == child)
                for fold in split.values()
                for child in (1, 2)
            ]
            faces = [
                astuple(fitter.constraints.cuts(fold.tree.entries(np.zeros(1, int))))
                for fold in split.values()
            ]
            cuts = Cuts(*map(np.concatenate, zip(*faces, strict=True)))
            likelihood = _in_groups(whole, sides)
            children = fitter.children(likelihood, roots.take(np.repeat(list(split), 2)), cuts)
            sums = np.vstack([sums, criterion.sums(likelihood, children)])
            for j, (k, fold) in enumerate(split.items()):
                at_leaves[k] = len(folds) + 2 * j + fold.tree.route(x[fold.test]) - 1

        rows = np.concatenate([fold.test for fold in folds])
        leaves, tested = criterion.leaves(sums), observations.take(rows)
        placed = [
            leaves.for_rows(x, rows, np.concatenate(nodes), tested.given_exposure)
            for nodes in (at_roots, at_leaves)
        ]
        return rows, np.array([each.predict().log_likelihood(tested) for each in placed])

    def _folds(self) -> list[_TrialFold]:
        """The model's own folds, among the trial's rows."""
        folds, found = self.model.folds, []
        for k, label in enumerate(folds.numbers[:MOST_FOLDS]):
            fold, fractions = folds[label], np.zeros(self.model.nobs)
            fractions[fold.train] = 1 if fold.train_fractions is None else fold.train_fractions
            weights = fractions[self._rows] * self._frame.observations.weights
            test = np.flatnonzero(np.isin(self._rows, folds.predicted_by(label)))
            tree = Tree.of_one_leaf()
            if self.paths is not None:
                path = self.paths[k]
                tree = _first_split(path.grown.tree, path.splits(self.rule), self._x[weights > 0])
            if weights.any() and len(test):
                found.append(_TrialFold(weights, test, tree))
        return found

    def _family(self) -> Family | None:
        """The family of most rows, if the suggested fit can have a location."""
        model, leaves, nodes = self.model, self.subtree.leaves, self.subtree.leaf_order
        located = np.array([has_location(each) for each in leaves.families])
        if not is_auto(model.options.family) and not located.all():
            return None
        if located.any():
            sizes = np.bincount(leaves.chosen[nodes], leaves.n[nodes], len(located))
            return leaves.families[int(np.where(located, sizes, -1).argmax())]
        if model.design.response.order:
            frame = model.rows
            return checked([Ordinal()], frame.observations, frame, model.options.response)[0]
        return None


class _Candidate(NamedTuple):
    """A proposal fitted to the trial's rows, with its routing matrix and its training log loss."""

    proposal: ProposedRegression
    x: Matrix
    criterion: RegressionCriterion
    loss: float
    events_a_row: float


class _TrialFold(NamedTuple):
    """Each row's training weight, the positions of the rows to test, and a split or none."""

    weights: Vector
    test: Vector
    tree: Tree


def _first_split(tree: Tree, splits: Vector, x: Matrix) -> Tree:
    """The root's split, if it is among `splits` and both sides have some of these rows."""
    top, _ = tree.cut(splits & (np.arange(len(tree)) == 0))
    return top if len(np.unique(top.route(x))) == 2 else Tree.of_one_leaf()


def _in_groups(whole: NodeLikelihood, weights: Sequence[Vector]) -> NodeLikelihood:
    """A node for each vector of weights, with the rows whose weight is above 0."""
    table = np.array(weights)
    groups, rows = np.nonzero(table)
    taken = whole.take(np.ascontiguousarray(rows), np.ascontiguousarray(groups), len(table))
    return replace(taken, observations=taken.observations.weighted(table[groups, rows]))
