"""The second pass: the rows binned, in blocks that stay on the workers; and a sample of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Rows, Vector, blocks
from condens.errors import InputError
from condens.families.support_check import check_support
from condens.formula import Design, Frame
from condens.formula.text import listed
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.partitioned.census import MOST_LOTS, Census, sample_size, stacked
from condens.models.cadet.partitioned.passes import Passes, merged, shared, task
from condens.models.cadet.partitioned.reading import Reader, errors_about
from condens.models.cadet.problem import SumsProblem
from condens.observations import Observations
from condens.seeds import stream
from condens.trees.binning import MAX_SIZE, Bins, assign_bins
from condens.trees.nodes import MISSING, N_BINS, binned_levels
from condens.trees.sums import pool_sums

# Small partitions are joined into blocks of about this many codes, so that a task's histograms
# cost little beside its rows.
CODES_IN_A_BLOCK = 10_000_000
# What needs room for many numbers a row is worked out for this many rows at a time.
ROWS_AT_ONCE = 2**15


class Block(NamedTuple):
    """Binned rows. As a tuple of arrays it has a size that Dask knows, and can spill to disk."""

    codes: Matrix
    lots: Vector
    y: Array
    weights: Vector | None
    exposure: Vector | None

    def take(self, rows: Rows) -> Block:
        arrays: list[Any] = [None if array is None else array[rows] for array in self]
        return Block(*arrays)

    def chunks(self, size: int = ROWS_AT_ONCE) -> Iterator[Block]:
        return (self.take(rows) for rows in blocks(len(self.y), size))


def joined(parts: Sequence[Block]) -> Block:
    fields = zip(*parts, strict=True)
    arrays: list[Any] = [None if each[0] is None else np.concatenate(each) for each in fields]
    return Block(*arrays)


@dataclass(frozen=True)
class Scheme:
    """What a block's numbers mean. `bins` has no codes, and `tie` is as in `Limits`.

    `response` has no rows, only the names and levels.
    """

    criterion: Criterion
    bins: Bins
    tie: float
    response: Observations

    def observations(self, block: Block) -> Observations:
        names, levels = self.response.names, self.response.levels
        return Observations(block.y, names, levels, block.weights, block.exposure)

    def statistics(self, block: Block) -> Matrix:
        return self.criterion.statistics(self.observations(block))

    def values(self, block: Block) -> Matrix:
        """The rows' routing matrix, in which a bin's least value stands for all of the bin."""
        values = self.bins.lowest.copy()
        values[:, MISSING] = np.nan
        return values[np.arange(len(values)), block.codes]


@dataclass(frozen=True)
class BinnedTable:
    """Tasks that give the `blocks`; the sums of all their rows; and a sample, with its lots."""

    blocks: list[Any]
    n_rows: int
    scheme: Scheme
    root: Matrix
    sample: pd.DataFrame
    sample_lots: Vector
    passes: Passes

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """For each block, the task ``function(block, scheme, *arguments)``."""
        common = [shared(each) for each in (self.scheme, *arguments)]
        return [task(function, block, *common) for block in self.blocks]


class _Binned(NamedTuple):
    """All of a `BinnedTable` that comes back from some partitions."""

    lowest: Matrix
    highest: Matrix
    root: Matrix
    sample: pd.DataFrame
    sample_lots: Vector


@dataclass(frozen=True)
class _Binner:
    """`starts` and `sample_starts` count the rows before each partition, and in all."""

    reader: Reader
    design: Design
    scheme: Scheme
    starts: Vector
    sample_starts: Vector
    groups: Vector
    unit_of_weight: float
    seed: int

    def lots(self, table: pd.DataFrame, number: int) -> Vector:
        if self.reader.rows.groups is None:
            return np.arange(*self.starts[number : number + 2]) % MOST_LOTS
        hashes = self.reader.group_hashes(table)
        if len(self.groups) > MOST_LOTS:
            return hashes % np.uint64(MOST_LOTS)
        return np.searchsorted(self.groups, hashes)


def binned_table(
    partitions: Sequence[Any],
    reader: Reader,
    census: Census,
    design: Design,
    problem: SumsProblem,
    seed: int,
    passes: Passes,
) -> BinnedTable:
    """Bin every row as the `problem` has binned those of the census."""
    bins = replace(problem.bins, codes=problem.bins.codes[:0])
    if not len(bins.sizes):  # with no predictors, a constant carries the sums
        zeros = np.zeros((1, N_BINS))
        bins = Bins(bins.codes, np.ones(1, int), zeros, zeros, (None,))
    scheme = Scheme(problem.criterion, bins, problem.tie, problem.observations.take(slice(0)))
    starts = np.cumsum([0, *census.sizes])
    sample_starts = starts * min(sample_size(reader), census.n_rows) // census.n_rows
    # Sampling weights are given a mean of 1.
    unit = census.weight / census.n_rows if design.roles.weight_type == "sampling" else 1.0
    binner = _Binner(reader, design, scheme, starts, sample_starts, census.groups, unit, seed)

    common, found = shared(binner), []
    members: dict[int, list[Any]] = {}
    for number in np.flatnonzero(census.sizes).tolist():
        both = task(_bin, partitions[number], number, common)
        position = int(starts[number]) * len(bins.sizes) // CODES_IN_A_BLOCK
        members.setdefault(position, []).append(task(getitem, both, 0))
        found.append(task(getitem, both, 1))
    tasks = [task(joined, parts) for parts in members.values()]
    *kept, summary = passes.keep([*tasks, merged(_merge, found, problem.criterion.layout.n_summed)])
    lowest, highest, root, sample, lots = passes.run("binning", summary)
    scheme = replace(scheme, bins=replace(bins, lowest=lowest, highest=highest))
    return BinnedTable(kept, census.n_rows, scheme, root, sample, lots, passes)


def _bin(partition: pd.DataFrame, number: int, binner: _Binner) -> tuple[Block, _Binned]:
    reader, scheme = binner.reader, binner.scheme
    with errors_about(f"partition {number}"):
        table, _ = reader.usable(partition)
        if len(table) != np.diff(binner.starts)[number]:
            raise InputError("The rows changed between two readings. Pass data.persist().")
        frame, unseen = Frame.with_unseen_levels(binner.design, table, response=True)
        for name, levels in unseen.items():
            raise InputError(
                f'"{name}" has levels too rare for a sample to find: {listed(list(levels))}.'
                "\nCompute it as a column of the data."
            )
        observations, weights = frame.observations, None
        for family in scheme.criterion.families:
            check_support(family, observations, frame)
        if reader.rows.weights is not None:
            weights = reader.weights(table) / binner.unit_of_weight
        codes, lowest, highest = _codes(frame, scheme.bins)
        lots = binner.lots(table, number).astype(np.uint16)
        block = Block(codes, lots, np.array(observations.y), weights, observations.given_exposure)
        n_summed = scheme.criterion.layout.n_summed
        sums = np.array([pool_sums(scheme.statistics(each), n_summed) for each in block.chunks()])
    size = np.diff(binner.sample_starts)[number]
    drawn = np.sort(stream(binner.seed, "sample", number).choice(len(table), size, replace=False))
    root = pool_sums(sums[:, None], n_summed)
    return block, _Binned(lowest, highest, root, table.iloc[drawn], lots[drawn])


def _codes(frame: Frame, bins: Bins) -> tuple[Matrix, Matrix, Matrix]:
    """The rows' codes in these bins, and each bin's extreme values among them."""
    codes = np.zeros((len(frame), len(bins.sizes)), np.uint8)
    lowest, highest = np.full(bins.lowest.shape, np.inf), np.full(bins.lowest.shape, -np.inf)
    for j, column in enumerate(frame.columns):
        edges, n_edges = np.full(MAX_SIZE, np.inf), bins.sizes[j] - 1
        edges[:n_edges] = bins.highest[j, :n_edges]
        if (level_bins := bins.level_bins[j]) is not None:
            column = binned_levels(column, level_bins)
        assign_bins(column, edges, codes[:, j], lowest[j], highest[j])
    return codes, lowest, highest


def _merge(parts: Sequence[_Binned], n_summed: int) -> _Binned:
    lowest, highest, roots, samples, lots = zip(*parts, strict=True)
    extremes = np.min(lowest, axis=0), np.max(highest, axis=0)
    root = pool_sums(np.array(roots), n_summed)
    return _Binned(*extremes, root, stacked(samples), np.concatenate(lots))
