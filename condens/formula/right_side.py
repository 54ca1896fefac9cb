"""A formula's right side on a training table: "." written out, and likely slips reported."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from condens.errors import InputError, warn
from condens.formula.parts import check_keeps_intercept, with_dot_written_out
from condens.formula.syntax import Node, column_node
from condens.formula.tables import require_columns
from condens.formula.terms import (
    Term,
    matrix_terms,
    names_in,
    removed_terms,
    right_terms,
    warn_of_arithmetic,
    warn_of_interactions_left,
)


@dataclass(frozen=True)
class RightSide:
    """The expressions of ``local | common | split``, or of a right side with no bars.

    Attributes
    ----------
    split
        The variables of the last or only part.
    local, common
        The terms of the parts before it. One that is written in both is local.
    offsets
        The expressions inside offset(), from every part.
    parts
        The text of each part, with "." written out; none if there are no bars.
    """

    split: list[Node]
    local: list[Term]
    common: list[Term]
    offsets: list[Node]
    parts: tuple[str, ...]

    @classmethod
    def of(
        cls,
        parts: Sequence[Node],
        responses: Sequence[Node],
        table: pd.DataFrame,
        reserved: Collection[str | None],
    ) -> RightSide:
        """Take "." for every column but the responses', the offsets' and those `reserved`."""
        columns = set(table.columns)
        offsets = list(dict.fromkeys(each for part in parts for each in _offsets(part, columns)))
        not_in_dot = {*names_in([*responses, *offsets]), *reserved, *_empty_unnamed_columns(table)}
        dot = [column_node(name) for name in table.columns if name not in not_in_dot]
        for part in parts:
            _warn_of_idle_subtractions(part, dot, table, not_in_dot)

        *before, last = parts
        warn_of_arithmetic(last)
        split = [term for term in right_terms(last, dot, columns) if not term.calls("offset")]
        warn_of_interactions_left(last, dot, split)
        for part in before:
            check_keeps_intercept(part)
        local = matrix_terms(before[0], dot, columns) if before else []
        common = _common_terms(before, local, dot, columns) if len(before) > 1 else []
        texts = tuple(with_dot_written_out(part, dot) for part in parts) if before else ()
        right = cls(split, local, common, offsets, texts)
        _check_names(names_in(right.variables), written=names_in(parts))
        return right

    @property
    def regressors(self) -> list[Node]:
        """The distinct variables before the last bar."""
        return list(dict.fromkeys(each for term in self.local + self.common for each in term))

    @property
    def variables(self) -> list[Node]:
        """The distinct variables of all parts, those to split on first."""
        return list(dict.fromkeys(self.split + self.regressors))


def _common_terms(
    before: Sequence[Node], local: Sequence[Term], dot: Sequence[Node], columns: Collection[str]
) -> list[Term]:
    """The middle part's terms that the first lacks, with a warning if that may not be meant."""
    first, middle = before
    in_local = set(map(frozenset, local))
    asked = matrix_terms(middle, dot, columns)
    common = [term for term in asked if frozenset(term) not in in_local]
    from_dot = in_local - set(map(frozenset, matrix_terms(first, (), columns)))
    taken = [term for term in matrix_terms(middle, (), columns) if frozenset(term) in from_dot]
    if taken:
        labels = [":".join(each.text for each in term) for term in taken]
        warn(
            f'The "." of the first part includes {", ".join(labels)}, so each leaf has its own '
            f'coefficients for that. For common ones, write "{first.text} - {" - ".join(labels)}".'
        )
    elif asked and not common:
        warn(
            f'The middle part, "{middle.label}", changes nothing: the first part gives its '
            "terms coefficients in each leaf. For common ones, subtract them from the first."
        )
    return common


def _warn_of_idle_subtractions(
    part: Node, dot: Sequence[Node], table: pd.DataFrame, not_in_dot: Collection[str | None]
) -> None:
    for term in removed_terms(part, dot):
        if term.kind == "name":
            require_columns(table, [term.value])
        if term.label not in not_in_dot:
            warn(
                f'"- {term.label}" removes nothing, since the formula has no such term. '
                "For a difference write I(a - b)."
            )


def _offsets(right: Node, columns: Collection[str]) -> list[Node]:
    any_column = column_node(".")  # what "." stands for is not yet known
    calls = [term for term in right_terms(right, [any_column], columns) if term.calls("offset")]
    for call in calls:
        if len(call.arguments) != 1 or call.arguments[0].kind == "keyword":
            raise InputError("offset() takes one expression, as in offset(log(exposure)).")
    return [call.arguments[0] for call in calls]


def _empty_unnamed_columns(table: pd.DataFrame) -> list[str]:
    """What read_csv makes of a separator at the end of each line."""
    unnamed = [name for name in table.columns if name.startswith("Unnamed: ")]
    return [name for name in unnamed if not table[name].count()]


def _check_names(used: Collection[str], written: Collection[str]) -> None:
    if "" in used:
        raise InputError("A column of the data has an empty name. Name it or drop it.")
    if "Unnamed: 0" in used and "Unnamed: 0" not in written:
        warn(
            '"." includes the column "Unnamed: 0", which is usually a file\'s row numbers. '
            "Leave it out with read_csv(index_col=0)."
        )
