"""What `Fit.effects` was asked for, checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.effects.treatment import Treatment
from condens.errors import InputError, check_choice
from condens.prediction.points import cdf_points, check_level, evaluation_points, quantile_levels
from condens.prediction.predict import DEFAULT_LEVEL, FROM_R, TYPES, checked_type
from condens.prediction.predictions import Predictions

EFFECT_TYPES = (
    "mean",
    "median",
    "quantile",
    "cdf",
    "survival",
    "density",
    "limited_mean",
    "tail_mean",
    "variance",
    "hazard",
)


@dataclass(frozen=True)
class Question:
    """`points` are the quantile levels or the model's codes of ``at=``, and `labels` the user's.

    A type that takes no ``at=`` has one point, which stands for nothing, and no labels.
    """

    treatment: Treatment
    type: str
    points: Vector
    labels: pd.Index | None
    contrast: bool
    conf: float

    @classmethod
    def of(
        cls,
        rows: Predictions,
        treatment: Treatment,
        type: str,
        *,
        at: Any,
        contrast: bool,
        conf: float,
    ) -> Question:
        if str(type) not in FROM_R:  # for which `checked_type` names ours
            check_choice("type", type, EFFECT_TYPES)
        checked_type(type, at, DEFAULT_LEVEL)
        check_level(conf, "conf", 0.95)
        if not isinstance(contrast, bool | np.bool_):
            raise InputError(
                "contrast= must be True or False. To choose the reference, put it first in values=."
            )
        if contrast and len(treatment) < 2:
            raise InputError(f'A contrast needs two values of "{treatment.name}". Give values=.')
        _check_response(rows, type)
        return cls(treatment, type, *_points(rows, type, at), bool(contrast), float(conf))


def _check_response(rows: Predictions, type: str) -> None:
    name, measure = rows.names[0], rows.measure
    is_ordered = bool(rows.model.design.response.order)
    if measure.levels and type != "density" and not (type == "cdf" and is_ordered):
        cumulative = ', or type="cdf"' if is_ordered else ""
        raise InputError(
            f'type="{type}" needs a numeric response, but "{name}" is a factor.\n'
            f'Use type="density" for the probability of each level{cumulative}.'
        )
    if not measure.levels:
        rows.need_order("effects()")
    if measure.period and type != "density":
        raise InputError(f'Angles have no {type} that can be averaged. Use type="density".')
    if measure.has_limits and type in ("density", "hazard"):
        raise InputError(
            f'Rows with limits of their own have no average {type}. Use type="survival".'
        )


def _points(rows: Predictions, type: str, at: Any) -> tuple[Vector, pd.Index | None]:
    if TYPES[type].at is None:
        return np.array([0.5]), None
    if TYPES[type].at == "levels":
        levels = quantile_levels(at)
        if not ((levels > 0) & (levels < 1)).all():
            raise InputError("The levels in at= must lie strictly between 0 and 1.")
        return levels, pd.Index(levels)
    if isinstance(at, str) and at == "observed":
        raise InputError('An average over rows has no at="observed". Give values of the response.')
    return cdf_points(rows, at) if type == "cdf" else evaluation_points(rows, at)
