"""A tree's splits in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Vector
from condens.formula import Predictor
from condens.trees.nodes import Tree

LEVELS_LISTED = 5  # a longer list of levels gives way to its complement, if that is shorter


@dataclass(frozen=True)
class Condition:
    """All that the splits above a node ask of one predictor.

    Attributes
    ----------
    low, high
        A value is at least `low` and below `high`.
    levels
        For a factor, which levels pass.
    most_levels
        How many levels to name before counting the rest, or None to name all.
    missing, saw_missing
        Whether a missing value passes, and whether that was learned and so is worth saying.
    """

    predictor: Predictor
    levels: Vector
    most_levels: int | None
    low: float = -np.inf
    high: float = np.inf
    missing: bool = True
    saw_missing: bool = False

    def __str__(self) -> str:
        name, passing = self.predictor.name, self._values()
        if passing is None:
            return f"{name} is missing"
        if not passing:
            return f"{name} is not missing"
        return f"{passing} or missing" if self.or_missing else passing

    @property
    def or_missing(self) -> bool:
        return self.missing and self.saw_missing

    @property
    def hides_missing(self) -> bool:
        """Whether a missing value passes although the condition's text does not say so."""
        return self.missing and not self.saw_missing and self._values() is not None

    def _values(self) -> str | None:
        """The values that pass: None for none, and empty for all."""
        name, label = self.predictor.name, self.predictor.label
        if self.predictor.levels:
            return self._level_list()
        if self.low >= self.high:
            return None
        if self.high == np.inf:
            return "" if self.low == -np.inf else f"{name} >= {label(self.low)}"
        start = "" if self.low == -np.inf else f"{label(self.low)} <= "
        return f"{start}{name} < {label(self.high)}"

    def _level_list(self) -> str | None:
        name, levels = self.predictor.name, np.array(self.predictor.known_levels, object)
        inside, outside = levels[self.levels], levels[~self.levels]
        if not len(inside) or not len(outside):
            return "" if len(inside) else None
        if len(inside) == 1:
            return f"{name} = {inside[0]}"
        if len(outside) == 1 and len(inside) > 2:
            return f"{name} != {outside[0]}"
        if len(inside) > max(LEVELS_LISTED, len(outside)):
            return f"{name} not in {self._braces(outside)}"
        return f"{name} in {self._braces(inside)}"

    def _braces(self, levels: Vector) -> str:
        named = list(levels[: self.most_levels])
        if len(named) < len(levels):
            named.append(f"and {len(levels) - len(named):,} more")
        return "{" + ", ".join(named) + "}"


def levels_going_left(tree: Tree, node: int, predictor: Predictor, bins: Vector | None) -> Vector:
    """Which of a predictor's known levels a split sends left. An ordered one has no `bins`."""
    if bins is None:
        return predictor.places < tree.threshold[node]
    return np.unpackbits(tree.subset[node], bitorder="little")[bins] == 1


class NodeRules:
    """The conditions that lead to each node, with repeated cuts of a predictor merged."""

    def __init__(
        self,
        tree: Tree,
        predictors: Sequence[Predictor],
        level_bins: Sequence[Vector | None],
        most_levels: int | None,
    ) -> None:
        self.tree = tree
        self.conditions: dict[int, dict[int, Condition]] = {0: {}}
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            j, above = int(tree.feature[node]), self.conditions[node]
            before = above.get(j) or Condition(
                predictors[j], np.ones(len(predictors[j].known_levels), bool), most_levels
            )
            for child, condition in enumerate(self._children(node, before, level_bins[j])):
                self.conditions[tree.left[node] + child] = {**above, j: condition}

    def _children(self, node: int, before: Condition, bins: Vector | None) -> list[Condition]:
        tree, cut = self.tree, float(self.tree.threshold[node])
        goes_left = levels_going_left(tree, node, before.predictor, bins)
        if bins is None:
            sides = [
                replace(before, high=min(before.high, cut)),
                replace(before, low=max(before.low, cut)),
            ]
        else:
            sides = [before, before]
        return [
            replace(
                side,
                levels=before.levels & (goes_left == is_left),
                missing=before.missing and tree.missing_left[node] == is_left,
                saw_missing=before.saw_missing or tree.saw_missing[node],
            )
            for side, is_left in zip(sides, (True, False), strict=True)
        ]

    def step(self, node: int) -> str:
        """The condition on the predictor of the last split."""
        if node == 0:
            return "all rows"
        return str(self._last_condition(node))

    def _last_condition(self, node: int) -> Condition:
        return self.conditions[node][self.tree.feature[self.tree.parent[node]]]

    def rule(self, node: int) -> str:
        """Every condition."""
        texts = [str(condition) for condition in self.conditions[node].values()]
        if len(texts) > 1:
            texts = [f"({text})" if text.endswith("or missing") else text for text in texts]
        return " and ".join(texts) or "all rows"

    def steps_footnote(self) -> str:
        """Where missing values and new levels go, for a reader of each node's `step`."""
        steps = {node: self._last_condition(node) for node in self.tree.depth_first()[1:]}
        ids = [str(self.tree.ids[node]) for node, step in steps.items() if step.hides_missing]
        ways = []
        if any(step.or_missing for step in steps.values()):
            ways.append("where a rule says so")
        if ids:
            ways.append(f"to node {_series(ids, 'or')}")
        if not ways:
            return ""
        return f"At a split, a missing value goes {', or '.join(ways)}.{self._on_new_levels()}"

    def rules_footnote(self) -> str:
        """As `steps_footnote`, for a reader of each leaf's `rule`."""
        ways, leaves_of = [], defaultdict(list)
        for leaf in self.tree.depth_first():
            for condition in self.conditions[leaf].values() if self.tree.is_leaf[leaf] else ():
                if condition.or_missing:
                    ways = ["that say so"]
                if condition.hides_missing:
                    leaves_of[condition.predictor.name].append(str(self.tree.ids[leaf]))
        places = [
            f"{name} in {'leaf' if len(ids) == 1 else 'leaves'} {_series(ids, 'and')}"
            for name, ids in leaves_of.items()
        ]
        if places:
            ways.append(f"on {'; '.join(places)}")
        if not ways:
            return ""
        conditions = ", and those ".join(ways)
        return f"A missing value meets only the conditions {conditions}.{self._on_new_levels()}"

    def _on_new_levels(self) -> str:
        used = (each.predictor for own in self.conditions.values() for each in own.values())
        return " A new level counts as missing." if any(each.levels for each in used) else ""

    def branches(self, node: int) -> str:
        """The lines that lead to a node in a printed tree."""
        drawn, tree = "", self.tree
        while node > 0:
            is_last = node != tree.left[tree.parent[node]]
            own, passing = ("`-- ", "    ") if is_last else ("|-- ", "|   ")
            drawn = passing + drawn if drawn else own
            node = tree.parent[node]
        return drawn


def _series(items: list[str], conjunction: str) -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last
