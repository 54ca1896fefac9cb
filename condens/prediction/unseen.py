"""The warning for a figure that rests on where a censored or truncated response was never seen."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.errors import warn
from condens.formula.tables import count_rows
from condens.models.seen_range import SeenRange
from condens.prediction.predictions import Predictions

# An unseen region matters if it gives this fraction of a variance or of a mean's `_scale`, or if it
# lies below every entry and has this probability.
MATERIAL = 0.05
# If the outermost row is an event, the points beyond it matter only with this much probability.
LEAST_PROBABILITY = 0.01
# The area of an unseen tail is summed at these distances from its start, in spreads.
DISTANCES = np.append(0, np.geomspace(2**-5, 2**15, 31))
LIMIT_DIGITS = 6


class Regions(NamedTuple):
    """Which rows' figures depend on each of the regions that were not seen."""

    above: Vector
    below: Vector
    truncated: Vector


@dataclass(frozen=True)
class Unseen:
    """Finds the `Regions` of some rows' figures, which are given as rows by columns."""

    predictions: Predictions
    seen_range: SeenRange

    def in_values(self, values: Matrix) -> Regions:
        """For quantiles and other values of the response itself."""
        limits, values = self.seen_range, np.where(np.isfinite(values), values, np.nan)
        lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        return Regions(
            highest > limits.last_event, lowest < limits.first_event, lowest < limits.least_entry
        )

    def at_points(self, points: Matrix) -> Regions:
        """For a probability, density or hazard at some points."""
        limits = self.seen_range
        points = np.where(np.isfinite(points), points, np.nan)
        return Regions(
            self._past_the_end(points),
            self._before(points, limits.start, 0 if limits.open_at_start else LEAST_PROBABILITY),
            self._before(points, limits.least_entry, LEAST_PROBABILITY),
        )

    def in_limited_mean(self, points: Matrix, means: Matrix) -> Regions:
        truncated = self._before(points, self.seen_range.least_entry, LEAST_PROBABILITY)
        below = self._area(-1) > MATERIAL * self._scale(means).min(axis=1)
        return Regions(self._past_the_end(points), below, truncated)

    def in_mean(self, means: Matrix) -> Regions:
        least = MATERIAL * self._scale(means)[:, 0]
        truncated = self._cdf(self.seen_range.least_entry) > MATERIAL
        return self._with_infinite(means, self._area(1) > least, self._area(-1) > least, truncated)

    def in_variance(self, variances: Matrix) -> Regions:
        least = MATERIAL * variances[:, 0]
        above, below = (self._area(side, squared=True) > least for side in (1, -1))
        truncated = self._cdf(self.seen_range.least_entry) > MATERIAL
        return self._with_infinite(variances, above, below, truncated)

    def in_tail_mean(self, levels: Vector, means: Matrix) -> Regions:
        limits, least = self.seen_range, MATERIAL * (1 - levels) * self._scale(means)
        above = (self._area(1)[:, None] > least).any(axis=1)
        reaches_below = self._cdf(limits.first_event)[:, None] > levels
        below = (reaches_below & (self._area(-1)[:, None] > least)).any(axis=1)
        truncated = self._cdf(limits.least_entry) - levels.min() > MATERIAL
        return self._with_infinite(means, above, below, truncated)

    def _with_infinite(
        self, figures: Matrix, above: Vector, below: Vector, truncated: Vector
    ) -> Regions:
        """An infinite figure comes wholly from the upper tail."""
        is_infinite = (figures == np.inf).any(axis=1) & (self.seen_range.last_event < np.inf)
        return Regions(above | is_infinite, below, truncated)

    def _past_the_end(self, points: Matrix) -> Vector:
        limits = self.seen_range
        beyond = np.broadcast_to((points > limits.end).any(axis=1), len(self.predictions))
        if limits.open_at_end or not beyond.any():
            return beyond
        return beyond & (1 - self._cdf(limits.end) > LEAST_PROBABILITY)

    def _before(self, points: Matrix, limit: float, least: float) -> Vector:
        """Whether a point below the limit has more than the `least` probability below it."""
        nearest = np.where(points < limit, points, -np.inf).max(axis=1, initial=-np.inf)
        return self._cdf(nearest) > least

    def _cdf(self, points: Vector | float) -> Vector:
        each = np.broadcast_to(points, len(self.predictions))
        if not (each > -np.inf).any():
            return np.zeros(len(each))
        is_shared = np.size(points) == 1
        return self.predictions.collect(
            lambda part, rows: part.cdf(points if is_shared else each[rows])
        )

    @property
    def _median_and_spread(self) -> tuple[float, float]:
        """The recorded values' median, and their mean distance from it."""
        quantiles = self.predictions.model.response_quantiles
        median = float(np.median(quantiles))
        return median, float(np.abs(quantiles - median).mean()) or abs(median) or 1.0

    def _scale(self, means: Matrix) -> Matrix:
        """The spread, or a mean's distance from the median; at most a positive mean itself."""
        median, spread = self._median_and_spread
        scale = np.maximum(np.abs(means - median), spread)
        if self.predictions.model.response_quantiles[0] < 0:
            return scale
        return np.where(means > 0, np.minimum(scale, means), scale)

    def _area(self, side: int, *, squared: bool = False) -> Vector:
        """Roughly what the upper (1) or lower (-1) unseen tail adds to the mean, or variance."""
        limit = self.seen_range.last_event if side > 0 else self.seen_range.first_event
        if np.isinf(limit):
            return np.zeros(len(self.predictions))
        distances = self._median_and_spread[1] * DISTANCES
        points = (limit + side * distances)[:, None]

        def area(part: Distribution, rows: slice) -> Vector:
            tail = part.sf(points) if side > 0 else part.cdf(points) - part.mass(points)
            if squared:
                tail = tail * 2 * np.abs(points - part.mean())
            return np.trapezoid(tail, distances, axis=0)

        with np.errstate(invalid="ignore"):
            return self.predictions.collect(area, points=len(points))

    def warn(self, type: str, regions: Regions) -> None:
        """Give one warning, for the first of the regions on which any row's figure depends."""
        limits = self.seen_range
        name = self.predictions.names[0]
        if regions.above.any():
            rows, end = regions.above, _inside(limits.end, ROUND_FLOOR)
            where = f"beyond the last event, at {limits.last_event:.{LIMIT_DIGITS}g}"
            remedy = (
                f'Follow-up ends at {end}. Up to there, use type="survival", at={end}, '
                f'or the restricted mean: type="limited_mean", at={end}'
            )
        elif regions.below.any():
            rows, start = regions.below, _inside(limits.start, ROUND_CEILING)
            where = f"below the least value detected, {limits.first_event:.{LIMIT_DIGITS}g}"
            remedy = f'The data start at {start}. From there up, use type="survival", at={start}'
        elif regions.truncated.any():
            rows, entry = regions.truncated, _inside(limits.least_entry, ROUND_CEILING)
            where = f"below the least entry, {entry}"
            remedy = (
                "For survival given entry, divide the survival at later points by "
                f'type="survival", at={entry}'
            )
        else:
            return
        warn(
            f'For {count_rows(rows, self.predictions.frame.index)}, type="{type}" depends on '
            f'values of "{name}" {where}. None was seen there, so the figure is extrapolated.\n'
            f"{remedy}.",
            topic="unseen response",
        )


def _inside(limit: float, rounding: str) -> str:
    """A limit in few digits, rounded into the range that was seen so that it draws no warning."""
    return f"{float(Context(LIMIT_DIGITS, rounding).create_decimal(repr(limit))):.{LIMIT_DIGITS}g}"
