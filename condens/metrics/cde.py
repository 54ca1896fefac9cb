"""The CDE loss: the integrated squared error of a density, less a constant of the true one."""

from functools import partial

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.distinct import in_distinct_rows
from condens.distributions.mesh import CELLS_A_ROUND, Mesh, spanning_quantiles
from condens.metrics.quadrature import FEJER, PanelIntegrals, integrate
from condens.observations import Observations

# The relative error allowed in each panel of the integral.
TOLERANCE = 1e-5
# The rounds of refinement of the mesh over which a lattice's probabilities are summed.
MESH_ROUNDS = 20
# If more of the integral than this never converges, the density has a pole whose square has no
# integral.
MOST_UNCONVERGED = 0.01
# A panel is halved if its nodes miss more probability than this: they can step over a narrow peak.
MOST_MISSED_PROBABILITY = 1e-4
# Towards a pole, panels shrink geometrically in this many steps, to this fraction of the first, or
# to this many floats. The rest is integrated as a power.
POLE_PANELS, NEAREST_FRACTION, NEAREST_FLOATS = 40, 1e-120, 2**24
# A square that grows as t**(rate - 1) towards t = 0 has no integral unless the rate is above this.
LEAST_RATE = 1e-6
# A density is steep if its log rises by this from an edge to halfway between that and the end.
STEEP_RISE = 0.01
# Most Box-Cox normals have a pole at 0 whose square diverges only far below any recorded value.
# Such a pole is cut off at the first fraction of its distance from the bulk, if the square there,
# times both distances, is under the second.
FAINT_REACH, FAINT_SQUARE = 1e-6, 0.01


def cde_loss(distribution: Distribution, observations: Observations) -> Vector:
    """Return the integral of f**2, less 2 f(y). Probabilities are summed, not integrated."""
    square = in_distinct_rows(_integral_of_square, distribution)
    return square - 2 * np.where(np.isinf(square), 0, distribution.pdf(observations.y))


def _integral_of_square(distribution: Distribution) -> Vector:
    measure = distribution.measure
    if measure.levels:
        return (distribution.pdf(np.arange(measure.levels)[:, None]) ** 2).sum(axis=0)
    if measure.step is not None:
        mesh = Mesh.of(distribution)
        for _ in range(MESH_ROUNDS):
            mesh = mesh.split(_squares(mesh, measure.step), CELLS_A_ROUND)
        return _squares(mesh, measure.step).sum(axis=0)

    atoms = np.repeat(np.array(measure.atoms)[:, None], len(distribution), axis=1)
    edges = np.sort(np.vstack([spanning_quantiles(distribution), atoms]), axis=0)
    first, last = distribution.ppf(np.array([[0.0], [1.0]]))
    # A mixture of families on the line and on the positive numbers can have a pole at 0.
    poles = [
        _Pole(distribution, edges, np.where(np.isfinite(first), first, 0), side=1),
        _Pole(distribution, edges, np.where(np.isfinite(last), last, 1), side=-1),
    ]
    edges = np.sort(np.vstack([edges, *(pole.edges() for pole in poles)]), axis=0)
    rest = poles[0].rest + poles[1].rest
    wanted = (np.diff(edges, axis=0) > 0) & np.isfinite(rest)
    for pole in poles:
        wanted &= ~pole.covers(edges[:-1], edges[1:])
    total, unconverged = integrate(
        partial(_integrate_panels, distribution),
        edges,
        wanted=wanted,
        known=rest,
        tolerance=TOLERANCE,
    )
    of_density = np.where(unconverged > MOST_UNCONVERGED * total, np.inf, total)
    return of_density + (distribution.mass(distribution.atoms()) ** 2).sum(axis=0)


def _squares(mesh: Mesh, step: float) -> Matrix:
    """Each cell's sum of squared probabilities, were they equal at all its points of a lattice."""
    return mesh.mass**2 / np.maximum(mesh.width / step, 1)


class _Pole:
    """A point where the density may grow without bound, above it if `side` is 1 and else below.

    `rest` is the integral of the square over the `nearest` stretch, for the rows that are `steep`.
    """

    def __init__(self, distribution: Distribution, edges: Matrix, at: Vector, side: int) -> None:
        self.at, self.side, self.unused_edge = at, side, edges[0]
        distances = side * (edges - at)
        least = np.maximum(NEAREST_FLOATS * np.spacing(np.abs(at)), np.finfo(float).tiny)
        farthest = np.where(distances > 2 * least, distances, np.inf).min(axis=0)
        is_inside = np.isfinite(farthest) & (distances.min(axis=0) <= 0)
        self.farthest = np.where(is_inside, farthest, 2 * least)
        self.nearest = np.maximum(NEAREST_FRACTION * self.farthest, least)

        bulk = np.abs(np.median(distances, axis=0))
        cut = np.maximum(FAINT_REACH * bulk, least)
        probes = np.array(
            [-self.nearest, self.nearest, 2 * self.nearest, self.farthest / 2, self.farthest, cut]
        )
        across, inner, outer, halfway, at_edge, at_cut = distribution.logpdf(at + side * probes)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            rises = (inner - outer > STEEP_RISE) | (halfway - at_edge > STEEP_RISE)
            # The flank of a narrow peak rises too, but goes on rising across the point.
            self.steep = is_inside & rises & (inner - across > STEEP_RISE)
            rate = 1 - 2 * (inner - outer) / np.log(2)
            power = np.exp(np.log(self.nearest) + 2 * inner) / rate
            square_at_cut = np.exp(np.log(cut) + np.log(bulk) + 2 * at_cut)
        is_faint = (rate <= LEAST_RATE) & (square_at_cut < FAINT_SQUARE)
        self.nearest = np.where(is_faint, cut, self.nearest)
        rest = np.where(rate > LEAST_RATE, power, np.inf)
        self.rest = np.where(self.steep & ~is_faint & (inner > -np.inf), rest, 0)

    def edges(self) -> Matrix:
        if not self.steep.any():
            return np.empty((0, len(self.at)))
        distances = np.geomspace(self.nearest, self.farthest, POLE_PANELS)
        points = np.vstack([self.at, self.at + self.side * distances])
        return np.where(self.steep, points, self.unused_edge)

    def covers(self, lower: Matrix, upper: Matrix) -> Matrix:
        """Which panels lie within the nearest stretch."""
        distance = self.side * (lower / 2 + upper / 2 - self.at)
        return self.steep & (distance >= 0) & (distance < self.nearest)


def _integrate_panels(
    distribution: Distribution, rows: Vector, lower: Vector, upper: Vector
) -> PanelIntegrals:
    part = distribution[rows]
    width = upper - lower
    first, last = np.nextafter(lower, upper), np.nextafter(upper, lower)
    points = np.clip(lower + FEJER.nodes * width, first, last)
    heights = np.where(part.has_mass(points), 0, part.pdf(points))
    with np.errstate(over="ignore", invalid="ignore"):
        value, error = FEJER(heights**2, width)
        probability, _ = FEJER(heights, width)
        missed = part.cdf(last) - part.cdf(lower) - probability
    error = np.where(np.abs(missed) > MOST_MISSED_PROBABILITY, np.inf, error)
    return PanelIntegrals(value, error, lower + width / 2)
