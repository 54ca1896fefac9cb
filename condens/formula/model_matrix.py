"""R's model.matrix(): which columns the terms before the last bar give on the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula.contrasts import dummies, requested_contrasts
from condens.formula.conversions import is_factor, levels_in_order
from condens.formula.deparse import deparse
from condens.formula.evaluate import Evaluator
from condens.formula.factors import in_rs_spelling
from condens.formula.regression import Coding, MatrixColumn, Regression
from condens.formula.right_side import RightSide
from condens.formula.syntax import Node
from condens.formula.terms import Term
from condens.formula.variables import Predictor
from condens.limits import MOST_MATRIX_CELLS, MOST_MATRIX_COLUMNS


class TrainingRows(NamedTuple):
    table: pd.DataFrame
    weights: Vector
    evaluator: Evaluator


def learn_regression(
    right: RightSide,
    predictors: Mapping[Node, Sequence[Predictor]],
    columns: Sequence[Vector],
    rows: TrainingRows,
) -> Regression:
    """Code the terms, given each variable's predictors and all their encoded training columns."""
    variables = {}
    start = 0
    for node, own in predictors.items():
        encoded = dict(enumerate(columns[start : start + len(own)], start))
        variables[node] = _Variable(node, encoded, own[0], rows)
        start += len(own)

    local = list(_coded_terms(right.local, [], variables))
    common = list(_coded_terms(right.common, right.local, variables))
    indicators = _indicators(right, variables)
    in_local = {node for term in right.local for node in term}
    local_flags = [column for node, column in indicators.items() if node in in_local]
    common_flags = [column for node, column in indicators.items() if node not in in_local]
    _check_size(local + common, len(indicators), len(rows.table))
    return Regression(
        local=(*(column for term in local for column in term.columns()), *local_flags),
        common=(*(column for term in common for column in term.columns()), *common_flags),
        n_split=sum(len(predictors[node]) for node in right.split),
        parts=right.parts,
    )


def _coded_terms(
    terms: list[Term], before: list[Term], variables: Mapping[Node, _Variable]
) -> Iterator[_CodedTerm]:
    """R's rule: a factor has contrasts if it is alone, or an earlier term holds all the rest.

    R sorts terms by their order, so one of a higher order is never earlier, even in `before`.
    """
    for position, term in enumerate(terms):
        earlier = [other for other in [(), *before, *terms[:position]] if len(other) <= len(term)]
        margins = [any(set(term) <= {node, *other} for other in earlier) for node in term]
        yield _CodedTerm([variables[node] for node in term], margins)


def _indicators(right: RightSide, variables: Mapping[Node, _Variable]) -> dict[Node, MatrixColumn]:
    """A column that marks the missing values of each regressor that has any.

    Regressors that read the same columns and lack the same rows share one, as x and I(x^2) do.
    A term is.na(x) of the user's own takes its place.
    """
    marked = set()
    for first, *others in right.local + right.common:
        if first.calls("is.na") and not others:
            variable = variables[first]
            marked.add((variable.sources, (variable.first_column == 1).tobytes()))
    indicators = {}
    for node in right.regressors:
        variable = variables[node]
        is_missing = np.isnan(variable.first_column)
        pattern = (variable.sources, is_missing.tobytes())
        if is_missing.any() and pattern not in marked:
            marked.add(pattern)
            indicators[node] = variable.indicator()
    return indicators


def _check_size(terms: Sequence[_CodedTerm], n_indicators: int, n_rows: int) -> None:
    width = sum(term.width for term in terms) + n_indicators
    if width > MOST_MATRIX_COLUMNS:
        problem = f"{width:,} columns, and the limit is {MOST_MATRIX_COLUMNS:,}"
    elif width * n_rows > MOST_MATRIX_CELLS:
        problem = (
            f"{width:,} columns of {n_rows:,} rows, and the limit is {MOST_MATRIX_CELLS:,} cells"
        )
    else:
        return
    widest = max(terms, key=lambda term: term.width)
    raise InputError(
        f'The terms before the last bar give {problem}. "{widest.name}" gives {widest.width:,}.\n'
        'Use fewer terms there. A factor with many levels belongs after the last "|", where the '
        "tree groups its levels."
    )


@dataclass(frozen=True)
class _CodedTerm:
    """A term's variables, and for each whether the model has the term without it."""

    variables: list[_Variable]
    margins: list[bool]

    @property
    def name(self) -> str:
        return ":".join(variable.name for variable in self.variables)

    @property
    def width(self) -> int:
        pairs = zip(self.variables, self.margins, strict=True)
        return prod(variable.width(has_margin) for variable, has_margin in pairs)

    def columns(self) -> Iterator[MatrixColumn]:
        """The products of its variables' columns, with the first variable's varying fastest."""
        if not self.width:
            return
        pairs = zip(self.variables, self.margins, strict=True)
        coded = [variable.coded(has_margin) for variable, has_margin in pairs]
        for combination in product(*reversed(coded)):
            names, codings = zip(*reversed(combination), strict=True)
            yield MatrixColumn(":".join(names), self.name, codings)


@dataclass(frozen=True)
class _Variable:
    """A variable on the training rows.

    Attributes
    ----------
    columns
        Its encoded values by their position among the predictors: several for a basis.
    predictor
        The first of them.
    """

    node: Node
    columns: dict[int, Vector]
    predictor: Predictor
    rows: TrainingRows

    @cached_property
    def name(self) -> str:
        return deparse(self.node)

    @property
    def sources(self) -> frozenset[str]:
        """The user's columns that it reads."""
        return frozenset(self.rows.evaluator.bindings.columns([self.node]))

    @property
    def first_column(self) -> Vector:
        """A row that is missing in one column of a basis is missing in all."""
        return self.columns[min(self.columns)]

    @property
    def has_levels(self) -> bool:
        return self.predictor.kind in ("factor", "ordered")

    def width(self, has_margin: bool) -> int:
        if not self.has_levels:
            return len(self.columns)
        count = len(self.predictor.levels)
        return max(count - 1, 0) if has_margin else count

    def coded(self, has_margin: bool) -> list[tuple[str, Coding]]:
        """The name and the coding of each column that it brings to a term."""
        if self.has_levels:
            return self._coded_levels(has_margin)
        if len(self._numbers) == 1:
            return [(self.name, self._numbers[0])]
        return [(f"{self.name}{k}", coding) for k, coding in enumerate(self._numbers, 1)]

    def indicator(self) -> MatrixColumn:
        """The column that marks its missing values."""
        name = f"is.na({self.name})"
        return MatrixColumn(name, name, (Coding(min(self.columns), "missing", 1.0),))

    @cached_property
    def _numbers(self) -> list[Coding]:
        return [
            Coding(position, "number", float(np.nan_to_num(values) @ self._shares(values)))
            for position, values in self.columns.items()
        ]

    def _coded_levels(self, has_margin: bool) -> list[tuple[str, Coding]]:
        (position,) = self.columns
        in_order = self._levels_in_rs_order
        code = requested_contrasts(self.node).contrasts if has_margin else dummies
        matrix, suffixes = code(in_rs_spelling(in_order))
        matrix = matrix[[in_order.index(level) for level in self.predictor.levels]]
        coded = []
        for suffix, by_level in zip(suffixes, matrix.T, strict=True):
            mean = float(self._level_shares @ by_level)
            coding = Coding(position, "level", mean, tuple(by_level.tolist()))
            coded.append((self.name + suffix, coding))
        return coded

    @cached_property
    def _levels_in_rs_order(self) -> tuple[str, ...]:
        """A predictor sorts the levels of an unordered categorical column, and R does not."""
        node, levels = self.node, self.predictor.levels
        while node.kind == "call" and node.value in ("I", "identity"):
            node = node.arguments[0]
        given = self.rows.evaluator.value(node, self.rows.table, raw=True)
        if not is_factor(given):
            return levels
        return tuple(level for level in levels_in_order(given) if level in levels)

    @cached_property
    def _level_shares(self) -> Vector:
        values = self.first_column
        return np.bincount(np.nan_to_num(values).astype(int), self._shares(values))

    def _shares(self, values: Vector) -> Vector:
        """Each row's share of the weight of the rows that have a value."""
        weights = np.where(np.isnan(values), 0.0, self.rows.weights)
        return weights / (weights.sum() or 1)
