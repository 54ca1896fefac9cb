"""A tree and a forest of all the rows of a Dask DataFrame, which hold only a sample of them."""

from __future__ import annotations

import re
from dataclasses import field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError
from condens.families.registry import REGISTRY
from condens.formula import Frame
from condens.models.cadet import tree_report
from condens.models.cadet.base import TreeModel
from condens.models.cadet.forest import Forest
from condens.models.cadet.pruning import PruningPath
from condens.models.cadet.tree import Cadet
from condens.models.cadet.validation import Curve, FoldTrees
from condens.reports.content import Content
from condens.resampling import Folds
from condens.state import stored
from condens.trees.nodes import Grown

# Each call that advice may name and these models refuse, and what to say in its place.
REWORDINGS = {
    r"fit\.update\(time=range\(\d+\)\)": "a column of periods as groups=",
    r"pass time=": "pass a column of periods",
    r"fit\.update\((.*?)\)": r"a new fit with \1",
    r"fit\.prune\(\)": 'prune="cv" in a new fit',
    r"ocde\(\)": "ocde() on a sample",
    r"compare\(\)": "compare(..., newdata=)",
}


class _Partitioned(TreeModel):
    """What the two have in common. `_in_memory` is the same kind of model, of rows in memory."""

    _function: ClassVar[str]
    _in_memory: ClassVar[type[TreeModel]]

    def check_can_refit(self) -> None:
        raise InputError(
            "A fit to a Dask DataFrame cannot be fitted again, as by update(), bootstrap() or "
            "compare() without newdata.\n"
            f"Call {self._function}() again with other arguments, and compare the fits with "
            "newdata=."
        )

    def refit_on_part(self, part: Frame) -> Any:
        """For trials within the sample, such as that for undeclared groups."""
        options = self.options.changed(part, family=self.criterion.families, progress=False)
        return self._in_memory.fit(part, options)

    def _other_family(self, misfit: str) -> str | None:
        other = super()._other_family(misfit)
        return None if other in REGISTRY and not REGISTRY[other]().has_statistics else other

    def reworded(self, advice: str) -> str:
        for call, words in REWORDINGS.items():
            advice = re.sub(call, words, advice)
        return advice

    def brief(self) -> Content:
        brief = super().brief()  # type: ignore[safe-super]
        if not self.is_sampled:
            return brief
        return replace(brief, fields=(*brief.fields, ("Judged on", self.sample_label)))


def _on_shared(model: TreeModel, chosen: Vector) -> list[str]:
    if not model.is_sampled or not model.criterion.n_shared_by(np.unique(chosen).tolist()):
        return []
    return [
        "A parameter that the leaves share was estimated once, within a pilot tree. On a large "
        "table that has only a sample of the rows."
    ]


@stored("partitioned_cadet")
class PartitionedCadet(_Partitioned, Cadet):
    """`without_folds` has the tree grown without each fold, and `sample_folds` each row's fold."""

    without_folds: tuple[Grown, ...] = field(kw_only=True)
    sample_folds: Vector = field(kw_only=True)

    _function: ClassVar[str] = "cadet"
    _in_memory: ClassVar[type[TreeModel]] = Cadet

    def null(self) -> Cadet:
        options = replace(self.options, family=self.criterion.families, prune=None)
        return Cadet.fit(self.rows.without_predictors(), options)

    @property
    def total_weight(self) -> float:
        return float(self.grown.sums[0, 0])

    @property
    def paths(self) -> list[PruningPath]:
        total = self.grown.sums[0, 0]
        return [
            PruningPath(self.criterion, each, each.sums[0, 0] / total)
            for each in self.without_folds
        ]

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.sample_folds)

    @cached_property
    def fold_trees(self) -> FoldTrees:
        paths = self.paths
        return FoldTrees(self.rows.resampling, self.folds, [paths[k] for k in self.folds.numbers])

    @cached_property
    def validation(self) -> Curve:
        if self.curve is None:
            raise InputError(
                'Only a fit to a Dask DataFrame that had prune="cv" has a cross-validation curve.\n'
                'Call cadet() again with prune="cv".'
            )
        return self.curve

    def describe(self) -> Content:
        is_chosen = self.options.prune == "cv"
        own = tree_report.describe(self.subtree, self._size(), self._fields(), is_chosen)
        if not self.is_sampled:
            return own
        notes = list(own.notes)
        if self.design.roles.has("groups"):
            notes.append("Clustered standard errors need all the rows. Use leaves(newdata).")
        else:
            notes.append(
                "Standard errors are scaled from the sample's, in leaves that have enough of it."
            )
        return replace(own, notes=(*notes, *_on_shared(self, self.subtree.leaves.chosen)))


@stored("partitioned_forest")
class PartitionedForest(_Partitioned, Forest):
    """Its ensemble's `in_bag` is for the rows of the sample."""

    _leaf_choice: ClassVar[str] = "for a Dask DataFrame"
    _function: ClassVar[str] = "cadet_forest"
    _in_memory: ClassVar[type[TreeModel]] = Forest

    @property
    def total_weight(self) -> float:
        return float(self.ensemble.sums[0, 0])

    def describe(self) -> Content:
        own = super().describe()
        return replace(own, notes=(*own.notes, *_on_shared(self, self.ensemble.leaves.chosen)))
