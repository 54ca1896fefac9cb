"""One tree grown by several threads, each at work on a branch of its own.

The branches have different rows, and write to different parts of the nodes' arrays. Every node is
searched just as one thread would search it, so only the nodes' places differ.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from condens.trees.depth_first import NodeArrays
from condens.trees.nodes import LEAF

# Branches differ in size, so each thread has several to choose from.
BRANCHES_A_THREAD = 8

# ``branch(node, depth, max_depth, first_free)`` grows a node's branch, in steps. The new nodes go
# in the places from `first_free` on.
Branch = Callable[[int, int, int, int], Iterator[int]]


def most_branches(n_threads: int) -> int:
    return 2 ** _levels(n_threads)


def _levels(n_threads: int) -> int:
    return math.ceil(math.log2(BRANCHES_A_THREAD * n_threads))


def grow_in_threads(
    branch: Branch,
    most_leaves: Callable[[int, int], int],
    nodes: NodeArrays,
    max_depth: int,
    n_threads: int,
) -> None:
    """Grow the first levels one at a time, and then a whole branch from each of their leaves.

    ``most_leaves(node, depth)`` bounds the size of a node's branch.
    """
    n_levels = min(_levels(n_threads), max_depth)
    with ThreadPoolExecutor(n_threads) as pool:
        _run(pool, [branch(0, 0, 1, 0)])
        level, first_free = _children(nodes, [0]), 3
        for depth in range(1, n_levels + 1):
            is_last, branches = depth == n_levels, []
            for node in level:
                branches.append(
                    branch(node, depth, max_depth if is_last else depth + 1, first_free)
                )
                first_free += 2 * most_leaves(node, depth) if is_last else 2
            _run(pool, branches)
            level = _children(nodes, level)


def _children(nodes: NodeArrays, level: Sequence[int]) -> list[int]:
    lefts = nodes.left[level].tolist()
    return [child for left in lefts if left != LEAF for child in (left, left + 1)]


def _run(pool: ThreadPoolExecutor, branches: Sequence[Iterator[int]]) -> None:
    """Take a step in every branch until all are done, so that Ctrl-C waits for one step at most."""
    while branches:
        steps = pool.map(lambda each: next(each, None), branches)
        branches = [each for each, step in zip(branches, steps, strict=True) if step is not None]
