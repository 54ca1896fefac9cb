"""A split, as the search hands it to the other stages."""

from typing import NamedTuple

from condens.arrays import Matrix, Vector

# The side of a bin. LEFT and RIGHT also index the children, and their rows of sums.
LEFT, RIGHT, EMPTY = 0, 1, 2
NO_FEATURE = -1


class Split(NamedTuple):
    """The best split of a node among the predictors searched so far.

    Attributes
    ----------
    feature, cost
        Its predictor, and the sum of its two sides' costs. If no split costs less than the node
        does as a leaf, they are `NO_FEATURE` and that cost, and the arrays mean nothing.
    competitor, competitor_cost
        The same for the predictor whose split came second.
    side_of_bin
        For each bin of the predictor, `LEFT`, `RIGHT`, or `EMPTY` if the node has no rows in it.
    sums
        The rows of sums of the left and the right side.
    """

    feature: int
    cost: float
    competitor: int
    competitor_cost: float
    side_of_bin: Vector
    sums: Matrix
