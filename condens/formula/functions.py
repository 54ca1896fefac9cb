"""The functions that every formula knows. A saved formula can reach no other code."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import as_factor, as_numbers, is_text, level_label, plain
from condens.formula.operators import arithmetic, logical, numbers

MAX_BASIS_COLUMNS = 100

State = dict[str, Any]


def factor(x: pd.Series, levels: Any = None, ordered: bool | None = None) -> pd.Series:
    column = as_factor(x)
    if levels is not None:
        labels = [level_label(level) for level in levels]
        if len(unlisted := column[column.notna() & ~column.isin(labels)]):
            raise ValueError(f'levels= lacks "{unlisted.iloc[0]}"')
        column = column.cat.set_categories(labels)
    if ordered is None:
        return column
    return column.cat.as_ordered() if ordered else column.cat.as_unordered()


def as_numeric(x: pd.Series) -> Any:
    # A factor gives the numbers that its levels spell, never their positions.
    return pd.to_numeric(x.astype(object)) if is_text(x) else as_numbers(x)


def ifelse(test: pd.Series, yes: Any, no: Any) -> pd.Series:
    test = logical(test)
    yes, no = (pd.Series(each, index=test.index) for each in (yes, no))
    if yes.dtype != no.dtype or is_text(yes):
        yes, no = yes.astype(object), no.astype(object)
    return yes.where(test.fillna(False).to_numpy(bool), no).mask(test.isna())


def rounded(x: Any, digits: int = 0) -> Any:
    return np.round(numbers(x), digits)


def log(x: Any, base: float | None = None) -> Any:
    return np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(base)


def summary(statistic: Callable[[pd.Series], float], state: State, x: pd.Series, **how: Any) -> Any:
    """A statistic of the training rows, so that a new row's value ignores its neighbours."""
    if how.keys() - {"na.rm"}:
        raise TypeError("it takes one column")
    if not state:
        state["value"] = float(statistic(numbers(x)))
    return state["value"]


def scale(state: State, x: pd.Series, center: Any = True, scale: Any = True) -> pd.Series:
    x = numbers(x)
    if not state:
        state["center"] = float(x.mean() if center is True else center)
        spread = np.sqrt(((x - state["center"]) ** 2).sum() / max(x.count() - 1, 1))
        state["scale"] = float(spread if scale is True else scale) or 1.0
    return (x - state["center"]) / state["scale"]


def basis(transform: str, state: State, x: pd.Series, *arguments: Any, **options: Any) -> Any:
    """Expand a column by one of formulaic's stateful bases, keeping missing rows."""
    from formulaic.transforms import TRANSFORMS

    sizes = (*arguments, options.get("df"), options.get("degree"))
    if any(isinstance(size, int | float) and size > MAX_BASIS_COLUMNS for size in sizes):
        raise ValueError(f"the limit is {MAX_BASIS_COLUMNS} columns")
    values = as_numbers(x)
    present = np.isfinite(values)
    if transform == "poly" and not state and not options.get("raw"):
        degree = arguments[0] if arguments else options.get("degree", 1)
        if not 0 < degree < len(np.unique(values[present])):
            raise ValueError(
                "the degree must be at least 1, and below the count of distinct values"
            )
    known = values[present] if present.any() else np.zeros(1)
    result = TRANSFORMS[transform](known, *arguments, _state=state, **options)
    matrix = np.column_stack(list(result.values())) if isinstance(result, dict) else result
    expanded = np.repeat(values[:, None], matrix.shape[1], axis=1)
    expanded[present] = np.asarray(matrix)[: present.sum()]
    return expanded


_ELEMENTWISE = (
    "abs ceil cos cosh exp exp2 expm1 floor log10 log1p log2 sign sin sinh sqrt tan tanh trunc "
    "arccos arcsin arcsinh arctan arctan2 arctanh cbrt hypot maximum minimum power square"
)
_R_NAMES = {
    "ceiling": np.ceil,
    "pmax": np.maximum,
    "pmin": np.minimum,
    "atan2": np.arctan2,
    "acos": np.acos,
    "asin": np.asin,
    "atan": np.atan,
    "asinh": np.asinh,
    "atanh": np.atanh,
}
_NUMPY: dict[str, Callable[..., Any]] = {
    **{name: partial(arithmetic, getattr(np, name)) for name in _ELEMENTWISE.split()},
    "log": log,
    "round": rounded,
}
_SUMMARIES = {
    **{name: getattr(pd.Series, name) for name in ("mean", "median", "min", "max", "var")},
    "sd": pd.Series.std,
}

FACTORS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["factor", "as.factor", "C"], factor),
    **dict.fromkeys(["ordered", "as.ordered"], partial(factor, ordered=True)),
}

# These take the state that they fill from the training rows as their first argument.
STATEFUL: dict[str, Callable[..., Any]] = {
    **{name: partial(summary, statistic) for name, statistic in _SUMMARIES.items()},
    "scale": scale,
    "center": partial(scale, scale=False),
    "poly": partial(basis, "poly"),
    "bs": partial(basis, "bs", extrapolation="extend"),
    "ns": partial(basis, "cr", constraints="center"),
    "cr": partial(basis, "cr"),
    "cc": partial(basis, "cc"),
}

BUILT_IN: dict[str, Callable[..., Any]] = {
    **_NUMPY,
    **{f"np.{name}": function for name, function in _NUMPY.items()},
    **{name: partial(arithmetic, function) for name, function in _R_NAMES.items()},
    **FACTORS,
    **STATEFUL,
    "I": lambda x: x,
    "c": lambda *values: values,
    "as.numeric": as_numeric,
    "is.na": lambda x: plain(x).isna(),
    "ifelse": ifelse,
    "np.where": ifelse,
    "qlogis": partial(arithmetic, lambda p: np.log(p) - np.log1p(-p)),
}
