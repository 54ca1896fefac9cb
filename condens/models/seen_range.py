"""The range in which a censored or truncated response could be seen."""

from __future__ import annotations

import numpy as np

from condens.arrays import Vector
from condens.observations import Observations
from condens.state import stored


@stored("seen_range")
class SeenRange:
    """Outside these limits a fit rests on its form alone. A side with no censoring has none.

    Attributes
    ----------
    last_event, end
        Under right censoring: the greatest value seen, and the end of follow-up, which is the
        greatest of that and the censored values.
    first_event, start
        Their mirror images under left censoring. `start` is then the lowest detection limit.
    least_entry
        Under truncation, the value below which no row could have been seen.
    """

    last_event: float = np.inf
    end: float = np.inf
    first_event: float = -np.inf
    start: float = -np.inf
    least_entry: float = -np.inf
    # Whether a row was censored at `end` or at `start`, and so is known to lie beyond it.
    open_at_end: bool = False
    open_at_start: bool = False

    @classmethod
    def of(cls, observations: Observations) -> SeenRange | None:
        """None if no row is truncated or has an open end."""
        if not observations.is_censored:
            return None
        lower, upper = observations.limits.T
        if observations.entry is None and np.isfinite(observations.limits).all():
            return None
        last_event, end, open_at_end = _upper_limits(lower, upper)
        first_event, start, open_at_start = _upper_limits(-upper, -lower)
        entry = -np.inf if observations.entry is None else float(observations.entry.min())
        return cls(last_event, end, -first_event, -start, entry, open_at_end, open_at_start)

    @property
    def lowest(self) -> float:
        """Where the range starts, by censoring or by truncation."""
        return max(self.start, self.least_entry)


def _upper_limits(lower: Vector, upper: Vector) -> tuple[float, float, bool]:
    is_open = upper == np.inf
    if not is_open.any():
        return np.inf, np.inf, False
    last_event = float(upper[~is_open].max(initial=lower.min()))
    last_censored = float(lower[is_open].max())
    return last_event, max(last_event, last_censored), last_censored >= last_event
