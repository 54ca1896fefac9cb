"""What there is to add up for each kind of response: its values, its levels or its events."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from condens.arrays import Matrix, Vector
from condens.evaluation.censored import censoring_of
from condens.metrics.balance import events, moments
from condens.notation import number
from condens.prediction.predictions import Predictions

# A factor with more levels than this is checked on those that the model expects most often.
MOST_LEVELS = 10


@dataclass(frozen=True)
class Expectation:
    """One quantity that each row has, with the model's mean and variance for it.

    Attributes
    ----------
    name
        The level of a factor, or the column of a vector; else empty.
    moments
        Rows by 3: the observed value, the expected one, and the variance of their difference.
    risk, risk_name
        A prediction to sort the rows by, which does not depend on their response; and its name.
    is_amount
        Whether it is never negative, so that a ratio means something.
    is_summed
        Whether its total is of interest, as that of a count is, rather than its mean.
    """

    name: str
    moments: Matrix
    risk: Vector
    risk_name: str
    is_amount: bool = True
    is_summed: bool = True


def expectations(predictions: Predictions) -> list[Expectation]:
    """The quantities of rows that all have a response. Angles and intervals have none."""
    if predictions.measure.levels:
        return _of_levels(predictions)
    if censoring := censoring_of(predictions):
        return [] if censoring == "interval" else [_of_events(predictions, censoring)]
    scalars = predictions.scalars()
    return [
        _of_number(scalar, scalar.names[0] if len(scalars) > 1 else "")
        for scalar in scalars
        if not scalar.measure.period
    ]


def _of_number(predictions: Predictions, name: str) -> Expectation:
    values = predictions.by_row(moments, shape=(3,))
    observations = predictions.observations
    has_exposure = observations.given_exposure is not None
    least = np.atleast_1d(predictions.model.response_quantiles[0])[predictions.margin or 0]
    is_amount = bool(least >= 0)
    if predictions.model.design.response.trials:
        risk_name = "probability"
    else:
        risk_name = "rate" if has_exposure else "mean"
    return Expectation(
        name,
        values,
        values[:, 1] / observations.exposure,
        risk_name,
        is_amount,
        is_summed=is_amount and (has_exposure or predictions.measure.discrete),
    )


def _of_events(predictions: Predictions, censoring: str) -> Expectation:
    # The expected events grow with the row's own time, so they cannot sort the rows.
    time = float(np.median(predictions.model.response_quantiles))
    risk = predictions.collect(lambda part, _: part.cdf(time))
    values = predictions.by_row(partial(events, censoring=censoring), shape=(3,))
    return Expectation("", values, risk, f"CDF at {number(time)}")


def _of_levels(predictions: Predictions) -> list[Expectation]:
    levels = predictions.model.design.response.levels
    positions = np.arange(len(levels))
    probabilities = predictions.collect(lambda part, _: part.pdf(positions[:, None]).T, len(levels))
    if len(levels) == 2:
        checked = positions[1:]  # the first level mirrors the second
    else:
        totals = predictions.resampling.weights @ probabilities
        checked = np.sort(np.argsort(-totals, kind="stable")[:MOST_LEVELS])
    found = []
    for k in checked:
        p = np.minimum(probabilities[:, k], 1)
        values = np.column_stack([predictions.observed == k, p, p * (1 - p)])
        found.append(Expectation(levels[k], values, p, "probability"))
    return found
