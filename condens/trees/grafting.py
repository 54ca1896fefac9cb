"""Putting together a tree whose parts were grown apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from condens.arrays import Array, Vector
from condens.state import field_values
from condens.trees.nodes import LEAF, Grown, Tree


def grafted(grown: Grown, leaves: Sequence[int], branches: Sequence[Grown]) -> Grown:
    """The tree with a branch in place of each of these leaves. Its own nodes keep their places."""
    parts, sources = [grown], [np.arange(len(grown.tree))]
    start = end = len(grown.tree)  # of the next branch: among all the parts, and in the result
    for leaf, branch in zip(leaves, branches, strict=True):
        tree = branch.tree
        left = np.where(tree.is_leaf, LEAF, tree.left + end - 1).astype(np.int32)
        parts.append(replace(branch, tree=replace(tree, left=left)))
        sources[0][leaf] = start
        sources.append(start + np.arange(1, len(tree)))
        start, end = start + len(tree), end + len(tree) - 1
    return _entries(parts, np.concatenate(sources))


def in_depth_first_order(grown: Grown) -> Grown:
    """The same tree with its nodes where one thread in memory puts them, and no others."""
    tree = grown.tree
    order = np.array(tree.depth_first())
    splits = order[~tree.is_leaf[order]]
    sources = np.append(0, (tree.left[splits, None] + [0, 1]).ravel())
    left = np.full(len(tree), LEAF, np.int32)
    left[splits] = 1 + 2 * np.arange(len(splits))
    return _entries([replace(grown, tree=replace(tree, left=left))], sources)


def _entries(parts: Sequence[Grown], nodes: Vector) -> Grown:
    """Some entries of every array, once the parts are laid end to end."""

    def of(holders: Sequence[Grown | Tree]) -> dict[str, Array]:
        names = [name for name in field_values(holders[0]) if name != "tree"]
        return {n: np.concatenate([getattr(each, n) for each in holders])[nodes] for n in names}

    return Grown(tree=Tree(**of([part.tree for part in parts])), **of(parts))
