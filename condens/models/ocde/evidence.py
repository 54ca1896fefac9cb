"""Whether a held-out gain is more than chance. A part without one is left out of the fit."""

import numpy as np

from condens.arrays import Vector


def is_evident(gains: Vector, weights: Vector, errors: float, least: float = 0.0) -> bool:
    """Whether the mean gain exceeds both `least` and this many of its standard errors."""
    mean = np.average(gains, weights=weights)
    error = np.sqrt(((weights * (gains - mean)) ** 2).sum()) / weights.sum()
    return bool(mean > max(errors * error, least))
