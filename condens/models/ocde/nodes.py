"""The levels of the instrument's CDF at which the odds are evaluated."""

from functools import cache

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.tilted import spaced_levels

NODES = spaced_levels(129)
WIDTHS = np.diff(NODES)
# The integral of each node's hat function, so that the odds integrate to ``odds @ MASSES``.
MASSES = (np.r_[0, WIDTHS] + np.r_[WIDTHS, 0]) / 2
# The two ends would be infinite responses.
LEVELS = np.clip(NODES, NODES[1] / 4, 1 - NODES[1] / 4)
# Trees are slow to ask and are blurred anyway, so they skip every other node.
ASKED = slice(None, None, 2)


def position(levels: Matrix) -> Matrix:
    """Levels as fractional positions among the nodes."""
    return np.interp(levels, NODES, np.arange(len(NODES)))


def evidence(low: Vector, high: Vector) -> Matrix:
    """Rows by nodes: ``odds @ row`` is the mean of the odds from one level to the other."""
    middle = np.clip((low + high) / 2, 1e-9, 1 - 1e-9)
    half = np.maximum((high - low) / 2, 1e-9)
    out = np.zeros((len(low), len(NODES)), np.float32)
    for cell, (start, width) in enumerate(zip(NODES, WIDTHS, strict=False)):
        a, b = (np.clip((end - start) / width, 0, 1) for end in (middle - half, middle + half))
        share = (b - a) * width / (2 * half)
        out[:, cell] += share * (1 - (a + b) / 2)
        out[:, cell + 1] += share * (a + b) / 2
    return out


def gains(log_odds: Matrix, evidence: Matrix) -> Vector:
    """Each row's log density under the normalised odds, less that under the instrument."""
    odds = np.exp(log_odds)
    return np.log(np.einsum("ij,ij->i", odds, evidence) / (odds @ MASSES))


@cache
def smoother(width: float) -> Matrix:
    """``table @ smoother`` blurs values at the `ASKED` nodes and fills in those between."""
    gaps = (np.arange(len(NODES))[ASKED, None] - np.arange(len(NODES))) / width
    kernel = np.exp(-(gaps**2) / 2)
    return kernel / kernel.sum(axis=0)
