"""Families fitted by search in every node, as those without sufficient statistics must be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError, warn
from condens.families import Family
from condens.families.linked import LinkedLikelihood, from_linked, has_links, largest_log_density
from condens.families.newton import (
    LAST_STEP,
    Estimates,
    covering,
    free_positions,
    maximise,
    maximise_jointly,
    shared_positions,
)
from condens.families.search import EXACT, MOST_STEPS, searched
from condens.models.cadet.criterion import NodeCriterion, SumsLayout
from condens.models.cadet.leaves import Leaves
from condens.observations import Observations
from condens.state import stored
from condens.trees.nodes import Tree

# While a tree grows, a node's estimate is within this many nats of its peak, or has taken so many
# steps. It is pulled toward its parent's with the weight of so many events, and so always exists.
ROUGH, MOST_ROUGH_STEPS = 0.3, 30
PRIOR_EVENTS = 1.0
# A node of a finished tree gets its MLE if it has this many events, and if the search ends no more
# than this many units from the rough estimate. Further off, it is on its way to a boundary.
EVENTS_FOR_AN_MLE = 5
FARTHEST_MLE = 2.0


@stored("score_criterion")
class ScoreCriterion(NodeCriterion):
    """The families that compete for each node.

    A node's row of sums holds its weight, its number of rows and then, for each family, its cost
    and its weight times each of: whether its estimate is shrunk, and its free linked parameters.
    A forest can therefore average them as it does statistics.

    Attributes
    ----------
    roots, units
        For each family, the linked parameters of all rows together, and their units. They hold the
        values that all leaves share.
    ceiling
        The largest log density that a row can earn.
    pooling_shifts
        For each family, what is added to the average of a forest's free linked parameters.
    """

    roots: tuple[Vector, ...]
    units: tuple[Vector, ...]
    ceiling: float
    pooling_shifts: tuple[Vector, ...]

    @classmethod
    def of(
        cls, families: Sequence[Family], sample: Observations, counts_rows: bool
    ) -> ScoreCriterion:
        for family in families:
            _check_can_be_searched(family, sample)
        found = [searched(family, sample) for family in families]
        if len(families) == 1 and not found[0].converged[0]:
            warn(
                f'The search for the MLE of family "{families[0].label}" did not converge on '
                f"{sample.names[0]}, so its estimates are rough.\n"
                'Its likelihood may have no maximum here. Try fewer parameters, or family="auto".'
            )
        return cls(
            families=tuple(families),
            measure=replace(families[0].support.measure, levels=len(sample.levels)),
            counts_rows=counts_rows,
            roots=tuple(each.linked[0] for each in found),
            units=tuple(each.units[0] for each in found),
            ceiling=largest_log_density(sample),
            pooling_shifts=tuple(np.zeros(family.n_free) for family in families),
        )

    @cached_property
    def layout(self) -> SumsLayout:
        """A family's columns are its cost, whether it is shrunk, and its parameters."""
        columns, used = [], 2
        for family in self.families:
            columns.append(list(range(used, used + 2 + family.n_free)))
            used += len(columns[-1])
        return SumsLayout(int(self.counts_rows), [0] * len(columns), columns, used, used)

    def n_shared_by(self, families: Sequence[int]) -> int:
        return sum(len(shared_positions(self.families[k])) for k in families)

    def likelihoods(
        self, sample: Observations, groups: Vector, count: int
    ) -> list[LinkedLikelihood]:
        return [
            LinkedLikelihood(each, sample, groups, count, self.ceiling) for each in self.families
        ]

    def starts(self, count: int) -> list[Estimates]:
        """For each family, `count` copies of the estimate from all rows."""
        pairs = zip(self.roots, self.units, strict=True)
        return [
            Estimates.at(np.tile(root, (count, 1)), np.tile(u, (count, 1))) for root, u in pairs
        ]

    def choice(self, costs: Matrix, weights: Vector) -> Vector:
        """Each node's family by BIC, given families by nodes of -log likelihoods."""
        sizes = [each.n_free + self.n_shared_by([k]) for k, each in enumerate(self.families)]
        return (costs + np.outer(sizes, np.maximum(np.log(weights), 0) / 2)).argmin(axis=0)

    def sums(
        self, likelihood: LinkedLikelihood, fits: Sequence[Estimates], shrunk: Sequence[Vector]
    ) -> Matrix:
        """The rows of sums of the groups of any one of the `likelihoods`."""
        weights = likelihood.weights
        columns = [weights, np.bincount(likelihood.groups, minlength=len(weights))]
        for family, fit, is_shrunk in zip(self.families, fits, shrunk, strict=True):
            columns += [
                fit.cost,
                weights * is_shrunk,
                *(weights * fit.linked[:, free_positions(family)].T),
            ]
        return np.column_stack(columns)

    def linked(self, sums: Matrix, k: int) -> Matrix:
        """Nodes by all of one family's linked parameters."""
        linked = np.tile(self.roots[k], (len(sums), 1))
        own = sums[:, self.layout.columns[k][2:]] / sums[:, :1]
        linked[:, free_positions(self.families[k])] = own
        return linked

    def leaves(self, sums: Matrix, tied: Vector | None = None) -> Leaves:
        first_columns = np.array([own[0] for own in self.layout.columns])
        chosen = self.choice(sums[:, first_columns].T, sums[:, 0])
        parameters = np.zeros((len(sums), max(len(family.parameters) for family in self.families)))
        for k in np.unique(chosen):
            values = from_linked(self.families[k], self.linked(sums[chosen == k], k))
            parameters[chosen == k, : values.shape[1]] = values
        nodes, first = np.arange(len(sums)), first_columns[chosen]
        return Leaves(
            families=self.families,
            measure=self.measure,
            chosen=chosen,
            parameters=parameters,
            n=sums[:, self.layout.size_column],
            cost=sums[nodes, first],
            tied=np.zeros(len(sums), bool) if tied is None else tied,
            shrunk=sums[nodes, first + 1] > 0,
        )

    def pooled(self, sums: Matrix) -> Matrix:
        shifted = sums.copy()
        for columns, shift in zip(self.layout.columns, self.pooling_shifts, strict=True):
            shifted[:, columns[2:]] += sums[:, :1] * shift
        return shifted

    def needs_rows(self) -> bool:
        return True

    def for_tree(
        self, sample: Observations, tree: Tree, x: Matrix
    ) -> tuple[ScoreCriterion, Matrix]:
        rows, nodes = tree.paths(tree.route(x))
        every = self.likelihoods(sample.take(rows), nodes, len(tree))
        pairs = [
            _exact(each, start, tree)
            for each, start in zip(every, self.starts(len(tree)), strict=True)
        ]
        fits, shrunk = zip(*pairs, strict=True)
        roots, units = tuple(fit.linked[0] for fit in fits), tuple(fit.units[0] for fit in fits)
        return replace(self, roots=roots, units=units), self.sums(every[0], fits, shrunk)


def rough(
    likelihood: LinkedLikelihood,
    parents: Estimates,
    events_a_row: Vector,
    scores: Matrix | None = None,
) -> tuple[Estimates, Matrix]:
    """Fit some nodes, from their parents' estimates, proportions of events and scores."""
    start = covering(likelihood, Estimates.at(parents.linked, parents.units))
    # With under one event, the parent's weight for each event is unknown, but large.
    prior_weight = PRIOR_EVENTS / np.maximum(events_a_row, 1 / (2 * likelihood.weights + 1))
    gradient = None if scores is None else np.column_stack([*map(likelihood.totals, scores.T)])
    return maximise(
        likelihood,
        start,
        gradient=gradient,
        tolerance=ROUGH,
        most_steps=MOST_ROUGH_STEPS,
        prior_weight=prior_weight,
    )


def _exact(likelihood: LinkedLikelihood, start: Estimates, tree: Tree) -> tuple[Estimates, Vector]:
    """Every node's estimate, with shared parameters from the leaves; and which are no MLEs."""
    found, nodes = covering(likelihood, start), np.arange(len(tree))
    events_a_row = likelihood.events / likelihood.weights
    for splits in tree.generations:
        level = np.isin(tree.parent, splits)
        parents = tree.parent[level]
        found = found.put(
            level, rough(likelihood.only(level), found.take(parents), events_a_row[parents])[0]
        )

    is_shrunk = (likelihood.events < EVENTS_FOR_AN_MLE) & (nodes > 0)
    shared, leaf = shared_positions(likelihood.family), tree.is_leaf
    settled = True
    if shared:
        of_leaves = likelihood.only(leaf)
        own, held = _mle(of_leaves, found.take(leaf), is_shrunk[leaf], nodes[leaf] == 0)
        joint = maximise_jointly(of_leaves, own, held, tolerance=EXACT, most_steps=MOST_STEPS)
        found, settled = found.put(leaf, joint), bool(joint.converged.any())
        found.linked[:, shared], found.units[:, shared] = (
            joint.linked[0, shared],
            joint.units[0, shared],
        )
        is_shrunk[leaf] = held
    # With other shared parameters, the rough estimates of inner nodes no longer say what is far.
    found, is_shrunk = _mle(likelihood, found, is_shrunk, (nodes == 0) | (~leaf & bool(shared)))
    return found, is_shrunk | (not settled)


def _mle(
    likelihood: LinkedLikelihood, start: Estimates, held: Vector, unbounded: Vector
) -> tuple[Estimates, Vector]:
    """The MLE of each group that has one and is not `held`; and which groups have none.

    The others stay at their start. The `unbounded` groups may move any distance from it.
    """
    start = covering(likelihood, start)
    found = replace(start, cost=-likelihood.totals(likelihood.by_row(start.linked)))
    if held.all():
        return found, held
    own, _ = maximise(
        likelihood.only(~held), found.take(~held), tolerance=LAST_STEP, most_steps=MOST_STEPS
    )
    mle = found.put(~held, own)
    is_near = np.abs((mle.linked - start.linked) / start.units).max(axis=1) < FARTHEST_MLE
    exists = ~held & mle.converged & (is_near | unbounded)
    return found.put(exists, mle.take(exists)), ~exists


def _check_can_be_searched(family: Family, sample: Observations) -> None:
    if sample.is_vector:
        raise InputError(
            f'family "{family.label}" has no sufficient statistics, as a vector needs.\n'
            'Model each column alone, or use family="auto".'
        )
    if family.has_statistics and (not has_links(family) or family.support.period):
        what = "fit a censored response" if sample.is_censored else "compete with a mere density"
        raise InputError(f'family "{family.label}" cannot {what}.\nUse family="auto".')
