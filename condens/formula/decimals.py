"""Single and half precision floats as the decimals that they print as.

The float32 nearest to 0.9 is 0.89999998. Widened as it is, it would fall on the other side of a
threshold, a comparison or a level from the 0.9 that a user types.
"""

import numpy as np

from condens.arrays import Array, Vector, blocks

# Every decimal of the fewer digits survives a float32, and the more tell any two float32 apart.
FEWEST_DIGITS, MOST_DIGITS = 6, 9
# The powers of ten that a float64 holds exactly. Dividing by one rounds as parsing a decimal does.
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
# Between these sizes, those powers turn any count of digits above into a whole number.
SMALLEST, LARGEST = 1e-13, 1e6
# Every whole number up to this is a float32.
LARGEST_EXACT = 2**24
VALUES_AT_ONCE = 2**14  # few enough for the temporary arrays to stay in the processor's cache


def as_printed(values: Array) -> Vector:
    """Return, for each float32 or float16, the shortest decimal that rounds to it.

    >>> as_printed(np.float32([0.9, 1 / 3])).tolist()
    [0.9, 0.33333334]
    """
    if values.dtype == np.float16:
        return _through_text(values)
    decimals = np.empty(len(values))
    for block in blocks(len(values), VALUES_AT_ONCE):
        decimals[block] = _by_rounding(values[block])
    return decimals


def _by_rounding(values: Array) -> Vector:
    """Round to more and more digits, until the result is the same float32."""
    decimals = values.astype(float)
    sizes = np.abs(decimals)
    is_exact = (decimals == np.rint(decimals)) & (sizes <= LARGEST_EXACT)
    is_usual = (sizes > SMALLEST) & (sizes < LARGEST)
    unusual = np.flatnonzero(~is_exact & ~is_usual & np.isfinite(decimals))
    decimals[unusual] = _through_text(values[unusual])

    unsettled = np.flatnonzero(is_usual & ~is_exact)
    whole_digits = np.floor(np.log10(sizes[unsettled])).astype(int) + 1
    for digits in range(FEWEST_DIGITS, MOST_DIGITS + 1):
        scale = POWERS_OF_TEN[digits - whole_digits]
        rounded = np.rint(decimals[unsettled] * scale) / scale
        same = rounded.astype(np.float32) == values[unsettled]
        decimals[unsettled[same]] = rounded[same]
        unsettled, whole_digits = unsettled[~same], whole_digits[~same]
    return decimals


def _through_text(values: Array) -> Vector:
    """Let NumPy print each distinct value, which is slower."""
    distinct, positions = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(float)[positions]
