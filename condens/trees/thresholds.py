"""Thresholds that print exactly."""

import numpy as np

from condens.arrays import Vector

SMALLEST_FLOAT = 5e-324  # keeps a width that underflows from having a log of -inf
MAX_EXPONENT = 308  # of a finite power of ten


def shortest_between(low: Vector, high: Vector) -> Vector:
    """The decimal with the fewest digits strictly inside each gap, and nearest its middle.

    Between adjacent floating-point numbers it is `high`, which still parts them under ``<``.
    """
    found = np.where((low < 0) & (high > 0), 0.0, high)
    # Halving first keeps the largest numbers from overflowing.
    middle, half_width = low / 2 + high / 2, high / 2 - low / 2
    unsettled = np.flatnonzero((low >= 0) | (high <= 0))
    # No gap holds two multiples of a power of ten above its width, and every gap holds a multiple
    # of the power two below that.
    fewest_places = -np.floor(np.log10(half_width + SMALLEST_FLOAT) + np.log10(2)) - 1
    for extra in range(3):
        places = np.clip(fewest_places[unsettled] + extra, -MAX_EXPONENT, MAX_EXPONENT)
        # Dividing by an exact power of ten rounds as parsing the decimal would.
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        rounded = np.rint(middle[unsettled] * up / down) * down / up
        inside = (low[unsettled] < rounded) & (rounded < high[unsettled])
        found[unsettled[inside]] = rounded[inside]
        unsettled = unsettled[~inside]
    return found
