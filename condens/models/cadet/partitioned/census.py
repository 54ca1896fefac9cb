"""The first pass: counts, and few enough rows for the code in memory to learn the design from.

Those are a uniform sample, and witnesses: rows with what a sample could miss, such as a rare
level, a missing value or an extreme.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.formula.columns import as_numbers, content_of, plain
from condens.formula.text import MAX_LEVELS
from condens.models.cadet.partitioned.passes import Passes, merged, shared, task
from condens.models.cadet.partitioned.reading import Reader, errors_about
from condens.seeds import stream
from condens.trees.nodes import N_BINS

# A sample has this many rows, or fewer if they would have more than this many cells.
SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 5_000_000
# Rows, or else groups, are dealt into at most this many lots, and a fold or a bag is a set of lots.
# It is the largest prime that two bytes hold, so that no period in the rows' order divides it.
MOST_LOTS = 65_521
# A number that has more values than bins usually shows that within this many rows.
FIRST_ROWS = 1000


@dataclass(frozen=True)
class Census:
    """What is known of the usable rows of some partitions.

    Attributes
    ----------
    sizes, left_out, weight
        Each partition's number of rows; the others, as `Reader.usable` counts; the total weight.
    rows, keys
        The sample and the witnesses. Each has a uniform key, and the sample's are the least.
    groups
        The least hashes of the groups, in order: all of them, unless they outnumber the lots.
    """

    sizes: list[int]
    left_out: Vector
    weight: float
    rows: pd.DataFrame
    keys: Vector
    groups: Vector

    @classmethod
    def of(cls, partitions: Sequence[Any], reader: Reader, seed: int, passes: Passes) -> Census:
        common = shared(reader), sample_size(reader)
        parts = [task(_count, each, k, seed, *common) for k, each in enumerate(partitions)]
        return passes.run("counting", merged(_merge, parts, *common))

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def n_lots(self) -> int:
        return min(len(self.groups) or self.n_rows, MOST_LOTS)

    @property
    def n_groups(self) -> int:
        """Beyond `MOST_LOTS`, an estimate from how small the least hashes are: within 1%."""
        if len(self.groups) <= MOST_LOTS:
            return len(self.groups)
        return int(float(f"{MOST_LOTS * 2**64 / int(self.groups[-1]):.2g}"))


def sample_size(reader: Reader) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // len(reader.columns))


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join tables as Dask does, with the union of their categories."""
    from dask.dataframe.dispatch import concat

    return concat([table for table in tables if len(table)] or [tables[0]])


def _count(partition: pd.DataFrame, number: int, seed: int, reader: Reader, size: int) -> Census:
    with errors_about(f"partition {number}"):
        table, left_out = reader.usable(partition)
        weight, groups = float(len(table)), np.empty(0, np.uint64)
        if reader.rows.weights is not None:
            weight = float(reader.weights(table).sum())
        if reader.rows.groups is not None:
            groups = reader.group_hashes(table)
        keys = stream(seed, "census", number).random(len(table))
        return _merge([Census([len(table)], left_out, weight, table, keys, groups)], reader, size)


def _merge(parts: Sequence[Census], reader: Reader, size: int) -> Census:
    table = stacked([part.rows for part in parts])
    keys = np.concatenate([part.keys for part in parts])
    kept = np.ones(len(keys), bool)
    if len(keys) > size:
        kept = keys < np.partition(keys, size)[size]
        for name in reader.modelled:
            kept[_witnesses(table[name], name, reader)] = True
    return Census(
        sizes=[size for part in parts for size in part.sizes],
        left_out=np.sum([part.left_out for part in parts], axis=0),
        weight=sum(part.weight for part in parts),
        rows=table.iloc[kept],
        keys=keys[kept],
        groups=np.unique(np.concatenate([part.groups for part in parts]))[: MOST_LOTS + 1],
    )


def _witnesses(column: pd.Series, name: str, reader: Reader) -> Vector:
    """The positions of a row for each value, or of enough to show that the values are too many."""
    is_number = content_of(column) in ("number", "date", "duration")
    most = 1 + (N_BINS if is_number and name not in reader.factors else MAX_LEVELS + 1)
    firsts = np.flatnonzero(~column.iloc[:FIRST_ROWS].duplicated())
    if len(firsts) < most:
        firsts = np.flatnonzero(~column.duplicated())
    is_missing = column.isna().to_numpy()
    found = [firsts[:most], np.flatnonzero(is_missing)[:1]]
    if is_number and not is_missing.all():
        values = as_numbers(plain(column))
        extremes = np.fmin.reduce(values), np.fmax.reduce(values)
        found.append(np.array([np.argmax(values == each) for each in extremes]))
        if name in reader.outcomes:
            # These decide a response's support and point masses, and how weights are read.
            for telling in (values > np.floor(values), values == 0, values == 1):
                found.append(np.flatnonzero(telling)[:2])
    return np.concatenate(found)
