"""An increasing curve in a link of the response, whose slope is linear between knots."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.models.ocde.instrument.censored.cells import Cells

# There is a knot for so many events, within these limits, and one at either end of the data.
EVENTS_A_KNOT = 12
KNOT_LIMITS = (3, 16)
# A knot is dropped if it follows another by less than this, in standard deviations.
LEAST_GAP = 1e-3
# The stored spline has this many knots for each of the curve's.
POINTS_A_KNOT = 6
# Beyond the data the slope is at least this fraction of its mean. A plateau, as of a cured
# fraction, would otherwise put the remaining probability absurdly far out.
LEAST_OUTER_SLOPE = 0.3


@dataclass(frozen=True)
class LinkCurve:
    """``h(y) = integrals(link(y)) @ slopes``, with a slope at each knot. One knot gives a line."""

    name: str
    link: Monotone
    knots: Vector

    @classmethod
    def straight(cls, name: str, link: Monotone, cells: Cells) -> LinkCurve:
        """The link itself, standardised on the cells' ends."""
        z = link(cells.values)
        sd = z.std() if np.ptp(z) else 1.0
        link = Monotone(link.knots, (link.values - z.mean()) / sd, link.slopes / sd)
        return cls(name, link, np.zeros(1))

    def bendable(self, cells: Cells) -> LinkCurve:
        """With knots at quantiles of the events, which are closest together in the tails."""
        events, z = self.link(cells.event_values), self.link(cells.values)
        count = int(np.clip(len(events) // EVENTS_A_KNOT, *KNOT_LIMITS))
        levels = (1 - np.cos(np.pi * (np.arange(count) + 1) / (count + 1))) / 2
        knots = np.sort(np.r_[z.min(), np.quantile(events, levels), z.max()])
        return LinkCurve(self.name, self.link, knots[np.r_[True, np.diff(knots) > LEAST_GAP]])

    def hats(self, z: Vector) -> Matrix:
        """Points by knots: the share of each knot's slope in the slope at a point of the link."""
        return np.column_stack([np.interp(z, self.knots, hat) for hat in np.eye(len(self.knots))])

    def integrals(self, z: Vector) -> Matrix:
        """The integral of `hats` from 0."""
        return self._from_first_knot(z) - self._from_first_knot(np.zeros(1))

    def _from_first_knot(self, z: Vector) -> Matrix:
        knots, unit = self.knots, np.eye(len(self.knots))
        areas = np.diff(knots)[:, None] * (unit[1:] + unit[:-1]) / 2
        at_knots = np.vstack([np.zeros(len(knots)), areas.cumsum(axis=0)])
        before = np.maximum(np.searchsorted(knots, z, side="right") - 1, 0)
        return at_knots[before] + (z - knots[before])[:, None] * (unit[before] + self.hats(z)) / 2

    def monotone(self, slopes: Vector) -> Monotone:
        """The curve with these slopes, as a spline in the response."""
        knots = self.knots
        steps = np.linspace(0, len(knots) - 1, POINTS_A_KNOT * (len(knots) - 1) + 1)
        y = np.union1d(
            self.link.knots, self.link.inverse(np.interp(steps, range(len(knots)), knots))
        )
        if len(knots) > 1:
            # Points just outside let the slope change there, and not over a whole cell.
            y = np.union1d(y, self.link.inverse(knots[[0, -1]] + [-LEAST_GAP, LEAST_GAP]))
        z = self.link(y)
        inside: Array = z.clip(knots[0], knots[-1])
        slope = self.hats(inside) @ slopes
        is_outside = np.abs(z - inside) > LEAST_GAP / 2
        slope[is_outside] = np.maximum(slope[is_outside], LEAST_OUTER_SLOPE * slopes.mean())
        values = self.integrals(inside) @ slopes + (z - inside) * slope
        return Monotone.through(y, values, slope * np.exp(self.link.log_slope(y)))
