"""A design's predictors and exposure in SQL, by walking their expressions."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula import Design, Predictor
from condens.formula.evaluate import Evaluator
from condens.formula.first_edition import FIRST_EDITION
from condens.formula.functions import STATEFUL
from condens.formula.matching import call_as_in_r
from condens.formula.operators import INEQUALITIES
from condens.formula.summaries import BASIC_SUMMARIES, FURTHER_SUMMARIES
from condens.formula.syntax import Node
from condens.formula.variables import is_term_of
from condens.prediction.sql import text
from condens.prediction.sql.bases import BASES, basis_columns
from condens.prediction.sql.columns import NumberColumn, column_value
from condens.prediction.sql.dates import DateColumn
from condens.prediction.sql.functions import FUNCTIONS, as_number, signed_sum
from condens.prediction.sql.values import Number, Rising, Untranslatable, Value

# These give what they learned from the training rows, whatever column they are given.
_SUMMARIES = {*BASIC_SUMMARIES, *FURTHER_SUMMARIES, "levels", "unique"} - {"scale", "center"}
# Given one argument, these never fall as it rises, and are missing at most below some point.
_RISING = {
    *("I", "s", "log", "log2", "log10", "log1p", "sqrt", "cbrt", "exp", "expm1", "asinh", "atan"),
    *("tanh", "plogis", "pnorm", "scale", "center", "floor", "ceiling", "ceil", "trunc", "round"),
}
# And these, given further arguments that are constants above some bound.
_RISING_ABOVE = {"*": 0, "/": 0, "%/%": 0, "log": 1, "round": -1, "pmin": -np.inf, "pmax": -np.inf}
# A fit from a file of format 1 gives these today's meaning, if they have one argument.
_UNCHANGED = {"log", "np.log", "factor", "as.factor", "C", "ordered", "as.ordered"}


class Exposure(NamedTuple):
    """exp(offset), or a binomial's trials; and its log."""

    value: str
    log: str


class Terms:
    """Translates only what it is asked for, so a term that the tree does not use is no obstacle."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._evaluator = Evaluator(design.bindings)
        self._predictors: dict[int, Value] = {}
        self._names_read: dict[str, str] = {}

    def compared(self, position: int, comparison: str, threshold: float) -> str:
        with _naming(self.design.predictors[position].name):
            return as_number(self._predictor(position)).compared(comparison, threshold)

    def among(self, position: int, levels: Sequence[str]) -> str:
        """Where a factor has one of these levels, in either of Unicode's ways to write accents."""
        predictor = self.design.predictors[position]
        forms = [unicodedata.normalize(form, each) for each in levels for form in ("NFC", "NFD")]
        others = sorted(set(forms).difference(predictor.known_levels))
        with _naming(predictor.name):
            return self._predictor(position).among([*levels, *others])

    def number(self, position: int) -> tuple[str, str]:
        """Where a numeric predictor is present, and its value there."""
        with _naming(self.design.predictors[position].name):
            number = as_number(self._predictor(position))
            plain = number if isinstance(number, NumberColumn) else Number(number.sql)
            return plain.present, number.sql

    def exposure(self) -> Exposure | None:
        """It is NULL where `predict` would refuse the row. A row without its trials has one."""
        if (trials := self.design.left.trials) is not None:
            with _naming(" + ".join(node.label for node in trials.sources)):
                sources = [self._value(node) for node in trials.sources]
                count = signed_sum("+" * len(sources), *sources)
            value = text.case([(count.present, count.sql)], text.number(1))
            return Exposure(value, f"LN(NULLIF({value}, 0))")
        if not self.design.offset:
            return None
        with _naming(f"offset({self.design.offset})"):
            values, logs = zip(*map(self._offset, self.design.offset_nodes), strict=True)
        return Exposure(text.product(values), text.total(logs))

    def _offset(self, node: Node) -> Exposure:
        if node.calls("log") and self._is_built_in(node) and len(node.arguments) == 1:
            size = Number(as_number(self._value(node.arguments[0])).sql)
            value = text.case([(size.compared(">", 0), size.sql)])
            return Exposure(value, f"LN({value})")
        offset = Number(as_number(self._value(node)).sql)
        log = text.case([(offset.present, offset.sql)])
        return Exposure(f"EXP({log})", log)

    def _predictor(self, position: int) -> Value:
        if position not in self._predictors:
            self._predictors[position] = self._translated(self.design.predictors[position])
        return self._predictors[position]

    def _translated(self, predictor: Predictor) -> Value:
        term = next(node for node in self.design.term_nodes if is_term_of(node, predictor))
        if predictor.kind == "date" and term.kind == "name":
            return DateColumn(self._read(term.value), predictor.zoned)
        held = self.design.training_columns.types.get(predictor.name, "other")
        if term.kind == "name" and held == "other":
            # Text mixed with numbers; or any factor, in a file of format 1 that has no rows.
            return column_value(self._read(term.value), "text", predictor.known_levels)
        if term.kind == "call" and term.value in BASES and self._is_built_in(term):
            column = int(predictor.name.rpartition("[")[2].removesuffix("]"))
            return self._basis(term)[column - 1]
        return self._value(term)

    def _basis(self, call: Node) -> list[Number]:
        x, *others = call.arguments
        # No column has an empty name. The call keeps its text, by which its state is found.
        of_any_values = replace(call, arguments=(Node("name", ""), *others))
        state = self.design.bindings.state.get(call.text, {})
        if x.kind == "keyword" or "extrapolation" in call.named("keyword"):
            raise Untranslatable("only the usual arguments of a basis are translated")
        basis = partial(self._evaluated, of_any_values, "")
        return basis_columns(call.value, state, as_number(self._value(x)), basis)

    def _value(self, node: Node) -> Any:
        """A `Value`, or a constant."""
        if self._is_constant(node):
            return self._evaluator.value(node, self._blank_table(0))
        if node.kind == "name":
            held = self.design.training_columns.types.get(node.value)
            levels = {level for each in self.design.predictors for level in each.known_levels}
            return column_value(self._read(node.value), held, levels)
        name = self._rises_with(node)
        if name is not None and isinstance(column := self._value(Node("name", name)), NumberColumn):
            function = partial(self._evaluated, node, name)
            return Rising(column, function, partial(self._called, node))
        return self._called(node)

    def _called(self, node: Node) -> Any:
        function = partial(signed_sum, node.value) if node.kind == "sum" else self._function(node)
        arguments = [self._value(each) for each in node.arguments if each.kind != "keyword"]
        options = {
            each.value.replace(".", "_"): self._value(each.arguments[0])
            for each in node.arguments
            if each.kind == "keyword"
        }
        try:
            return call_as_in_r(function, arguments, options)
        except TypeError as error:
            raise Untranslatable(
                f"{node.value}() is not translated with these arguments"
            ) from error

    def _function(self, node: Node) -> Any:
        if not self._is_built_in(node):
            raise Untranslatable(f"{node.value}() is a Python function")
        is_old = self.design.bindings.edition == 1 and node.value in FIRST_EDITION
        if is_old and not (node.value in _UNCHANGED and len(node.arguments) == 1):
            raise Untranslatable(f"{node.value} had another meaning when this fit was saved")
        if node.value not in FUNCTIONS:
            shown = f"{node.value}()" if node.kind == "call" else node.value
            raise Untranslatable(f"{shown} has no exact equal that databases share")
        if node.value in STATEFUL or node.value in INEQUALITIES:
            return partial(FUNCTIONS[node.value], self.design.bindings.state.get(node.text, {}))
        return FUNCTIONS[node.value]

    def _is_built_in(self, node: Node) -> bool:
        return node.value not in self.design.bindings.functions

    def _is_constant(self, node: Node) -> bool:
        if node.kind == "name":
            return node.value in self.design.bindings.constants
        is_summary = node.kind == "call" and node.value in _SUMMARIES and self._is_built_in(node)
        return is_summary or all(map(self._is_constant, node.arguments))

    def _rises_with(self, node: Node) -> str | None:
        """The one column that an expression reads, if it never falls as that rises."""
        if node.kind == "name":
            return node.value
        varying = [k for k, each in enumerate(node.arguments) if not self._is_constant(each)]
        if len(varying) != 1 or node.kind == "keyword" or not self._is_built_in(node):
            return None
        (k,), name = varying, node.value.removeprefix("np.")
        others = [each for each in node.arguments if each is not node.arguments[k]]
        constants = [self._value(each) for each in others if each.kind != "keyword"]
        are_finite = all(isinstance(each, int | float) and np.isfinite(each) for each in constants)
        if not are_finite or len(constants) < len(others):
            return None
        if node.kind == "sum":
            rises = node.value[k] == "+"
        elif not others:
            rises = name in _RISING
        else:
            is_in_place = k == 0 or name in ("*", "pmin", "pmax")
            rises = is_in_place and min(constants) > _RISING_ABOVE.get(name, np.inf)
        return self._rises_with(node.arguments[k]) if rises else None

    def _evaluated(self, node: Node, column: str, values: Vector) -> Any:
        """What `predict` computes for an expression at some values of one column."""
        table = self._blank_table(len(values))
        table[column] = values
        return self._evaluator.value(node, table).to_numpy(float)

    def _blank_table(self, n_rows: int) -> pd.DataFrame:
        columns = self.design.bindings.columns([*self.design.term_nodes, *self.design.offset_nodes])
        return pd.DataFrame(np.nan, index=range(n_rows), columns=list(columns))

    def _read(self, column: str) -> str:
        """Note that a column is read. DuckDB would give two whose names differ by case as one."""
        first = self._names_read.setdefault(column.lower(), column)
        if first != column:
            raise InputError(
                f'Many databases cannot tell the columns "{first}" and "{column}" apart.\n'
                "Rename one, and refit."
            )
        return column


@contextmanager
def _naming(term: str) -> Iterator[None]:
    try:
        yield
    except Untranslatable as error:
        raise InputError(
            f'to_sql() cannot write "{term}": {error}.\n'
            "Compute it as a column, here and in the database, and refit with that column."
        ) from None
