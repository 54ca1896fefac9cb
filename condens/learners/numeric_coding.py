"""A numeric predictor as inputs: standardised, less skewed, and with no missing values."""

from __future__ import annotations

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.learners.inputs import EncodedPredictor
from condens.state import stored

# How far beyond its training range, in standard deviations, a predictor still has an effect.
REACH = 1.0
# With a unit of this many times the column's range, the transform is a line.
LINEAR_UNIT = 1e3
# The units to try, as fractions of the mean absolute deviation from the median.
UNIT_FRACTIONS = (1, 0.2, 0.04)
# A transform is judged by the squared correlation of a normal Q-Q plot of so many points, and is
# used if it raises that by this much.
QQ_POINTS = 512
LEAST_QQ_GAIN = 0.04
# Transformed values whose range is no more than this count as constant.
LEAST_RANGE = 1e-6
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
    def fit(cls, column: Vector) -> NumericCoding:
        known = column[~np.isnan(column)]
        if not len(known):
            return cls((), 0.0, has_indicator=False)
        transforms = _choose_transforms(known) if np.ptp(known) > 0 else ()
        return cls(transforms, float(np.median(known)), has_indicator=len(known) < len(column))

    def encode(self, column: Vector) -> EncodedPredictor:
        missing = np.isnan(column)
        filled = np.where(missing, self.median, column)
        versions = [transform(filled) for transform in self.transforms]
        x = versions[:1]
        if self.has_indicator:
            x.append(np.where(missing, MISSING_INDICATOR, 0.0))
        return EncodedPredictor(x, raw=versions[1:])


def _choose_transforms(values: Vector) -> tuple[NumberTransform, ...]:
    """A transform that makes the column clearly more normal, if there is one; then the line."""
    ranked = np.sort(values)
    median = float(ranked[len(ranked) // 2])
    linear_unit = LINEAR_UNIT * float(ranked[-1] - ranked[0])
    linear = NumberTransform.of(values, median, linear_unit)

    quantiles = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), QQ_POINTS)).astype(int)]
    normal_scores = special.ndtri((np.arange(len(quantiles)) + 0.5) / len(quantiles))

    def non_normality(origin: float, unit: float) -> float:
        transformed = np.arcsinh((quantiles - origin) / unit)
        if np.ptp(transformed) > LEAST_RANGE:
            return 1 - np.corrcoef(transformed, normal_scores)[0, 1] ** 2
        return 1.0

    origins = [float(ranked[0]), median, float(ranked[-1])]
    if ranked[0] > 0:
        origins.append(0.0)
    spread = float(np.abs(quantiles - median).mean())
    trials = [(origin, spread * fraction) for origin in origins for fraction in UNIT_FRACTIONS]
    origin, unit = min(trials, key=lambda trial: non_normality(*trial))
    if non_normality(origin, unit) > non_normality(median, linear_unit) - LEAST_QQ_GAIN:
        return (linear,)
    return NumberTransform.of(values, origin, unit), linear
