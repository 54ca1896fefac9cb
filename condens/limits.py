"""Limits on what an argument can make condens allocate. docs/limits.md lists them."""

from collections.abc import Sized
from typing import Any

from condens.errors import InputError

# The values in one result: 4 GB of float64.
MOST_VALUES = 500_000_000
# The points or levels in at=, each of which also labels a column.
MOST_POINTS = 100_000_000
# The columns of simulate(). Each has a label, and a factor's has an array of its own too.
MOST_SIMULATIONS = 10_000_000
MOST_FACTOR_SIMULATIONS = 1_000_000
# Each shuffle predicts every row again, for each predictor.
MOST_REPEATS = 1_000_000
# Each of the bootstrap's refits is kept in memory.
MOST_REFITS = 100_000
# Every worker is a thread or a process, started whether or not it has a task.
MOST_WORKERS = 4096
# The quantile curves or contours in one plot.
MOST_CURVES = 1000
# Each fold costs a fit, and a byte for each row.
MOST_FOLDS_BY_ROWS = 1_000_000_000
# The model matrix before a formula's last bar. A node's fit costs the cube of its columns.
MOST_MATRIX_COLUMNS = 500
MOST_MATRIX_CELLS = 200_000_000


def check_at_most(argument: str, value: Any, limit: int, why: str = "") -> None:
    """Refuse a whole number above its limit. `why` is a clause on what sets that."""
    if value > limit:
        raise InputError(
            f"{argument} is {value:,}, and the limit{why} is {limit:,}.\n"
            f"Use {argument}={limit} or fewer."
        )


def check_length(argument: str, values: Any, limit: int) -> None:
    """Refuse a sequence that is too long, before it is copied. A range takes no memory yet."""
    if isinstance(values, range):
        too_long = bool(values[limit:])  # its len() can overflow
    else:
        is_scalar = getattr(values, "ndim", None) == 0 or not isinstance(values, Sized)
        too_long = not is_scalar and len(values) > limit
    if too_long:
        raise InputError(f"{argument}= has more values than the limit of {limit:,}. Pass fewer.")


def check_result_size(rows: int, width: int) -> None:
    """Refuse a result that would exhaust the memory, before computing any of it."""
    if rows * width > MOST_VALUES:
        gigabytes = 8e-9 * rows * width
        raise InputError(
            f"{rows:,} rows by {width:,} values is {gigabytes:,.1f} GB; one result may "
            f"hold at most {MOST_VALUES:,} values.\n"
            "Ask for fewer values a row, or pass the rows in parts."
        )


def check_draws(argument: str, count: int, rows: int, columns: int) -> None:
    """Refuse more draws of a response of some `columns` than one result can hold."""
    why = f" for {rows:,} rows, since a result holds at most {MOST_VALUES:,} values,"
    check_at_most(argument, count, MOST_VALUES // (max(rows, 1) * columns), why)


def check_fold_count(n_folds: int, n_rows: int) -> None:
    """Refuse too many folds. There cannot be more of them than rows."""
    if min(n_folds, n_rows) * n_rows > MOST_FOLDS_BY_ROWS:
        raise InputError(
            f"{n_folds:,} folds of {n_rows:,} rows are too many: their product may be at most "
            f"{MOST_FOLDS_BY_ROWS:,}.\nUse folds=10."
        )
