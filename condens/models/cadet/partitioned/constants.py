"""The families' constants from all the rows, where one worker has room for them.

A centre, a floor on the spread or a shared parameter can decide between two splits that are nearly
as good. So the tree is the one in memory to the last node only if these are the same too.
"""

from dataclasses import replace

import pandas as pd

from condens.arrays import Matrix
from condens.formula import Design, Frame
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.partitioned.blocks import BinnedTable, Block, Scheme, joined
from condens.models.cadet.partitioned.passes import shared, task
from condens.models.cadet.prepare import with_shared_parameters
from condens.models.cadet.problem import SumsProblem
from condens.resampling import Sampling

# Beyond this many rows, or predictors times rows, the constants stay those of the census.
MOST_ROWS, MOST_CODES = 500_000, 10_000_000


def with_exact_constants(
    table: BinnedTable, frame: Frame, min_leaf: float, max_depth: int | None, seed: int
) -> BinnedTable:
    """`frame` has the rows of the census."""
    n_rows, n_features = table.n_rows, len(table.scheme.bins.sizes)
    if n_rows > MOST_ROWS or n_rows * n_features > MOST_CODES:
        return table
    request = table.scheme, frame.design, frame.sampling.take(slice(0)), min_leaf, max_depth, seed
    scheme, root = table.passes.run("constants", task(_settled, table.blocks, shared(request)))
    return replace(table, scheme=scheme, root=root)


def _settled(
    blocks: list[Block], request: tuple[Scheme, Design, Sampling, float, int | None, int]
) -> tuple[Scheme, Matrix]:
    scheme, design, sampling, min_leaf, max_depth, seed = request
    rows, old = joined(blocks), scheme.criterion
    observations, bins = scheme.observations(rows), replace(scheme.bins, codes=rows.codes)
    criterion = Criterion.of(old.families, observations, old.counts_rows)
    problem = SumsProblem(criterion, observations, bins, min_leaf, max_depth)
    if criterion.has_shared and design.predictors:
        groups = None if sampling.groups is None else rows.lots
        sampling = replace(sampling, groups=groups, copies=None)
        resampling = Frame(design, (), observations, pd.DataFrame(), sampling).resampling
        problem = with_shared_parameters(
            problem, scheme.values(rows), resampling, seed, len(rows.y)
        )
    return replace(scheme, criterion=problem.criterion, tie=problem.tie), problem.root
