"""Adaptive quadrature of many integrals at once, each refined only where it needs to be.

scipy's vectorised routines share one subdivision among all the integrals, which costs the square
of their number when each has its kinks in other places.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from condens.arrays import Matrix, Vector

MOST_HALVINGS = 60
PANELS_A_CALL = 4096


@dataclass(frozen=True)
class Rule:
    """Chebyshev nodes in [0, 1] with their weights, and those of every second node."""

    nodes: Matrix
    fine: Vector
    coarse: Vector

    @classmethod
    def of(cls, closed: bool) -> "Rule":
        k = np.arange(17) if closed else np.arange(1, 16)
        nodes = -np.cos(k * np.pi / 16)
        coarse = np.zeros(len(k))
        coarse[k % 2 == 0] = _weights(nodes[k % 2 == 0])
        return cls((nodes[:, None] + 1) / 2, _weights(nodes), coarse)

    def __call__(self, values: Matrix, width: Vector) -> tuple[Vector, Vector]:
        """Return each column's integral, and an estimate of its error."""
        return width * (self.fine @ values), width * np.abs((self.fine - self.coarse) @ values)


def _weights(nodes: Vector) -> Vector:
    integrals = [0 if k % 2 else 1 / (1 - k * k) for k in range(len(nodes))]
    return np.linalg.solve(chebvander(nodes, len(nodes) - 1).T, integrals)


CLENSHAW_CURTIS, FEJER = Rule.of(closed=True), Rule.of(closed=False)

# From the rows and ends of some panels: their integrals, errors, and where to halve them.
Integrator = Callable[[Vector, Vector, Vector], tuple[Vector, Vector, Vector]]


def integrate(
    integrator: Integrator, edges: Matrix, wanted: Matrix, known: Vector, tolerance: float
) -> tuple[Vector, Vector]:
    """Add to each row's `known` part its `wanted` panels, which lie between its `edges`.

    Returns each row's total, and how much of it lies in panels whose error never came under
    `tolerance` times the total.
    """
    position, rows = np.nonzero(wanted)
    lower, upper = edges[position, rows], edges[position + 1, rows]
    total, doubtful = known.astype(float), np.zeros(len(known))
    for halvings in range(MOST_HALVINGS + 1):
        if not len(rows):
            break
        calls = (slice(i, i + PANELS_A_CALL) for i in range(0, len(rows), PANELS_A_CALL))
        parts = [integrator(rows[each], lower[each], upper[each]) for each in calls]
        value, error, middle = np.concatenate(parts, axis=1)
        size = total + np.bincount(rows, value, len(known))
        rough = error > tolerance * size[rows]
        room = np.minimum(middle - lower, upper - middle) > 16 * np.spacing(np.abs(middle))
        again = rough & room & (halvings < MOST_HALVINGS)
        total += np.bincount(rows[~again], value[~again], len(known))
        doubtful += np.bincount(rows[rough & ~again], value[rough & ~again], len(known))
        rows = np.tile(rows[again], 2)
        lower = np.concatenate([lower[again], middle[again]])
        upper = np.concatenate([middle[again], upper[again]])
    return total, doubtful
