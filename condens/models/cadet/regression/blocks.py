"""The inverse of a symmetric matrix in which leaves meet only through their common values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Array, Matrix, Vector

# A column is aliased if the earlier ones leave less than this fraction of its diagonal entry.
# Rounding in the sums of a million rows stays below it.
ALIASED = 1e-10


@dataclass(frozen=True)
class BlockInverse:
    """Each leaf gives a matrix ``[[A, C], [C', D]]`` in its own values and the common ones.

    The whole has each A on its diagonal, and the sum of the D. It is never formed. As in R's lm, a
    value that is aliased with earlier ones is left out; the common values come last.

    Attributes
    ----------
    own_inverse, carried
        For each leaf, the inverse of A, and that times C.
    common_inverse
        The inverse of the Schur complement, which is the sum of ``D - C' @ carried``.
    left_out
        Leaves by values: those that are held or aliased.
    """

    is_common: Vector
    own_inverse: Array
    carried: Array
    common_inverse: Matrix
    left_out: Matrix

    @classmethod
    def of(cls, matrices: Array, is_common: Vector, held: Matrix) -> BlockInverse:
        """A common value is held in every leaf, or in none."""
        own, common = np.flatnonzero(~is_common), np.flatnonzero(is_common)
        diagonals, left_out = np.diagonal(matrices, 0, 1, 2), held.copy()
        own_inverse, left_out[:, own] = _inverses(
            matrices[:, own[:, None], own], diagonals[:, own], held[:, own]
        )
        cross = matrices[:, own[:, None], common]
        carried = own_inverse @ cross
        complement = matrices.sum(axis=0)[common[:, None], common]
        complement -= np.tensordot(cross, carried, ([0, 1], [0, 1]))
        common_inverse, left_out[:, common] = _inverses(
            complement[None],
            diagonals[:, common].sum(axis=0, keepdims=True),
            held[:1, common],
        )
        return cls(is_common, own_inverse, carried, common_inverse[0], left_out)

    def solve(self, sides: Matrix) -> Matrix:
        """Leaves by values, as are the `sides`, whose common parts add up over the leaves."""
        own, common = sides[:, ~self.is_common], sides[:, self.is_common]
        of_common = self.common_inverse @ (
            common.sum(axis=0) - np.einsum("ka,kaq->q", own, self.carried)
        )
        solution = np.empty_like(sides)
        solution[:, self.is_common] = of_common
        solution[:, ~self.is_common] = (
            np.einsum("kab,kb->ka", self.own_inverse, own) - self.carried @ of_common
        )
        return solution

    def parts(self, leaf: int, vectors: Matrix) -> tuple[Matrix, Matrix]:
        """Split vectors of a leaf's values into their own part, and their common part given it."""
        own = vectors[:, ~self.is_common]
        return own, vectors[:, self.is_common] - own @ self.carried[leaf]

    def variances(self, leaf: int, contrasts: Matrix) -> Vector:
        """Those of ``contrasts @ values`` in a leaf, if this is the inverse of an information."""
        own, common = self.parts(leaf, contrasts)
        of_own = ((own @ self.own_inverse[leaf]) * own).sum(axis=1)
        return of_own + ((common @ self.common_inverse) * common).sum(axis=1)


def _inverses(matrices: Array, diagonals: Matrix, held: Matrix) -> tuple[Array, Matrix]:
    """The inverses, with zeros for the values that are held or aliased; and which those are."""
    size = matrices.shape[1]
    scales = 1 / np.sqrt(np.where(diagonals > 0, diagonals, np.inf))
    scaled = matrices * scales[:, :, None] * scales[:, None, :]
    factors, left_out = np.zeros_like(scaled), held.copy()
    for j in range(size):
        rest = scaled[:, j:, j] - (factors[:, j:, :j] @ factors[:, j, :j, None])[:, :, 0]
        left_out[:, j] |= ~(rest[:, 0] > ALIASED)
        kept = ~left_out[:, j]
        factors[kept, j:, j] = rest[kept] / np.sqrt(rest[kept, :1])
    factors = np.where(left_out[:, :, None], np.eye(size), factors)
    roots = np.linalg.inv(factors) * (scales * ~left_out)[:, None, :]
    return roots.swapaxes(1, 2) @ roots, left_out
