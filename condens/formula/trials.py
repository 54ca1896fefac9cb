"""cbind(successes, failures), as in R's glm: a count out of a known number of trials."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula.evaluate import Evaluator
from condens.formula.misread_pairs import surv_pointer
from condens.formula.syntax import Node
from condens.formula.tables import count_rows
from condens.formula.variables import numeric_response

# A count that was computed, say from a share, may be this far from a whole number.
WHOLE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Trials:
    """The two expressions in cbind()."""

    successes: Node
    failures: Node

    @property
    def total(self) -> Node | None:
        """The n of ``cbind(k, n - k)``, from which new rows have their trials without a k."""
        failures = self.failures
        while failures.calls("I"):
            failures = failures.arguments[0]
        is_difference = failures.kind == "sum" and failures.value == "+-"
        if is_difference and failures.arguments[1] == self.successes:
            return failures.arguments[0]
        return None

    @property
    def sources(self) -> tuple[Node, ...]:
        """The expressions whose sum is the number of trials."""
        return (self.successes, self.failures) if self.total is None else (self.total,)

    def observed(self, table: pd.DataFrame, evaluator: Evaluator) -> Vector:
        """Each row's successes. A row that lacks a count, or has no trials, has none."""
        successes, failures = self._counts((self.successes, self.failures), table, evaluator)
        return np.where(successes + failures > 0, successes, np.nan)

    def sizes(self, table: pd.DataFrame, evaluator: Evaluator) -> Vector:
        """Each row's number of trials, or NaN if the table does not give it."""
        if not set(evaluator.bindings.columns(self.sources)) <= set(table.columns):
            return np.full(len(table), np.nan)
        return np.sum(self._counts(self.sources, table, evaluator), axis=0)

    def are_two_outcomes(self, table: pd.DataFrame, evaluator: Evaluator) -> bool:
        """Whether both columns are 0 or 1, and not each other's complement: two yes-or-no's."""
        pair = np.array([_numbers(each, table, evaluator) for each in vars(self).values()])
        pair = pair[:, ~np.isnan(pair).any(axis=0)]
        return bool(np.isin(pair, (0, 1)).all() and (pair.sum(axis=0) != 1).any())

    def _counts(
        self, terms: tuple[Node, ...], table: pd.DataFrame, evaluator: Evaluator
    ) -> list[Vector]:
        columns = [_numbers(term, table, evaluator) for term in terms]
        for term, values in zip(terms, columns, strict=True):
            if (bad := np.abs(values - np.rint(values)) > WHOLE_TOLERANCE).any():
                fault = f'"{term.label}" is not a whole number'
                remedy = "Multiply a share by its number of trials, and round it."
                if len(terms) == 2:
                    remedy = surv_pointer(terms, np.column_stack(columns)) or remedy
            elif (bad := values < -WHOLE_TOLERANCE).any():
                fault = f'"{term.label}" is negative'
                remedy = "Mend those rows, or drop them."
                if term is self.failures:
                    fault = f"there are more successes than trials: {fault}"
            else:
                continue
            raise InputError(
                f"cbind(successes, failures) needs counts, but {fault} in "
                f"{count_rows(bad, table.index)}.\n{remedy}"
            )
        return [np.abs(np.rint(values)) for values in columns]


def _numbers(term: Node, table: pd.DataFrame, evaluator: Evaluator) -> Vector:
    if not evaluator.bindings.columns([term]):
        return np.full(len(table), evaluator.value(term, table), float)
    return numeric_response(evaluator.columns(term, table, strict=True)[0])
