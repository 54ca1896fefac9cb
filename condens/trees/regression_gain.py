"""What a cut gains when each side may change the node's regression.

Near the node's fit, a row's log-likelihood is ``g * d - h * d**2 / 2`` for a change d in its linear
predictor. With b = X'g, A = X'HX and a ridge R on the changes, a side gains

    b' (A + R)^-1 b / 2 - log det(I + A / R) / 2

in log marginal likelihood. If the errors have a spread of their own, g is a standardised residual
and h a weight, and the first term gives way to ``-n * log(RSS / n) / 2``. Any other parameter adds
half its score statistic.
"""

import math
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.intrinsics import add_scaled_lanes, keep_loops_plain
from condens.trees.jit import inner
from condens.trees.linear import factorise, substitute_forward
from condens.trees.objective import LANES

# The columns of a row's statistics. The weighted standardised scores of other parameters follow.
SIZE, WEIGHT, SQUARE, GRADIENT, CURVATURE, FIRST_SCORE = range(6)
# A cut is judged on at most this many columns, the intercept among them: a multiple of LANES.
MOST_COLUMNS = 8
# A side's spread is pulled toward the node's with the weight of this many rows.
ROWS_FOR_THE_SPREAD = 2.0
# The ridge on a change of intercept, as a fraction of that on a change of slope.
INTERCEPT_RIDGE = 0.1


class GainRules(NamedTuple):
    """How sides are judged.

    Attributes
    ----------
    min_leaf
        The least size of a side.
    has_spread
        Whether each side gets its own residual variance.
    is_marginal
        Whether the gain pays for its coefficients through the determinant.
    """

    min_leaf: float
    has_spread: bool
    is_marginal: bool


@inner
def add_rows(
    sums: Matrix, runs: Vector, statistics: Matrix, z: Matrix, columns: Vector, values: Vector
) -> None:
    """Add each row to the sums of its run, for these columns of its regressors `z`.

    A row of sums holds those of the statistics, then b, and then the rows of A's lower triangle.
    Each of those is padded to whole lanes. `values` is room for one row's regressors.
    """
    keep_loops_plain()
    n_statistics, count = statistics.shape[1], len(columns)
    for i in range(len(statistics)):
        run = runs[i]
        for a in range(count):
            values[a] = z[i, columns[a]]
        for k in range(n_statistics):
            sums[run, k] += statistics[i, k]
        place = np.int64(run) * sums.shape[1] + n_statistics
        gradient, curvature = statistics[i, GRADIENT], statistics[i, CURVATURE]
        for b in range(0, MOST_COLUMNS, LANES):
            add_scaled_lanes(sums, place + b, values, b, gradient)
        place += MOST_COLUMNS
        for a in range(count):
            for b in range(0, a + 1, LANES):
                add_scaled_lanes(sums, place, values, b, curvature * values[a])
                place += LANES


@inner
def width_of_sums(n_statistics: int, count: int) -> int:
    width = n_statistics + MOST_COLUMNS
    for a in range(count):
        width += LANES * (a // LANES + 1)
    return width


@inner
def side_gain(
    sums: Vector, n_statistics: int, count: int, ridge: float, rules: GainRules, work: Matrix
) -> float:
    """The gain of one side. `work` has room for A, and in its last row for b."""
    keep_loops_plain()
    gradient, place = work[len(work) - 1], n_statistics + MOST_COLUMNS
    for a in range(count):
        gradient[a] = sums[n_statistics + a]
        for b in range(a + 1):
            work[a, b] = sums[place + b]
        work[a, a] += ridge if a else INTERCEPT_RIDGE * ridge
        place += LANES * (a // LANES + 1)
    factorise(work, count)
    substitute_forward(work, gradient, count)
    explained, root_of_determinant = 0.0, math.sqrt(INTERCEPT_RIDGE)
    for a in range(count):
        explained += gradient[a] ** 2
        root_of_determinant *= work[a, a] * math.sqrt(ridge)

    gain = explained / 2
    if rules.has_spread:
        n = sums[CURVATURE] + ROWS_FOR_THE_SPREAD
        residual = max(sums[SQUARE] - explained, 0.0) + ROWS_FOR_THE_SPREAD
        gain = -n * math.log(residual / n) / 2
    if rules.is_marginal:
        gain += math.log(root_of_determinant)
    for k in range(FIRST_SCORE, n_statistics):
        gain += sums[k] ** 2 / sums[WEIGHT] / 2
    return gain


@inner
def tie_if_out_of_order(left: Vector, right: Vector, direction: int, n_statistics: int) -> None:
    """Give two sides with no regressors one mean, if theirs go against a monotone direction."""
    step = right[GRADIENT] * left[CURVATURE] - left[GRADIENT] * right[CURVATURE]
    if direction * step < 0:
        mean = (left[GRADIENT] + right[GRADIENT]) / (left[CURVATURE] + right[CURVATURE])
        left[n_statistics], right[n_statistics] = mean * left[CURVATURE], mean * right[CURVATURE]
