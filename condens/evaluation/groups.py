"""Rows split into groups by a column, for diagnostics."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.columns import content_of, plain
from condens.formula.ranges import lacks_value
from condens.formula.reading import read_column
from condens.formula.tables import per_row
from condens.notation import distinctly

# Numbers or dates with more different values than this are cut at their quartiles.
MOST_VALUES = 8
QUARTILES = (0.25, 0.5, 0.75)
MOST_GROUPS = 50


def group_values(frame: Frame, by: Any, *, training: bool) -> pd.Series:
    """Return `by`, a column's name or a value for each of the user's rows, for the frame's rows."""
    values = per_row(by, frame.table, "by")
    if training and not isinstance(by, str):
        return values.iloc[frame.align(np.arange(len(values)), "by")]
    if len(values) != len(frame):
        raise InputError(f"by has {len(values):,} values for {len(frame):,} rows. Give one a row.")
    return values


def groups(values: pd.Series) -> dict[str, Vector]:
    """Return the label and the mask of each group that has any rows."""
    values = read_column(values)
    if _is_cut(values):
        codes, labels = _by_quartile(values)
    else:
        codes, labels = _by_value(values)
    if len(labels) > MOST_GROUPS:
        raise InputError(
            f"by makes {len(labels):,} groups. Merge them into {MOST_GROUPS} or fewer."
        )
    missing = lacks_value(values)
    masks = {label: (codes == k) & ~missing for k, label in enumerate(labels)}
    masks["(missing)"] = missing
    return {label: mask for label, mask in masks.items() if mask.any()}


def condition(name: str, label: str) -> str:
    """Describe a group of the column `name` by its label, as in "x <= 3" or "g = a"."""
    if label.startswith(("<= ", "> ")):
        return f"{name} {label}"
    if label.endswith("]"):
        return f"{name} in {label}"
    return f"{name} = {label}"


def _is_cut(values: pd.Series) -> bool:
    """Whether to cut at the quartiles.

    Periods, durations and Python objects such as dates often name groups, such as twelve months.
    They are cut only if there would be too many.
    """
    if content_of(values) not in ("number", "date", "duration"):
        return False
    most = MOST_VALUES if values.dtype.kind in "iufM" else MOST_GROUPS
    return bool(values.nunique() > most)


def _by_quartile(given: pd.Series) -> tuple[Vector, list[str]]:
    """Each row's group, numbered from 0, and the groups' labels."""
    values = plain(given)
    cuts = list(values.quantile(list(QUARTILES), interpolation="lower").drop_duplicates())
    if content_of(given) == "number":
        shown = distinctly(cuts)
    else:
        shown = [str(given.iloc[(values == cut).argmax()]) for cut in cuts]
    between = [f"({lower}, {upper}]" for lower, upper in pairwise(shown)]
    exceeds = [(values > cut).fillna(False).to_numpy(bool) for cut in cuts]
    return np.count_nonzero(exceeds, axis=0), [f"<= {shown[0]}", *between, f"> {shown[-1]}"]


def _by_value(values: pd.Series) -> tuple[Vector, list[str]]:
    if content_of(values) == "other":
        plain(values)  # which refuses what cannot be levels, such as lists
    codes, levels = pd.factorize(values, sort=True)
    labels = distinctly(list(levels)) if values.dtype.kind == "f" else list(map(str, levels))
    # Values that print alike, as 1 and "1" do, are one group.
    merged, distinct = pd.factorize(np.array(labels, object))
    return np.append(merged, -1)[codes], list(distinct)
