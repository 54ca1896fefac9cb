"""Suspect rows held out together, and the note if the model then does worse."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError
from condens.evaluation.dependence.evidence import Suspects
from condens.evaluation.dependence.near_copies import alike_rows
from condens.evaluation.dependence.row_order import neighbouring_rows
from condens.formula import Frame
from condens.models.base import FOLDS, Model
from condens.notation import number
from condens.resampling import Resampling, Sampling
from condens.resampling.folds import labels_of
from condens.resampling.layout import is_parted
from condens.seeds import stream

# Fewer rows than this cannot show a dependence.
LEAST_ROWS = 40
# The loss must rise by this many standard errors, and by this many nats.
RISE_ERRORS = 2
LEAST_RISE = 0.05
# In that test a row's change counts for at most these nats: the huge losses of an overconfident
# fit would otherwise hide behind their own standard error.
MOST_CHANGE = 2
# Rows in order of subject are neighbours too, so that account must explain this many times more.
CLEARLY_MORE = 2
# A user's folds allow for the suspects if they part less than this fraction of them.
MOST_PARTED = 0.4


def dependence_notes(model: Model) -> list[str]:
    """One note, if the gain out of sample comes from rows that are not independent."""
    frame = model.rows
    if frame.sampling.is_dependent or not frame.columns:
        return []
    if frame.sampling.copies is not None:
        # Exact copies are held out together already.
        frame = frame.take(np.sort(np.unique(frame.sampling.copies, return_index=True)[1]))
    if len(frame) < LEAST_ROWS:
        return []
    rng = stream(model.options.seed, "dependence")
    found, largest = [], 0.0
    for suspects in _screened(frame, rng):
        rows = frame.take(suspects.rows)
        rise = 0.0 if _folds_keep_together(rows, suspects) else _rise(model, rows, suspects, rng)
        if rise > CLEARLY_MORE * largest:
            found, largest = (
                [_note(suspects, rise, has_folds=rows.sampling.folds is not None)],
                rise,
            )
    return [model.reworded(note) for note in found]


def _note(suspects: Suspects, rise: float, has_folds: bool) -> str:
    # The user's folds would part the groups, and be refused.
    remedy = (
        re.sub(r"(fit\.update\(.*)\)", r"\1, folds=5)", suspects.remedy)
        if has_folds
        else suspects.remedy
    )
    return (
        f"The figures out of sample owe much to {suspects.likeness}. With those held out together, "
        f"the log loss is worse by {number(rise, 2)} or more.\n{remedy}"
    )


def _folds_keep_together(frame: Frame, suspects: Suspects) -> bool:
    folds = frame.sampling.folds
    return folds is not None and is_parted(suspects.labels, labels_of(folds)).mean() < MOST_PARTED


def _screened(frame: Frame, rng: np.random.Generator) -> Iterator[Suspects]:
    if (alike := alike_rows(frame, rng)) is not None:
        yield alike
    if (neighbours := neighbouring_rows(frame)) is not None:
        yield neighbours


def _rise(model: Model, frame: Frame, suspects: Suspects, rng: np.random.Generator) -> float:
    """How much worse the model does with the suspects held out together; 0 if by chance."""
    by_row = Resampling(frame.observations.weights)
    by_group = replace(by_row, sampling=Sampling(groups=suspects.labels))
    try:
        apart, together = (_losses(model, frame, each, rng) for each in (by_row, by_group))
    except InputError:
        return 0.0  # a part of the rows cannot be fitted, as when it has no event
    compared = np.isfinite(apart) & ~np.isnan(together)
    if 2 * compared.sum() < len(frame):
        return 0.0
    apart, together, by_group = apart[compared], together[compared], by_group.take(compared)
    rise = np.clip(together - apart, -MOST_CHANGE, MOST_CHANGE)
    least = min(by_group.mean(rise), by_group.mean(together - apart))
    return least if least >= LEAST_RISE and by_group.is_significant(rise, RISE_ERRORS) else 0.0


def _losses(model: Model, frame: Frame, resampling: Resampling, rng: np.random.Generator) -> Vector:
    """Each row's log loss under a refit without its fold.

    It is NaN for a row with a factor's level that the refit never met, since that loss is no sign
    of dependence.
    """
    losses = np.empty(len(frame))
    pairs = zip(frame.design.predictors, frame.columns, strict=True)
    factors = [np.nan_to_num(column, nan=-1) for predictor, column in pairs if predictor.levels]
    for fold in resampling.folds(FOLDS, rng):
        refit, tested = model.refit_on_part(frame.take(fold.train)), frame.take(fold.test)
        losses[fold.test] = -refit.distribution(tested).log_likelihood(tested.observations)
        for levels in factors:
            losses[fold.test[~np.isin(levels[fold.test], levels[fold.train])]] = np.nan
    return losses
