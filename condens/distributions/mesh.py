"""Each row's support cut into cells, finer where it has more probability."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Matrix
from condens.distributions.base import Distribution
from condens.distributions.distinct import distinct_rows

# The mesh leaves out this much of each unbounded tail.
TAIL = 1e-9
# The first cells end at these quantiles. Each is cut into FIRST_PARTS, and in every later round
# the heaviest CELLS_A_ROUND are cut again.
INNER_LEVELS = np.array([1e-4, 0.02, 0.3, 0.7, 0.98, 1 - 1e-4])[:, None]
FIRST_PARTS, CELLS_A_ROUND = 8, 12
# A lattice of up to this many steps gets a cell for each.
LONGEST_LISTED_LATTICE = 512


@dataclass(frozen=True)
class Mesh:
    """Cells ``(edges[i], edges[i + 1]]``, with a column for each row. Empty cells come last.

    It is refined with the CDF alone, which cannot step over a narrow peak as the density can, and
    costs a fraction of a mixture's quantile function.

    Attributes
    ----------
    atoms, atom_masses
        Each point mass and its probability, which the cells leave out.
    below
        The probability at or below each edge, without the point masses.
    """

    distribution: Distribution
    atoms: Matrix
    atom_masses: Matrix
    edges: Matrix
    below: Matrix

    @classmethod
    def of(cls, distribution: Distribution, rounds: int = 4) -> Mesh:
        """Cut ordered distributions into 56 cells, and 36 more for each round."""
        first, position = distinct_rows(distribution)
        if len(first) < len(distribution):
            shared = cls.of(distribution[first], rounds)
            matrices = shared.atoms, shared.atom_masses, shared.edges, shared.below
            return cls(distribution, *(each[:, position] for each in matrices))
        measure = distribution.measure
        edges = spanning_quantiles(distribution)
        listed = False
        if measure.step is not None:
            edges[0] -= measure.step
            steps = round((edges[-1] - edges[0]).max() / measure.step)
            listed = steps <= LONGEST_LISTED_LATTICE
            if listed:
                offsets = measure.step * np.arange(steps + 1)[:, None]
                edges = np.minimum(edges[0] + offsets, edges[-1])
        atoms = distribution.atoms()
        empty = np.empty((0, len(distribution)))
        mesh = cls(distribution, atoms, distribution.mass(atoms), empty, empty)._with(edges)
        if listed:
            return mesh
        mesh = mesh.split(mesh.mass, len(edges) - 1, parts=FIRST_PARTS)
        for _ in range(rounds):
            mesh = mesh.split(mesh.mass, CELLS_A_ROUND)
        return mesh

    @property
    def mass(self) -> Matrix:
        return np.maximum(np.diff(self.below, axis=0), 0)

    @property
    def width(self) -> Matrix:
        return np.diff(self.edges, axis=0)

    @property
    def log_density(self) -> Matrix:
        """The log of each cell's mean density."""
        mass, width = self.mass, self.width
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(width > 0, np.log(mass) - np.log(width), -np.inf)

    def split(self, priority: Matrix, cells: int, parts: int = 4) -> Mesh:
        """Cut each row's `cells` cells of highest priority into equal parts."""
        width = self.width
        divisible = width > 1.5 * (self.distribution.measure.step or 0)
        if not divisible.any():
            return self
        chosen = np.argsort(np.where(divisible, -priority, np.inf), axis=0, kind="stable")[:cells]
        start, width = (np.take_along_axis(each, chosen, 0) for each in (self.edges, width))
        fractions = np.arange(1, parts)[:, None, None] / parts
        return self._with((start + fractions * width).reshape(-1, len(self.distribution)))

    def _with(self, points: Matrix) -> Mesh:
        """The mesh with these further edges."""
        measure = self.distribution.measure
        if measure.step is None:
            below = self.distribution.cdf(points)
        else:
            points = measure.nearest(points)
            below = self.distribution.cdf(points + measure.step / 2)
        for atom, mass in zip(self.atoms, self.atom_masses, strict=True):
            below = below - mass * (points >= atom)
        edges, below = _sorted(np.vstack([self.edges, points]), np.vstack([self.below, below]))
        repeated = np.diff(edges, axis=0, prepend=-np.inf) == 0
        edges, below = _sorted(
            np.where(repeated, edges[-1], edges), np.where(repeated, below[-1], below)
        )
        used = max(2, (~repeated).sum(axis=0).max())
        return replace(self, edges=edges[:used], below=below[:used])


def spanning_quantiles(distribution: Distribution) -> Matrix:
    """Return a few quantiles of each row in order, from one end to the other, all finite."""
    ends = distribution.ppf([[0], [1]])
    for end, level in zip(ends, (TAIL, 1 - TAIL), strict=True):
        unbounded = np.isinf(end) | distribution.measure.discrete
        if unbounded.any():
            end[unbounded] = distribution[unbounded].ppf(level)
    if distribution.measure.discrete:
        # Probabilities that fall from the first point peak there, however little that point has.
        first = distribution.ppf(0)
        first = np.where(np.isfinite(first), first, ends[0])
        is_peak = distribution.logpdf(first) >= distribution.logpdf(ends[0])
        ends[0] = np.where(is_peak, first, ends[0])
    edges = np.vstack([ends[0], distribution.ppf(INNER_LEVELS), ends[1]])
    # A heavy tail's far quantiles can overflow.
    return np.clip(edges, -1e300, 1e300)


def _sorted(edges: Matrix, below: Matrix) -> tuple[Matrix, Matrix]:
    order = np.argsort(edges, axis=0, kind="stable")
    return np.take_along_axis(edges, order, 0), np.take_along_axis(below, order, 0)
