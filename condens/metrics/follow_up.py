"""Weights by which the rows whose outcome is known stand for those that were censored.

Up to a horizon h, a row's outcome is known if it had its event by h or was still at risk at h. With
t the earlier of its exit and h, it then counts n S(t-) / R(t) times, where S is the Kaplan-Meier
estimate, R the weight at risk and n the whole weight. Without truncation that is the inverse
probability of being uncensored (Graf, Schmoor, Sauerbrei and Schumacher, 1999). With it, it is also
the inverse probability of having entered. Both take entry and censoring to be independent of the
response and of the predictors.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.observations import Observations

# By default a score covers the times at which at least this fraction of the most that were ever
# followed still are, so that no row stands for more than about five.
WELL_FOLLOWED = 0.2


class Spells(NamedTuple):
    """Each row is at risk above its `entry` and up to its `exit`, where it may have an `event`."""

    entry: Vector
    exit: Vector
    event: Vector

    @classmethod
    def of(cls, observations: Observations, censoring: str) -> Spells:
        """Left censoring is mirrored: its times are minus the response."""
        y, event = observations.y, observations.is_exact
        entry = np.full(len(y), -np.inf) if observations.entry is None else observations.entry
        if censoring != "left":
            return cls(entry, y, event)
        # A row censored at c may equal c, so it leaves before the events there.
        return cls(entry, np.where(event, np.nextafter(-y, np.inf), -y), event)

    def at_risk(self, values: Vector, times: Array) -> Array:
        """The total of the values over the rows that are at risk at each time."""
        return _total_from(self.exit, values, times) - _total_from(self.entry, values, times)


@dataclass(frozen=True)
class FollowUp:
    """How long some rows were followed, under "right" or "left" `censoring`.

    Its methods take and give values of the response. Under truncation nothing is known of small
    values, so it describes the rows that exceed `start`, which is otherwise minus infinity.
    """

    censoring: str
    spells: Spells
    weights: Vector
    start: float

    @classmethod
    def of(cls, parts: Sequence[Observations], weights: Vector, censoring: str) -> FollowUp:
        """Pool the rows of the parts, whose weights are laid end to end and are above 0."""
        columns = zip(*(Spells.of(part, censoring) for part in parts), strict=True)
        spells = Spells(*map(np.concatenate, columns))
        entries = np.unique(spells.entry)
        # One early event among the first few to enter would take most of the weight.
        entered = spells.at_risk(weights, np.nextafter(entries, np.inf))
        start = entries[np.argmax(entered >= WELL_FOLLOWED * entered.max())]
        return cls(censoring, spells, weights, float(start))

    @property
    def sign(self) -> int:
        """What turns a response into a time, and back."""
        return -1 if self.censoring == "left" else 1

    @cached_property
    def _exits(self) -> Vector:
        return np.unique(self.spells.exit[self.spells.exit > self.start])

    @cached_property
    def _survival(self) -> Vector:
        """The Kaplan-Meier estimate before each of `_exits`, and after the last."""
        spells = self.spells
        events = spells.event & (spells.exit > self.start)
        places = np.searchsorted(self._exits, spells.exit[events])
        lost = np.bincount(places, self.weights[events], len(self._exits))
        hazard = np.minimum(lost / spells.at_risk(self.weights, self._exits), 1)
        return np.cumprod(np.append(1, 1 - hazard))

    def _stands_for(self, times: Array) -> Array:
        """For how many rows one that is at risk at each time stands."""
        survival = self._survival[np.searchsorted(self._exits, times)]
        at_risk = self.spells.at_risk(self.weights, times)
        return self.weights.sum() * survival / np.where(at_risk > 0, at_risk, np.inf)

    def factors(self, observations: Observations, horizons: Vector) -> Matrix:
        """Horizons by rows: how many times each row counts in a score up to each horizon."""
        entry, exit, event = Spells.of(observations, self.censoring)
        times = self.sign * horizons[:, None]
        if_event = np.where(event & (exit > self.start), self._stands_for(exit), 0)
        if_at_risk = np.where(entry < times, self._stands_for(times), 0)
        return np.where(exit < times, if_event, if_at_risk)

    @property
    def masses(self) -> Vector:
        """The step of the Kaplan-Meier estimate that belongs to each row; 0 if it is censored."""
        _, exit, event = self.spells
        counted = self.weights * self._stands_for(exit) / self.weights.sum()
        return np.where(event & (exit > self.start), counted, 0)

    @cached_property
    def _followed(self) -> Vector:
        """The fraction followed at each of `_exits`, of the most so far, until nobody is left."""
        spells, exits = self.spells, self._exits
        at_risk = spells.at_risk(np.ones(len(self.weights)), exits)
        leaving = np.unique(spells.exit[spells.exit > self.start], return_counts=True)[1]
        factors = self._stands_for(exits[: np.argmax(at_risk == leaving) + 1])
        return np.minimum.accumulate(factors) / factors

    def horizon(self, followed: float = WELL_FOLLOWED) -> float:
        """The farthest value up to which this fraction of the rows are followed.

        It is infinite if they are followed until every one has had its event.
        """
        enough = np.logical_and.accumulate(self._followed >= followed)
        ends_in_events = self.spells.event[self.spells.exit == self._exits[-1]].all()
        reaches_the_end = len(enough) == len(self._exits) and self._followed.min() >= WELL_FOLLOWED
        if ends_in_events and reaches_the_end:
            return self.sign * np.inf
        last = self._exits[enough.sum() - 1]
        if self.censoring == "left" and self.spells.event[self.spells.exit == last].all():
            last = np.nextafter(last, -np.inf)  # back to the value that was recorded
        return float(self.sign * last)

    def covers(self, values: Vector, followed: float = WELL_FOLLOWED) -> Vector:
        """Which values lie between `start` and the `horizon`."""
        times = self.sign * values
        return (times > self.start) & (times <= self.sign * self.horizon(followed))

    def imbalance(self, risk: Vector) -> tuple[float, float]:
        """How far the rows that are censored, or else that enter, differ from the rest in `risk`.

        Each is set against the mean of those at risk at the time, as in a log-rank test. Returns
        the larger mean difference, times the fraction of the rows that it concerns, with its z.
        """
        spells, weights = self.spells, self.weights
        horizon = self.sign * self.horizon()
        found = [(0.0, 0.0)]
        for times, rows in ((spells.exit, ~spells.event), (spells.entry, np.True_)):
            rows = rows & (times > self.start) & (times < horizon)
            # After any events at that time, and with the row itself.
            staying = Spells(
                np.nextafter(spells.entry, -np.inf),
                np.where(spells.event, np.nextafter(spells.exit, -np.inf), spells.exit),
                spells.event,
            )
            totals = [staying.at_risk(each, times[rows]) for each in (weights * risk, weights)]
            terms = weights[rows] * (risk[rows] - totals[0] / totals[1]) / weights.sum()
            if terms.any():
                found.append((abs(terms.sum()), abs(terms.sum()) / np.hypot.reduce(np.abs(terms))))
        return max(found)


def _total_from(positions: Vector, values: Vector, times: Array) -> Array:
    """The total of the values whose position is at least each time."""
    order = np.argsort(positions)
    totals = np.append(np.cumsum(values[order][::-1])[::-1], 0)
    return totals[np.searchsorted(positions[order], times)]
