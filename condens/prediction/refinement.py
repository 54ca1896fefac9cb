"""A grid made finer and wider until the trapezoid rule integrates some densities to 1."""

import math

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution, Measure

# A grid is kept if every integral is within the first of 1, and else refined to within the second.
GOOD_ENOUGH, TARGET = 0.02, 0.005
# Errors that cancel for one row would not for its neighbours, so their sizes may total only this.
MOST_ABSOLUTE_ERROR = 0.05
# A cell is cut if its error exceeds this fraction of its probability, plus the second.
CELL_TOLERANCE, NEGLIGIBLE_ERROR = 0.003, 1e-5
# A refined grid leaves out at most this much of each tail, or the second on a lattice.
TAIL, LATTICE_TAIL = 1e-3, 1e-4
MOST_POINTS = 4096
MOST_ROUNDS = 150
# The first rounds also halve this many cells to each side, for rows like those that are seen.
EVEN_ROUNDS, NEIGHBOURS = 3, 6
# Later, a cell whose error is over this fraction of its probability is cut in four.
GROSS_ERROR = 0.3
# A grid with too many points loses up to this fraction of the excess in each round.
DROPPED_FRACTION = 0.2


def trapezoid_weights(points: Vector, measure: Measure) -> Vector:
    """Each point's weight in the integral of a density.

    A point mass has the weight 1, and so has each point of a lattice that skips none.
    """
    if measure.step is not None:
        gaps = np.concatenate([[1], np.diff(points) / measure.step, [1]])
        return (gaps[1:] + gaps[:-1]) / 2
    weights, is_atom = np.ones(len(points)), measure.has_mass(points)
    gaps = np.concatenate([[0], np.diff(points[~is_atom]), [0]])
    weights[~is_atom] = (gaps[1:] + gaps[:-1]) / 2
    return weights


def refined(points: Vector, distribution: Distribution) -> Vector:
    """Return `points`; or as many, evenly over a wider range; or else as many more as needed."""
    measure = distribution.measure
    with np.errstate(over="ignore", invalid="ignore"):
        if _worst_error(points, distribution) <= GOOD_ENOUGH:
            return points
        widened = _widened(points, distribution)
        if not (measure.discrete or measure.atoms):
            even = np.linspace(widened[0], widened[-1], len(points))
            if _worst_error(even, distribution) <= GOOD_ENOUGH:
                return even
    return refined_within(widened, distribution)


def refined_within(points: Vector, distribution: Distribution) -> Vector:
    """Add points until the rule gives each row the probability that it has within their range."""
    with np.errstate(over="ignore", invalid="ignore"):
        table = _Table(distribution, points)
        for round_number in range(MOST_ROUNDS):
            if not table.refine(evenly=round_number < EVEN_ROUNDS):
                break
    return _with_atoms_enclosed(table.points, distribution.measure)


def limited(points: Vector, finer: Vector, distribution: Distribution, size: int) -> Vector:
    """As `refined`, within `size` points and any point masses. `finer` has been refined already."""
    measure = distribution.measure
    points = np.union1d(points, measure.atoms)
    even = np.union1d(measure.nearest(np.linspace(finer[0], finer[-1], size)), measure.atoms)
    with np.errstate(over="ignore", invalid="ignore"):
        for each in (points, even):
            if _worst_error(each, distribution) <= GOOD_ENOUGH:
                return each
        table = _Table(distribution, np.setdiff1d(finer, measure.atoms))
        while len(table.points) > size:
            table.coarsen(math.ceil(DROPPED_FRACTION * (len(table.points) - size)))
        uneven = np.union1d(table.points, measure.atoms)
        return min(points, even, uneven, key=lambda each: _worst_error(each, distribution))


def _worst_error(points: Vector, distribution: Distribution) -> float:
    integrals = trapezoid_weights(points, distribution.measure) @ distribution.pdf(points[:, None])
    return float(np.nan_to_num(np.abs(integrals - 1), nan=np.inf).max())


def _widened(points: Vector, distribution: Distribution) -> Vector:
    """Add the farthest tails; on a lattice, every point of the rows that have few enough."""
    measure = distribution.measure
    if measure.period:
        return points
    tail = LATTICE_TAIL if measure.discrete else TAIL
    low, high = distribution.ppf(np.array([[tail], [1 - tail]]))
    ends = np.concatenate([low, high])
    ends = ends[np.isfinite(ends)]
    points = np.union1d(points, [ends.min(initial=points[0]), ends.max(initial=points[-1])])
    if measure.step is None:
        return points
    for row in np.argsort(high - low, kind="stable"):
        steps = (high[row] - low[row]) / measure.step
        if not steps < MOST_POINTS:
            break
        listed = measure.nearest(low[row] + measure.step * np.arange(round(steps) + 1))
        # Some room is left for the wider rows.
        if len(joined := np.union1d(points, listed)) > 0.75 * MOST_POINTS:
            break
        points = joined
    return points


def _with_atoms_enclosed(points: Vector, measure: Measure) -> Vector:
    """Give each point mass a neighbour as near on one side as on the other.

    A pole beside it would otherwise be spread over the wider cell when its column is left out.
    """
    for atom in measure.atoms:
        gap = np.abs(points[points != atom] - atom).min()
        points = np.union1d(points, [atom - gap, atom + gap])
    return points


class _Table:
    """The densities and CDFs at the points so far, as points by rows, without any point masses."""

    def __init__(self, distribution: Distribution, points: Vector) -> None:
        self.distribution, self.measure = distribution, distribution.measure
        self.atoms = distribution.atoms()
        self.masses = distribution.mass(self.atoms)
        self.points = points
        self.density, self.below = self._evaluate(points)

    def _evaluate(self, points: Vector) -> tuple[Matrix, Matrix]:
        column = points[:, None]
        density, below = self.distribution.pdf(column), self.distribution.cdf(column)
        for atom, mass in zip(self.atoms, self.masses, strict=True):
            density[column == atom] = 0
            below -= mass * (column >= atom)
        if period := self.measure.period:
            # The CDF describes the turn about the mean, which need not be the grid's.
            below += self.distribution.cdf(column - period) + self.distribution.cdf(column + period)
        if self.measure.discrete:
            # The trapezoid rule gives half of a point's probability to the cell on either side.
            below -= density / 2
        return density, below

    def refine(self, *, evenly: bool) -> bool:
        """Cut the cells in which the rule errs for an unresolved row. Return whether any were."""
        widths, mass = np.diff(self.points), np.diff(self.below, axis=0)
        errors = self._errors(cells=1)
        sizes = np.abs(errors)
        resolved = (np.abs(errors.sum(0)) <= TARGET) & (sizes.sum(0) <= MOST_ABSOLUTE_ERROR)
        sizes[(sizes <= CELL_TOLERANCE * mass + NEGLIGIBLE_ERROR) | resolved] = 0

        worst = sizes.max(axis=1)
        wanted = worst > 0
        if evenly:
            reach = np.convolve(wanted, np.ones(2 * NEIGHBOURS + 1))[NEIGHBOURS:-NEIGHBOURS]
            wanted = reach > 0
        cells = np.flatnonzero(wanted)
        cells = cells[np.argsort(-worst[cells], kind="stable")]
        cuts = self.points[cells, None] + widths[cells, None] * np.array([0.5, 0.25, 0.75])
        is_gross = (sizes[cells] > GROSS_ERROR * np.abs(mass[cells])).any(axis=1, keepdims=True)
        cuts = self.measure.nearest(np.where(is_gross & (not evenly), cuts, cuts[:, :1]).ravel())
        new = pd.unique(cuts[~np.isin(cuts, self.points)])[: max(MOST_POINTS - len(self.points), 0)]
        if len(new):
            self._add(new)
        return len(new) > 0

    def coarsen(self, count: int) -> None:
        """Drop up to `count` inner points: those without which the rule errs least."""
        cost = np.nan_to_num(np.abs(self._errors(cells=2)).max(axis=1), nan=np.inf)
        cheapest = np.sort(np.argsort(cost, kind="stable")[:count])
        # A point's cost holds only while its neighbours stay.
        dropped = 1 + cheapest[~np.isin(cheapest - 1, cheapest)]
        self.points = np.delete(self.points, dropped)
        self.density = np.delete(self.density, dropped, axis=0)
        self.below = np.delete(self.below, dropped, axis=0)

    def _errors(self, cells: int) -> Matrix:
        """The error of one trapezoid over each run of this many cells."""
        widths = (self.points[cells:] - self.points[:-cells]) / (self.measure.step or 1)
        heights = self.density[cells:] / 2 + self.density[:-cells] / 2
        return heights * widths[:, None] - (self.below[cells:] - self.below[:-cells])

    def _add(self, new: Vector) -> None:
        new = np.sort(new)
        positions = np.searchsorted(self.points, new)
        density, below = self._evaluate(new)
        self.points = np.insert(self.points, positions, new)
        self.density = np.insert(self.density, positions, density, axis=0)
        self.below = np.insert(self.below, positions, below, axis=0)
