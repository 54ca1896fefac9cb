"""A table made ready for growing trees: binned predictors, settled families, statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.sample import Sample
from condens.formula import Frame
from condens.models.cadet.criterion import Criterion
from condens.trees.nodes import Grown, binned_levels

if TYPE_CHECKING:
    from condens.trees.binning import Bins


def sample_of(frame: Frame) -> Sample:
    response = frame.design.response
    return Sample.of(frame.observed, frame.weights, frame.exposure, response.names, response.levels)


def bins_of(frame: Frame) -> Bins:
    from condens.trees.binning import bin_columns

    levels = [len(p.levels) if p.kind == "factor" else 0 for p in frame.design.predictors]
    return bin_columns(frame.columns, levels, frame.counts)


def routing_matrix(
    columns: Sequence[Vector], level_bins: Sequence[Vector | None], n_rows: int
) -> Matrix:
    """The predictors as `Tree.route` reads them."""
    x = np.empty((n_rows, len(columns)))
    for j, (column, bins) in enumerate(zip(columns, level_bins, strict=True)):
        x[:, j] = column if bins is None else binned_levels(column, bins)
    return x


@dataclass(frozen=True)
class Problem:
    """All that a worker needs to grow a tree on some of the rows."""

    criterion: Criterion
    sample: Sample
    bins: Bins
    min_leaf: float
    max_depth: int | None

    @cached_property
    def statistics(self) -> Matrix:
        return self.criterion.statistics(self.sample)

    def grow(self, rows: Vector | None = None, **drawing: Any) -> Grown:
        from condens.trees.grower import grow

        return grow(
            self.criterion.objective,
            self.bins,
            self.statistics,
            np.arange(len(self.statistics), dtype=np.int32) if rows is None else rows,
            min_leaf=self.min_leaf,
            max_depth=self.max_depth,
            **drawing,
        )
