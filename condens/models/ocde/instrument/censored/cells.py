"""What is known of each row of a censored response, as three ends on a line."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Rows, Vector
from condens.distributions import Measure
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations


@dataclass(frozen=True)
class Cells:
    """Each value lies from ``ends[0]`` to ``ends[1]``, and was seen as it exceeds ``ends[2]``.

    An exact value has equal ends, and any end may be infinite. `recorded` is the same, but NaN
    where an end is only the edge of the support.
    """

    ends: Matrix
    recorded: Matrix

    @classmethod
    def of(cls, observations: Observations, response_spec: ResponseSpec) -> Cells:
        recorded = response_spec.as_recorded(observations, Measure())
        entry = np.full(len(recorded), -np.inf) if recorded.entry is None else recorded.entry
        ends = np.vstack([recorded.limits.T, entry])
        if response_spec.measure.discrete:
            return cls(ends, ends)
        lower, upper = response_spec.lower, response_spec.upper
        ends[2, entry <= lower] = -np.inf
        # A prediction is confined to the support, so no probability beyond it may count for a row.
        closed = np.vstack([ends[:2].clip(lower, upper), ends[2]])
        is_closed = (ends[0] < ends[1]) & ((ends <= lower) | (ends >= upper))
        return cls(closed, np.where(is_closed, np.nan, ends))

    @property
    def is_point(self) -> Vector:
        return self.ends[0] == self.ends[1]

    @property
    def values(self) -> Vector:
        """The ends at which the rows say something of the distribution."""
        return self.recorded[np.isfinite(self.recorded)]

    @property
    def event_values(self) -> Vector:
        """The middle of each cell with two ends; or if there are next to none, all `values`."""
        both = np.isfinite(self.recorded[:2]).all(axis=0)
        middles = self.recorded[:2, both].mean(axis=0)
        return middles if len(np.unique(middles)) > 2 else self.values

    def take(self, rows: Rows) -> Cells:
        return Cells(self.ends[:, rows], self.recorded[:, rows])
