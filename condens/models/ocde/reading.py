"""How a numeric response is read: its lattice, its point masses and its bounds."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.state import stored

MOST_STEPS = 200
MOST_ATOMS = 20
ATOM_ROWS, ATOM_SHARE = 5, 0.01
NEIGHBOURS = 3
HEAPS = (1, 5, 10, 100)
# Ties are a point mass if rounding alone would give so many with less than this probability.
CHANCE = 1e-6
CEILINGS = (1.0, 100.0)


@stored("ocde.reading")
class Reading:
    """What is known of one response column before any model is fitted.

    Attributes
    ----------
    resolution
        The width of the cell that a recorded value stands for; 0 if the values are exact.
    lower, upper
        The support, ends included.
    from_instrument
        Whether the measure is a given instrument's, which then models any point masses itself.
    """

    measure: Measure
    resolution: float
    lower: float
    upper: float
    from_instrument: bool = False

    def cells(self, y: Vector) -> tuple[Vector, Vector]:
        """The ends of the interval that each value stands for."""
        low, high = y - self.resolution / 2, y + self.resolution / 2
        if self.measure.discrete:
            return low, high
        return np.maximum(low, self.lower), np.minimum(high, self.upper)

    def is_atom(self, y: Vector) -> Vector:
        return np.isin(y, self.measure.atoms)


def read(y: Vector, weights: Vector, name: str, response: str, atoms: Any, support: Any) -> Reading:
    """Read a response. The last three arguments are those of `ocde`, already checked."""
    values, where, rows = np.unique(y, return_inverse=True, return_counts=True)
    step = lattice_step(values)
    whole = bool((values == np.rint(values)).all())
    listed = atoms is not None and not isinstance(atoms, str)
    if response == "discrete" or (
        response == "auto" and whole and np.ptp(values) < MOST_STEPS and not listed
    ):
        if not (whole or step):
            raise InputError(
                f'response="discrete" needs evenly spaced values, but those of {name} are not.\n'
                'Round it, make it a factor, or use response="continuous".'
            )
        measure = Measure(1.0) if whole else Measure(step, float(values[np.abs(values).argmin()]))
        return Reading(measure, measure.step or 0, *(support or bounds(y, ())))
    if isinstance(atoms, str):
        atoms = _atoms(values, rows, np.bincount(where, weights) / weights.sum(), step)
    atoms = tuple(sorted(map(float, atoms or ())))
    others = ~np.isin(values, atoms)
    # A few distinct values lie on some lattice by chance. Only ties show that they were rounded.
    tied = others.sum() > 1 and rows[others].mean() > 1.1
    resolution = lattice_step(values[others]) if tied else 0.0
    return Reading(Measure(atoms=atoms), resolution, *(support or bounds(y, atoms)))


def lattice_step(values: Vector) -> float:
    """The spacing of the lattice that holds all these sorted, distinct values; else 0."""
    gaps = np.diff(values)
    noise = 8 * np.spacing(np.abs(values).max())
    gaps = gaps[gaps > noise]
    if not len(gaps) or gaps.min() < 100 * noise:
        return 0.0
    multiples = gaps / gaps.min()
    if (np.abs(multiples - np.rint(multiples)) > 1e-3 * np.sqrt(multiples).clip(max=30)).any():
        return 0.0
    step = float(gaps.sum() / np.rint(multiples).sum())
    short = float(f"{step:.4g}")
    return short if abs(short - step) < 1e-6 * step else step


def _atoms(values: Vector, rows: Vector, shares: Vector, step: float) -> list[float]:
    """The frequent values that rounding does not explain."""
    frequent = np.flatnonzero((rows >= ATOM_ROWS) & (shares >= ATOM_SHARE))
    found = []
    for i in frequent[np.argsort(-shares[frequent], kind="stable")]:
        gaps = np.abs(values - values[i])
        near = np.argsort(gaps, kind="stable")[1 : 2 * NEIGHBOURS + 1]
        if step:
            # The next value can rightly be about as frequent, however fast the rest fall away.
            # So can the next round number, where only some rows were recorded finely.
            strides = [k for k in HEAPS if k == 1 or round(values[i] / step) % k == 0]
            adjacent = rows[np.isin(np.rint(gaps / step), strides)].max(initial=0)
            expected = max(adjacent, rows[near].sum() * step / np.ptp(values[np.r_[near, i]]))
        else:
            expected = np.median(rows[near]) - 1
        stands_out = rows[i] >= 3 * expected and special.pdtrc(rows[i] - 1, expected) < CHANCE
        if stands_out or (not step and len(values) <= MOST_ATOMS):
            found.append(float(values[i]))
    if step and np.ptp(values) < MOST_STEPS * step:
        # A coarse lattice has a peak that is no point mass. Only its ends can be.
        found = [each for each in found if each in (values[0], values[-1]) and len(values) > 10]
    return found[:MOST_ATOMS]


def bounds(y: Vector, atoms: tuple[float, ...]) -> tuple[float, float]:
    """A response keeps its sign, and stops at a top code or at a 1 or 100 that it crowds."""
    low, high = float(y.min()), float(y.max())
    lower, upper = 0.0 if low >= 0 else -np.inf, 0.0 if high <= 0 else np.inf
    if np.isin(y, (0, 1)).all():
        upper = 1.0
    elif low >= 0:
        upper = next((each for each in CEILINGS if _crowds(y, each)), upper)
    return low if low in atoms else lower, high if high in atoms else upper


def _crowds(y: Vector, ceiling: float) -> bool:
    """Whether no row exceeds the ceiling, though an exponential tail would put several there."""
    top = np.sort(y)[-max(len(y) // 8, 5) :]
    if top[-1] > ceiling or len(y) < 20:
        return False
    excess = (top - top[0]).mean()
    if excess == 0:
        return bool(top[0] == ceiling)
    return bool(len(top) * np.exp(-(ceiling - top[0]) / excess) > 3)
