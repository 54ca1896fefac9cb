"""Means, which under an exposure are rates and under trials are proportions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from condens.arrays import Vector
from condens.formula import Frame
from condens.models.base import Model
from condens.models.cadet.base import TreeModel
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.tree import Cadet

# Under this mean, a count's quantiles are nearly all 0 or 1 whatever the predictors do.
RARE_MEAN = 1.0


class ObservedMeans(NamedTuple):
    """The means or rates of some groups of rows, and their standard errors."""

    means: Vector
    errors: Vector

    @classmethod
    def of(cls, frame: Frame, y: Vector, groups: Sequence[Vector], per_unit: bool) -> ObservedMeans:
        """Each group's mean of y; or if `per_unit`, its total of y over its total exposure.

        The error of such a ratio r is that of the mean of ``(y - r * exposure) / mean(exposure)``.
        """
        exposure = frame.observations.exposure if per_unit else np.ones(len(frame))
        resampling, means, errors = frame.resampling, [], []
        for rows in groups:
            within = resampling.take(rows)
            mean_exposure = within.mean(exposure[rows])
            means.append(within.mean(y[rows]) / mean_exposure)
            residuals = (y[rows] - means[-1] * exposure[rows]) / mean_exposure
            errors.append(within.mean_and_error(residuals)[1])
        return cls(np.array(means), np.array(errors))

    @property
    def bars(self) -> Vector:
        """The ends of bars of two standard errors each way, along a new first axis."""
        return self.means + np.outer([-2, 2], self.errors)


def is_per_unit(model: Model) -> bool:
    """Whether the response has trials, or an offset that multiplies it and is not added to it."""
    if model.design.response.trials:
        return True
    if isinstance(model, TreeModel) and isinstance(model.criterion, RegressionCriterion):
        return bool(model.design.offset) and model.criterion.location.scale == "log"
    return bool(model.design.offset)


def mean_label(model: Model, name: str) -> str:
    """What to call the mean of the response's column of this name."""
    response = model.design.response
    if len(response.levels) == 2:
        return f"P({name} = {response.levels[1]})"
    if response.levels:
        return "probability"
    if response.trials:
        return f"{name} a trial"
    return f"{name} per unit of exposure" if is_per_unit(model) else f"mean of {name}"


def has_rare_counts(model: Model) -> bool:
    """Whether the response is a count that averages under 1 in a row, or a unit of exposure."""
    measure = model.measure
    is_count = measure.ordered and measure.step == 1 and model.response_quantiles[0] >= 0
    if not is_count or model.design.response.censoring:
        return False
    if model.training is None:
        means = [model.response_quantiles.mean()]
        if isinstance(model, Cadet) and model.design.offset:
            means.append(model.subtree.leaves.predict(np.zeros(1, int)).mean()[0])
    else:
        rows = model.training.observations
        means = [np.average(rows.y, weights=rows.weights)]
        if model.design.offset and is_per_unit(model):
            means.append(means[0] / np.average(rows.exposure, weights=rows.weights))
    return bool(min(means) < RARE_MEAN)


def is_mostly_zero(model: Model) -> bool:
    """Whether an amount is 0 up to its third quartile, so that its quantile curves lie on 0."""
    if 0 not in model.measure.atoms:
        return False
    return bool(np.quantile(model.response_quantiles, 0.75) == 0)
