"""Adaptive quadrature of many integrals at once, each refined only where it needs to be.

scipy's vectorised routines share one subdivision among all the integrals, which costs the square
of their number when each has its kinks in other places.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from condens.arrays import Matrix, Vector, blocks

# A rule's nodes are extrema of the Chebyshev polynomial of this degree.
DEGREE = 16
MOST_HALVINGS = 60
# A panel is halved only if each half is more than this many floats wide.
FEWEST_FLOATS = 16
PANELS_AT_ONCE = 4096


@dataclass(frozen=True)
class QuadratureRule:
    """A column of Chebyshev nodes in [0, 1], with their weights and those of every second node."""

    nodes: Matrix
    fine: Vector
    coarse: Vector

    @classmethod
    def of(cls, closed: bool) -> "QuadratureRule":
        """The rule with nodes at the interval's ends if it is `closed`, and else without."""
        k = np.arange(DEGREE + 1) if closed else np.arange(1, DEGREE)
        nodes = -np.cos(k * np.pi / DEGREE)
        coarse = np.zeros(len(k))
        coarse[k % 2 == 0] = _weights(nodes[k % 2 == 0])
        return cls((nodes[:, None] + 1) / 2, _weights(nodes), coarse)

    def __call__(self, values: Matrix, width: Vector) -> tuple[Vector, Vector]:
        """Return each column's integral, and an estimate of its error."""
        return width * (self.fine @ values), width * np.abs((self.fine - self.coarse) @ values)


def _weights(nodes: Vector) -> Vector:
    """The weights that give each Chebyshev polynomial's mean over [-1, 1] exactly."""
    means = [0 if k % 2 else 1 / (1 - k * k) for k in range(len(nodes))]
    return np.linalg.solve(chebvander(nodes, len(nodes) - 1).T, means)


CLENSHAW_CURTIS = QuadratureRule.of(closed=True)
FEJER = QuadratureRule.of(closed=False)


class PanelIntegrals(NamedTuple):
    """Some panels' integrals, their estimated errors, and the points at which to halve them."""

    value: Vector
    error: Vector
    middle: Vector


# It takes each panel's row, lower end and upper end.
Integrator = Callable[[Vector, Vector, Vector], PanelIntegrals]


def integrate(
    integrator: Integrator, edges: Matrix, *, wanted: Matrix, known: Vector, tolerance: float
) -> tuple[Vector, Vector]:
    """Add to each row's `known` part its `wanted` panels, which lie between its `edges`.

    Returns each row's total, and how much of it lies in panels whose error never came under
    `tolerance` times the total.
    """
    n_rows = len(known)
    position, rows = np.nonzero(wanted)
    lower, upper = edges[position, rows], edges[position + 1, rows]
    total = known.astype(float)
    unconverged = np.zeros(n_rows)
    for halvings in range(MOST_HALVINGS + 1):
        if not len(rows):
            break
        parts = [
            integrator(rows[block], lower[block], upper[block])
            for block in blocks(len(rows), PANELS_AT_ONCE)
        ]
        value, error, middle = np.concatenate(parts, axis=1)
        estimate = total + np.bincount(rows, value, n_rows)
        inexact = error > tolerance * estimate[rows]
        smaller_half = np.minimum(middle - lower, upper - middle)
        has_room = smaller_half > FEWEST_FLOATS * np.spacing(np.abs(middle))
        halve = inexact & has_room & (halvings < MOST_HALVINGS)
        given_up = inexact & ~halve

        total += np.bincount(rows[~halve], value[~halve], n_rows)
        unconverged += np.bincount(rows[given_up], value[given_up], n_rows)
        rows = np.tile(rows[halve], 2)
        lower = np.concatenate([lower[halve], middle[halve]])
        upper = np.concatenate([middle[halve], upper[halve]])
    return total, unconverged
