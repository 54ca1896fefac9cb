"""What the rows' own values add to the arguments: which of them repeat one observation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import warn
from condens.observations import Observations
from condens.resampling import Sampling, layout
from condens.resampling.folds import labels_of

# A user's folds are set aside if they part more than this fraction of the rows from their copies;
# or if they part the cells of a table whose rows count more than this on average.
MOST_PARTED_COPIES = 0.05
LEAST_MEAN_COUNT = 2
INSTEAD = "so they are not used.\nGive a number, as in folds=5."


def with_frequencies_read(
    sampling: Sampling,
    predictors: Sequence[Vector],
    observations: Observations,
    others: pd.DataFrame,
    asked: str,
) -> Sampling:
    """Settle whether frequencies count independent draws.

    `others` is the table without its response, and `asked` is the ``weight_type=``.
    """
    if sampling.weight_type != "frequency" or (sampling.discrete and asked == "frequency"):
        return sampling
    if _are_individuals(predictors, observations, others):
        return replace(sampling, counts_draws=False) if asked == "auto" else sampling
    if not sampling.discrete and layout.lists_cells(predictors, observations):
        return replace(sampling, counts_draws=True)
    return sampling


def _are_individuals(
    predictors: Sequence[Vector], observations: Observations, others: pd.DataFrame
) -> bool:
    if len(observations) < layout.LEAST_INDIVIDUALS or not layout.repeats_rows(
        predictors, observations
    ):
        tests = (layout.are_individuals, layout.looks_like_a_survey)
        return any(test(predictors, observations) for test in tests)
    # A table repeats rows only if the formula leaves out some of the columns that it crosses.
    crossed = []
    for _, column in others.items():
        codes, values = pd.factorize(column.astype(str))
        if 2 * len(values) <= len(codes) and not np.array_equal(
            codes, pd.factorize(observations.weights)[0]
        ):
            crossed.append(codes)
    return not layout.lists_cells(crossed, observations) or layout.are_individuals(
        crossed, observations
    )


def with_copies(
    sampling: Sampling, predictors: Sequence[Vector], observations: Observations
) -> Sampling:
    """Find a continuous row's exact copies, and set aside folds that would mislead."""
    if sampling.is_dependent:
        return sampling
    if not sampling.discrete and not sampling.counts_draws:
        sampling = replace(sampling, copies=layout.exact_copies(predictors, observations))
    if sampling.folds is None:
        return sampling
    folds = labels_of(sampling.folds)
    if sampling.copies is not None:
        if layout.is_parted(sampling.copies, folds).mean() <= MOST_PARTED_COPIES:
            return replace(sampling, copies=None)
        warn(f"The folds would test rows on their own exact copies, {INSTEAD}")
        return replace(sampling, folds=None)
    if _is_table_of_counts(sampling, predictors, observations) and layout.parts_cells(
        folds, predictors
    ):
        warn(f"The folds would hold out whole counts of a table, and so hide its signal, {INSTEAD}")
        return replace(sampling, folds=None)
    return sampling


def _is_table_of_counts(
    sampling: Sampling, predictors: Sequence[Vector], observations: Observations
) -> bool:
    counts_draws = sampling.discrete if sampling.counts_draws is None else sampling.counts_draws
    has_counts = (
        sampling.weight_type == "frequency" and np.mean(observations.weights) > LEAST_MEAN_COUNT
    )
    return bool(counts_draws and has_counts) and layout.lists_cells(predictors, observations)


def warn_of_a_survey(predictors: Sequence[Vector], observations: Observations) -> None:
    """For weights that were read as frequencies only because they are whole numbers."""
    if layout.looks_like_a_survey(predictors, observations):
        warn(
            f"The weights are whole numbers, so these {len(observations):,} rows are taken to "
            f"stand for {observations.weights.sum():,.0f}, but they look like a survey's. If so, "
            'pass weight_type="sampling"; if they are counts, weight_type="frequency".'
        )
