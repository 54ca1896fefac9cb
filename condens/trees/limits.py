"""What restricts the growth of a tree."""

from typing import NamedTuple

from condens.trees.nodes import MAX_DEPTH
from condens.trees.objective import TIE

# A term that models only some of a leaf's rows, such as the non-zero ones, needs none or this
# many: from fewer, its spread could be so small that it decided the split.
MIN_TERM_WEIGHT = 5.0
# Weights that add up to min_leaf must not miss it by a rounding.
ROUNDING_OF_WEIGHTS = 1e-12


class Limits(NamedTuple):
    """The limits of the search, in the types for which it is compiled.

    Attributes
    ----------
    min_leaf
        The least size of a leaf.
    size_column
        The column of a row of sums that holds its size: that of the weight, or a count of rows.
    tie
        Costs that differ by less than this for each unit of weight are equal.
    min_term_weight
        The least weight of a term that has any, such as a leaf's non-zero rows.
    max_depth
        The depth at which a node is a leaf. The root's is 0.
    mtry
        How many predictors are drawn for each node.
    stride
        Above 1, only every so many cuts are tried at first, and then all those near the best.
    """

    min_leaf: float
    size_column: int
    tie: float
    min_term_weight: float
    max_depth: int
    mtry: int
    stride: int


def limits_of(
    n_features: int,
    *,
    min_leaf: float,
    max_depth: int | None = None,
    mtry: int | None = None,
    stride: int = 1,
    size_column: int = 0,
    tie: float = TIE,
) -> Limits:
    """The limits for these options, of which None means no limit."""
    least_weight = float(min_leaf) * (1 - ROUNDING_OF_WEIGHTS)
    return Limits(
        min_leaf=least_weight,
        size_column=int(size_column),
        tie=float(tie),
        min_term_weight=min(least_weight, MIN_TERM_WEIGHT),
        max_depth=MAX_DEPTH if max_depth is None else min(int(max_depth), MAX_DEPTH),
        mtry=int(mtry or n_features),
        stride=int(stride),
    )
