"""The regression to propose in place of a tree's constant leaves, and the call that fits it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Vector
from condens.formula import Design, Frame, MatrixColumn, Predictor, Regression
from condens.formula.columns import content_of
from condens.formula.quoting import in_python
from condens.formula.regression import Coding
from condens.formula.syntax import parse_expression, parse_formula
from condens.formula.variables import is_term_of
from condens.models.cadet.leading_terms import term_of

MOST_COLUMNS = 40
# A factor with more levels than this is left to the splits.
MOST_LEVELS = 12
# A positive predictor's log is tried if its skewness is above this, which a normal one's seldom is.
LEAST_SKEWNESS = 0.5
# A note's line has room for this many characters of terms, beside the rest of the call.
LONGEST_LINE = 50


@dataclass(frozen=True)
class ProposedRegression:
    """Some of a design's terms as regressors.

    Attributes
    ----------
    terms
        The model matrix's columns for each of those terms, by its position in the design's.
    logged
        For the terms that enter by their logs, their positions among the design's predictors.
    """

    design: Design
    terms: dict[int, list[MatrixColumn]]
    logged: dict[int, int]

    @classmethod
    def of(cls, frame: Frame, split_on: Collection[int]) -> ProposedRegression:
        """As many terms as there is room for. Those of the predictors `split_on` come first."""
        design, terms = frame.design, {}
        first = sorted(range(len(design.predictors)), key=lambda j: j not in split_on)
        room = MOST_COLUMNS
        for predictor in (design.predictors[j] for j in first[:MOST_COLUMNS]):
            term = term_of(design, predictor)
            position = design.term_nodes.index(term)
            if position in terms or len(predictor.levels) > MOST_LEVELS:
                continue
            columns = [
                column
                for j, each in enumerate(design.predictors)
                if is_term_of(term, each)
                for column in _columns(each, frame.columns[j], j)
            ]
            if 0 < len(columns) <= room:
                terms[position], room = columns, room - len(columns)
        return cls(design, dict(sorted(terms.items())), {})

    def with_logs(self, frame: Frame) -> ProposedRegression:
        """The same terms, with logs in place of the columns that are positive and right-skewed."""
        design, terms = self.design, dict(self.terms)
        logged: dict[int, int] = {}
        for position, (first, *_) in self.terms.items():
            (j,) = first.predictors
            is_new = parse_expression(self._log_of(position)) not in design.term_nodes
            if is_new and _is_skewed_column(frame, j):
                log, place = Predictor(self._log_of(position), "numeric"), len(frame.columns)
                terms[position] = _columns(log, np.log(frame.columns[j]), place + len(logged))
                logged[position] = j
        return replace(self, terms=terms, logged=logged)

    def applied_to(self, frame: Frame) -> Frame:
        """The same rows with this model matrix, and the logs as further predictors.

        No formula is evaluated again.
        """
        local = tuple(column for columns in self.terms.values() for column in columns)
        logs = tuple(Predictor(self._log_of(position), "numeric") for position in self.logged)
        design = replace(
            self.design,
            predictors=self.design.predictors + logs,
            regression=Regression(local, (), self.design.n_split, ()),
        )
        values = tuple(np.log(frame.columns[j]) for j in self.logged.values())
        return replace(frame, design=design, columns=frame.columns + values)

    def extended(self, directions: Vector) -> Vector:
        """Those of ``monotone=``, for the predictors that `applied_to` gives."""
        return np.append(directions, directions[list(self.logged.values())])

    def call(self, shrinks: bool) -> str:
        """The update that fits it in each leaf, for a fit that `shrinks` already or does not."""
        lines = in_lines(self._written_out())
        if len(lines) > 1 and _is_plain_sum(self.design):
            lines = min(lines, in_lines(self._as_changes()), key=len)
        lines[0] = f". ~ {lines[0]}"
        lines[-1] += " | ."
        return update_call(lines, "" if shrinks else ",\nshrink=True")

    def _log_of(self, position: int) -> str:
        return f"log({self.design.terms[position]})"

    def _written_out(self) -> list[str]:
        """The terms, each but the first after its sign."""
        first, *others = (
            self._log_of(position) if position in self.logged else self.design.terms[position]
            for position in self.terms
        )
        return [first, *(f"+ {term}" for term in others)]

    def _as_changes(self) -> list[str]:
        """The same as changes to ".", which stands for all the design's terms."""
        kept = self.terms.keys() - self.logged.keys()
        removed = [f"- {term}" for k, term in enumerate(self.design.terms) if k not in kept]
        return [".", *removed, *(f"+ {self._log_of(position)}" for position in self.logged)]


def columns_read(design: Design, predictors: Iterable[int]) -> tuple[str, ...]:
    """The user's columns behind the predictors at these positions."""
    return design.bindings.columns(tuple(term_of(design, design.predictors[j]) for j in predictors))


def update_call(lines: list[str], options: str = "") -> str:
    """The call of update() with a formula on these lines."""
    # A formula may break between terms, and only triple quotes let a string do so.
    quotes = '"' if len(lines) == 1 else '"""'
    formula = "\n".join(in_python(line)[1:-1] for line in lines)
    return f"fit.update({quotes}{formula}{quotes}{options})"


def in_lines(terms: list[str]) -> list[str]:
    lines = terms[:1]
    for term in terms[1:]:
        if len(lines[-1]) + len(term) < LONGEST_LINE:
            lines[-1] += f" {term}"
        else:
            lines.append(term)
    return lines


def _is_plain_sum(design: Design) -> bool:
    """Whether the right side means the same before a bar, as "a * b" and "a - 1" do not."""
    _, right = parse_formula(design.formula)
    parts = right.arguments if right.kind == "sum" else (right,)
    return all(part.kind in ("name", "call", "dot") for part in parts)


def _is_skewed_column(frame: Frame, position: int) -> bool:
    """Whether a predictor is one of the user's columns of numbers, positive and right-skewed."""
    predictor, values = frame.design.predictors[position], frame.columns[position]
    if predictor.levels or predictor.name not in frame.table:
        return False
    seen = values[~np.isnan(values)]
    # The log of two values is a straight line in them.
    is_curved = seen.min() > 0 and len(np.unique(seen)) > 2
    if not is_curved or content_of(frame.table[predictor.name]) != "number":
        return False
    return bool(np.mean(((seen - seen.mean()) / seen.std()) ** 3) > LEAST_SKEWNESS)


def _columns(predictor: Predictor, values: Vector, position: int) -> list[MatrixColumn]:
    """A predictor's columns of a model matrix, with treatment contrasts for a factor."""
    seen = values[~np.isnan(values)]
    if not len(seen) or seen.min() == seen.max():
        return []
    if predictor.levels:
        dummies = np.eye(len(predictor.levels))[1:]
        codings = [
            Coding(position, "level", each[seen.astype(int)].mean(), tuple(each))
            for each in dummies
        ]
    else:
        codings = [Coding(position, "number", seen.mean())]
    if len(seen) < len(values):
        codings.append(Coding(position, "missing", 1.0))
    return [MatrixColumn(predictor.name, predictor.name, (coding,)) for coding in codings]
