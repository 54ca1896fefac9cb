"""R's numerical functions of one row at a time, where NumPy's give other values."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import is_date
from condens.formula.operators import arithmetic
from condens.formula.values import as_tuple, dates_from_days, elementwise, flag, numbers

# The decimal digits that a float always holds. Rounding to more changes nothing.
FLOAT_DIGITS = 15


def log(x: Any, base: Any = None) -> Any:
    if base is None:
        return arithmetic(np.log, x)
    if isinstance(base, int | float) and base in (2, 10):
        # Exact for powers of the base, where log(1000) / log(10) falls short of 3.
        return arithmetic(np.log2 if base == 2 else np.log10, x)
    return arithmetic(lambda x, base: np.log(x) / np.log(base), x, base)


def rounded(x: Any, digits: Any = 0) -> Any:
    return arithmetic(_rounded, x, digits)


def _rounded(x: pd.Series, digits: pd.Series) -> pd.Series:
    """R's round(): the nearer of the two candidates as floats, and the even one in a tie."""
    digits = np.floor(digits + 0.5)
    power = 10.0**digits
    steps = np.floor(x * power)
    down, up = steps / power, np.ceil(x * power) / power
    goes_down = (x - down < up - x) | ((x - down == up - x) & (steps % 2 == 0))
    is_exact = digits + (np.frexp(x)[1] - 0.5) * np.log10(2) > FLOAT_DIGITS
    return down.where(goes_down, up).mask(is_exact, x)


def signif(x: Any, digits: Any = 6) -> Any:
    return arithmetic(_signif, x, digits)


def _signif(x: pd.Series, digits: pd.Series) -> pd.Series:
    decimals = np.maximum(np.rint(digits), 1) - 1 - np.floor(np.log10(x.abs()))
    power = 10.0 ** decimals.abs()  # a whole number, and so exact
    result = (np.rint(x * power) / power).where(decimals > 0, np.rint(x / power) * power)
    return result.mask(np.isinf(power), x)


def parallel_extreme(largest: bool, *operands: Any, na_rm: Any = False) -> Any:
    """R's pmax() or pmin(). The extreme of dates is a date."""
    keeping, skipping = (np.maximum, np.fmax) if largest else (np.minimum, np.fmin)

    def extreme(*columns: pd.Series) -> pd.Series:
        result = reduce(skipping if flag(na_rm) else keeping, map(numbers, columns))
        dates = list(filter(is_date, columns))
        return dates_from_days(result, like=dates[0]) if dates else result

    return elementwise(extreme, *operands)


def special(name: str, x: Any) -> Any:
    """Apply a function of scipy.special."""
    import scipy.special

    return arithmetic(getattr(scipy.special, name), x)


def factorial(name: str, x: Any) -> Any:
    """Apply the gamma function of this name, or its log, to x + 1."""
    return special(name, arithmetic(np.add, x, 1))


def find_interval(x: Any, vec: Any) -> Any:
    """R's findInterval(): how many of the ascending breaks are at most x."""
    breaks = np.array(as_tuple(vec), float)
    if not (breaks[1:] >= breaks[:-1]).all():
        raise ValueError("its breaks must ascend")
    return arithmetic(lambda x: x.where(x.isna(), np.searchsorted(breaks, x, "right")), x)


def location_scale_cdf(name: str, q: Any, location: Any = 0, scale: Any = 1) -> Any:
    return special(name, arithmetic(lambda q, m, s: (q - m) / s.where(s > 0), q, location, scale))


def pnorm(q: Any, mean: Any = 0, sd: Any = 1) -> Any:
    return location_scale_cdf("ndtr", q, mean, sd)


def numpy_rounded(x: Any, digits: Any = 0) -> Any:
    """NumPy's rounding, which scales first: 0.15 goes up to 0.2, where R's goes down."""
    return arithmetic(lambda column: np.round(column, int(digits)), x)
