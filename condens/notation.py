"""Numbers as text, with as many digits as a reader needs at any scale."""

import math
from collections.abc import Sequence

# Significant digits: those shown by default, and enough to tell any two floats apart.
DIGITS = 4
MOST_DIGITS = 17
# A number outside this range is written with an exponent.
SMALLEST_PLAIN = 1e-4
LARGEST_PLAIN = 1e7
# A sum of weights under 100 shows its decimals, to this many significant digits.
COUNT_DIGITS = 3
# A proportion this near to 0 or 1 would round to it, as a percentage with one decimal.
LEAST_PROPORTION = 0.0005
# A proportion this near to 1 falls short of it only by rounding error.
PROPORTION_NOISE = 1e-12


def number(value: float, digits: int = DIGITS) -> str:
    """Format one number for a sentence.

    >>> number(1987.3), number(0.0123456, 2), number(2.5e-9)
    ('1,987', '0.012', '2.500e-9')
    """
    if math.isnan(value):
        return ""
    if math.isinf(value) or value == 0:
        return f"{value:zg}"
    if SMALLEST_PLAIN <= abs(value) < LARGEST_PLAIN:
        return fixed(value, decimals_for(value, digits))
    mantissa, exponent = _scientific(value, digits)
    return f"{mantissa}e{exponent}"


def count(value: float) -> str:
    """Format a number of rows, or a sum of weights."""
    needs_no_decimals = abs(value) >= 10 ** (COUNT_DIGITS - 1)
    if math.isfinite(value) and (needs_no_decimals or math.isclose(value, round(value))):
        return f"{value:,.0f}"
    return number(value, COUNT_DIGITS)


def percent(proportion: float) -> str:
    """Format a proportion, which reads 0% or 100% only if it is so."""
    if math.isnan(proportion):
        return ""
    if 0 < proportion < LEAST_PROPORTION:
        return "<0.1%"
    if 1 - LEAST_PROPORTION <= proportion < 1 - PROPORTION_NOISE:
        return ">99.9%"
    return f"{100 * proportion:.1f}%"


def distinctly(values: Sequence[float]) -> list[str]:
    """Format different numbers with the fewest digits, four or more, that keep them apart."""
    for digits in range(DIGITS, MOST_DIGITS + 1):
        shown = [number(float(value), digits) for value in values]
        if len(set(shown)) == len(shown):
            break
    return [
        f"{value:,.0f}" if value % 1 == 0 else text
        for value, text in zip(values, shown, strict=True)
    ]


def decimals_for(value: float, digits: int) -> int:
    """The number of decimals that shows this many significant digits of a value."""
    _, exponent = _scientific(value, digits)
    return max(0, digits - 1 - exponent)


def fixed(value: float, decimals: int) -> str:
    """Format a number with this many decimals, and never as a negative zero."""
    return f"{value:z,.{decimals}f}" if math.isfinite(value) else number(value)


def _scientific(value: float, digits: int) -> tuple[str, int]:
    """The mantissa and exponent of a value, once it is rounded to significant digits."""
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return mantissa, int(exponent)
