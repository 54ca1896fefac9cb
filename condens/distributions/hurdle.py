"""Point masses beside a continuous distribution, and the levels of a factor."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution, Measure
from condens.distributions.tails import Tails, TwoTailed, invert, tails


class Hurdle(TwoTailed):
    """`chances` has a column for each of the sorted `atoms`, and a last one for `rest`."""

    def __init__(self, rest: Distribution, atoms: tuple[float, ...], chances: Matrix) -> None:
        self.rest, self.chances, self.measure = rest, chances, Measure(atoms=atoms)

    def __len__(self) -> int:
        return len(self.chances)

    def _take(self, rows: Vector) -> Hurdle:
        return Hurdle(self.rest._take(rows), self.measure.atoms, self.chances[rows])

    def _atoms(self) -> zip[tuple[float, Vector]]:
        return zip(self.measure.atoms, self.chances.T[:-1], strict=True)

    def tails(self, y: Array) -> Tails:
        below, above = (self.chances[:, -1] * each for each in tails(self.rest, y))
        for atom, chance in self._atoms():
            below, above = below + chance * (y >= atom), above + chance * (y < atom)
        return below, above

    def invert(self, below: Array, above: Array) -> Array:
        shape = np.broadcast_shapes(below.shape, (len(self),))
        rest_below, rest_above, found = below, above, np.full(shape, np.nan)
        for atom, chance in self._atoms():
            top, over = self.tails(np.array([[atom]]))
            past = (below > top) | ((above == 0) & (over > 0))
            here = ~past & ((below >= top - chance) | (above == 0)) & np.isnan(found)
            found = np.where(here, atom, found)
            rest_below, rest_above = rest_below - chance * past, rest_above - chance * ~past
        share = self.chances[:, -1]
        levels = (np.clip(each / share, 0, 1) for each in (rest_below, rest_above))
        return np.where(np.isnan(found), invert(self.rest, *levels), found)

    def _logpdf(self, y: Array) -> Array:
        out = np.log(self.chances[:, -1]) + self.rest.logpdf(y)
        for atom, chance in self._atoms():
            out = np.where(y == atom, np.log(chance), out)
        return out

    def mean(self) -> Array:
        atoms = self.chances[:, :-1] @ np.array(self.measure.atoms)
        return atoms + self.chances[:, -1] * self.rest.mean()

    def var(self) -> Array:
        mean = self.mean()
        rest = self.chances[:, -1] * (self.rest.var() + (self.rest.mean() - mean) ** 2)
        return rest + sum(chance * (atom - mean) ** 2 for atom, chance in self._atoms())


class Levels(Distribution):
    """`chances` has a column for each level of a factor."""

    def __init__(self, chances: Matrix) -> None:
        self.chances, self.measure = chances, Measure(step=1.0, levels=chances.shape[1])

    def __len__(self) -> int:
        return len(self.chances)

    def _take(self, rows: Vector) -> Levels:
        return Levels(self.chances[rows])

    def _logpdf(self, y: Array) -> Array:
        known = (y >= 0) & (y < self.measure.levels) & (y == np.floor(y))
        chance = self.chances[np.arange(len(self)), np.where(known, y, 0).astype(int)]
        return np.where(known, np.log(chance), -np.inf)

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        draws, out = rng.random((size, len(self))), np.zeros((size, len(self)))
        for below in np.cumsum(self.chances, axis=1).T[:-1]:
            out += draws >= below
        return out

    def mean(self) -> Array:
        return self.chances @ np.arange(self.measure.levels)

    def var(self) -> Array:
        return self.chances @ np.arange(self.measure.levels) ** 2 - self.mean() ** 2
