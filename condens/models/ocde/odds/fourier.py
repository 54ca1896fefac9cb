"""The published method's smoothing: a truncated Fourier series of the binned odds."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.resampling import Resampling

# Where the series goes below this, it is cut off.
LEAST_ODDS = 1e-9


def low_pass(odds: Matrix, components: int) -> Matrix:
    """Keep the constant and the lowest frequencies of each row, as a density of the PIT."""
    smooth = np.fft.irfft(np.fft.rfft(odds)[:, : components + 1], odds.shape[1])
    smooth = np.maximum(smooth / odds.mean(axis=1, keepdims=True), LEAST_ODDS)
    return smooth / smooth.mean(axis=1, keepdims=True)


def best_components(odds: Matrix, pits: Vector, resampling: Resampling) -> int:
    """The number of components of least mean CDE loss, ``integral(f**2) - 2 f(pit)``."""
    rows, bins = odds.shape
    observed_bins = np.clip(pits * bins, 0, bins - 1).astype(int)

    def cde_loss(components: int) -> float:
        density = low_pass(odds, components)
        observed = density[np.arange(rows), observed_bins]
        return resampling.mean((density**2).mean(axis=1) - 2 * observed)

    return int(np.argmin([cde_loss(components) for components in range(bins // 2 + 1)]))
