"""The rows that ``subset=`` keeps."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula.columns import plain
from condens.formula.evaluate import Evaluator
from condens.formula.reading import column_types, read_table
from condens.formula.scope import capture
from condens.formula.syntax import Node, column_node, parse_expression
from condens.formula.tables import per_row

EXAMPLE = """subset="sex == 'F' & age >= 18\""""


def condition_of(subset: str, table: pd.DataFrame) -> Node:
    if subset in table.columns:
        return column_node(subset)
    try:
        return parse_expression(subset)
    except InputError:
        raise InputError(
            f"subset={subset!r} cannot be read.\n"
            f"Write it as R would, with ==, &, |, ! and %in%, as in {EXAMPLE}."
        ) from None


def in_subset(subset: Any, table: pd.DataFrame, scope: Mapping[str, Any]) -> Vector:
    """Mark the rows where a condition or a vector is true. As in R, a missing value is not."""
    if isinstance(subset, str):
        condition = condition_of(subset, table)
        names = capture([condition], table, scope)
        read = read_table(table, column_types(table, names.columns([condition])))
        values = Evaluator(names).columns(condition, read)[0]
    else:
        values = plain(per_row(subset, table, "subset").rename("subset"))
    if values.dtype.kind != "b" or len(values) != len(table):
        raise InputError(
            f"subset must be true or false in each of the {len(table):,} rows.\n"
            f"Give a boolean vector, or a condition such as {EXAMPLE}."
        )
    kept = values.fillna(False).to_numpy(bool, copy=True)
    if len(table) and not kept.any():
        raise InputError("subset is true in no row. Check the values that it compares.")
    return kept
