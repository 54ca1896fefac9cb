"""Areas under the tails: the CDF below the median, and the survival function above."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.metrics.quadrature import PanelIntegrals, integrate
from condens.metrics.tail_integrand import (
    BULK_LEVELS,
    FIRST_EDGES,
    LARGEST_BULK,
    NEGLIGIBLE_ERROR,
    TailIntegrand,
    beyond_last_edge,
    positive_scale,
)

TOLERANCE = 1e-7


class TailAreas:
    """Each method takes points by rows, which lie on any lattice, and gives an area for each.

    The area between two neighbouring points is right to about `TOLERANCE` of its own size.
    """

    def __init__(self, distribution: Distribution) -> None:
        self.measure = distribution.measure
        levels = np.array([0, BULK_LEVELS[0], 0.5, BULK_LEVELS[1], 1])[:, None]
        self.first, *bulk, self.last = distribution.ppf(levels)
        low, self.median, high = np.clip(bulk, -LARGEST_BULK, LARGEST_BULK)
        sides = np.array([self.median - low, high - self.median])
        shorter = np.where(sides.min(axis=0) > 0, sides.min(axis=0), sides.max(axis=0))
        self.scale = np.minimum(positive_scale(distribution, shorter), LARGEST_BULK)
        self.integrand = TailIntegrand(distribution, self.median, self.median, self.scale, power=1)
        spread = self.measure.nearest(self.median + self.scale * np.sinh(FIRST_EDGES))
        self.edges = np.clip(spread, self.first, self.last)

    def from_median(self, points: Matrix) -> Matrix:
        """Between the median and points that all lie on one side of it."""
        is_below = bool((points < self.median).any())
        return self._accumulated(self.median, points, downwards=is_below)

    def below(self, points: Matrix) -> Matrix:
        """Under the CDF, up to points that are at most the median."""
        outermost = self.edges[[1, 0]]
        rest = self._beyond(outermost, self.integrand.below(outermost))
        return rest + self._accumulated(self.edges[0], points, downwards=False)

    def above(self, points: Matrix) -> tuple[Matrix, Vector]:
        """Under the survival function, from points that are at least the median.

        Also returns the part of that which lies beyond the last edge, and is extrapolated.
        """
        outermost = self.edges[-2:]
        rest = self._beyond(outermost, self.integrand.above(outermost))
        return rest + self._accumulated(self.edges[-1], points, downwards=True), rest

    def _beyond(self, edges: Matrix, heights: Matrix) -> Vector:
        return beyond_last_edge(np.abs(edges - self.median), heights, self.scale)

    def _accumulated(self, start: Vector, points: Matrix, *, downwards: bool) -> Matrix:
        """The area from `start` to each point, summed in that direction so that nothing cancels."""
        points = np.minimum(points, start) if downwards else np.maximum(points, start)
        order = np.argsort(-points if downwards else points, axis=0)
        cuts = np.vstack([start, np.take_along_axis(points, order, axis=0)])
        areas = self._between(cuts[::-1])[::-1] if downwards else self._between(cuts)
        out = np.empty(points.shape)
        np.put_along_axis(out, order, np.cumsum(areas, axis=0), axis=0)
        return out

    def _between(self, cuts: Matrix) -> Matrix:
        """The area between each two neighbours among increasing cuts."""
        n_rows = cuts.shape[1]
        cuts = np.clip(cuts, self.first, self.last)
        atoms = np.repeat(np.array(self.measure.atoms)[:, None], n_rows, axis=1)
        edges = np.vstack([cuts, np.clip(np.vstack([self.edges, atoms]), cuts[0], cuts[-1])])
        order = np.argsort(edges, axis=0, kind="stable")
        edges = np.take_along_axis(edges, order, axis=0)
        position, rows = np.nonzero(edges[1:] > edges[:-1])
        ends = edges[[position, position + 1], rows]
        # Each panel's place in the flattened result.
        cells = (np.cumsum(order < len(cuts), axis=0)[position, rows] - 1) * n_rows + rows
        size = (len(cuts) - 1) * n_rows

        # A tail is monotone, so a panel's ends bound its area.
        # Far out, a library may give NaN for a tail that has underflowed.
        heights = np.nan_to_num(self.integrand.heights(rows, ends[0], ends))
        least, most = np.sort(heights, axis=0) * np.ptp(ends, axis=0)
        least_total = np.bincount(cells, least, size)[cells]
        wanted = most - least > NEGLIGIBLE_ERROR * TOLERANCE * least_total

        def integrator(panels: Vector, lower: Vector, upper: Vector) -> PanelIntegrals:
            return self.integrand(rows[panels], lower, upper)

        totals, _ = integrate(
            integrator, ends, wanted=wanted[None], known=least_total, tolerance=TOLERANCE
        )
        areas = np.fmin(np.fmax(totals - least_total, least), most)
        return np.bincount(cells, areas, size).reshape(-1, n_rows)
