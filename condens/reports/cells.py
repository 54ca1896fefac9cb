"""A table's cells as text, with the numbers of a column formatted alike."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.notation import (
    DIGITS,
    LARGEST_PLAIN,
    SMALLEST_PLAIN,
    count,
    decimals_for,
    fixed,
    number,
    percent,
)
from condens.reports.content import Column, Table

# Numbers closer than this share of their size differ only by rounding error.
NOISE = 1e-14


def cells(table: Table) -> list[list[str]]:
    """Format each column of a table, with any standard errors in brackets."""
    numeric = [i for i, column in enumerate(table.columns) if column.style == "number"]
    out = [[] if column.style == "number" else _plain(column) for column in table.columns]
    if not numeric:
        return out
    values = np.array([_floats(table.columns[i].values) for i in numeric])
    errors = np.full(values.shape, np.nan)
    for row, i in zip(errors, numeric, strict=True):
        if (given := table.columns[i].errors) is not None:
            row[:] = _floats(given)
    if table.across:
        rows = [_group(v, e, None) for v, e in zip(values.T, errors.T, strict=True)]
        pairs = [[row[k] for row in rows] for k in range(len(numeric))]
    else:
        pairs = [_group(v, e, values.ravel()) for v, e in zip(values, errors, strict=True)]
    for i, column in zip(numeric, pairs, strict=True):
        out[i] = _joined(column)
    return out


def _joined(pairs: list[tuple[str, str]]) -> list[str]:
    width = max((len(error) for _, error in pairs), default=0)
    return [f"{value} {error:>{width}}" if width else value for value, error in pairs]


def _floats(values: Sequence[Any]) -> Vector:
    return np.array([np.nan if pd.isna(value) else value for value in values], float)


def _plain(column: Column) -> list[str]:
    if column.style in ("count", "percent"):
        show = count if column.style == "count" else percent
        errors = [np.nan] * len(column.values) if column.errors is None else column.errors
        pairs = zip(_floats(column.values), _floats(errors), strict=True)
        return _joined([(show(v), "" if np.isnan(v + e) else f"({show(e)})") for v, e in pairs])
    return ["" if pd.isna(value) is True else str(value) for value in column.values]


def _group(values: Vector, errors: Vector, context: Vector | None) -> list[tuple[str, str]]:
    """Format numbers that are read together, with one number of decimals where that suits all.

    They get more digits if they are very near each other or numbers of `context`. Without one,
    they get enough to show their standard error instead.
    """
    decimals = _shared_decimals(values, context)
    if context is None and decimals is not None and (errors > 0).any():
        decimals = int(np.clip(decimals_for(errors[errors > 0].min(), 1), decimals, decimals + 1))
    return [_pair(value, error, decimals) for value, error in zip(values, errors, strict=True)]


def _pair(value: float, error: float, decimals: int | None) -> tuple[str, str]:
    shown = number(value) if decimals is None else fixed(value, decimals)
    if math.isnan(error) or not shown:
        return shown, ""
    # A standard error that printed as 0 would claim an exact figure.
    if decimals is None or 0 < error < 0.95 * 10.0**-decimals or error > LARGEST_PLAIN:
        return shown, f"({number(error, 2)})"
    return shown, f"({fixed(error, decimals)})"


def _shared_decimals(values: Vector, context: Vector | None) -> int | None:
    finite = values[np.isfinite(values) & (values != 0)]
    if not len(finite):
        return 0
    largest, smallest = np.abs(finite).max(), np.abs(finite).min()
    decimals = decimals_for(largest, DIGITS)
    spread = 0.0
    if context is not None:
        spread = np.ptp(np.append(finite, context[np.abs(context - finite[0]) < 0.01 * largest]))
    if NOISE < spread / largest < 10.0 ** (1 - DIGITS) and 1e-6 < largest < 1e15:
        # Four digits would show 1e9 + 1 and 1e9 + 2 as one number.
        digits = 3 if spread < 1e-5 * largest else 2 if largest >= 1000 else 1
        return max(decimals, decimals_for(spread, digits))
    if not SMALLEST_PLAIN <= largest < LARGEST_PLAIN:
        return None
    if (finite == np.rint(finite)).all():
        return 0
    needed = decimals_for(smallest, 2)
    if smallest < 1e-3 * largest and largest >= 1e4 and context is None:
        return None
    if context is None or finite.min() < 0 < finite.max():
        return decimals
    return max(decimals, needed) if needed <= decimals + 2 else None
