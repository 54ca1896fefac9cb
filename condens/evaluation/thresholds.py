"""The thresholds of a Brier score, or a factor's levels, from ``at=`` or by default."""

from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError
from condens.evaluation.censored import span
from condens.formula.tables import count_rows
from condens.metrics.follow_up import FollowUp
from condens.models.base import QUANTILE_LEVELS
from condens.prediction.points import evaluation_points
from condens.prediction.predictions import Predictions

# The default thresholds are these quantiles of the training rows' recorded values.
THRESHOLD_LEVELS = np.arange(1, 10) / 10


def default_thresholds(predictions: Predictions, follow_up: FollowUp | None) -> Vector:
    quantiles = predictions.model.response_quantiles
    if predictions.margin is not None:
        quantiles = quantiles[:, predictions.margin]
    thresholds = np.unique(
        quantiles[np.rint(THRESHOLD_LEVELS * (len(QUANTILE_LEVELS) - 1)).astype(int)]
    )
    if follow_up is None:
        # No training row exceeds the greatest value. As a threshold it would score nearly 0, and
        # halve the score of a response of 0 or 1; so the value below it stands in.
        below_greatest = quantiles[quantiles < quantiles[-1]].max(initial=quantiles[0])
        return np.unique(np.minimum(thresholds, below_greatest))
    covered = follow_up.covers(thresholds)
    if not covered.any():
        raise InputError(
            f"These rows are followed only {span(follow_up, follow_up.horizon())}, where the "
            "training rows have no decile.\nGive at= values in that range."
        )
    return thresholds[covered]


def scored_levels(predictions: Predictions, at: Any) -> Vector:
    """The positions of a factor's levels in `at`: by default all, but for an ordered one's last."""
    positions, labels = evaluation_points(predictions, at)
    if not len(positions):
        raise InputError("at= names no level. Leave it out to score every level.")
    if not predictions.model.design.response.order:
        return positions
    check_ranked(predictions, 'rule="brier"')
    if (positions < 0).any():
        raise InputError(
            f'at= names "{labels[positions.argmin()]}", a level that no training row had.\n'
            "Name the level below it, which has the same predicted CDF."
        )
    return positions[:-1] if at is None and len(positions) > 1 else positions


def check_ranked(predictions: Predictions, what: str) -> None:
    """Refuse rows of an ordered factor whose level has no place among the model's."""
    if predictions.measure.levels and (unplaced := predictions.observed < 0).any():
        raise InputError(
            f'{what} needs the rank of each row, but "{predictions.names[0]}" has a level that '
            f"training never had in {count_rows(unplaced, predictions.frame.index)}.\n"
            "Merge that level with a neighbour."
        )
