"""What a formula learned from its training table, replayed on new data."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.formula.evaluate import Evaluator
from condens.formula.left_side import LeftSide
from condens.formula.ranges import TrainingColumns
from condens.formula.regression import Regression
from condens.formula.roles import Roles
from condens.formula.scope import Bindings
from condens.formula.syntax import Node, parse_expression, parse_formula
from condens.formula.variables import Predictor, Response
from condens.state import stored


@stored("design")
class Design:
    """A formula, with all that it learned from the training table.

    Attributes
    ----------
    formula
        The user's text.
    terms, offsets
        The expressions of the right side, with "." written out. A term gives one of
        `predictors`, or several if it is a basis. With bars, they are the distinct variables of
        all parts, those to split on first.
    training_columns
        The types and ranges by which new data are read and checked.
    roles
        The weights, groups, times, folds and subset.
    dropped
        The number of rows lost to a missing response.
    source_rows, left_out
        The length of the user's table, and the positions in it of the rows not in the frame.
    regression
        The model matrix of the terms before the last bar; None if there are no bars.
    """

    formula: str
    response: Response
    predictors: tuple[Predictor, ...]
    terms: tuple[str, ...]
    offsets: tuple[str, ...]
    bindings: Bindings
    training_columns: TrainingColumns
    roles: Roles
    dropped: int
    source_rows: int
    left_out: Vector
    regression: Regression | None = None

    @property
    def n_split(self) -> int:
        """How many of the first predictors may be split on."""
        return len(self.predictors) if self.regression is None else self.regression.n_split

    @cached_property
    def regressors(self) -> tuple[str, ...]:
        """The names of the predictors that the model matrix reads."""
        columns = () if self.regression is None else self.regression.local + self.regression.common
        positions = sorted({position for column in columns for position in column.predictors})
        return tuple(self.predictors[position].name for position in positions)

    @cached_property
    def left(self) -> LeftSide:
        return LeftSide.of(parse_formula(self.formula)[0], bool(self.response.trials))

    @property
    def left_side(self) -> tuple[Node, ...]:
        """The expressions that are modelled: for Surv(), the time."""
        return self.left.responses

    @cached_property
    def term_nodes(self) -> tuple[Node, ...]:
        return tuple(map(parse_expression, self.terms))

    @cached_property
    def offset_nodes(self) -> tuple[Node, ...]:
        return tuple(map(parse_expression, self.offsets))

    @property
    def smooth_terms(self) -> list[Node]:
        """The calls of s(), which ask for smooth curves, unless the user has an s of their own."""
        nodes = [node for term in self.term_nodes for node in term.walk()]
        calls = [node for node in nodes if node.kind == "call" and node.value == "s"]
        return [] if "s" in self.bindings.functions else calls

    @property
    def offset(self) -> str | None:
        """What is inside offset(), such as "log(e)"."""
        return " + ".join(node.label for node in self.offset_nodes) or None

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The user's columns that the predictors and the offset read."""
        return self.bindings.columns(self.term_nodes + self.offset_nodes)

    @property
    def offset_variables(self) -> tuple[str, ...]:
        return self.bindings.columns(self.offset_nodes)

    @property
    def weightless(self) -> int:
        """The number of rows left out for a weight of 0."""
        return len(self.left_out) - self.dropped - self.roles.counts["subset"]

    def exposure(self, table: pd.DataFrame) -> Vector | None:
        """exp(offset), or a binomial's trials. A row that does not give its trials has one."""
        evaluator = Evaluator(self.bindings)
        if self.left.trials is not None:
            return np.nan_to_num(self.left.trials.sizes(table, evaluator), nan=1)
        return evaluator.exposure(self.offset_nodes, table)

    def lacks_trials(self, table: pd.DataFrame) -> Vector:
        """Which rows do not give the number of trials that a binomial response has."""
        if self.left.trials is None:
            return np.zeros(len(table), bool)
        return np.isnan(self.left.trials.sizes(table, Evaluator(self.bindings)))

    def without_predictors(self) -> Design:
        """The design of ``y ~ 1``, or of ``y ~ 1 | 1`` if this has bars, keeping any offset."""
        bare = replace(self, predictors=(), terms=(), regression=None)
        if self.regression is not None:
            bare = replace(bare, regression=Regression((), (), 0, (*bare.parts, "1")))
        return replace(bare, formula=bare.written_out())

    @property
    def parts(self) -> tuple[str, ...]:
        """The text between the bars, or of the whole right side, with "." written out."""
        if self.regression is not None:
            return self.regression.parts
        return (" + ".join([*self.terms, *(f"offset({each})" for each in self.offsets)]) or "1",)

    def written_out(self) -> str:
        """The formula with "." written out, so that other data give it the same terms."""
        left, _ = parse_formula(self.formula)
        assert left is not None
        return f"{left.text} ~ {' | '.join(self.parts)}"
