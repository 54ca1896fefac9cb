"""R's functions that make factors. The order of their results' levels is kept.

Columns come here as the user has them, since whole numbers above 2^53 merge as floats.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.formula.columns import as_factor, is_date, is_text, level_label, plain
from condens.formula.conversions import is_factor, levels_in_order, positions_in
from condens.formula.text import MAX_LEVELS
from condens.formula.values import State, as_tuple, flag, numbers

NA_LEVEL = "<NA>"
# As in R, cut(x, n) widens the range of x by this share at each end.
CUT_MARGIN = 0.001
# The most digits that R tries for breaks that print differently.
MOST_BREAK_DIGITS = 12


def factor(
    state: State,
    x: pd.Series,
    levels: Any = None,
    labels: Any = None,
    exclude: Any = np.nan,
    ordered: Any = None,
) -> pd.Series:
    """R's factor(), except that a value which is in neither `levels` nor `exclude` is refused."""
    if isinstance(labels, bool):  # factor(x, levels, TRUE)
        labels, ordered = None, labels
    exclude = () if exclude is None else exclude
    if not _has_na(exclude) and (levels is None or _has_na(levels)):
        x = add_na(x)
    excluded = _as_labels(exclude)
    if others := set(excluded) - {NA_LEVEL}:
        x = _column(x).mask(as_factor(x).isin(others))
    column = as_factor(_column(x))
    ordered = column.cat.ordered if ordered is None else flag(ordered)
    if levels is not None:
        levels = [each for each in _listed_levels(levels, column) if each not in excluded]
    elif labels is not None:
        if not state:
            state["levels"] = _levels_to_label(x)
        levels = state["levels"]
    else:
        levels = _present_levels(x)
    names = levels if labels is None else _names(labels, len(levels))
    return _from_positions(positions_in(levels, column), names, ordered)


def with_contrasts(
    state: State,
    x: pd.Series,
    levels: Any = None,
    labels: Any = None,
    exclude: Any = np.nan,
    ordered: Any = None,
    contr: Any = None,
    base: Any = None,
) -> pd.Series:
    """C(), which is factor(). Only a model matrix reads `contr` and `base`."""
    if contr is not None and isinstance(levels, int):
        raise TypeError("it takes no count of contrasts, since a factor has all of them")
    return factor(state, x, levels, labels, exclude, ordered)


def _column(x: Any) -> pd.Series:
    if not isinstance(x, pd.Series):
        raise TypeError("its first argument must be a column")
    return x


def _present_levels(x: pd.Series) -> tuple[str, ...]:
    return levels_in_order(x.cat.remove_unused_categories() if is_factor(x) else x)


def _as_labels(values: Any) -> list[str]:
    return [NA_LEVEL if pd.isna(value) else level_label(value) for value in as_tuple(values)]


def _has_na(values: Any) -> bool:
    return NA_LEVEL in _as_labels(values)


def _listed_levels(levels: Any, column: pd.Series) -> list[str]:
    listed = _as_labels(levels)
    if set(column.cat.categories) <= {"True", "False"}:
        listed = [each.title() if each in ("TRUE", "FALSE") else each for each in listed]
    if len(set(listed)) < len(listed):
        raise ValueError("levels= lists a value twice")
    for level in _present_levels(column):
        if level not in listed and level.strip():
            raise ValueError(
                f'levels= lacks "{level}". List it, or make it missing with exclude="{level}"'
            )
    return listed


def _levels_to_label(x: pd.Series) -> tuple[str, ...]:
    """The levels that labels= alone refers to, unless R's order for them depends on its locale."""
    levels = _present_levels(x)
    if is_text(plain(x)) and not is_factor(x):
        alphabetical = sorted(levels, key=lambda text: [*filter(str.isalnum, text.casefold())])
        if not list(levels) == sorted(levels) == alphabetical:
            raise ValueError("the order of its values is ambiguous, so labels= needs levels=")
    return levels


def _names(labels: Any, count: int) -> list[str | None]:
    names = [None if pd.isna(label) else level_label(label) for label in as_tuple(labels)]
    if len(names) == 1 < count:
        return [f"{names[0]}{k + 1}" for k in range(count)]
    if len(names) != count:
        raise ValueError(f"labels= has {len(names)} values for {count} levels")
    return names


def _from_positions(positions: pd.Series, names: Sequence[str | None], ordered: bool) -> pd.Series:
    """The factor whose rows have the names at these positions. Equal names make one level."""
    codes, levels = pd.factorize(np.array([None, *names], object))
    chosen = codes[positions.fillna(0).to_numpy(int)]
    values = pd.Categorical.from_codes(chosen, pd.Index(levels, dtype=object), ordered=ordered)
    return pd.Series(values, index=positions.index)


def learned_levels(state: State, x: pd.Series) -> tuple[str, ...]:
    """R's levels(), as they were in training."""
    if not state:
        state["levels"] = levels_in_order(_column(x))
    return tuple(state["levels"])


def unique(state: State, x: Any) -> tuple[Any, ...]:
    """R's unique(): of constants, or of a column's training rows, less the missing ones."""
    if not isinstance(x, pd.Series):
        return tuple(dict.fromkeys(as_tuple(x)))
    if not state:
        distinct = x.dropna().drop_duplicates()
        if len(distinct) > MAX_LEVELS or is_date(x):
            raise ValueError(f"it takes numbers or text, with up to {MAX_LEVELS:,} values")
        state["values"] = tuple(distinct.tolist())
    return tuple(state["values"])


def relevel(state: State, x: pd.Series, ref: Any) -> pd.Series:
    """Put first the level that `ref` names, or that at position `ref` if it is a number."""
    levels = levels_in_order(_column(x))
    if not state:
        if is_factor(x) and x.cat.ordered:
            raise TypeError("an ordered factor has no reference level. Use factor(x, levels=)")
        if isinstance(ref, str | bool):
            state["first"] = ref.title() if ref in ("TRUE", "FALSE") and ref not in levels else ref
        elif ref in range(1, len(levels) + 1):
            state["first"] = levels[int(ref) - 1]
        if str(state.get("first")) not in levels:
            raise ValueError(f"ref= must be a level in quotes: one of {', '.join(levels):.200}")
    reordered = list(dict.fromkeys([str(state["first"]), *levels]))
    return _from_positions(positions_in(reordered, x), reordered, ordered=False)


def add_na(x: pd.Series) -> pd.Series:
    """R's addNA(): missing values become a last level."""
    levels = levels_in_order(_column(x))
    positions = positions_in(levels, x).fillna(len(levels) + 1)
    return _from_positions(positions, [*levels, NA_LEVEL], is_factor(x) and x.cat.ordered)


def interaction(*columns: pd.Series, sep: str = ".", drop: Any = False) -> pd.Series:
    """The combinations of levels, with the first column's varying fastest."""
    combined = _column(columns[-1])
    for column in reversed(columns[:-1]):
        combined = _crossed(_column(column), combined, sep, flag(drop))
    return factor({}, combined) if len(columns) == 1 else combined


def _crossed(fast: pd.Series, slow: pd.Series, sep: str, drop: bool) -> pd.Series:
    first, second = levels_in_order(fast), levels_in_order(slow)
    cells = (positions_in(second, slow) - 1) * len(first) + positions_in(first, fast) - 1
    count = len(first) * len(second)
    kept = np.unique(cells.dropna()) if drop or count > MAX_LEVELS else np.arange(count)
    first, second = in_rs_spelling(first), in_rs_spelling(second)
    names = [f"{first[k % len(first)]}{sep}{second[k // len(first)]}" for k in kept.astype(int)]
    positions = cells.where(cells.isna(), np.searchsorted(kept, cells) + 1)
    return _from_positions(positions, names, ordered=False)


def in_rs_spelling(levels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(str.upper, levels)) if set(levels) <= {"True", "False"} else levels


def cut(
    state: State,
    x: pd.Series,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3,
    ordered_result: Any = False,
) -> pd.Series:
    """R's cut(), at the breaks of training. Given a count, its outer intervals have no end."""
    x = plain(_column(x))
    if is_date(x):
        raise TypeError('it takes numbers. For months write format(x, "%Y-%m"); else as.numeric(x)')
    values = numbers(x).to_numpy()
    right, include_lowest = flag(right), flag(include_lowest)
    if not state:
        state["breaks"] = tuple(_breaks(values, as_tuple(breaks)).tolist())
    edges = np.array(state["breaks"])
    count = len(edges) - 1
    positions = np.searchsorted(edges, values, "left" if right else "right").astype(float)
    if include_lowest:
        positions[values == edges[0 if right else -1]] = 1 if right else count
    if len(as_tuple(breaks)) == 1:
        positions = positions.clip(1, count)
    positions[np.isnan(values) | (positions < 1) | (positions > count)] = np.nan
    found = pd.Series(positions, index=x.index)
    if labels is False:
        return found
    if labels is None:
        labels = _interval_labels(edges, right, include_lowest, int(dig_lab))
    if len(as_tuple(labels)) != count:
        raise ValueError(f"labels= has {len(as_tuple(labels))} values for {count} intervals")
    return _from_positions(found, _names(labels, count), flag(ordered_result))


def _breaks(values: Vector, given: tuple[Any, ...]) -> Vector:
    edges = np.sort([numbers(each) for each in given if not pd.isna(each)])
    if len(given) > 1:
        if len(edges) < 2 or (edges[1:] == edges[:-1]).any():
            raise ValueError("its breaks are not distinct. Wrap them in unique(), or give fewer")
        return edges
    if len(edges) != 1 or not 2 <= edges[0] <= MAX_LEVELS:
        raise ValueError(f"it needs several breaks, or a count from 2 to {MAX_LEVELS:,}")
    known = values[~np.isnan(values)]
    if not len(known) or np.isinf(known).any():
        raise ValueError("a count of intervals needs finite values. Give the breaks")
    low, high = known.min(), known.max()
    margin = CUT_MARGIN * (high - low or abs(low) or 1)
    if low == high:
        return np.linspace(low - margin, high + margin, int(edges[0]) + 1)
    inner = np.linspace(low, high, int(edges[0]) + 1)[1:-1]
    return np.r_[low - margin, inner, high + margin]


def _interval_labels(
    edges: Vector, right: bool, include_lowest: bool, least_digits: int
) -> tuple[str, ...]:
    infinity = " Inf" if edges[0] == -np.inf else "Inf"  # R pads it to the width of -Inf
    for digits in range(least_digits, max(least_digits, MOST_BREAK_DIGITS) + 1):
        texts = [f"{edge + 0.0:.{digits}g}" for edge in edges]
        if len(set(texts)) == len(texts):
            break
    else:
        return tuple(f"Range_{k}" for k in range(1, len(edges)))
    texts = [{"inf": infinity, "-inf": "-Inf"}.get(text, text) for text in texts]
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(texts)]
    if include_lowest and right:
        names[0] = "[" + names[0][1:]
    elif include_lowest:
        names[-1] = names[-1][:-1] + "]"
    return tuple(names)
