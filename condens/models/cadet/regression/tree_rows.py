"""The rows of each node of a given tree, and its nodes fitted from the root down."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Vector
from condens.models.cadet.regression.estimators import NodeFits
from condens.models.cadet.regression.fitting import Fitter
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.trees.nodes import Tree


@dataclass(frozen=True)
class TreeRows:
    """`rows` and `nodes` pair each entry of the `root` with every node that it passes."""

    root: NodeLikelihood
    tree: Tree
    rows: Vector
    nodes: Vector

    @classmethod
    def of(cls, root: NodeLikelihood, tree: Tree, leaves: Vector) -> TreeRows:
        rows, nodes = tree.paths(leaves)
        order = np.lexsort((rows, nodes))
        return cls(root, tree, rows[order], nodes[order])

    @property
    def levels(self) -> list[Vector]:
        """For each depth, a mask of its nodes."""
        parent = self.tree.parent
        return [parent < 0, *(np.isin(parent, splits) for splits in self.tree.generations)]

    def likelihood(self, wanted: Vector) -> NodeLikelihood:
        """That of the nodes in a mask."""
        kept = wanted[self.nodes]
        groups = (np.cumsum(wanted) - 1)[self.nodes[kept]]
        return self.root.take(self.rows[kept], groups, int(wanted.sum()))

    def top_down(self, fitter: Fitter, root: NodeFits) -> NodeFits:
        """Fit each generation of nodes from the one before."""
        fits = root.take(np.zeros(len(self.tree), int))
        for level in self.levels[1:]:
            parents = self.tree.parent[level]
            cuts = fitter.constraints.cuts(self.tree.entries(parents[::2]))
            fits = fits.put(
                level, fitter.children(self.likelihood(level), fits.take(parents), cuts)
            )
        return fits
