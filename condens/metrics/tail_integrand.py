"""A power of a distribution's tails, as the integrand of the CRPS and of partial means.

It is taken in panels of u, where t = centre + scale * sinh(u): in u, a tail that falls as a power
falls exponentially.
"""

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Measure
from condens.metrics.quadrature import CLENSHAW_CURTIS, PanelIntegrals

# The ends of the first panels, in u.
_OUTWARD = 1.5 * 2.0 ** np.arange(8)
FIRST_EDGES = np.concatenate([-_OUTWARD[::-1], [0], _OUTWARD])[:, None]
# The outermost edges lie more than this many scales out, unless the support ends sooner.
FAR_SCALES = 1e80
# The quantiles that give the centre and scale, and those that stand in where these two coincide.
BULK_LEVELS = (0.1, 0.9)
WIDE_LEVELS = (1e-6, 1 - 1e-6)
# Beyond this, the outermost edges would overflow.
LARGEST_BULK = 1e220
# A panel is not integrated if its ends fix it to within this fraction of the tolerance.
NEGLIGIBLE_ERROR = 0.01
# An integrand that falls as t**-(1 + rate) has no integral unless the rate is above this.
LEAST_RATE = 1e-9
# A stretch of fewer lattice points is halved until it is summed: a few kinks can fool the estimate
# of the error, and are cheap to sum.
FEWEST_INTEGRATED_STEPS = 256


def positive_scale(distribution: Distribution, scale: Vector) -> Vector:
    """Replace the scale of rows that have most of their probability on one point."""
    if distribution.measure.step is not None:
        return np.maximum(scale, distribution.measure.step)
    scale = scale.copy()
    is_zero = scale == 0
    if is_zero.any():
        low, high = distribution[is_zero].ppf(np.array(WIDE_LEVELS)[:, None])
        scale[is_zero] = np.where(high > low, high - low, 1.0)
    return scale


def beyond_last_edge(distances: Matrix, heights: Matrix, scale: Vector) -> Vector:
    """Integrate the rest of a tail, as the power that passes through its two outermost edges.

    From a height h at a distance d, a power t**-(1 + rate) has the integral d * h / rate.
    """
    inner_distance, outer_distance = distances
    inner, outer = distances * heights
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = np.log(inner / outer) / np.log(outer_distance / inner_distance)
        rest = np.where(rate > LEAST_RATE, outer / rate, np.inf)
    return np.where((outer > 0) & (outer_distance > FAR_SCALES * scale), rest, 0)


class TailIntegrand:
    """F**power below `jump`, which lies on any lattice, and (1 - F)**power from there on.

    An upper tail under `least_tail` counts as 0.
    """

    def __init__(
        self, distribution: Distribution, jump: Vector, centre: Vector, scale: Vector, power: int
    ) -> None:
        self.distribution = distribution
        self.centre = centre
        self.scale = scale
        self.measure = distribution.measure
        self.step = self.measure.step or 0.0
        self.jump = jump
        self.power = power
        # A sum of weights can stop 1e-16 short of 1, which over an endless tail would add up.
        self.shortfall = distribution.sf(np.inf)
        self.least_tail = np.zeros(len(jump))

    def first_edges(self, first: Vector, last: Vector) -> Matrix:
        """The panels' ends within a support from `first` to `last`, and every discontinuity."""
        spread = self.centre + self.scale * np.sinh(FIRST_EDGES)
        atoms = np.repeat(np.array(self.measure.atoms)[:, None], len(self.jump), axis=1)
        edges = np.clip(np.vstack([spread, atoms]), first, last)
        return np.sort(np.vstack([self.measure.nearest(edges), self.jump]), axis=0)

    def below(self, points: Array, rows: Vector | None = None) -> Array:
        """F**power, taken midway to a lattice's next point so that rounding cannot cross a step."""
        part = self.distribution if rows is None else self.distribution[rows]
        return part.cdf(points + self.step / 2) ** self.power

    def above(self, points: Array, rows: Vector | None = None) -> Array:
        """(1 - F)**power, taken as in `below`."""
        part = self.distribution if rows is None else self.distribution[rows]
        own = slice(None) if rows is None else rows
        tail = part.sf(points + self.step / 2) - self.shortfall[own]
        return np.where(tail < self.least_tail[own], 0, tail) ** self.power

    def __call__(self, rows: Vector, lower: Vector, upper: Vector) -> PanelIntegrals:
        centre, scale = self.centre[rows], self.scale[rows]
        start = np.arcsinh((lower - centre) / scale)
        width = np.arcsinh((upper - centre) / scale) - start
        u = start + CLENSHAW_CURTIS.nodes * width
        points = np.clip(centre + scale * np.sinh(u), lower, upper)
        points[0], points[-1] = lower, upper
        jacobian = scale * np.cosh(u)
        if self.measure.discrete:
            value, error = self._on_lattice(rows, points, jacobian, width)
        else:
            # A point mass at the upper end belongs to the next panel.
            heights = self.heights(rows, lower, np.minimum(points, np.nextafter(upper, lower)))
            value, error = CLENSHAW_CURTIS(heights * jacobian, width)
        return PanelIntegrals(value, error, self.measure.nearest(points[len(points) // 2]))

    def _on_lattice(
        self, rows: Vector, points: Matrix, jacobian: Matrix, width: Vector
    ) -> tuple[Vector, Vector]:
        """The integrals of a step function and their errors, given the panels' nodes.

        A short panel is summed. A long one is the integral of the line through its lattice points,
        plus half the difference of its ends.
        """
        lower, upper = points[0], points[-1]
        n_steps = np.rint((upper - lower) / self.step)
        long = n_steps > len(points)
        steps = np.arange(len(points))[:, None]
        left = np.where(long, floor(self.measure, points), lower + steps * self.step)
        at_left = self.heights(rows, lower, left)
        value = self.step * np.where(steps < n_steps, at_left, 0).sum(axis=0)
        error = np.zeros(len(rows))
        if not long.any():
            return value, error

        at_right = self.heights(rows[long], lower[long], left[:, long] + self.step)
        fraction = np.clip((points - left)[:, long] / self.step, 0, 1)
        line = (1 - fraction) * at_left[:, long] + fraction * at_right
        area, area_error = CLENSHAW_CURTIS(line * jacobian[:, long], width[long])
        fall = line[0] - line[-1]
        value[long] = area + self.step * fall / 2
        must_halve = (np.abs(fall) > 0) & (n_steps[long] < FEWEST_INTEGRATED_STEPS)
        error[long] = np.where(must_halve, np.inf, area_error)
        return value, error

    def heights(self, rows: Vector, lower: Vector, points: Matrix) -> Matrix:
        """The integrand at the points of panels that start at `lower`."""
        heights = np.empty(points.shape)
        is_above = lower >= self.jump[rows]
        for side, panels in ((self.below, ~is_above), (self.above, is_above)):
            if panels.any():
                heights[:, panels] = side(points[:, panels], rows[panels])
        return heights


def floor(measure: Measure, points: Array) -> Array:
    """Round down to any lattice. One of its own points may go down by a whole step."""
    return measure.nearest(points - (measure.step or 0) / 2)
