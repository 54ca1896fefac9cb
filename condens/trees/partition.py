"""The third stage: dividing rows by a split."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.intrinsics import ROWS_AHEAD, prefetch
from condens.trees.jit import inner, kernel
from condens.trees.splits import NO_FEATURE, RIGHT, Split


def partition(codes: Matrix, rows: Vector, split: Split) -> tuple[Vector, Vector]:
    """The rows that go left and those that go right, of those in the split's histogram."""
    if split.feature == NO_FEATURE:
        raise ValueError("The search found no split to divide the rows by.")
    moved = rows.astype(np.int32)
    n_left = _move_left_rows(codes, moved, split.feature, split.side_of_bin, np.empty_like(moved))
    return moved[:n_left], moved[n_left:]


@inner
def move_left_rows(
    codes: Matrix, rows: Vector, feature: int, side_of_bin: Vector, spare: Vector
) -> int:
    """Move the left side's rows to the front; return how many they are.

    Both sides keep their order, so that the next histograms read the table from top to bottom.
    """
    n_left = n_right = np.int64(0)
    for i in range(len(rows)):
        row, later = rows[i], rows[np.uint64(min(i + ROWS_AHEAD, len(rows) - 1))]
        prefetch(codes, later * codes.shape[1] + feature)
        # A processor could not predict a branch on the side. So the row is written to both sides,
        # and the condition, as 0 or 1, decides which of them keeps it.
        goes_right = np.int64(side_of_bin[codes[np.uint32(row), np.uint64(feature)]] == RIGHT)
        rows[np.uint64(n_left)] = row
        spare[np.uint64(n_right)] = row
        n_left += 1 - goes_right
        n_right += goes_right
    for i in range(n_right):
        rows[n_left + i] = spare[i]
    return int(n_left)


@kernel()
def _move_left_rows(
    codes: Matrix, rows: Vector, feature: int, side_of_bin: Vector, spare: Vector
) -> int:
    return move_left_rows(codes, rows, feature, side_of_bin, spare)
