"""Statistics of the training rows, kept so that a new row's value ignores its neighbours."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import is_date
from condens.formula.values import State, as_tuple, dates_from_days, elementwise, numbers

# R's factor, which makes the median absolute deviation estimate a normal's standard deviation.
MAD_TO_SD = 1.4826

Statistic = Callable[[pd.Series], Any]


def spread(statistic: Statistic, state: State, x: Any, *others: Any, **options: Any) -> Any:
    """A statistic that is a number, whatever the column. It skips missing values."""
    if others:
        raise TypeError("it takes one column. For each row's extreme, use pmin() or pmax()")
    if options.keys() - {"na_rm"}:
        raise TypeError("it takes one column, and no option but na.rm")
    if not isinstance(x, pd.Series):
        x = pd.Series(as_tuple(x), dtype=float)
    if not state:
        value = np.asarray(statistic(numbers(x)), float)
        state["value"] = tuple(value.tolist()) if value.size > 1 else value.item()
    return state["value"]


def location(statistic: Statistic, state: State, x: Any, *others: Any, **options: Any) -> Any:
    """A statistic that is a date if the column holds dates."""
    learns_a_date = not state and is_date(x)
    value = spread(statistic, state, x, *others, **options)
    if learns_a_date:
        state["is_date"] = True
    return elementwise(dates_from_days, value) if "is_date" in state else value


def quantile(
    state: State,
    x: Any,
    probs: Any = (0, 0.25, 0.5, 0.75, 1),
    na_rm: Any = True,
    names: Any = False,
) -> Any:
    return location(lambda values: _quantiles(values, as_tuple(probs)), state, x)


def _quantiles(x: pd.Series, probabilities: tuple[float, ...]) -> Any:
    """R's default rule, in R's arithmetic, so that a row equal to a quantile is cut as there."""
    if not all(0 <= each <= 1 for each in probabilities):
        raise ValueError("its probabilities must lie between 0 and 1")
    ordered = np.sort(x.dropna()) if x.count() else np.array([np.nan])
    rank = 1 + (len(ordered) - 1) * np.array(probabilities, float)
    below, above = ordered[np.floor(rank).astype(int) - 1], ordered[np.ceil(rank).astype(int) - 1]
    fraction = rank % 1
    return np.where(below == above, below, (1 - fraction) * below + fraction * above)


def scale(state: State, x: pd.Series, center: Any = True, scale: Any = True) -> pd.Series:
    """R's scale(): (x - center) / scale, each of which is a number, TRUE or FALSE.

    TRUE stands for the training rows' mean, and for sqrt(sum((x - center)^2) / (n - 1)).
    FALSE leaves that step out, as does a scale of 0.
    """
    x = numbers(x)
    if not state:
        state["center"] = float(x.mean() if center is True else elementwise(numbers, center))
        deviation = np.sqrt(((x - state["center"]) ** 2).sum() / max(x.count() - 1, 1))
        state["scale"] = float(deviation if scale is True else scale) or 1.0
    return (x - state["center"]) / state["scale"]


BASIC_SUMMARIES: dict[str, Callable[..., Any]] = {
    **{
        name: partial(location, getattr(pd.Series, name))
        for name in ("mean", "median", "min", "max")
    },
    "var": partial(spread, pd.Series.var),
    "sd": partial(spread, pd.Series.std),
    "scale": scale,
    "center": partial(scale, scale=False),
}
FURTHER_SUMMARIES: dict[str, Callable[..., Any]] = {
    "quantile": quantile,
    "range": partial(location, lambda x: (x.min(), x.max())),
    "sum": partial(spread, pd.Series.sum),
    "IQR": partial(spread, lambda x: np.diff(_quantiles(x, (0.25, 0.75)))),
    "mad": partial(spread, lambda x: MAD_TO_SD * (x - x.median()).abs().median()),
}
