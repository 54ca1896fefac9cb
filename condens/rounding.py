"""What recorded values show of how they were rounded."""

import numpy as np

from condens.arrays import Array, Vector

# Values that are this few floats apart differ only by the error of arithmetic.
NOISE_IN_FLOATS = 8
# Shares are rounded to two decimals at the coarsest.
COARSEST_SHARE_STEP = 0.01


def smallest_gap(values: Vector) -> float | None:
    """The least real difference among sorted, distinct values; None if there is none."""
    gaps = np.diff(values)
    gaps = gaps[gaps > NOISE_IN_FLOATS * np.spacing(np.abs(values[1:]))]
    return float(gaps.min()) if len(gaps) else None


def lattice_step(values: Vector) -> float:
    """The spacing of the lattice that holds all these sorted, distinct values; else 0."""
    # One lattice must hold them all, so the error of the largest value is the one that counts.
    noise = NOISE_IN_FLOATS * np.spacing(np.abs(values).max())
    gaps = np.diff(values)
    gaps = gaps[gaps > noise]
    if not len(gaps) or gaps.min() < 100 * noise:
        return 0.0
    multiples = gaps / gaps.min()
    # The error of the smallest gap adds up over a long one.
    tolerance = 1e-3 * np.sqrt(multiples).clip(max=30)
    if (np.abs(multiples - np.rint(multiples)) > tolerance).any():
        return 0.0
    step = float(gaps.sum() / np.rint(multiples).sum())
    short_decimal = float(f"{step:.4g}")
    return short_decimal if abs(short_decimal - step) < 1e-6 * step else step


def sums_to_one(y: Array, step: float = COARSEST_SHARE_STEP) -> Array:
    """Whether each point's shares sum to 1, as far as shares rounded to `step` can."""
    return np.abs(y.sum(-1) - 1) <= 0.5001 * step * y.shape[-1]
