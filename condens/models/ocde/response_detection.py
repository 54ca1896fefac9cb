"""What a numeric response's values show: a lattice, rounding, point masses and bounds."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.models.ocde.response import TRANSFORMS, ResponseSpec
from condens.observations import MOST_STEPS, Observations
from condens.rounding import lattice_step

# The argument `atoms`, once checked: "auto", the point masses, or None.
Atoms: TypeAlias = str | tuple[float, ...] | None

# A few distinct values lie on some lattice by accident. Only ties show that they were rounded:
# more than this many rows to a value.
ROWS_A_ROUNDED_VALUE = 1.1
# Before a transform, the largest number is at most this many steps.
MOST_STEPS_BEFORE = 1e7

MOST_ATOMS = 20
# A point mass needs this many rows, and this fraction of the weight.
LEAST_ATOM_ROWS = 5
LEAST_ATOM_PROPORTION = 0.01
# It also needs this many times the rows that rounding would give it, and a Poisson p-value below
# this. What rounding would give is judged from so many of the nearest values.
ATOM_RATIO = 3
ATOM_P_VALUE = 1e-6
NEAREST_VALUES = 6
# Values are heaped on these multiples of the step when only some rows were recorded finely.
HEAPING_STRIDES = (5, 10, 100)
# Gaps are even if the larger is under this multiple of the smaller, as 0.07 is of 0.06.
UNEVENNESS = 1.25
# So many frequent values, each with even gaps to the next ones, are no accident.
LEAST_IN_A_ROW = 5
# A coarse lattice with no more values than this has no point masses, even at its ends.
FEW_VALUES = 10

# Proportions and percentages stop at these.
CEILINGS = (1.0, 100.0)
ROWS_FOR_A_CEILING = 20
# The tail that is extended to a ceiling is one row in so many, and at least so many rows.
TAIL_DIVISOR = 8
LEAST_TAIL_ROWS = 5
# A ceiling is real if the tail would have put more than this many rows past it.
MISSING_ROWS = 3


def detect_response(
    observations: Observations, kind: str, atoms: Atoms, support: tuple[float, float] | None
) -> ResponseSpec:
    """The last three arguments are `response`, `atoms` and `support` of `ocde`, already checked."""
    if observations.is_censored:
        return _detect_censored(observations, kind, atoms, support)
    y = observations.y
    values, positions, counts = np.unique(y, return_inverse=True, return_counts=True)
    looks_discrete = observations.is_discrete and not isinstance(atoms, tuple)
    if kind == "discrete" or (kind == "auto" and looks_discrete):
        measure = _lattice(observations, values)
        assert measure.step is not None
        return ResponseSpec(measure, measure.step, *(support or _detect_support(y, ())))

    rounded_before, numbers = _before_any_transform(values, counts)
    if isinstance(atoms, str):
        proportions = np.bincount(positions, observations.weights) / observations.weights.sum()
        atoms = tuple(values[_detect_atoms(numbers, counts, proportions)].tolist())
    measure = Measure(atoms=tuple(sorted(atoms or ())))
    others = ~measure.has_mass(values)
    is_tied = np.count_nonzero(others) > 1 and counts[others].mean() > ROWS_A_ROUNDED_VALUE
    resolution = lattice_step(numbers[others]) if is_tied else 0.0
    lower, upper = support or _detect_support(y, measure.atoms)
    return ResponseSpec(
        measure, resolution, lower, upper, rounded_before=rounded_before if resolution else None
    )


def _before_any_transform(values: Vector, counts: Vector) -> tuple[str | None, Vector]:
    """The transform that took these values off a lattice, if one did; and what they were."""
    if np.count_nonzero(counts > 1) > FEW_VALUES / 2 and not lattice_step(values):
        for name, (transform, inverse) in TRANSFORMS.items():
            with np.errstate(over="ignore", divide="ignore"):
                numbers = inverse(values)
                is_inverse = np.allclose(transform(numbers), values)
            # Beside a huge number, all small ones would seem to lie on its lattice.
            if (
                is_inverse
                and numbers.max() < MOST_STEPS_BEFORE * np.diff(numbers).min()
                and lattice_step(numbers)
            ):
                return name, numbers
    return None, values


def _detect_censored(
    observations: Observations, kind: str, atoms: Atoms, support: tuple[float, float] | None
) -> ResponseSpec:
    """Only the exact values show ties. Where a row was censored says nothing of the response."""
    exact = replace(observations.take(observations.is_exact), bounds=None, is_censored=False)
    if kind == "discrete":
        ends = observations.limits[np.isfinite(observations.limits)]
        on_lattice = exact if len(exact.distinct) > 1 else replace(exact, y=ends)
        measure = _lattice(on_lattice, on_lattice.distinct)
        assert measure.step is not None
        return ResponseSpec(measure, measure.step, *(support or support_of(observations, ())))

    if isinstance(atoms, tuple):
        _check_atoms_are_seen(observations, atoms)
    elif atoms == "auto" and len(exact.distinct) > FEW_VALUES:
        found = detect_response(exact, "continuous", atoms, support).measure.atoms
        atoms = tuple(atom for atom in found if not _hides(observations, atom).any()) or None
    else:
        atoms = None
    measure = Measure(atoms=atoms or ())
    lower, upper = support or support_of(observations, measure.atoms)
    if not len(exact):
        return ResponseSpec(measure, 0, lower, upper)
    of_exact = detect_response(exact, "continuous", atoms, support)
    return replace(of_exact, measure=measure, lower=lower, upper=upper)


def _hides(observations: Observations, atom: float) -> Vector:
    """The rows that do not show the point mass's probability: it may be theirs, or truncated."""
    lower, upper = observations.limits.T
    return ((lower < atom) & (atom <= upper)) | (observations.entry is not None)


def _check_atoms_are_seen(observations: Observations, atoms: tuple[float, ...]) -> None:
    for atom in atoms:
        if _hides(observations, atom).any():
            raise InputError(
                f"ocde() cannot fit a point mass at {atom:g}, since some rows are truncated, or "
                "censored where they could equal it.\n"
                'Leave out atoms=, or use response="discrete".'
            )


def support_of(observations: Observations, atoms: tuple[float, ...]) -> tuple[float, float]:
    """The support that the rows show. A censored one keeps its sign if its bounds all do."""
    if not observations.is_censored:
        return _detect_support(observations.y, atoms)
    low, high = observations.limits.T
    ends = observations.limits[np.isfinite(observations.limits)]
    censored = low < high
    # A row that is at most 0, as in a tobit model, is below it.
    lower = 0.0 if ends.min() >= 0 and (high[censored] > 0).all() else -np.inf
    upper = 0.0 if ends.max() <= 0 and (low[censored] < 0).all() else np.inf
    return (low.min() if low.min() in atoms else lower), (
        high.max() if high.max() in atoms else upper
    )


def _lattice(observations: Observations, values: Vector) -> Measure:
    """The measure of a discrete response with these distinct values."""
    if observations.is_whole:
        return Measure(step=1.0)
    step = lattice_step(values)
    if not step:
        (name,) = observations.names
        raise InputError(
            f'response="discrete" needs evenly spaced values, but those of {name} are not.\n'
            'Round it, make it a factor, or use response="continuous".'
        )
    return Measure(step=step, origin=float(values[np.abs(values).argmin()]))


def _detect_atoms(values: Vector, counts: Vector, proportions: Vector) -> list[int]:
    """The positions of the frequent values that rounding does not explain, commonest first."""
    if len(values) == 2 and counts.max() >= LEAST_ATOM_ROWS:
        # Any two values are evenly spaced, so that is no sign of rounding.
        return [0, 1]
    # Where many values are tied, a few that were recorded more finely do not hide their lattice.
    tied = values[counts > 1]
    step = lattice_step(values) or (lattice_step(tied) if len(tied) > MOST_ATOMS else 0.0)
    frequent = np.flatnonzero((counts >= LEAST_ATOM_ROWS) & (proportions >= LEAST_ATOM_PROPORTION))
    commonest = frequent[np.argsort(-proportions[frequent], kind="stable")].tolist()
    few_and_uneven = not step and len(values) <= MOST_ATOMS
    atoms = [i for i in commonest if _stands_out(i, values, counts, step) or few_and_uneven]
    in_a_row = sum(_is_one_of_a_row(i, values, counts) for i in commonest)
    if in_a_row >= LEAST_IN_A_ROW and not few_and_uneven:
        # Most rows were rounded coarsely. A point mass inside must stand out from those values too.
        usual = np.median(counts[frequent])
        atoms = [i for i in atoms if i in (0, len(values) - 1) or counts[i] >= ATOM_RATIO * usual]
    if step and np.ptp(values) < MOST_STEPS * step:
        # A coarse lattice has a peak that is no point mass. Only its ends can be.
        ends = (0, len(values) - 1) if len(values) > FEW_VALUES else ()
        atoms = [i for i in atoms if i in ends]
    return atoms[:MOST_ATOMS]


def _stands_out(i: int, values: Vector, counts: Vector, step: float) -> bool:
    """Whether value i has far more rows than the values around it lead one to expect."""
    distances = np.abs(values - values[i])
    nearest = np.argsort(distances, kind="stable")[1 : NEAREST_VALUES + 1]
    if step:
        # The next value can rightly be about as frequent, however fast the rest fall away.
        # So can the next round number, where only some rows were recorded finely.
        strides = [1, *(k for k in HEAPING_STRIDES if round(values[i] / step) % k == 0)]
        adjacent = counts[np.isin(np.rint(distances / step), strides)].max(initial=0)
        rows_a_step = counts[nearest].sum() * step / np.ptp(values[np.r_[nearest, i]])
        expected = max(adjacent, rows_a_step)
    else:
        # Among tied values, which some transform has spaced unevenly, the next can be as frequent.
        is_rounded = np.median(counts[nearest]) > 1
        expected = counts[nearest[:2]].max() if is_rounded else 0
    # Ties elsewhere show that readings repeat, on whatever scale. Of the values that are seen from
    # a small Poisson mean m, a share of about m / 2 is tied.
    expected = max(expected, 2 * np.mean(np.delete(counts, i) > 1))
    p_value = special.pdtrc(counts[i] - 1, expected)
    return bool(counts[i] >= ATOM_RATIO * expected and p_value < ATOM_P_VALUE)


def _is_one_of_a_row(i: int, values: Vector, counts: Vector) -> bool:
    """Whether about as frequent values lie evenly on both sides, as ounces do among pounds."""
    is_frequent = ATOM_RATIO * counts > counts[i]
    below, above = is_frequent[:i][::-1][:NEAREST_VALUES], is_frequent[i + 1 :][:NEAREST_VALUES]
    if not below.any() or not above.any():
        return False
    gaps = np.diff(values[[i - 1 - below.argmax(), i, i + 1 + above.argmax()]])
    return bool(gaps.max() < UNEVENNESS * gaps.min())


def _detect_support(y: Vector, atoms: tuple[float, ...]) -> tuple[float, float]:
    """A response keeps its sign, and stops at a top code or at a 1 or 100 that it crowds."""
    least, greatest = float(y.min()), float(y.max())
    lower = 0.0 if least >= 0 else -np.inf
    upper = 0.0 if greatest <= 0 else np.inf
    if np.isin(y, (0, 1)).all():
        upper = 1.0
    elif least >= 0:
        upper = next((ceiling for ceiling in CEILINGS if _crowds(y, ceiling)), upper)
    if least in atoms:
        lower = least
    if greatest in atoms:
        upper = greatest
    return lower, upper


def _crowds(y: Vector, ceiling: float) -> bool:
    """Whether no row exceeds the ceiling, though an exponential tail would put several there."""
    if y.max() > ceiling or len(y) < ROWS_FOR_A_CEILING:
        return False
    tail = np.sort(y)[-max(len(y) // TAIL_DIVISOR, LEAST_TAIL_ROWS) :]
    threshold = tail[0]
    mean_excess = (tail - threshold).mean()
    if mean_excess == 0:
        return bool(threshold == ceiling)
    return bool(len(tail) * np.exp(-(ceiling - threshold) / mean_excess) > MISSING_ROWS)
