"""Modes and highest-density regions of any distribution of one number."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.mesh import LONGEST_LISTED_LATTICE, TAIL, Mesh

Region = list[tuple[float, float]]

# The mesh is refined this many times, each time in this many cells about a region's ends or a peak.
ROUNDS, CELLS_A_ROUND = 8, 8
# Above this level the tails that the mesh leaves out would matter.
HIGHEST_LEVEL = 1 - 4 * TAIL
# A gap in a region is closed if it holds less than this probability, and its log density is within
# the second of the region's lowest.
NARROWEST_GAP, SHALLOWEST_DIP = 1e-4, 0.01
# A point mass with less probability than this is no likely value, and enters no region.
LEAST_ATOM = 1e-4
# Log densities are ranked to six decimals.
RANKED_PRECISION = 1e6
CLIMBING_ROUNDS = 10
# A point mass is the mode if it is this probable, relative to the whole continuous part.
MODAL_ATOM = 0.1


def mode(distribution: Distribution) -> Vector:
    """Return each row's point of highest density, or a factor's most probable position."""
    measure = distribution.measure
    if measure.levels:
        return distribution.logpdf(np.arange(measure.levels)[:, None]).argmax(axis=0)
    mesh = Mesh.of(distribution)
    for _ in range(ROUNDS if measure.discrete else 2):
        mesh = mesh.split(mesh.log_density, CELLS_A_ROUND)
    rows = np.arange(len(distribution))
    if measure.discrete:
        return _lattice_mode(mesh)
    best = _rank(mesh).argmax(axis=0)
    lower = mesh.edges[np.maximum(best - 2, 0), rows]
    upper = mesh.edges[np.minimum(best + 3, len(mesh.edges) - 1), rows]
    peak = _climb(distribution, lower, upper)
    if not len(mesh.atoms):
        return peak
    modal = mesh.atom_masses.max(axis=0) >= MODAL_ATOM * (1 - mesh.atom_masses.sum(axis=0))
    return np.where(modal, mesh.atoms[mesh.atom_masses.argmax(axis=0), rows], peak)


def highest_density(distribution: Distribution, level: float) -> list[Region]:
    """Return each row's shortest set of probability `level`, as closed intervals in order.

    Point masses have no length, so they enter first, each as an interval of one point. A level of
    1 gives the whole line.
    """
    if level >= HIGHEST_LEVEL:
        return [[(-np.inf, np.inf)] for _ in range(len(distribution))]
    mesh = Mesh.of(distribution)
    for _ in range(ROUNDS):
        mesh = mesh.split(_border_mass(mesh, _mass_ahead(mesh) < level), CELLS_A_ROUND)
    inside = (_mass_ahead(mesh) < level) & (mesh.mass > 0)
    atoms_inside = (_ahead(mesh.atom_masses, mesh.atom_masses) < level) & (
        mesh.atom_masses > LEAST_ATOM
    )
    measure = distribution.measure
    if not measure.discrete:
        inside |= _cracks(mesh, inside)
    changes = np.diff(inside.astype(int), axis=0, prepend=0, append=0)
    starts = measure.nearest(mesh.edges + (measure.step or 0))
    regions = []
    for row in range(len(distribution)):
        lower = starts[changes[:, row] == 1, row].tolist()
        upper = mesh.edges[changes[:, row] == -1, row].tolist()
        region = list(zip(lower, upper, strict=True))
        for atom, wanted in zip(mesh.atoms[:, row], atoms_inside[:, row], strict=True):
            if wanted and not any(a <= atom <= b for a, b in region):
                region.append((float(atom), float(atom)))
        regions.append(sorted(region))
    return regions


def entry_level(distribution: Distribution, y: Vector) -> Vector:
    """Return the level above which each row's highest-density region holds its `y`."""
    measure, rows = distribution.measure, np.arange(len(y))
    possible = distribution.logpdf(y) > -np.inf
    y = measure.nearest(y)
    mesh = Mesh.of(distribution)
    for _ in range(ROUNDS):
        cell, rank = _cell_of(mesh, y), _rank(mesh)
        priority = _border_mass(mesh, rank > rank[cell, rows])
        priority[cell, rows] = np.inf
        mesh = mesh.split(priority, CELLS_A_ROUND)
    covered = (y >= measure.nearest(mesh.edges[0] + (measure.step or 0))) & (y <= mesh.edges[-1])
    levels = np.where(covered & possible, _mass_ahead(mesh)[_cell_of(mesh, y), rows], 1.0)
    ahead = np.where(mesh.atom_masses > LEAST_ATOM, _ahead(mesh.atom_masses, mesh.atom_masses), 1.0)
    for atom, level in zip(mesh.atoms, ahead, strict=True):
        levels = np.where(y == atom, level, levels)
    return levels


def _lattice_mode(mesh: Mesh) -> Vector:
    """The end of the densest cell, improved by the probabilities themselves on a long lattice.

    There, differences of the CDF have too few digits to tell neighbouring points apart.
    """
    distribution, step = mesh.distribution, mesh.distribution.measure.step
    assert step is not None
    peak = mesh.edges[mesh.log_density.argmax(axis=0) + 1, np.arange(len(distribution))]
    first, last = distribution.measure.nearest(mesh.edges[0] + step), mesh.edges[-1]
    long = last - first > LONGEST_LISTED_LATTICE * step
    if not long.any():
        return peak
    part, best, columns = distribution[long], peak[long], np.arange(long.sum())
    # The peak so far comes first, so that it stays unless another point is more probable.
    offsets = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4])[:, None]
    stride = (last - first)[long] / LONGEST_LISTED_LATTICE
    while (stride > step / 4).any():
        points = part.measure.nearest(best + offsets * stride)
        best, stride = points[part.logpdf(points).argmax(axis=0), columns], stride / 4
    peak[long] = np.where(part.logpdf(first[long]) >= part.logpdf(best), first[long], best)
    return peak


def _climb(distribution: Distribution, lower: Vector, upper: Vector) -> Vector:
    """Find the density's peak within a bracket, which each round shrinks fourfold."""
    # From the middle outwards, so that a flat top gives its middle.
    fractions = np.array([4, 3, 5, 2, 6, 1, 7, 0, 8])[:, None] / 8
    for _ in range(CLIMBING_ROUNDS):
        points = (1 - fractions) * lower + fractions * upper
        heights = distribution.logpdf(points)
        heights[distribution.has_mass(points)] = -np.inf
        peak = points[heights.argmax(axis=0), np.arange(len(lower))]
        reach = (upper - lower) / 8
        lower, upper = np.maximum(lower, peak - reach), np.minimum(upper, peak + reach)
    return peak


def _rank(mesh: Mesh) -> Matrix:
    """Order cells by density, and on a plateau by nearness to the median.

    Without the rounding, errors in the last digit would scatter a flat density's region.
    """
    middle = (mesh.below[1:] + mesh.below[:-1]) / 2
    return np.rint(mesh.log_density * RANKED_PRECISION) - np.abs(middle - mesh.below[-1] / 2)


def _ahead(rank: Matrix, mass: Matrix) -> Matrix:
    """Sum, for each entry, the masses that outrank it."""
    order = np.argsort(-rank, axis=0, kind="stable")
    ranked = np.take_along_axis(mass, order, 0)
    out = np.empty_like(mass)
    np.put_along_axis(out, order, ranked.cumsum(axis=0) - ranked, 0)
    return out


def _mass_ahead(mesh: Mesh) -> Matrix:
    return mesh.atom_masses.sum(axis=0) + _ahead(_rank(mesh), mesh.mass)


def _border_mass(mesh: Mesh, inside: Matrix) -> Matrix:
    """The mass of the cells on either side of a region's ends, and 0 for the others."""
    change = np.diff(inside, axis=0, prepend=False, append=False)
    return mesh.mass * (change[1:] | change[:-1])


def _cracks(mesh: Mesh, inside: Matrix) -> Matrix:
    """The cells of gaps that only rounding opened: of next to no mass, yet no dip in density."""
    mass, density = mesh.mass, mesh.log_density
    high = density > np.where(inside, density, np.inf).min(axis=0) - SHALLOWEST_DIP
    # The mass from each cell to the region on either side, which a dip or an end raises above 1.
    cost = np.where(inside, 0, np.where(high, mass, 1.0))
    reach = []
    for way in (1, -1):
        walked = 1 + cost[::way].cumsum(axis=0)
        reach.append((walked - np.maximum.accumulate(walked * inside[::way], axis=0))[::way])
    return reach[0] + reach[1] < NARROWEST_GAP


def _cell_of(mesh: Mesh, y: Vector) -> Vector:
    return np.clip((mesh.edges < y).sum(axis=0) - 1, 0, len(mesh.edges) - 2)
