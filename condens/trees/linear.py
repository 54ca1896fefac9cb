"""The linear algebra of many small regressions at once."""

import math

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.trees.intrinsics import add_scaled_lanes, keep_loops_plain
from condens.trees.jit import inner, kernel
from condens.trees.objective import LANES

# A column is aliased if the earlier ones leave less than this fraction of its sum of squares.
ALIASED = 1e-12


def linear_predictors(x: Matrix, rows: Vector, groups: Vector, coefficients: Matrix) -> Vector:
    """For each i, ``x[rows[i]] @ coefficients[groups[i]]``."""
    out = np.empty(len(rows))
    # The coefficients may come from a damaged file, and compiled code checks no bounds.
    if coefficients.shape[1] > x.shape[1] or groups.max(initial=-1) >= len(coefficients):
        raise IndexError("The coefficients do not match the regressors or the nodes.")
    _linear_predictors(x, _indices(rows), _indices(groups), np.ascontiguousarray(coefficients), out)
    return out


def _indices(values: Vector) -> Vector:
    return np.ascontiguousarray(values, np.int64)


@kernel()
def _linear_predictors(
    x: Matrix, rows: Vector, groups: Vector, coefficients: Matrix, out: Vector
) -> None:
    keep_loops_plain()
    for i in range(len(rows)):
        row, group, total = np.uint64(rows[i]), np.uint64(groups[i]), 0.0
        for j in range(coefficients.shape[1]):
            total += x[row, j] * coefficients[group, j]
        out[i] = total


def cross_products(
    x: Matrix, groups: Vector, shape: tuple[int, int], weights: Vector, y: Matrix
) -> tuple[Array, Array]:
    """Each group's X'WX and Y'X. `shape` gives the number of groups, and of x's first columns.

    `y` is responses by rows, and is not weighted.
    """
    n_groups, width = shape
    xx, yx = np.zeros((n_groups, width, width)), np.zeros((n_groups, len(y), width))
    weights, y = np.array(weights, order="C"), np.array(y, order="C")
    _cross_products(x, _indices(groups), weights, y, xx, yx)
    return xx, yx


@kernel()
def _cross_products(
    x: Matrix, groups: Vector, weights: Vector, y: Matrix, xx: Array, yx: Array
) -> None:
    keep_loops_plain()
    width = xx.shape[1]
    for row in range(len(x)):
        group = groups[row]
        for a in range(width):
            weighted = weights[row] * x[row, a]
            # Lanes that pass the diagonal are overwritten below. None may pass the row's end.
            stop = min(a + 1, width - width % LANES)
            for b in range(0, stop, LANES):
                add_scaled_lanes(
                    xx, (group * width + a) * width + b, x, row * x.shape[1] + b, weighted
                )
            for b in range(stop, a + 1):
                xx[group, a, b] += weighted * x[row, b]
        for k in range(len(y)):
            value = y[k, row]
            for b in range(width):
                yx[group, k, b] += value * x[row, b]
    for each in range(len(xx)):
        for a in range(width):
            for b in range(a):
                xx[each, b, a] = xx[each, a, b]


def solved(matrices: Array, right_sides: Array) -> tuple[Array, Matrix]:
    """Solve symmetric systems. `right_sides` is systems by sides by unknowns, as is the solution.

    Also returns systems by unknowns: whether each is aliased, as in R's lm. Such an unknown is 0.
    A matrix is positive definite if it has none.
    """
    factors, solutions = np.array(matrices, order="C"), np.array(right_sides, order="C")
    _solve_all(factors, solutions)
    return solutions, np.diagonal(factors, 0, 1, 2) == 0


@kernel()
def _solve_all(matrices: Array, sides: Array) -> None:
    size = matrices.shape[1]
    for system in range(len(matrices)):
        factor = matrices[system]
        factorise(factor, size)
        for k in range(sides.shape[1]):
            side = sides[system, k]
            substitute_forward(factor, side, size)
            for a in range(size - 1, -1, -1):
                value = side[a] * factor[a, a]
                side[a] = value
                for b in range(a):
                    side[np.uint64(b)] -= value * factor[a, np.uint64(b)]


@inner
def factorise(matrix: Matrix, size: int) -> None:
    """Cholesky's factor, in the lower triangle. The diagonal holds reciprocals, or 0 if aliased."""
    for a in range(np.uint64(size)):
        for b in range(a + np.uint64(1)):
            rest = matrix[a, b]
            for c in range(b):
                rest -= matrix[a, c] * matrix[b, c]
            if b < a:
                matrix[a, b] = rest * matrix[b, b]
            elif rest > ALIASED * abs(matrix[a, a]):
                matrix[a, a] = 1 / math.sqrt(rest)
            else:
                matrix[a, a] = 0.0


@inner
def substitute_forward(factor: Matrix, side: Vector, size: int) -> None:
    for a in range(np.uint64(size)):
        rest = side[a]
        for b in range(a):
            rest -= factor[a, b] * side[b]
        side[a] = rest * factor[a, a]


def posterior(information: Array, precisions: Matrix, scores: Matrix) -> tuple[Matrix, Matrix]:
    """The means and variances of normal posteriors whose priors have these precisions at 0."""
    matrices, means = np.array(information, order="C"), np.array(scores, order="C")
    diagonal = np.arange(matrices.shape[1])
    matrices[:, diagonal, diagonal] += precisions
    _solve_all(matrices, means[:, None, :])
    variances = np.zeros_like(means)
    _inverse_diagonals(matrices, variances, np.empty(matrices.shape[1:]))
    return means, variances


@kernel()
def _inverse_diagonals(factors: Array, out: Matrix, inverse: Matrix) -> None:
    """The sums of squares of the columns of each factor's inverse, which is built row by row."""
    for system in range(len(factors)):
        for a in range(np.uint64(len(inverse))):
            for c in range(a):
                inverse[a, c] = 0.0
            inverse[a, a] = 1.0
            for b in range(a):
                multiple = factors[system, a, b]
                for c in range(b + np.uint64(1)):
                    inverse[a, c] -= multiple * inverse[b, c]
            for c in range(a + np.uint64(1)):
                inverse[a, c] *= factors[system, a, a]
                out[system, c] += inverse[a, c] ** 2
