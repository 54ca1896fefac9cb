"""Numbers that are read together, with one number of decimals where that suits them all."""

import math
from typing import NamedTuple

import numpy as np

from condens.arrays import Vector
from condens.notation import DIGITS, LARGEST_PLAIN, decimals_for, fixed, number

# Significant digits: of a standard error, and the fewest of a small number beside large ones.
ERROR_DIGITS = 2
FEWEST_DIGITS = 2
# The most decimals that are added for the sake of a small number.
MOST_EXTRA_DECIMALS = 2
# An error under this many units of the last decimal gets its own decimals: one that printed as 0
# would claim an exact figure.
LEAST_ERROR_UNITS = 0.95
# Numbers that are all smaller than this are each formatted alone.
SMALLEST_ALIGNED = 1e-3
# So is a line of a table that has a number this large, and another under this fraction of it.
LARGE_NUMBER = 1e4
SMALL_FRACTION = 1e-3

# Numbers get more digits if their range, as a fraction of their size, is more than rounding error
# and too small for `DIGITS` to show: four would show 1e9 + 1 and 1e9 + 2 as one number.
NOISE = 1e-14
CLOSE = 10.0 ** (1 - DIGITS)
VERY_CLOSE = 1e-5
# Only numbers between these sizes do.
SMALLEST_EXTENDED = 1e-6
LARGEST_EXTENDED = 1e15
# Numbers of other columns count towards that range if they are within this fraction.
NEARBY = 0.01
LEAST_P_VALUE = 0.0001


class NumberText(NamedTuple):
    """A number as text, and its standard error in brackets; either may be empty."""

    value: str
    error: str


def column_texts(values: Vector, errors: Vector, whole_table: Vector) -> list[NumberText]:
    """Format a column, with more digits if it is very near itself or others in the table."""
    return _texts(values, errors, _common_decimals(values, whole_table))


def line_texts(values: Vector, errors: Vector) -> list[NumberText]:
    """Format a line of a table, with one more decimal if its least standard error needs that."""
    decimals = _common_decimals(values, whole_table=None)
    positive = errors[errors > 0]
    if decimals is not None and len(positive) and decimals_for(positive.min(), 1) > decimals:
        decimals += 1
    return _texts(values, errors, decimals)


def coefficient_texts(values: Vector, errors: Vector) -> list[NumberText]:
    """Format numbers that have a unit each."""
    texts = []
    for value, error in zip(values, errors, strict=True):
        text = _text(value, error, None)
        if value in (0, 1) and math.isnan(error):
            text = NumberText(fixed(value, 0), "")
        texts.append(text)
    return texts


def ratio_texts(values: Vector) -> list[str]:
    """Format a ratio and its interval. If all are near 1, they show how far they are from it."""
    distance = np.abs(values[~np.isnan(values)] - 1).max(initial=0)
    if not NOISE < distance < NEARBY:
        return [number(value) for value in values]
    return [fixed(value, decimals_for(distance, FEWEST_DIGITS)) for value in values]


def p_value(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"<{LEAST_P_VALUE}" if value < LEAST_P_VALUE else f"{value:.4f}"


def _texts(values: Vector, errors: Vector, decimals: int | None) -> list[NumberText]:
    return [_text(value, error, decimals) for value, error in zip(values, errors, strict=True)]


def _text(value: float, error: float, decimals: int | None) -> NumberText:
    shown = number(value) if decimals is None else fixed(value, decimals)
    if math.isnan(error) or not shown:
        return NumberText(shown, "")
    if decimals is None or 0 < error < LEAST_ERROR_UNITS * 10.0**-decimals or error > LARGEST_PLAIN:
        return NumberText(shown, f"({number(error, ERROR_DIGITS)})")
    return NumberText(shown, f"({fixed(error, decimals)})")


def _common_decimals(values: Vector, whole_table: Vector | None) -> int | None:
    """The decimals of a column in `whole_table`, or of a line; None if no one number suits."""
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values):
        return 0
    largest, smallest = np.abs(values).max(), np.abs(values).min()
    decimals = decimals_for(largest, DIGITS)
    if whole_table is not None:
        to_tell_apart = _decimals_to_tell_apart(values, whole_table)
        if to_tell_apart is not None:
            return max(decimals, to_tell_apart)
    if not SMALLEST_ALIGNED <= largest < LARGEST_PLAIN:
        return None
    if (values == np.rint(values)).all():
        return 0
    if whole_table is None:
        is_uneven = largest >= LARGE_NUMBER and smallest < SMALL_FRACTION * largest
        return None if is_uneven else decimals
    if values.min() < 0 < values.max():
        return decimals
    for_smallest = decimals_for(smallest, FEWEST_DIGITS)
    return max(decimals, for_smallest) if for_smallest <= decimals + MOST_EXTRA_DECIMALS else None


def _decimals_to_tell_apart(values: Vector, whole_table: Vector) -> int | None:
    """The decimals that show the range of close numbers; None if they are not close."""
    largest = np.abs(values).max()
    nearby = whole_table[np.abs(whole_table - values[0]) < NEARBY * largest]
    spread = np.ptp(np.append(values, nearby))
    if not (NOISE < spread / largest < CLOSE and SMALLEST_EXTENDED < largest < LARGEST_EXTENDED):
        return None
    if spread < VERY_CLOSE * largest:
        return decimals_for(spread, 3)
    has_no_decimals = largest >= 10 ** (DIGITS - 1)
    return decimals_for(spread, 2 if has_no_decimals else 1)
