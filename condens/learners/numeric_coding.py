"""A numeric predictor as inputs: standardised, less skewed, and with no missing values."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.learners.inputs import EncodedPredictor
from condens.learners.smoothness import spline_evidence
from condens.learners.task import Task
from condens.state import stored

# How far beyond its training range, in standard deviations, a predictor still has an effect.
REACH = 1.0
# With a unit of this many times the column's range, the transform is a line.
LINEAR_UNIT = 1e3
# The units to try, as fractions of the mean absolute deviation from the median. The least
# suit a column that spans many powers of ten.
UNIT_FRACTIONS = 0.2 ** np.arange(7)
# A transform is judged by the squared correlation of a normal Q-Q plot of so many points, and is
# used if it raises that by this much.
QQ_POINTS = 512
LEAST_QQ_GAIN = 0.04
# Or it is judged by a spline's log marginal likelihood, and must raise that by this much.
LEAST_EVIDENCE = 3.0
# What the indicator of a missing value is set to.
MISSING_INDICATOR = 2.0


@stored("number_transform")
class NumberTransform:
    """``asinh((v - origin) / unit)``, which is a line for a large unit and a log for a small one.

    It is standardised, because CatBoost's float32 would lose a date or ``x + 1e9`` altogether,
    and then clipped to `limits`.
    """

    origin: float
    unit: float
    mean: float
    sd: float
    limits: tuple[float, float]

    @classmethod
    def of(cls, values: Vector, origin: float, unit: float) -> NumberTransform:
        transformed = np.arcsinh((values - origin) / unit)
        mean = float(transformed.mean())
        sd = float(transformed.std())
        lowest = float((transformed.min() - mean) / sd - REACH)
        highest = float((transformed.max() - mean) / sd + REACH)
        return cls(origin, unit, mean, sd, (lowest, highest))

    def __call__(self, values: Vector) -> Vector:
        with np.errstate(over="ignore"):
            transformed = np.arcsinh((values - self.origin) / self.unit)
        return np.clip((transformed - self.mean) / self.sd, *self.limits)


@stored("numeric_coding")
class NumericCoding:
    """A missing value becomes the median, with an indicator if training had any.

    `transforms` is empty for a constant column. If there are two, the second is the linear one.
    """

    transforms: tuple[NumberTransform, ...]
    median: float
    has_indicator: bool

    @classmethod
    def fit(cls, column: Vector, target: Vector, task: Task) -> NumericCoding:
        """`target` summarises the response."""
        is_known = ~np.isnan(column)
        known = column[is_known]
        if not len(known):
            return cls((), 0.0, has_indicator=False)
        transforms: tuple[NumberTransform, ...] = ()
        if np.ptp(known) > 0:
            transforms = _choose_transforms(known, target[is_known], task.take(is_known))
        return cls(transforms, float(np.median(known)), has_indicator=len(known) < len(column))

    def encode(self, column: Vector) -> EncodedPredictor:
        missing = np.isnan(column)
        filled = np.where(missing, self.median, column)
        versions = [transform(filled) for transform in self.transforms]
        x = versions[:1]
        if self.has_indicator:
            x.append(np.where(missing, MISSING_INDICATOR, 0.0))
        return EncodedPredictor(x, raw=versions[1:])


def _choose_transforms(values: Vector, target: Vector, task: Task) -> tuple[NumberTransform, ...]:
    """A transform that is clearly better than the line, if there is one; then the line.

    It makes the column more normal; or, for a fit that is to be smooth, the target's curve more
    even. A growth curve, for one, bends far faster in the first year than in any other.
    """
    ranked = np.sort(values)
    quantiles = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), QQ_POINTS)).astype(int)]
    median = float(ranked[len(ranked) // 2])
    spread = float(np.abs(quantiles - median).mean()) or float(np.ptp(ranked))
    linear = NumberTransform.of(values, median, LINEAR_UNIT * float(np.ptp(ranked)))
    trials = [
        NumberTransform.of(values, float(origin), float(spread * fraction))
        for origin in (ranked[0], median, ranked[-1])
        for fraction in UNIT_FRACTIONS
    ]
    chosen = _best(linear, trials, lambda each: _normality(each(quantiles)), LEAST_QQ_GAIN)
    if task.price_of_steps:
        weights = task.weights * task.evidence(target) / task.weights.sum()
        chosen = _best(
            chosen,
            [linear, *trials],
            lambda each: spline_evidence(each(values), target, weights),
            LEAST_EVIDENCE,
        )
    return (linear,) if chosen is linear else (chosen, linear)


def _best(
    default: NumberTransform,
    trials: list[NumberTransform],
    merit: Callable[[NumberTransform], float],
    least_gain: float,
) -> NumberTransform:
    best = max(trials, key=merit)
    return best if merit(best) >= merit(default) + least_gain else default


def _normality(quantiles: Vector) -> float:
    """The squared correlation of a normal Q-Q plot."""
    normal_scores = special.ndtri((np.arange(len(quantiles)) + 0.5) / len(quantiles))
    return np.corrcoef(quantiles, normal_scores)[0, 1] ** 2
