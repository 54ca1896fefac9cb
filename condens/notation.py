"""Numbers as text, with as many digits as a reader needs at any scale."""

import math
from collections.abc import Sequence

DIGITS = 4
LARGEST_PLAIN, SMALLEST_PLAIN = 1e7, 1e-3


def number(value: float, digits: int = DIGITS) -> str:
    """Format one number for a sentence.

    >>> number(1987.3), number(0.0123456, 2), number(2.5e-9)
    ('1,987', '0.012', '2.500e-9')
    """
    if math.isnan(value):
        return ""
    if math.isinf(value) or value == 0:
        return f"{value + 0.0:g}"
    if SMALLEST_PLAIN / 10 <= abs(value) < LARGEST_PLAIN:
        return fixed(value, decimals_for(value, digits))
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def count(value: float) -> str:
    """Format a number of rows, or a sum of weights."""
    if math.isfinite(value) and (abs(value) >= 100 or math.isclose(value, round(value))):
        return f"{value:,.0f}"
    return number(value, 3)


def percent(share: float) -> str:
    """Format a share, which reads 0% or 100% only if it is so."""
    if math.isnan(share):
        return ""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{100 * share:.1f}%"


def distinctly(values: Sequence[float]) -> list[str]:
    """Format different numbers with the fewest digits, four or more, that keep them apart."""
    for digits in range(DIGITS, 18):
        shown = [number(float(value), digits) for value in values]
        if len(set(shown)) == len(shown):
            break
    return [
        f"{value:,.0f}" if value % 1 == 0 else text
        for value, text in zip(values, shown, strict=True)
    ]


def decimals_for(value: float, digits: int) -> int:
    return max(0, digits - 1 - int(f"{value:.{digits - 1}e}".split("e")[1]))


def fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}" if math.isfinite(value) else number(value)
