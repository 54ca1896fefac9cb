"""The arguments of `cadet` and `cadet_forest`."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from condens.errors import InputError, check_choice, check_count, check_positive
from condens.families import Family
from condens.families.candidates import is_auto, resolved
from condens.formula import Frame
from condens.formula.habits import pointer
from condens.formula.monotone import directions
from condens.formula.roles import Roles
from condens.models.cadet.forest_size import check_forest_size
from condens.models.options import Options
from condens.state import frozen, stored

DEFAULT_FOLDS = 10

# "cv", "aic", "bic", None for the whole tree, or the complexity penalty in nats a split.
PruningRule: TypeAlias = str | float | None


def check_prune(prune: Any, roles: Roles) -> None:
    if isinstance(prune, bool) or not isinstance(prune, Real):
        check_choice("prune", prune, ("cv", "aic", "bic", None))
    elif not float(prune) >= 0:
        raise InputError(f"The penalty of a split must be 0 or more nats, not {prune!r}.")
    if prune in ("aic", "bic") and (roles.has("groups") or roles.has("time")):
        raise InputError(
            f"{prune.upper()} takes the rows as independent, which groups= or time= says that they "
            'are not.\nUse prune="cv".'
        )


@frozen
class CadetOptions(Options):
    """What trees and forests share. `family` is "auto" if it is text."""

    family: tuple[Family, ...] | str
    shrink: bool
    monotone: dict[str, int] | None

    def _checked(self, frame: Frame) -> Self:
        if not isinstance(self.shrink, bool | np.bool_):
            raise InputError(f"shrink must be True or False, not {self.shrink!r}.")
        for call in frame.design.smooth_terms:
            advice = pointer(call, frame.table.columns)
            raise InputError(f'"{call.label}" cannot be used in a tree, which has steps. {advice}')
        monotone = None
        if directions(frame.design, self.monotone).any():
            monotone = {name: int(sign) for name, sign in (self.monotone or {}).items() if sign}
        family = self.family
        if not is_auto(family):
            family = resolved(family, bool(frame.design.response.trials))
        return replace(self, family=family, shrink=bool(self.shrink), monotone=monotone)

    @property
    def asks_for_discrete(self) -> bool:
        given = () if isinstance(self.family, str) else self.family
        return super().asks_for_discrete or any(each.support.all_discrete for each in given)


@stored("tree_options")
class TreeOptions(CadetOptions):
    min_leaf: float
    max_depth: int | None
    prune: PruningRule

    def _checked(self, frame: Frame) -> Self:
        check_prune(self.prune, frame.design.roles)
        check_positive("min_leaf", self.min_leaf)
        if self.max_depth is not None:
            check_count("max_depth", self.max_depth, 0)
        return super()._checked(frame)


@stored("forest_options")
class ForestOptions(CadetOptions):
    n_trees: int
    mtry: int | None
    min_leaf: float | None
    max_depth: int | None
    combine: str

    def _checked(self, frame: Frame) -> Self:
        check_count("n_trees", self.n_trees, 1)
        check_choice("combine", self.combine, ("pooled", "mixture"))
        if self.mtry is not None:
            check_count("mtry", self.mtry, 1)
        if self.min_leaf is not None:
            check_positive("min_leaf", self.min_leaf)
        if self.max_depth is not None:
            check_count("max_depth", self.max_depth, 0)
        check_forest_size(frame, self.n_trees, self.min_leaf, self.max_depth)
        return super()._checked(frame)

    def of_a_tree(self, *, min_leaf: float, max_depth: int | None) -> TreeOptions:
        """Those of one tree that is neither pruned nor monotone."""
        return TreeOptions(
            response=self.response,
            seed=self.seed,
            n_jobs=self.n_jobs,
            progress=self.progress,
            folds=self.folds,
            family=self.family,
            shrink=self.shrink,
            monotone=None,
            min_leaf=min_leaf,
            max_depth=max_depth,
            prune=None,
        )
