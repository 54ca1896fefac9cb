"""Thresholds that print exactly."""

import numpy as np

from condens.arrays import Vector


def shortest_between(low: Vector, high: Vector) -> Vector:
    """The decimal with the fewest digits strictly inside each gap, and nearest its middle.

    Between adjacent floating-point numbers it is `high`, which still parts them under ``<``.
    """
    found = np.where((low < 0) & (high > 0), 0.0, high)
    middle = low / 2 + high / 2
    open_ = np.flatnonzero((low >= 0) | (high <= 0))
    # No gap holds two multiples of a power of ten above its width, and every gap holds a multiple
    # of the power two below that.
    decimals = -np.floor(np.log10(high / 2 - low / 2 + 5e-324) + np.log10(2)) - 1
    for extra in range(3):
        places, at = np.clip(decimals[open_] + extra, -308, 308), middle[open_]
        # Dividing by an exact power of ten rounds as parsing the decimal would.
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        rounded = np.rint(at * up / down) * down / up
        inside = (low[open_] < rounded) & (rounded < high[open_])
        found[open_[inside]] = rounded[inside]
        open_ = open_[~inside]
    return found
