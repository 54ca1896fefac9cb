"""A tree's splits as a CASE expression."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from condens.errors import InputError
from condens.models.cadet.rules import levels_going_left
from condens.models.cadet.subtree import Subtree
from condens.models.cadet.tree import Cadet
from condens.prediction.predict import DEFAULT_LEVEL, Request, checked_type
from condens.prediction.predictions import margin_position
from condens.prediction.sql import text
from condens.prediction.sql.leaf_values import LeafValues
from condens.prediction.sql.terms import Terms

# SQLite's parser overflows at about 16 CASEs within each other, and a leaf's formula needs some of
# those. Deeper splits are joined by AND instead.
MOST_NESTING = 4
INDENT = "  "
# The types that are not one value, with what to ask for instead.
_NOT_SCALAR = {
    **dict.fromkeys(["interval", "hdr"], 'type="quantile" with one level in at=, for each end'),
    **dict.fromkeys(["parameters", "distribution"], 'type="node", and join the table of leaves()'),
}


def to_sql(model: Cadet, type: str, at: Any, margin: str | int | None) -> str:
    """Compute `TreeFit.to_sql`."""
    chosen = checked_type(type, at, DEFAULT_LEVEL)
    if type in _NOT_SCALAR:
        raise InputError(f'type="{type}" is not one value.\nUse {_NOT_SCALAR[type]}.')
    if chosen.at and (at is None or (isinstance(at, str) and at == "observed")):
        wanted = "level, as in at=0.9" if chosen.at == "levels" else "value of the response in at="
        raise InputError(f'In SQL, type="{type}" needs one {wanted}.')
    subtree, terms = model.subtree, Terms(model.design)
    position = margin_position(model, margin)
    if type == "node":
        results = {leaf: str(subtree.tree.ids[leaf]) for leaf in subtree.leaf_order.tolist()}
    else:
        request = Request(type, at, DEFAULT_LEVEL, None)
        results = LeafValues(model, terms, request, position).of_leaves()
    return _Router(subtree, terms, results).case(0, 0)


@dataclass(frozen=True)
class _Router:
    """Each split tests for the child that missing values do not go to.

    All other rows fall through to the next WHEN: NULL, NaN and new levels among them.
    """

    subtree: Subtree
    terms: Terms
    results: Mapping[int, str]

    def case(self, node: int, nesting: int) -> str:
        *branches, (_, last) = self._branches(node, nesting)
        lines = [f"WHEN {text.all_of(tests)} THEN {result}" for tests, result in branches]
        lines.append(f"ELSE {last}" if lines else f"WHEN {text.ALWAYS} THEN {last}")
        margin = "\n" + INDENT * nesting
        return "".join(["CASE", *(margin + INDENT + line for line in lines), margin, "END"])

    def _branches(self, node: int, nesting: int) -> Iterator[tuple[list[str], str]]:
        """The tests and the result of each WHEN, in order. The last has no tests."""
        tree = self.subtree.tree
        while not tree.is_leaf[node]:
            left, missing_left = int(tree.left[node]), int(tree.missing_left[node])
            test, tested = self._test(node), left + missing_left
            if nesting < MOST_NESTING and not tree.is_leaf[tested]:
                yield [test], self.case(tested, nesting + 1)
            else:
                for tests, result in self._branches(tested, nesting):
                    yield [test, *tests], result
            node = left + 1 - missing_left
        yield [], self.results[node]

    def _test(self, node: int) -> str:
        tree = self.subtree.tree
        position, tests_left = int(tree.feature[node]), not tree.missing_left[node]
        predictor = self.subtree.design.predictors[position]
        if not predictor.levels:
            comparison = "<" if tests_left else ">="
            return self.terms.compared(position, comparison, float(tree.threshold[node]))
        goes_left = levels_going_left(tree, node, predictor, self.subtree.level_bins[position])
        sides = zip(predictor.known_levels, goes_left, strict=True)
        return self.terms.among(position, [level for level, side in sides if side == tests_left])
