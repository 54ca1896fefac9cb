"""Growing several trees in the same passes over a table's blocks.

Large nodes are searched a level at a time, from histograms summed over the blocks. A small node
with far to go has its rows gathered on one worker, where the grower in memory finishes it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from condens.arrays import Array, Vector, blocks
from condens.models.cadet.partitioned.blocks import BinnedTable, Block, Scheme, joined
from condens.models.cadet.partitioned.passes import merged, shared, task
from condens.models.cadet.partitioned.ties import tied_in
from condens.models.cadet.problem import continuous_responses
from condens.seeds import stream
from condens.trees import breadth_first, grower
from condens.trees.breadth_first import (
    EXTENT_COLUMNS,
    GREATEST,
    MINUS_LEAST,
    N_ROWS,
    LeafFinder,
    add_to_leaves,
    room_for_rows,
)
from condens.trees.grafting import grafted, in_depth_first_order
from condens.trees.limits import limits_of
from condens.trees.nodes import N_BINS, Grown, Tree
from condens.trees.sums import empty_sums, pool_sums

# The most that one task's histograms take. A level that needs more takes several passes.
HISTOGRAM_BYTES = 24_000_000
# The rows' statistics are not kept, but worked out in each pass, up to this much at a time. With
# less, a node's histogram would leave the processor's cache before many rows were added to it.
STATISTICS_BYTES = 32_000_000
# The children of a node with at most this many rows are gathered, unless they have so few levels
# to go that their histograms are less to send than their rows.
GATHERED_ROWS, FEW_LEVELS = 100_000, 3
# One task finishes nodes of about this many rows in all. A pass has a task for each block, or
# else this many.
ROWS_IN_A_TASK, TASKS_IN_A_PASS = 500_000, 4


class OpenNode(NamedTuple):
    """A leaf that may yet split: the number of its tree, its position there, and its depth."""

    tree: int
    node: int
    depth: int


@dataclass(frozen=True)
class Batch:
    """Open nodes, those of one tree together; and by number, their trees and their lots as bits."""

    nodes: Sequence[OpenNode]
    trees: dict[int, tuple[Tree, Vector]]

    def finders(self, scheme: Scheme) -> Iterator[tuple[slice, LeafFinder]]:
        """For each tree: where its nodes are in the batch, and what finds their rows."""
        start = 0
        for number, own in groupby(self.nodes, lambda each: each.tree):
            leaves, (tree, bits) = np.array([each.node for each in own]), self.trees[number]
            finder = LeafFinder.of(tree, scheme.bins, leaves, np.unpackbits(bits).view(bool))
            yield slice(start, start + len(leaves)), finder
            start += len(leaves)


def grow_trees(
    table: BinnedTable, lots: Sequence[Vector], seed: int, **limiting: Any
) -> list[Grown]:
    """Grow a tree on the lots that each mask marks. `limiting` has the options of `limits_of`."""
    scheme, passes = table.scheme, table.passes
    layout, n_features = scheme.criterion.layout, len(scheme.bins.sizes)
    limiting |= {"size_column": layout.size_column, "tie": scheme.tie}
    limits = limits_of(n_features, **limiting)
    root = breadth_first.stump(scheme.criterion.objective, scheme.bins, table.root[0], None)
    trees = [root] * len(lots)

    def batch_of(nodes: Sequence[OpenNode]) -> Batch:
        return Batch(nodes, {k: (trees[k].tree, np.packbits(lots[k])) for k, _, _ in nodes})

    level = [OpenNode(number, 0, 0) for number in range(len(lots))]
    small: list[tuple[OpenNode, float]] = []
    at_once = max(HISTOGRAM_BYTES // (n_features * N_BINS * layout.width * 8), 1)
    while level:
        found = []
        for part in blocks(len(level), at_once):
            total = merged(_merge, table.each(_histograms, batch_of(level[part])), layout.n_summed)
            search = task(_search, total, shared((scheme, level[part], seed, limiting)))
            found += passes.run(f"depth {level[0].depth + 1}", search)
        stumps, n_rows = zip(*found, strict=True)
        next_level, ends = [], [len(each.tree) for each in trees]
        for (number, _, depth), stump, size in zip(level, stumps, n_rows, strict=True):
            is_small = size <= GATHERED_ROWS and limits.max_depth - depth - 1 > FEW_LEVELS
            for child_size in stump.sums[1:, layout.size_column]:
                if depth + 1 < limits.max_depth and child_size >= 2 * limits.min_leaf:
                    child = OpenNode(number, ends[number], depth + 1)
                    if is_small:
                        small.append((child, size / 2))
                    else:
                        next_level.append(child)
                ends[number] += 1  # where `grafted` will put the next child
        _graft(trees, level, stumps)
        level = next_level

    tied = tied_in(table, [each.tree for each in trees], lots)
    trees = [replace(each, tied=marks) for each, marks in zip(trees, tied, strict=True)]
    small.sort()
    groups, branches = _in_groups(small), []
    for part in blocks(len(groups), max(len(table.blocks), TASKS_IN_A_PASS)):
        tasks = [
            task(_finish, table.each(_rows, batch_of(own)), shared((scheme, own, seed, limiting)))
            for own in groups[part]
        ]
        branches += [each for own in passes.run("small nodes", tasks) for each in own]
    _graft(trees, [node for node, _ in small], branches)
    return [in_depth_first_order(each) for each in trees]


def _in_groups(small: Sequence[tuple[OpenNode, float]]) -> list[list[OpenNode]]:
    """Deal nodes, each with about its number of rows, into groups that one task can hold."""
    groups: dict[int, list[OpenNode]] = {}
    total = 0.0
    for node, n_rows in small:
        groups.setdefault(int(total // ROWS_IN_A_TASK), []).append(node)
        total += n_rows
    return list(groups.values())


def _graft(trees: list[Grown], nodes: Sequence[OpenNode], branches: Sequence[Grown]) -> None:
    for number, own in groupby(zip(nodes, branches, strict=True), lambda pair: pair[0].tree):
        leaves, its_branches = zip(*((each.node, branch) for each, branch in own), strict=True)
        trees[number] = grafted(trees[number], leaves, its_branches)


def _histograms(block: Block, scheme: Scheme, batch: Batch) -> tuple[Array, Array]:
    """Each node's histogram, and the extent of its responses."""
    layout, n_nodes = scheme.criterion.layout, len(batch.nodes)
    shape = n_nodes, block.codes.shape[1], N_BINS, layout.width
    histograms = empty_sums(shape, layout.n_summed)
    extents = empty_sums((n_nodes, len(EXTENT_COLUMNS)), 1)
    finders, features = list(batch.finders(scheme)), np.arange(shape[1])
    room = room_for_rows(len(block.y))
    for rows in block.chunks(max(STATISTICS_BYTES // (layout.width * 8), 1)):
        inputs = rows.codes, scheme.statistics(rows), _as_one_number(rows), features
        for own, finder in finders:
            found = finder.find(rows.codes, rows.lots, room)
            add_to_leaves(histograms[own], extents[own], *found, *inputs, layout.n_summed)
    return histograms, extents


def _as_one_number(rows: Block) -> Vector:
    """A number that is the same in rows that have one response and exposure, and else is not."""
    if rows.exposure is None and rows.y.ndim == 1:
        return rows.y
    columns = np.column_stack([rows.y] if rows.exposure is None else [rows.y, rows.exposure])
    return (columns * np.pi ** np.arange(columns.shape[1])).sum(axis=1)


def _merge(parts: Sequence[tuple[Array, Array]], n_summed: int) -> tuple[Array, Array]:
    histograms = parts[0][0].copy()
    sums, maxima = histograms[..., :n_summed], histograms[..., n_summed:]
    for other, _ in parts[1:]:
        sums += other[..., :n_summed]
        np.maximum(maxima, other[..., n_summed:], out=maxima)
    return histograms, pool_sums(np.array([extents for _, extents in parts]), 1)


def _search(total: tuple[Array, Array], request: tuple[Any, ...]) -> list[tuple[Grown, float]]:
    """Each node's stump, and its number of rows."""
    scheme, nodes, seed, limiting = request
    objective, bins, found = scheme.criterion.objective, scheme.bins, []
    limits = limits_of(len(bins.sizes), **limiting)
    for node, histogram, extent in zip(nodes, *total, strict=True):
        split = None
        # If all the rows have one response, the rounding of their sums could pass for a gain.
        if node.depth < limits.max_depth and extent[GREATEST] > -extent[MINUS_LEAST]:
            rng = stream(seed, "predictors", *node)
            split = breadth_first.drawn_split(objective, limits, histogram, bins, rng)
        sums = pool_sums(histogram[0], objective.n_summed)
        found.append((breadth_first.stump(objective, bins, sums, split), extent[N_ROWS]))
    return found


def _rows(block: Block, scheme: Scheme, batch: Batch) -> list[Block]:
    """The block's rows in each of the batch's nodes."""
    found, room = [], room_for_rows(len(block.y))
    for _, finder in batch.finders(scheme):
        rows, spans = finder.find(block.codes, block.lots, room)
        found += [block.take(rows[start:stop]) for start, stop in spans]
    return found


def _finish(by_block: Sequence[list[Block]], request: tuple[Any, ...]) -> list[Grown]:
    """Grow each node's branch in memory."""
    scheme, nodes, seed, limiting = request
    max_depth, branches = limits_of(1, **limiting).max_depth, []
    for node, *parts in zip(nodes, *by_block, strict=True):
        rows = joined(parts)
        branch = grower.grow(
            scheme.criterion.objective,
            replace(scheme.bins, codes=rows.codes),
            scheme.statistics(rows),
            np.arange(len(rows.y)),
            seed=int(stream(seed, "predictors", *node).integers(2**62)),
            responses=continuous_responses(scheme.observations(rows), scheme.criterion.measure),
            **limiting | {"max_depth": max_depth - node.depth},
        )
        branches.append(branch)
    return branches
