"""What a table's layout shows: exact copies, cells of counts, individuals, or a survey."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.observations import Observations

# Equal rows are copies if chance ties in the response explain under this fraction of them.
MOST_BY_CHANCE = 0.1
# Censored rows can be copies only if more than this fraction of the events are.
LEAST_COPIED_EVENTS = 0.1
# Weighted rows are individuals if so many cells have only one response, and that is this fraction
# of the cells more than independent draws would give.
LEAST_INDIVIDUALS, EXCESS_OF_PURE_CELLS = 30, 0.25
# A table of a rounded response has at least this many rows to a value. A table of counts lists each
# combination of values about once: under this many times on average.
LEAST_ROWS_A_VALUE, MOST_REPEATS = 3, 1.5
# A survey has at least this many rows, and its mean weight is at least this.
LEAST_SURVEY_ROWS = 30
LEAST_SURVEY_WEIGHT = 10
# A table of counts may list a cell this many times, once for each level of columns not in use.
MOST_ROWS_A_CELL = 10


def exact_copies(predictors: Sequence[Vector], observations: Observations) -> Vector | None:
    """Give the copies of a row one number, and every other row its own; None if none are copies.

    Rounded responses tie by chance, as do zeros. Holding such ties out together would take a value
    from the training rows just when it is to be predicted, so they do not count as copies.
    """
    n, responses = len(observations), _responses(observations)
    if len(observations.columns[0].distinct) == n:
        return None
    row = _patterns([*responses, *predictors], n)
    equal_rows = _sizes(row)
    if equal_rows.max() == 1:
        return None
    same_predictors = _sizes(_patterns(predictors, n))
    tie_probability = (_sizes(_patterns(responses, n)) - 1) / (n - 1)
    copied = (same_predictors - 1) * tie_probability < MOST_BY_CHANCE * (equal_rows - 1)
    # If rows with the same predictors are mostly copies wherever that can be told, as after
    # resampling, then so are those with a common response.
    telling = (same_predictors > 1) & (tie_probability < MOST_BY_CHANCE)
    if 2 * copied.sum() > telling.sum():
        copied |= (equal_rows > 1) & (equal_rows == same_predictors)
    # Rows that are censored together tie by design, so only events can show that rows were copied.
    exact = observations.is_exact
    if observations.is_censored and copied[exact].sum() <= LEAST_COPIED_EVENTS * exact.sum():
        copied &= exact
    if not copied.any():
        return None
    return pd.factorize(np.where(copied, row, -1 - np.arange(n)))[0]


def are_individuals(predictors: Sequence[Vector], observations: Observations) -> bool:
    """Whether far more cells have a single response than counts of draws would give."""
    cell, response = _cells(predictors, observations)
    counts, weights = np.bincount(cell, observations.weights), observations.weights
    is_pure = np.bincount(cell[np.unique(cell * len(cell) + response, return_index=True)[1]]) == 1
    commonest = np.sort(np.bincount(response, weights))[-LEAST_INDIVIDUALS:] / weights.sum()
    is_pure, counts = is_pure[counts > 1], counts[counts > 1]
    by_chance = sum((probability**counts).sum() for probability in commonest)
    excess = is_pure.sum() - by_chance
    return bool(is_pure.sum() >= LEAST_INDIVIDUALS and excess > EXCESS_OF_PURE_CELLS * len(counts))


def lists_cells(predictors: Sequence[Vector], observations: Observations) -> bool:
    """Whether the rows are the combinations of a few responses with some cells, each once."""
    cell, response = _cells(predictors, observations)
    n_values = response.max() + 1
    has_few_values = observations.is_discrete or len(cell) >= LEAST_ROWS_A_VALUE * n_values
    in_mixed_cells = np.average(_sizes(cell) > 1, weights=observations.weights)
    return bool(has_few_values and in_mixed_cells > 1 / 2) and not repeats_rows(
        predictors, observations
    )


def repeats_rows(predictors: Sequence[Vector], observations: Observations) -> bool:
    """Whether many rows have the predictors and the response of another."""
    n, responses = len(observations), _responses(observations)
    return n >= MOST_REPEATS * len(np.unique(_patterns([*responses, *predictors], n)))


def parts_cells(folds: Vector, predictors: Sequence[Vector]) -> bool:
    """Whether most rows have others with the same predictors in another fold."""
    return is_parted(_patterns(predictors, len(folds)), folds).mean() > 1 / 2


def is_parted(sets: Vector, folds: Vector) -> Vector:
    """For each row, whether the rows of its set lie in several folds."""
    return pd.Series(folds).groupby(sets).transform("nunique").to_numpy() > 1


def _cells(predictors: Sequence[Vector], observations: Observations) -> tuple[Vector, Vector]:
    """Number each row's predictors, and its response, from 0."""
    n, responses = len(observations), _responses(observations)
    return pd.factorize(_patterns(predictors, n))[0], pd.factorize(_patterns(responses, n))[0]


def looks_like_a_survey(predictors: Sequence[Vector], observations: Observations) -> bool:
    """Whether whole-number weights are large, on rows that are not the cells of a table."""
    n = len(observations)
    if n < LEAST_SURVEY_ROWS or observations.weights.mean() < LEAST_SURVEY_WEIGHT:
        return False
    responses = _responses(observations)
    n_cells = len(np.unique(_patterns([*responses, *predictors], n)))
    # So many draws at the same predictors would have had more than one response.
    alone = _sizes(_patterns(predictors, n)) == 1
    lone_draws = n_cells == n and observations.weights.min() >= LEAST_SURVEY_WEIGHT
    return bool(alone.mean() > 1 / 2 or n > MOST_ROWS_A_CELL * n_cells) or (
        lone_draws and not observations.is_discrete
    )


def _responses(observations: Observations) -> list[Vector]:
    """The columns in which two rows must agree to have the same response."""
    if not observations.is_censored:
        return [column.y for column in observations.columns]
    # An event differs from a row that was censored at the same time, or that entered later.
    entry = [] if observations.entry is None else [observations.entry]
    return [*observations.limits.T, *entry]


def _patterns(columns: Sequence[Vector], n: int) -> Vector:
    """A number below n for each row, which the rows that agree in every column have in common."""
    # Each column is read only in the rows that are still tied, which are soon few.
    patterns, tied = np.zeros(n, np.int64), np.arange(n)
    for column in columns:
        values, _ = pd.factorize(column[tied], use_na_sentinel=False)
        refined, _ = pd.factorize(patterns[tied] * n + values)
        representative = np.empty(len(tied), np.int64)
        representative[refined] = tied
        patterns[tied] = representative[refined]
        tied = tied[_sizes(refined) > 1]
    return patterns


def _sizes(patterns: Vector) -> Vector:
    """For each row, the number of rows with its pattern."""
    return np.bincount(patterns)[patterns]
