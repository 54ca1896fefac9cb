"""The model's own effects: partial dependence, with limits from any bootstrap refits."""

from dataclasses import replace
from functools import partial

import numpy as np

from condens.arrays import Array, blocks
from condens.effects.request import Question
from condens.errors import warning_once
from condens.models.base import Model
from condens.prediction.averaging import average_of_copies, with_values
from condens.prediction.bootstrap import Bootstrap
from condens.prediction.predict import DEFAULT_LEVEL, TYPES, Request, answer
from condens.prediction.predictions import Predictions

# The copies of rows that a model predicts in one call, unless one copy of them all is more.
ROWS_AT_ONCE = 50_000


def uncorrected(rows: Predictions, question: Question, bootstrap: Bootstrap | None) -> Array:
    """The estimate, its standard error and its limits, by values by points."""
    treatment = question.treatment
    request = Request(question.type, question.labels, DEFAULT_LEVEL, None)
    estimates, replicates = [], []
    with warning_once({}):
        for block in blocks(len(treatment), max(ROWS_AT_ONCE // len(rows), 1)):
            frame = with_values(rows.frame, treatment.name, treatment.values.iloc[block])
            copies = replace(rows, frame=frame)
            result = answer(_averages(copies, len(rows), rows.model), request)
            estimates.append(result.to_numpy().reshape(len(result), -1))
            if bootstrap is not None:
                of_refit = partial(_of_refit, copies, len(rows), request)
                replicates.append(bootstrap.replicates(of_refit))

    def compared(values: Array) -> Array:
        return values[..., 1:, :] - values[..., :1, :] if question.contrast else values

    estimate = compared(np.concatenate(estimates))
    if bootstrap is None:
        return np.array([estimate, *np.full((3, *estimate.shape), np.nan)])
    values = compared(np.concatenate(replicates, axis=1))
    limits = bootstrap.percentiles(values, estimate, question.conf)
    return np.array([estimate, values.std(axis=0, ddof=1), *limits])


def _averages(copies: Predictions, n_rows: int, model: Model) -> Predictions:
    """The average of each copy of the rows, as the prediction of that copy's first row."""
    whole = average_of_copies(replace(copies, model=model, margin=None), n_rows)
    return Predictions(model, copies.frame.take(slice(0, None, n_rows)), whole, copies.margin)


def _of_refit(copies: Predictions, n_rows: int, request: Request, refit: Model) -> Array:
    result = TYPES[request.type].compute(_averages(copies, n_rows, refit), request)
    return result.to_numpy().reshape(len(result), -1)
