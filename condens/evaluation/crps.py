"""The continuous ranked probability score of any distribution of one number, from its CDF."""

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.mesh import snap
from condens.evaluation.quadrature import CLENSHAW_CURTIS, integrate

TOLERANCE = 1e-6
# Panels end at centre + scale * sinh(u). In u, a tail that falls as a power falls exponentially.
_OUTWARD = 1.5 * 2.0 ** np.arange(8)
FIRST_EDGES = np.concatenate([-_OUTWARD[::-1], [0], _OUTWARD])[:, None]


def crps(distribution: Distribution, y: Vector, tolerance: float = TOLERANCE) -> Vector:
    """Integrate (F(t) - 1{t >= y})**2 over t, to within about `tolerance` of the result."""
    measure = distribution.measure
    first, low, high, last = distribution.ppf(np.array([0, 0.1, 0.9, 1])[:, None])
    centre, scale = low / 2 + high / 2, _scale(distribution, high / 2 - low / 2)
    integrand = _Integrand(distribution, y, centre, scale)
    cut = integrand.cut

    outer = centre + scale * np.sinh(FIRST_EDGES)
    atoms = np.repeat(np.array(measure.atoms)[:, None], len(y), axis=1)
    edges = np.clip(np.vstack([outer, atoms]), first, last)
    edges = np.sort(np.vstack([snap(edges, measure), cut]), axis=0)
    # fmin carries a tail's last 0 past the point, 1e80 scales out, where a library gives NaN.
    below = np.fmin.accumulate(integrand.side(edges, False)[::-1])[::-1]
    above = np.fmin.accumulate(integrand.side(edges, True))
    start = np.where(edges[:-1] >= cut, above[:-1], below[:-1])
    end = np.where(edges[:-1] >= cut, above[1:], below[1:])

    # The integrand is monotone on each side of y, so a panel's ends bound its integral.
    width = np.diff(edges, axis=0)
    least = (width * np.minimum(start, end)).sum(axis=0)
    wanted = width * np.abs(start - end) > 0.01 * tolerance * least
    known = np.where(wanted, 0, width * (start + end) / 2).sum(axis=0)
    known += (y - cut) * (integrand.side(cut, False) - integrand.side(cut, True))
    total, _ = integrate(integrand, edges, wanted, known, tolerance)
    for pair, heights in ((edges[1::-1], below[1::-1]), (edges[-2:], above[-2:])):
        total += _beyond(np.abs(pair - centre), heights, scale)
    return total


def sampled_crps(
    distribution: Distribution, y: Vector, draws: int, rng: np.random.Generator
) -> Vector:
    """Estimate E|Y - y| - E|Y - Y'| / 2 without bias, from `draws` draws a row.

    A vector response gives a column for each of its margins.
    """
    excess = np.sort(distribution.rvs(draws, rng), axis=0) - y
    levels = np.linspace(0, 1, draws).reshape(-1, *[1] * y.ndim)
    return 2 * (excess * ((excess > 0) - levels)).mean(axis=0)


def _scale(distribution: Distribution, scale: Vector) -> Vector:
    """Replace the scale of rows that have most of their probability on one point."""
    if distribution.measure.step is not None:
        return np.maximum(scale, distribution.measure.step)
    if (flat := scale == 0).any():
        low, high = distribution[flat].ppf(np.array([[1e-6], [1 - 1e-6]]))
        scale[flat] = np.where(high > low, high - low, 1.0)
    return scale


def _beyond(distances: Matrix, heights: Matrix, scale: Vector) -> Vector:
    """Continue a tail past the last edge as a power; infinite if that has no integral."""
    inner, outer = distances * heights
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = np.log(inner / outer) / np.log(distances[1] / distances[0])
        rest = np.where(rate > 1e-9, outer / rate, np.inf)
    return np.where((outer > 0) & (distances[1] > 1e80 * scale), rest, 0)


class _Integrand:
    """F**2 below y and (1 - F)**2 above it."""

    def __init__(self, distribution: Distribution, y: Vector, centre: Vector, scale: Vector):
        self.distribution, self.centre, self.scale = distribution, centre, scale
        self.measure = distribution.measure
        self.step = self.measure.step or 0.0
        self.cut = self._floor(y) if self.step else y
        # A sum of weights can stop 1e-16 short of 1, which over an endless tail would add up.
        self.shortfall = distribution.sf(np.inf)

    def side(self, points: Array, above: bool, rows: Vector | None = None) -> Array:
        part = self.distribution if rows is None else self.distribution[rows]
        points = points + self.step / 2
        if not above:
            return part.cdf(points) ** 2
        shortfall = self.shortfall if rows is None else self.shortfall[rows]
        return (part.sf(points) - shortfall) ** 2

    def __call__(self, rows: Vector, lower: Vector, upper: Vector) -> tuple[Vector, Vector, Vector]:
        centre, scale = self.centre[rows], self.scale[rows]
        start, end = np.arcsinh((lower - centre) / scale), np.arcsinh((upper - centre) / scale)
        u = start + CLENSHAW_CURTIS.nodes * (end - start)
        points = np.clip(centre + scale * np.sinh(u), lower, upper)
        points[0], points[-1] = lower, upper
        middle = snap(points[len(points) // 2], self.measure)
        stretch = scale * np.cosh(u)
        if not self.step:
            # A point mass at the upper end belongs to the next panel.
            heights = self._heights(rows, lower, np.minimum(points, np.nextafter(upper, lower)))
            return *CLENSHAW_CURTIS(heights * stretch, end - start), middle

        # A short stretch of the lattice is summed. A long one is the integral of the line
        # through its points, plus half the difference of its ends.
        steps = np.arange(len(points))[:, None]
        n_steps = np.rint((upper - lower) / self.step)
        short, long = n_steps <= len(points), n_steps > len(points)
        left = np.where(short, lower + steps * self.step, self._floor(points))
        heights = self._heights(rows, lower, left)
        value, error = self.step * (heights * (steps < n_steps)).sum(axis=0), np.zeros(len(rows))
        if long.any():
            right = self._heights(rows[long], lower[long], left[:, long] + self.step)
            share = np.clip((points - left)[:, long] / self.step, 0, 1)
            line = (1 - share) * heights[:, long] + share * right
            area, error[long] = CLENSHAW_CURTIS(line * stretch[:, long], (end - start)[long])
            value[long] = area + self.step * (line[0] - line[-1]) / 2
            # A few kinks can fool the estimate of the error, and are cheap to sum instead.
            varies = np.abs(line[0] - line[-1]) > 0
            error[long] = np.where(varies & (n_steps[long] < 256), np.inf, error[long])
        return value, error, middle

    def _heights(self, rows: Vector, lower: Vector, points: Matrix) -> Matrix:
        out = np.empty(points.shape)
        for above in (False, True):
            if (chosen := (lower >= self.cut[rows]) == above).any():
                out[:, chosen] = self.side(points[:, chosen], above, rows[chosen])
        return out

    def _floor(self, points: Array) -> Array:
        return snap(points - self.step / 2, self.measure)
