"""Constant leaves fitted again to other rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from condens.arrays import Vector
from condens.families import Family
from condens.formula import Frame
from condens.models.cadet.criterion import Criterion, NodeCriterion
from condens.models.cadet.leaves import Leaves
from condens.models.cadet.problem import routing_matrix
from condens.models.cadet.score_criterion import EVENTS_FOR_AN_MLE, ScoreCriterion
from condens.models.cadet.subtree import Subtree, is_event
from condens.observations import Observations
from condens.trees.nodes import Tree


def refitted(subtree: Subtree, frame: Frame) -> Leaves:
    """The MLEs of the frame's rows, in each leaf's own family.

    A node is marked `shrunk` unless it is a leaf with an MLE, and its parameters then mean nothing.
    """
    x, sample, old = routing_matrix(frame, subtree.level_bins), frame.observations, subtree.leaves
    nodes = subtree.tree.route(x)
    tree, sources = _without_empty_nodes(subtree.tree, nodes)
    leaves = sources[tree.is_leaf]
    parameters, has_mle = old.parameters.copy(), np.zeros(len(subtree.tree), bool)
    for k in np.unique(old.chosen[leaves]):
        family, is_own = old.families[k], old.chosen[leaves] == k
        if criterion := _criterion(subtree.criterion, k, frame, len(leaves)):
            criterion, sums = criterion.for_tree(sample, tree, x)
            found, own = criterion.leaves(sums), np.flatnonzero(tree.is_leaf)[is_own]
            parameters[leaves[is_own], : len(family.parameters)] = found.parameters[own]
            has_mle[leaves[is_own]] = ~found.shrunk[own]
        if family.n_free > 1:
            has_mle[leaves[is_own]] &= ~_lacks_a_spread(family, sample, nodes)[leaves[is_own]]
    sizes = subtree.totals(frame, np.ones(len(frame)))
    own_fields = old.families, old.measure, old.chosen, parameters, sizes, old.cost
    return Leaves(*own_fields, old.tied, ~has_mle)


def _without_empty_nodes(tree: Tree, leaves: Vector) -> tuple[Tree, Vector]:
    """The tree in which an empty child's sibling replaces its parent; and its nodes' sources."""
    has_rows = np.bincount(tree.paths(np.unique(leaves))[1], minlength=len(tree)) > 0
    sources, kept = np.arange(len(tree)), [0]
    for splits in reversed(tree.generations):
        left, right = tree.left[splits], tree.left[splits] + 1
        both = has_rows[left] & has_rows[right]
        sources[splits] = np.where(both, splits, sources[np.where(has_rows[left], left, right)])
        kept += [*left[both], *right[both]]
    nodes = np.sort(kept)
    return tree.entries(sources).of_nodes(nodes), sources[nodes]


def _criterion(old: NodeCriterion, k: int, frame: Frame, n_leaves: int) -> NodeCriterion | None:
    """That of one of the families alone; or None if the rows are too few for it."""
    family, sample = old.families[k], frame.observations
    n_shared = len(family.shared_parameters)
    if n_shared and frame.resampling.n <= n_leaves * family.n_free + n_shared:
        return None
    if not all(len(term.select(sample)[1]) for term in family.terms()):
        return None
    if family.has_statistics_for(sample):
        return Criterion.of([family], sample)
    if sample.weights @ is_event(frame) < EVENTS_FOR_AN_MLE:
        return None
    # The training rows say only where the search begins.
    if isinstance(old, ScoreCriterion):
        return replace(old, families=(family,), roots=(old.roots[k],), units=(old.units[k],))
    return ScoreCriterion.of([family], sample, counts_rows=False)


def _lacks_a_spread(family: Family, sample: Observations, nodes: Vector) -> Vector:
    """For each node, whether it has rows with a density, but too few distinct ones for a spread."""
    has_density = sample.is_exact
    if not sample.is_vector:
        has_density = has_density & ~family.support.measure.has_mass(sample.y)
    elif family.support.all_discrete:
        has_density = np.zeros(len(sample), bool)
    distinct = np.unique(np.column_stack([nodes, sample.y])[has_density], axis=0)
    counts = np.bincount(distinct[:, 0].astype(int), minlength=nodes.max() + 1)
    return (counts > 0) & (counts <= len(sample.names))
