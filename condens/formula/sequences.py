"""R's vectors of constants, such as c(), from:to and seq()."""

import math
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.values import as_tuple, flag

MAX_SEQUENCE = 100_000
# R's allowance for rounding error when it counts the steps of a sequence.
STEP_FUZZ = 1e-10


def combine(*values: Any, **named: Any) -> Any:
    """R's c(), which flattens its arguments."""
    if named:
        raise TypeError("c() takes values without names")
    if len(values) == 1 and isinstance(values[0], pd.Series):
        return values[0]  # as in c(scale(x))
    return tuple(each for value in values if value is not None for each in as_tuple(value))


def sort(x: Any, decreasing: Any = False) -> tuple[Any, ...]:
    known = [each for each in as_tuple(x) if not pd.isna(each)]
    return tuple(sorted(known, reverse=flag(decreasing)))


def diff(x: Any) -> Any:
    steps = np.diff(np.array(as_tuple(x), float))
    return steps.item() if len(steps) == 1 else tuple(steps.tolist())


def colon(start: Any, stop: Any) -> tuple[Any, ...]:
    return seq(start, stop)


def seq(
    start: Any = None, to: Any = None, by: Any = None, length_out: Any = None, **named: Any
) -> tuple[Any, ...]:
    """R's seq(from, to, by, length.out). Python reserves the name of the first argument."""
    if start is not None and to is None and "from" in named:
        start, to = None, start
    start = named.pop("from", start)
    length = named.pop("length", length_out)
    given = [each for each in (start, to, by, length) if each is not None]
    if named or not all(isinstance(each, int | float) and math.isfinite(each) for each in given):
        raise TypeError("a sequence needs single numbers, as in 5:9 or seq(0, 1, by=0.25)")
    if len(given) == 1 and start is not None:
        start, to = 1, start
    if length is not None:
        return _of_length(start, to, by, _checked_length(math.ceil(length)))
    if to is None:
        raise TypeError("a sequence needs to= or length.out=")
    start = 1 if start is None else start
    by = math.copysign(1, to - start) if by is None else by
    if by == 0 or (to - start) / by < 0:
        raise ValueError("its step does not lead to its end")
    steps = np.arange(_checked_length(math.floor((to - start) / by + STEP_FUZZ) + 1))
    return tuple(np.clip(start + steps * by, min(start, to), max(start, to)).tolist())


def _of_length(start: Any, to: Any, by: Any, length: int) -> tuple[Any, ...]:
    if start is not None and to is not None:
        if by is not None:
            raise TypeError("it takes by= or length.out=, and not both")
        return tuple(np.linspace(start, to, length).tolist())
    steps = np.arange(length) * (1 if by is None else by)
    if to is not None:
        return tuple((to - steps[::-1]).tolist())
    return tuple(((1 if start is None else start) + steps).tolist())


def _checked_length(length: int) -> int:
    if not 0 < length <= MAX_SEQUENCE:
        raise ValueError(f"a sequence must have between 1 and {MAX_SEQUENCE:,} values")
    return length
