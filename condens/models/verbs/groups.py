"""Rows split into groups by a column, for diagnostics."""

from itertools import pairwise
from typing import Any

import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.tables import per_row
from condens.notation import distinctly

MOST_VALUES = 8
MOST_GROUPS = 50


def group_values(frame: Frame, by: Any, *, training: bool) -> pd.Series:
    """Return `by`, a column's name or a value for each of the user's rows, for the frame's rows."""
    if training and not isinstance(by, str):
        return pd.Series(frame.align(by, "by"), name=getattr(by, "name", None))
    values = per_row(by, frame.table, "by")
    if len(values) != len(frame):
        raise InputError(f"by has {len(values):,} values for {len(frame):,} rows. Give one a row.")
    return values


def groups(values: pd.Series) -> dict[str, Vector]:
    """Return each group's label and mask. Numbers or dates with many values are cut in quarters."""
    if values.dtype.kind in "iufM" and values.nunique() > MOST_VALUES:
        cuts = values.quantile([0.25, 0.5, 0.75], interpolation="lower").drop_duplicates()
        shown = [str(cut) for cut in cuts] if values.dtype.kind == "M" else distinctly(list(cuts))
        between = (f"({a}, {b}]" for a, b in pairwise(shown))
        labels = [f"<= {shown[0]}", *between, f"> {shown[-1]}"]
        codes = sum((values > cut).fillna(False).to_numpy(int) for cut in cuts)
    else:
        codes, levels = pd.factorize(values, sort=True)
        labels = distinctly(list(levels)) if values.dtype.kind == "f" else list(map(str, levels))
    if len(labels) > MOST_GROUPS:
        raise InputError(
            f"by makes {len(labels):,} groups. Merge them into {MOST_GROUPS} or fewer."
        )
    missing = values.isna().to_numpy()
    masks = {label: (codes == k) & ~missing for k, label in enumerate(labels)}
    return {label: mask for label, mask in {**masks, "(missing)": missing}.items() if mask.any()}
