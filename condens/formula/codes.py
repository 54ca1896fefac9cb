"""Numbers that are probably no measurements: codes for a missing value, and misread zeros."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import warn
from condens.formula.columns import as_numbers, content_of, level_label, plain
from condens.formula.functions import FACTORS
from condens.formula.quoting import in_python
from condens.formula.scope import Bindings
from condens.formula.syntax import Node

# Runs of nines, with the 8 and 7 that surveys use for "don't know" and "refused"; runs of those;
# small negative numbers; and the ends of 16-bit and 32-bit integers.
_CODE = re.compile(
    r"-?(9+[6-9](\.9+)?|8{2,}|7{2,}|6{3,})|-([1-9]|9\.9+|[12]00+)"
    r"|-32768|-?32767|65535|-2147483648|2147483647"
)
# Grids and statistical programs fill their holes with numbers this large, such as 9.97e36.
LEAST_FILL_VALUE = 1e20
# A heap of one of these is a code even with measurements on both sides of it.
SUREST_CODES = (-999999.0, -99999.0, -9999.0, -999.0)
# A column may have this many codes at each end, such as -9, -8 and -7.
MOST_CODES = 4
# Fewer rows than this are no heap. They count only beyond a gap of `LONE_GAP` times the range of
# the other values, where a heap needs a gap of one range.
LEAST_HEAP = 3
LONE_GAP = 5.0
# Nearer to the other values, a heap has this many rows,
LARGE_HEAP = 10
# and this many times the rows of its neighbours, or a gap this many times the steps between them.
STANDS_OUT = 3
# A code has at least this size if it is to count in one row, or beside only two other values.
LARGE_CODE = 99
# It takes this many different values to show where a column's measurements end.
MANY_VALUES = 20
# The least positive number of IBM's format, which some readers of SAS transport files give for 0.
SAS_ZERO = 16.0**-65
SAS_ZERO_TOLERANCE = 0.1  # it may have been written with one digit

# A term with one of these may be the user's way of dealing with a code.
_RECODING = {"==", "!=", "<", "<=", ">", ">=", "%in%", "pmin", "pmax", "cut"}


def warn_of_codes(table: pd.DataFrame, terms: Sequence[Node], bindings: Bindings) -> None:
    """Warn of each column that a term takes as numbers, without any way to recode them."""
    recoding = {*_RECODING, *FACTORS, *bindings.functions}
    names: dict[str, None] = {}
    for term in terms:
        used = {*term.named("call"), *term.named("operator")}
        if used.isdisjoint(recoding):
            names |= dict.fromkeys(term.named("name"))
    for name in names:
        if name in table.columns and content_of(table[name]) == "number":
            for message in diagnoses(name, as_numbers(plain(table[name]))):
                warn(message)


def diagnoses(name: str, values: Vector) -> list[str]:
    """Say what in a column is probably a code or a misread zero, and how to mend it."""
    column = f"data[{in_python(name)}]"
    found = []
    if codes := missing_value_codes(values):
        rows = np.isin(values, codes).sum()
        # A float32 column can be compared with a decimal, but isin() would not find one in it.
        tests = " | ".join(f"{column}.eq({level_label(code)})" for code in codes)
        found.append(
            f'"{name}" is {" or ".join(map(level_label, codes))} in {rows:,} of {len(values):,} '
            "rows, which looks like a code for a missing value.\n"
            f"If it is, use {column} = {column}.mask({tests})"
        )
    zeros = is_misread_zero(values)
    if zeros.any():
        found.append(
            f'"{name}" is {values[zeros.argmax()]:.2g} in {zeros.sum():,} of {len(values):,} rows. '
            "That is how a zero in a SAS transport file is often misread.\n"
            f"If they are zeros, use {column} = {column}.mask({column}.abs() < 1e-78, 0)"
        )
    return found


def is_misread_zero(values: Vector) -> Vector:
    """Mark a heap of `SAS_ZERO`. Among other tiny numbers, such as p-values, it is one of them."""
    tiny = (values > 0) & (values < np.sqrt(SAS_ZERO))
    if tiny.any() and np.allclose(values[tiny], SAS_ZERO, SAS_ZERO_TOLERANCE, atol=0):
        return tiny
    return np.zeros(len(values), bool)


def missing_value_codes(values: Vector) -> list[float]:
    """The values that are customary codes for a missing value, and stand out from the others."""
    if not len(values):
        return []
    ends = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    suspects = [code for code in SUREST_CODES if code >= ends[0]]
    suspects += [end for end in ends if LEAST_FILL_VALUE <= abs(end) < np.inf]
    codes = {code for code in suspects if _is_heap_at(code, values)}
    if any(map(_is_customary, ends)):  # few columns pass this, and need to be sorted
        codes.update(_codes_at_the_ends(values))
    return sorted(codes)


def _is_heap_at(code: float, values: Vector) -> bool:
    heap = np.count_nonzero(values == code)
    if heap < LEAST_HEAP:
        return False
    others, counts = np.unique(values[np.isfinite(values) & (values != code)], return_counts=True)
    neighbours = np.argsort(np.abs(others - code))[:MANY_VALUES]
    return len(others) >= MANY_VALUES and heap > STANDS_OUT * counts[neighbours].max()


def _codes_at_the_ends(values: Vector) -> list[float]:
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    # Codes at one end must not count in the range that those at the other are judged by.
    n_low, n_high = _count_customary(distinct), _count_customary(distinct[::-1])
    for low in range(n_low, -1, -1):
        for high in range(n_high, -1, -1):
            stop = len(distinct) - high
            if stop - low < 2:
                continue
            low_apart = not low or _lie_apart(distinct[:stop], counts[:stop], low, sign=1)
            high_apart = not high or _lie_apart(distinct[low:][::-1], counts[low:][::-1], high, -1)
            if low_apart and high_apart:
                return [*distinct[:low].tolist(), *distinct[stop:].tolist()]
    return []


def _is_customary(value: float) -> bool:
    return bool(_CODE.fullmatch(level_label(value)))


def _count_customary(from_the_end: Vector) -> int:
    """How many values in a row, from the first, are customary codes."""
    customary = [_is_customary(value) for value in from_the_end[:MOST_CODES]]
    return [*customary, False].index(False)


def _lie_apart(distinct: Vector, counts: Vector, n_codes: int, sign: int) -> bool:
    """Whether the first `n_codes` values, which are the lowest if `sign` is 1, are a heap apart.

    A top code is not, since other values come close to it.
    """
    code, others = distinct[n_codes - 1], distinct[n_codes:]
    heap = counts[:n_codes].sum()
    if sign * code > 0:
        return False  # a code lies further from 0 than the measurements do
    gap, width = abs(others[0] - code), abs(others[-1] - others[0])
    is_large = abs(code) >= LARGE_CODE
    if heap < LEAST_HEAP:
        # One large positive value is as likely to be an outlier.
        return is_large and gap > LONE_GAP * width and (heap > 1 or code < 0)
    if len(others) < MANY_VALUES:
        # A few values, such as the years 92, 95 and 99, can be a range apart by design.
        is_off_the_scale = gap > max(width, abs(others[0]))
        return is_off_the_scale and (is_large or len(others) > 2)
    if gap > width:
        return True
    steps = np.abs(np.diff(others[:MANY_VALUES]))
    if code < 0 <= others[0]:
        # The only negative values of an amount. A scale that runs -1, 0, 1, ... has no gap or heap.
        largest, nearest = counts[:n_codes].max(), counts[n_codes + int(others[0] == 0)]
        is_heap = largest >= LARGE_HEAP and largest > STANDS_OUT * nearest
        return bool(is_heap or gap > STANDS_OUT * np.median(steps))
    is_heap = heap >= LARGE_HEAP and heap > STANDS_OUT * counts[n_codes]
    return bool(is_large and is_heap and gap > STANDS_OUT * steps.max())
