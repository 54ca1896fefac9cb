"""What some names mean in a fit from a file of format 1, where that differs from R.

Such a fit learned its splits from these values, so new rows must get them too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.bases import basis
from condens.formula.columns import as_factor
from condens.formula.conversions import spelled_numbers
from condens.formula.elementary import numpy_rounded
from condens.formula.factors import factor
from condens.formula.operators import arithmetic, is_in
from condens.formula.values import State


def _is_in(column: pd.Series, values: Any) -> pd.Series:
    return is_in(column, values).mask(column.isna())


def _factor(state: State, x: pd.Series, levels: Any = None, ordered: Any = None) -> pd.Series:
    """Unordered levels were sorted, and a third argument was not the labels."""
    return factor({}, as_factor(x), levels, ordered=None if ordered is None else bool(ordered))


def _log(x: Any, base: float | None = None) -> Any:
    return arithmetic(lambda column: np.log(column) / (1 if base is None else np.log(base)), x)


# Each takes a `State` if today's function of its name does.
FIRST_EDITION: dict[str, Callable[..., Any]] = {
    "%in%": _is_in,
    **dict.fromkeys(["factor", "as.factor", "C"], _factor),
    **dict.fromkeys(["ordered", "as.ordered"], partial(_factor, ordered=True)),
    "log": _log,
    "np.log": _log,
    "round": numpy_rounded,
    "pmax": partial(arithmetic, np.maximum),
    "pmin": partial(arithmetic, np.minimum),
    "as.numeric": lambda state, x: spelled_numbers(x),
    "ns": partial(basis, "cr", constraints="center"),
}
