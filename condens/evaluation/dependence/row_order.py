"""A screen for rows that are like their neighbours in the table, as those of a series are."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.evaluation.dependence.evidence import (
    LEAST_GROUPS,
    MOST_ROWS,
    Suspects,
    are_smaller,
    ranks,
)
from condens.formula import Frame

# Adjacent rows are compared with rows this far apart, and with rows this fraction of all apart.
SHORT_LAG = 4
LONG_LAG_FRACTION = 1 / 40
# A table is sorted by its response if this fraction of its changes have one sign.
SORTED_FRACTION = 0.8
# A predictor is in runs if more than this fraction of rows repeat the row before.
MOST_TIED_FRACTION = 0.6


def neighbouring_rows(frame: Frame) -> Suspects | None:
    """Blocks of rows, if both the response and a numeric predictor follow the rows' order."""
    if _is_a_grid(frame):
        return None
    n = len(frame)
    samples = [np.arange(max(n - MOST_ROWS, 0), n)]
    if n > 2 * MOST_ROWS:
        samples.append(np.arange(0, n, -(-n // MOST_ROWS)))  # for a drift too slow to show there
    for rows in samples:
        part = frame.take(rows)
        lags = {SHORT_LAG, max(int(LONG_LAG_FRACTION * len(rows)), SHORT_LAG)}
        y = ranks(part.observations.y)
        if _wanders(y, lags) and _a_predictor_tells_the_place(part, lags):
            blocks = np.arange(len(rows)) * LEAST_GROUPS // len(rows)
            remedy = (
                "If the rows are in order of subject, pass its column as groups=. If they are in "
                f"order of time, use fit.update(time=range({frame.design.source_rows}))."
            )
            return Suspects(rows, blocks, "neighbours in row order", remedy)
    return None


def _is_a_grid(frame: Frame) -> bool:
    """Whether the rows are sorted by one predictor and, within its ties, by another."""
    steps = [np.diff(column[:MOST_ROWS]) for column in frame.columns]
    outer = [step for step in steps if _only_rises(step)]
    for tied in (step == 0 for step in outer):
        if tied.mean() > MOST_TIED_FRACTION and any(_only_rises(step[tied]) for step in steps):
            return True
    return False


def _only_rises(steps: Vector) -> bool:
    return bool((steps >= 0).all() and steps.any())


def _wanders(y: Matrix, lags: set[int]) -> bool:
    """Whether second differences grow with the lag, as those of a trend plus noise do not."""
    changes = np.sign(np.diff(y[:, 0]))
    if max((changes > 0).sum(), (changes < 0).sum()) > SORTED_FRACTION * (changes != 0).sum():
        return False
    return any(are_smaller(*_paired(y, lag, order=2)) for lag in lags)


def _a_predictor_tells_the_place(frame: Frame, lags: set[int]) -> bool:
    """Without such a predictor, a model could not find a row's neighbours."""
    for predictor, column in zip(frame.design.predictors, frame.columns, strict=True):
        # A predictor that is constant over runs of rows is left to the screen for ties.
        in_runs = np.mean(np.diff(column) == 0) > MOST_TIED_FRACTION
        if predictor.levels or in_runs or len(np.unique(column)) < LEAST_GROUPS:
            continue
        if any(are_smaller(*_paired(ranks(column), lag, order=1)) for lag in lags):
            return True
    return False


def _paired(values: Matrix, lag: int, order: int) -> tuple[Vector, Vector]:
    """At each row, the size of the difference of this order at a lag of 1, and at `lag`."""
    n = len(values) - order * lag
    sizes = []
    for step in (1, lag):
        differences = values
        for _ in range(order):
            differences = differences[step:] - differences[:-step]
        sizes.append(np.abs(differences[:n]).sum(axis=1))
    return sizes[0], sizes[1]
