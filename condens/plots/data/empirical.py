"""The distribution of some rows, estimated without a model and allowing for their censoring."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Vector
from condens.observations import Observations

# Turnbull's iteration stops when no value of the CDF moves by this much, which no plot could show.
TOLERANCE = 1e-7
MOST_ITERATIONS = 3000


@dataclass(frozen=True)
class Empirical:
    """Probabilities on increasing intervals from `lower` to `upper`, which may be points.

    What lies beyond the follow-up, or below the detection limits, has an interval with an open end.
    Under truncation they are conditional on exceeding `entry`, the least of the rows'.
    """

    name: str
    lower: Vector
    upper: Vector
    masses: Vector
    entry: float = -np.inf

    @classmethod
    def of(cls, observations: Observations) -> Empirical:
        """The empirical distribution, or else Kaplan and Meier's estimate, or else Turnbull's."""
        observations = observations.take(observations.weights > 0)
        y, weights, exact = observations.y, observations.weights, observations.is_exact
        lower, upper = observations.limits.T
        if not observations.is_censored:
            values, position = np.unique(y, return_inverse=True)
            return cls("empirical", values, values, np.bincount(position, weights) / weights.sum())
        if (exact | (upper == np.inf)).all():
            entry = observations.entry
            least_entry = -np.inf if entry is None else float(entry.min())
            return cls("Kaplan-Meier", *_kaplan_meier(y, exact, weights, entry), least_entry)
        if (exact | (lower == -np.inf)).all():
            lower, upper, masses = _kaplan_meier(-y, exact, weights, None)
            return cls("Kaplan-Meier", -upper[::-1], -lower[::-1], masses[::-1])
        return cls("Turnbull", *_turnbull(lower, upper, weights))

    def spread_over(self, edges: Vector) -> Vector:
        """What each cell has of the closed intervals, if their probability is even within them."""
        widths = self.upper - self.lower
        closed = (widths > 0) & np.isfinite(widths)
        passed = np.clip((edges[:, None] - self.lower[closed]) / widths[closed], 0, 1)
        return np.diff(passed @ self.masses[closed])

    def survival_curve(self) -> tuple[Vector, Vector]:
        """Points and heights of a line, which stops where the estimate does."""
        after = np.maximum(1 - np.cumsum(self.masses), 0)
        points = np.column_stack([self.lower, self.upper]).ravel()
        heights = np.column_stack([after + self.masses, after]).ravel()
        if self.entry > -np.inf:
            points, heights = np.append(self.entry, points), np.append(1, heights)
        is_known = np.isfinite(points)
        return points[is_known], heights[is_known]


def _kaplan_meier(
    times: Vector, events: Vector, weights: Vector, entry: Vector | None
) -> tuple[Vector, Vector, Vector]:
    """The events' times and probabilities, and last whatever remains beyond the follow-up."""
    from statsmodels.duration.survfunc import SurvfuncRight

    at, survival = np.empty(0), np.ones(1)
    if events.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            fit = SurvfuncRight(times, events.astype(int), entry=entry, freq_weights=weights)
        at, survival = fit.surv_times, np.append(1, fit.surv_prob)
    masses = -np.diff(survival, append=0)
    return np.append(at, times.max()), np.append(at, np.inf), masses


def _turnbull(lower: Vector, upper: Vector, weights: Vector) -> tuple[Vector, Vector, Vector]:
    """The nonparametric MLE, by the self-consistency iteration of Turnbull (1976).

    Only an innermost interval, a row's lower end with an upper end next, can have probability.
    """
    bounds, position = np.unique(np.column_stack([lower, upper]), axis=0, return_inverse=True)
    shares = np.bincount(position.ravel(), weights) / weights.sum()
    lower, upper = bounds.T
    # An interval leaves out its lower end, unless it is one point.
    least = np.where(lower == upper, lower, np.nextafter(lower, np.inf))
    starts, ends = np.unique(least), np.unique(upper)
    ends = np.unique(ends[np.searchsorted(ends, starts)])
    starts = starts[np.searchsorted(starts, ends, side="right") - 1]
    first, stop = np.searchsorted(starts, least), np.searchsorted(ends, upper, side="right")

    size = len(ends)
    masses = np.full(size, 1 / size)
    for _ in range(MOST_ITERATIONS):
        cdf = np.append(0, np.cumsum(masses))
        ratios = shares / (cdf[stop] - cdf[first])
        steps = np.bincount(first, ratios, size + 1) - np.bincount(stop, ratios, size + 1)
        masses = masses * np.cumsum(steps)[:-1]
        if np.abs(np.cumsum(masses) - cdf[1:]).max() < TOLERANCE:
            break
    return np.where(starts == np.nextafter(-np.inf, 0), -np.inf, starts), ends, masses
