"""What a tree minimises, as arrays that the compiled grower reads."""

from typing import NamedTuple

from condens.arrays import Matrix, Vector

# Costs that differ by less than this for each unit of weight are equal, and the first one wins.
# Rounding in the order of summation must not decide between them.
TIE = 1e-10
LANES = 4  # summed statistics are padded to a multiple of this, and added this many at a time
IN_COLUMNS, IN_CONSTANTS, IN_PARAMETERS = range(3)  # the columns of `Objective.offsets`


class Objective(NamedTuple):
    """A node's cost, from its row of sums: that of the best of several alternatives.

    An alternative is a sum of terms. A term is its weight times what a compiled function returns
    for the means of its statistics. Column 0 of a row of sums is the node's weight.

    Attributes
    ----------
    addresses, weight_column
        For each term, its function and the column that holds its weight.
    columns, constants
        The terms' columns of statistics and their constants, laid end to end.
    offsets
        Row t holds where term t starts in `columns`, in `constants` and among the parameters.
    members
        For each alternative its terms, padded with -1.
    penalties
        For each alternative, what it pays per log(weight) in the choice between them.
    n_summed
        The columns before this one combine by sum, and the others by maximum.
    """

    addresses: Vector
    weight_column: Vector
    columns: Vector
    constants: Vector
    offsets: Matrix
    members: Matrix
    penalties: Vector
    n_summed: int
