"""The figures by which a summary judges the odds: their gain, and the modes that they make."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.resampling import Resampling

# The fit itself is judged on at most this many random training rows.
OWN_ROWS = 20_000
# Modes are counted in at most this many random rows.
MODE_ROWS = 300
# They are looked for at these quantiles, and at as many even points over the same range.
MODE_PROBABILITIES = np.linspace(0.002, 0.998, 100)
# A mode is a peak that stands out by this fraction of the highest.
PROMINENCE = 0.1


class DensityParts(NamedTuple):
    """For each row: two log densities, and the odds' integral.

    For a vector response, the logs are sums over the columns and the integral is their product.
    """

    log_density: Vector
    instrument_log_density: Vector
    integral: Vector


@dataclass(frozen=True)
class Multimodality:
    """Among so many `rows`, the weighted `proportion` that have more than one mode."""

    proportion: float
    rows: int

    @classmethod
    def of(
        cls, distribution: Distribution, resampling: Resampling, within: tuple[float, float]
    ) -> Multimodality:
        return cls(resampling.mean(count_modes(distribution, within) > 1), len(distribution))


@dataclass(frozen=True)
class OwnRows:
    """The fit itself, and not a refit, on its training rows.

    `means` are the predicted and the observed one, if the response has both.
    """

    parts: DensityParts
    resampling: Resampling
    means: tuple[float, float] | None


@dataclass(frozen=True)
class OddsDiagnostics:
    """What a summary shows only if the fit has its training rows.

    `multimodality` is None for a factor or a vector, whose values have no order.
    """

    own_rows: OwnRows
    held_out: DensityParts
    held_out_label: str
    resampling: Resampling
    multimodality: Multimodality | None


def count_modes(
    distribution: Distribution, within: tuple[float, float] = (-np.inf, np.inf)
) -> Vector:
    """The number of peaks of each row's density `within` a range, leaving out point masses."""
    from scipy.signal import find_peaks

    measure = distribution.measure
    quantiles = distribution.ppf(MODE_PROBABILITIES[:, None]).clip(*within)
    even = measure.nearest(np.linspace(quantiles[0], quantiles[-1], len(quantiles)))
    points = np.sort(np.vstack([quantiles, even]), axis=0)
    counts = []
    has_density = ~distribution.has_mass(points) | measure.discrete
    for heights, wanted in zip(distribution.pdf(points).T, has_density.T, strict=True):
        # The zeros let a peak lie at either end.
        curve = np.r_[0, heights[wanted], 0]
        peaks, _ = find_peaks(curve, prominence=PROMINENCE * curve.max())
        counts.append(len(peaks))
    return np.array(counts)
