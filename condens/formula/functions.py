"""The functions that every formula knows, by name. A saved formula can reach no other code.

A dot in the name of an argument reaches them as an underscore: na.rm as `na_rm`.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from condens.formula import conversions, elementary, factors, sequences
from condens.formula.bases import basis
from condens.formula.operators import arithmetic, ifelse, logic
from condens.formula.summaries import BASIC_SUMMARIES, FURTHER_SUMMARIES
from condens.formula.values import as_tuple, elementwise

Functions = dict[str, Callable[..., Any]]

_UFUNCS = (
    "abs ceil cos cosh exp exp2 expm1 floor log10 log1p log2 sign sin sinh sqrt tan tanh trunc "
    "arccos arcsin arcsinh arctan arctan2 arctanh cbrt hypot maximum minimum power square"
)
_R_NAMES_OF_UFUNCS = {
    "ceiling": np.ceil,
    "atan2": np.arctan2,
    "acos": np.acos,
    "asin": np.asin,
    "atan": np.atan,
    "asinh": np.asinh,
    "atanh": np.atanh,
}
_NUMPY: Functions = {
    **{name: partial(arithmetic, getattr(np, name)) for name in _UFUNCS.split()},
    "log": elementary.log,
    "round": elementary.rounded,
}
_FACTOR: Functions = {
    "factor": factors.factor,
    "as.factor": factors.factor,
    "C": factors.with_contrasts,
    **dict.fromkeys(["ordered", "as.ordered"], partial(factors.factor, ordered=True)),
}
_BASES: Functions = {
    "poly": partial(basis, "poly"),
    "bs": partial(basis, "bs"),
    "ns": partial(basis, "ns"),
    "cr": partial(basis, "cr"),
    "cc": partial(basis, "cc"),
}


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    return elementwise(ifelse, test, yes, no)


def _is_complete(*columns: pd.Series) -> pd.Series:
    return reduce(operator.and_, map(pd.notna, columns))


# Of the user's names, only a function that they wrote hides one of these.
BASIC: Functions = {
    **_NUMPY,
    **{f"np.{name}": function for name, function in _NUMPY.items()},
    **{name: partial(arithmetic, function) for name, function in _R_NAMES_OF_UFUNCS.items()},
    **_FACTOR,
    **_BASES,
    **BASIC_SUMMARIES,
    "I": lambda x: x,
    "c": sequences.combine,
    "as.numeric": conversions.as_numeric,
    "is.na": partial(elementwise, pd.isna),
    "ifelse": _ifelse,
    "np.where": _ifelse,
    "np.round": elementary.numpy_rounded,
    "pmax": partial(elementary.parallel_extreme, True),
    "pmin": partial(elementary.parallel_extreme, False),
    "qlogis": partial(arithmetic, lambda p: np.log(p) - np.log1p(-p)),
}

_OTHER_FACTORS: Functions = {
    "cut": factors.cut,
    "relevel": factors.relevel,
    "droplevels": lambda x: factors.factor({}, x),
    "addNA": factors.add_na,
    "interaction": factors.interaction,
}
_CALENDAR: Functions = {
    "format": conversions.format_date,
    "months": conversions.months,
    "quarters": conversions.quarters,
    "weekdays": conversions.weekdays,
}
_TEXT: Functions = {
    "as.character": partial(elementwise, conversions.as_character),
    "paste": conversions.paste,
    "paste0": partial(conversions.paste, sep=""),
    "substr": conversions.substr,
    "toupper": partial(conversions.of_text, str.upper),
    "tolower": partial(conversions.of_text, str.lower),
    "trimws": partial(conversions.of_text, str.strip),
    "substring": conversions.substr,
    **_CALENDAR,
}

BUILT_IN: Functions = {
    **BASIC,
    **_OTHER_FACTORS,
    **_TEXT,
    **FURTHER_SUMMARIES,
    "seq": sequences.seq,
    "rev": lambda x: as_tuple(x)[::-1],
    "sort": sequences.sort,
    "diff": sequences.diff,
    "unique": factors.unique,
    "levels": factors.learned_levels,
    **dict.fromkeys(["identity", "as.vector", "s"], BASIC["I"]),
    "findInterval": elementary.find_interval,
    "complete.cases": partial(elementwise, _is_complete),
    "endsWith": conversions.ends_with,
    "gamma": partial(elementary.special, "gamma"),
    "factorial": partial(elementary.factorial, "gamma"),
    "lfactorial": partial(elementary.factorial, "gammaln"),
    "as.double": conversions.as_numeric,
    "as.integer": conversions.as_integer,
    "as.logical": partial(elementwise, conversions.as_logical),
    "as.Date": conversions.as_date,
    "difftime": conversions.difftime,
    "nchar": partial(conversions.of_text, len),
    "startsWith": conversions.starts_with,
    "is.finite": partial(arithmetic, np.isfinite),
    "is.infinite": partial(arithmetic, np.isinf),
    "xor": partial(logic, operator.xor),
    "signif": elementary.signif,
    "acosh": partial(arithmetic, np.acosh),
    "lgamma": partial(elementary.special, "gammaln"),
    "plogis": partial(elementary.location_scale_cdf, "expit"),
    "pnorm": elementary.pnorm,
    "qnorm": partial(elementary.special, "ndtri"),
}

_TO_NUMBERS = {"as.numeric", "as.double", "as.integer"}

# A term that calls one of these is meant as a factor, whatever its levels look like.
FACTORS = {*_FACTOR, *_OTHER_FACTORS, *_TEXT}
# These take columns as the user has them, and not plain ones.
TAKE_RAW_COLUMNS = FACTORS | _TO_NUMBERS | {"levels"}
# These take a `State` as their first argument. They fill it if it is empty, and else read it.
STATEFUL = {
    *_FACTOR,
    *_BASES,
    *BASIC_SUMMARIES,
    *FURTHER_SUMMARIES,
    *_TO_NUMBERS,
    *_CALENDAR,
    "cut",
    "relevel",
    "levels",
    "unique",
}
