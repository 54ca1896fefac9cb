"""What a fit can take from a Dask DataFrame, and the columns and rows of a partition it uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_choice
from condens.families.candidates import asks_for_trials, is_auto, resolved
from condens.formula import RowArguments
from condens.formula.evaluate import Evaluator
from condens.formula.functions import FACTORS, STATEFUL
from condens.formula.left_side import LeftSide
from condens.formula.parts import parse_parts
from condens.formula.reading import column_types, read_table
from condens.formula.right_side import RightSide
from condens.formula.rows import WEIGHT_TYPES, KeptRows
from condens.formula.scope import Bindings, capture
from condens.formula.subset import condition_of, in_subset
from condens.formula.syntax import Node, check_is_formula
from condens.formula.tables import IN_MEMORY, as_table, require_columns
from condens.formula.terms import names_in

# Why rows are left out.
OUTSIDE_SUBSET, WEIGHTLESS, NO_RESPONSE = range(3)


def refuse(what: str, remedy: str) -> NoReturn:
    raise InputError(f"A fit to a Dask DataFrame cannot take {what}.\n{remedy}\n{IN_MEMORY}")


@contextmanager
def errors_about(rows: str) -> Iterator[None]:
    """Add to a refusal which rows it has counted."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}\n(This is about {rows} of the Dask DataFrame.)") from None


@dataclass(frozen=True)
class Reader:
    """What is known of a fit before any row is read.

    Attributes
    ----------
    columns
        All that are needed.
    modelled, outcomes, factors
        Those that the formula or the weights read; that the response or the weights read; and that
        a term makes a factor of.
    condition, names
        The subset, if any; and the user's functions and constants.
    """

    left: LeftSide
    rows: RowArguments
    condition: Node | None
    names: Bindings
    columns: tuple[str, ...]
    modelled: tuple[str, ...]
    outcomes: frozenset[str]
    factors: frozenset[str]

    @classmethod
    def of(
        cls,
        formula: str,
        empty: pd.DataFrame,
        rows: RowArguments,
        scope: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> Reader:
        """Check all that can be checked on a table of no rows."""
        check_is_formula(formula)
        empty, (response, parts) = as_table(empty), parse_parts(formula)
        left = LeftSide.of(response, asks_for_trials(options["family"]))
        _check_model(left, len(parts) > 1, options)
        _check_rows(rows, empty)
        named = [name for name in (rows.weights, rows.groups) if name is not None]
        conditions = []
        if rows.subset is not None:
            in_subset(rows.subset, empty, scope)
            conditions = [condition_of(rows.subset, empty)]
            if any(name in STATEFUL for name in conditions[0].named("call")):
                refuse("a subset that depends on other rows", "Filter the table with Dask first.")
        right = RightSide.of(parts, left.parts, empty, {*rows.given().values()})
        terms = [*left.parts, *right.variables, *right.offsets]
        names = capture([*terms, *conditions], empty, scope)
        needed = {*names_in([*terms, *parts, *conditions]), *named}
        modelled = {*names_in(terms), rows.weights}
        factors = [term for term in terms if FACTORS.intersection(term.named("call"))]
        return cls(
            left,
            rows,
            conditions[0] if conditions else None,
            names,
            columns=tuple(name for name in empty if name in needed),
            modelled=tuple(name for name in empty if name in modelled),
            outcomes=frozenset({*names_in(left.parts), rows.weights}),
            factors=frozenset(names_in(factors)),
        )

    def usable(self, partition: pd.DataFrame) -> tuple[pd.DataFrame, Vector]:
        """The rows that a fit in memory would keep, and how many are left out for each reason."""
        table, left_out = partition.rename(columns=str), np.zeros(3, int)
        tests = {
            OUTSIDE_SUBSET: self._in_subset,
            WEIGHTLESS: self._has_weight,
            NO_RESPONSE: self._has_response,
        }
        for reason, test in tests.items():
            if len(table) and not (kept := test(table)).all():
                table, left_out[reason] = table.iloc[kept], (~kept).sum()
        return table, left_out

    def weights(self, table: pd.DataFrame) -> Vector:
        return KeptRows(table, np.ones(len(table), bool)).weights(self.rows.weights)

    def group_hashes(self, table: pd.DataFrame) -> Vector:
        """A number for each row's group, which is the same in every partition."""
        KeptRows(table, np.ones(len(table), bool)).labels(self.rows.groups, "groups")
        labels = table[self.rows.groups]
        if labels.dtype.kind in "iuf":
            labels = labels.astype(float)  # a partition with a missing value has floats
        return pd.util.hash_pandas_object(labels, index=False).to_numpy()

    def _read(self, table: pd.DataFrame, terms: tuple[Node, ...]) -> pd.DataFrame:
        return read_table(table, column_types(table, self.names.columns(terms)))

    def _in_subset(self, table: pd.DataFrame) -> Vector:
        if self.condition is None:
            return np.ones(1, bool)
        read = self._read(table, (self.condition,))
        values = Evaluator(self.names).columns(self.condition, read)[0]
        return values.fillna(False).to_numpy(bool)

    def _has_weight(self, table: pd.DataFrame) -> Vector:
        if self.rows.weights is None:
            return np.ones(1, bool)
        if table[self.rows.weights].isin([0]).all():
            return np.zeros(len(table), bool)
        return self.weights(table) > 0

    def _has_response(self, table: pd.DataFrame) -> Vector:
        return ~self.left.missing(self._read(table, self.left.parts), Evaluator(self.names))


def _check_model(left: LeftSide, has_bars: bool, options: Mapping[str, Any]) -> None:
    if left.surv is not None:
        refuse("Surv()", 'For events, try "event ~ x + offset(log(time))" with family="poisson".')
    if has_bars:
        refuse('a formula with "|"', 'Join the terms by "+", for leaves without regressions.')
    if options["monotone"]:
        refuse("monotone=", "Leave it out.")
    family = options["family"]
    for each in () if is_auto(family) else resolved(family, left.trials is not None):
        if not each.has_statistics:
            remedy = 'Use family="auto", which then chooses among those that have them.'
            refuse(f'family "{each.label}", which has no sufficient statistics', remedy)


def _check_rows(rows: RowArguments, empty: pd.DataFrame) -> None:
    check_choice("weight_type", rows.weight_type, WEIGHT_TYPES)
    if rows.time is not None:
        refuse("time=", "To hold out whole periods, name a column of them in groups=.")
    if rows.folds is not None:
        refuse("folds of your own", "Give their number, and keep rows together with groups=.")
    for argument, value in rows.given().items():
        if not isinstance(value, str):
            remedy = f'Make it a column, as in data.assign(v=...), and pass {argument}="v".'
            refuse(f"a vector as {argument}=", remedy)
        if argument != "subset":
            require_columns(empty, [value], argument)
