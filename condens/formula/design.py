"""What a formula learned from its training table, replayed on new data."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, warn
from condens.formula.evaluate import evaluate, exposure
from condens.formula.frame import Frame
from condens.formula.scope import Bindings
from condens.formula.syntax import Node, parse_expression, parse_formula
from condens.formula.tables import as_table, require_columns
from condens.formula.terms import response_terms
from condens.formula.text import listed
from condens.formula.variables import Predictor, Response, Unseen
from condens.state import stored


@stored("design")
class Design:
    """The frozen reading of a formula on a table.

    Attributes
    ----------
    formula
        The user's text.
    terms, offsets
        The expressions of the right side, with "." written out. A term gives one of
        `predictors`, or several if it is a basis.
    weights_column
        The column that held the weights, if one did.
    dropped
        The number of rows lost to a missing response.
    source_rows, left_out
        The length of the user's table, and the positions in it of the rows not in the frame.
    """

    formula: str
    response: Response
    predictors: tuple[Predictor, ...]
    terms: tuple[str, ...]
    offsets: tuple[str, ...]
    bindings: Bindings
    weights_column: str | None
    dropped: int
    source_rows: int
    left_out: Vector

    @cached_property
    def left_side(self) -> tuple[Node, ...]:
        return response_terms(parse_formula(self.formula)[0])

    @cached_property
    def term_nodes(self) -> tuple[Node, ...]:
        return tuple(map(parse_expression, self.terms))

    @cached_property
    def offset_nodes(self) -> tuple[Node, ...]:
        return tuple(map(parse_expression, self.offsets))

    @property
    def offset(self) -> str | None:
        """What is inside offset(), such as "log(e)"."""
        return " + ".join(node.label for node in self.offset_nodes) or None

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The user's columns that the predictors and the offset read."""
        return self.bindings.columns(self.term_nodes + self.offset_nodes)

    def frame(self, newdata: Any, *, response: bool = False) -> Frame:
        """Encode every row of new data as the training rows were, and its response if asked."""
        table = as_table(newdata)
        require_columns(table, self.variables, "The model")
        unseen: Unseen = {}
        y = None
        if response:
            require_columns(table, self.response.variables, "To use the observed response, this")
            left = [evaluate(term, table, self.bindings, strict=True)[0] for term in self.left_side]
            y = self.response.encode(left, unseen)
        found = [each for term in self.term_nodes for each in evaluate(term, table, self.bindings)]
        if len(found) != len(self.predictors):
            raise InputError(
                f"The formula gives {len(found)} predictors on these rows, but it gave "
                f"{len(self.predictors)} in training.\nUse the same functions as in training."
            )
        pairs = zip(self.predictors, found, strict=True)
        columns = tuple(predictor.encode(column, unseen) for predictor, column in pairs)
        if unseen:
            self._warn_of(unseen)
        return Frame(self, columns, y, None, self.exposure(table), table)

    def exposure(self, table: pd.DataFrame) -> Vector | None:
        return exposure(self.offset_nodes, table, self.bindings)

    def without_predictors(self) -> Design:
        """The design of ``y ~ 1``, keeping any offset."""
        return replace(self, formula=self.written_out(()), predictors=(), terms=())

    def written_out(self, terms: tuple[str, ...]) -> str:
        """The formula with this response and offset, and these terms."""
        left, _ = parse_formula(self.formula)
        assert left is not None
        right = [*terms, *(f"offset({each})" for each in self.offsets)]
        return f"{left.text} ~ {' + '.join(right) or 1}"

    def _warn_of(self, unseen: Unseen) -> None:
        found = "; ".join(
            f'"{name}" has ' + listed([f'"{level}"' for level in levels])
            for name, levels in unseen.items()
        )
        effects = []
        if unseen.keys() - set(self.response.names):
            effects.append("In a predictor they count as missing.")
        if unseen.keys() & set(self.response.names):
            effects.append("In the response they have probability 0.")
        warn(f"The new data have levels that training never had: {found}. {' '.join(effects)}")
