"""Point masses beside a continuous distribution."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.measure import Measure


class Hurdle(Distribution):
    """`probabilities` has a column for each of the sorted `atoms`, and a last one for `rest`."""

    def __init__(self, rest: Distribution, atoms: tuple[float, ...], probabilities: Matrix) -> None:
        self.rest, self.probabilities, self.measure = rest, probabilities, Measure(atoms=atoms)
        self.of_rest = probabilities[:, -1]
        self.masses = list(zip(atoms, probabilities.T[:-1], strict=True))

    def __len__(self) -> int:
        return len(self.probabilities)

    def _take(self, rows: Vector) -> Hurdle:
        return Hurdle(self.rest._take(rows), self.measure.atoms, self.probabilities[rows])

    def _logpdf(self, y: Array) -> Array:
        out = np.log(self.of_rest) + self.rest._logpdf(y)
        for atom, mass in self.masses:
            out = np.where(y == atom, np.log(mass), out)
        return out

    def _cdf(self, y: Array) -> Array:
        below = self.of_rest * self.rest._cdf(y)
        for atom, mass in self.masses:
            below = below + mass * (y >= atom)
        return below

    def _sf(self, y: Array) -> Array:
        above = self.of_rest * self.rest._sf(y)
        for atom, mass in self.masses:
            above = above + mass * (y < atom)
        return above

    def _ppf(self, p: Array) -> Array:
        return self._invert(p, 1 - p)

    def _invert(self, below: Array, above: Array) -> Array:
        """A level within an atom's step gives that atom, and any other a quantile of the rest."""
        at_atom = np.full(np.broadcast_shapes(below.shape, (len(self),)), np.nan)
        rest_below, rest_above = below, above
        # Rounding in the rest must not put a quantile below an atom that its level has passed.
        floor = np.full(at_atom.shape, -np.inf)
        for atom, mass in self.masses:
            top, beyond = self._tails(np.array([[atom]]))
            passed = (below > top) | ((above == 0) & (beyond > 0))
            within = ~passed & ((below >= top - mass) | (above == 0))
            at_atom = np.where(within & np.isnan(at_atom), atom, at_atom)
            floor = np.where(passed & (mass > 0), np.maximum(floor, atom), floor)
            rest_below = rest_below - np.where(passed, mass, 0)
            rest_above = rest_above - np.where(passed, 0, mass)
        of_rest = np.where(self.of_rest > 0, self.of_rest, 1)
        levels = (np.clip(each / of_rest, 0, 1) for each in (rest_below, rest_above))
        return np.where(np.isnan(at_atom), np.maximum(self.rest._invert(*levels), floor), at_atom)

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        draws, levels = self.rest._rvs(size, rng), rng.random((size, len(self)))
        for atom, mass in self.masses:
            draws = np.where((levels >= 0) & (levels < mass), atom, draws)
            levels = levels - mass
        return draws

    def mean(self) -> Array:
        of_atoms = self.probabilities[:, :-1] @ np.array(self.measure.atoms)
        return of_atoms + self._weigh_rest(self.rest.mean())

    def _weigh_rest(self, moment: Array) -> Array:
        """A rest of probability 0 adds nothing, even if its moment is infinite."""
        return self.of_rest * np.where(self.of_rest > 0, moment, 0)

    def var(self) -> Array:
        mean = self.mean()
        with np.errstate(invalid="ignore", over="ignore"):
            spread = self._weigh_rest(self.rest.var() + (self.rest.mean() - mean) ** 2)
            spread += sum(mass * (atom - mean) ** 2 for atom, mass in self.masses)
        return np.where(np.isinf(mean), np.inf, spread)
