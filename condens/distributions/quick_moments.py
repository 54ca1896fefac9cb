"""Means and variances for sums over many rows, in which a chain's later margins may be rough."""

import numpy as np
from scipy import special

from condens.arrays import Matrix
from condens.distributions.base import Distribution
from condens.distributions.chain import ChainMargin
from condens.distributions.concatenated import Concatenated
from condens.distributions.mixture import Mixture

# A row's components share this many quantiles, whose normal scores reach this far.
QUANTILES, WIDEST_SCORE = 768, 5
# Its multiples spread evenly over the unit interval.
GOLDEN_RATIO = (1 + 5**0.5) / 2
# A lattice is as good as continuous if the sd is this many steps in each of the first few rows.
FINE_LATTICE, ROWS_TO_JUDGE = 4, 8


def quick_moments(distribution: Distribution) -> Matrix:
    """The rows' means, and under them their variances."""
    if isinstance(distribution, ChainMargin):
        return distribution.each(lambda mixture, _: _of_mixture(mixture))
    if not isinstance(distribution, Concatenated):
        return np.array([distribution.mean(), distribution.var()])
    out = np.empty((2, len(distribution)))
    for part, rows, within in distribution.groups():
        out[:, rows] = quick_moments(part[within])
    return out


def _of_mixture(mixture: Mixture) -> Matrix:
    """From a few quantiles of each component, unless steps or heavy tails would spoil that."""
    measure, variances = mixture.measure, mixture[:ROWS_TO_JUDGE].var()
    is_fine = variances.min() > (FINE_LATTICE * (measure.step or 0)) ** 2
    if measure.atoms or not is_fine or not np.isfinite(variances).all():
        return quick_moments(mixture)
    count, index = QUANTILES // mixture.index.shape[1], mixture.index.ravel()
    # Each component has its scores shifted by another amount, so that their errors cancel.
    positions = (np.arange(count)[:, None] + index * GOLDEN_RATIO % 1) / count
    scores = WIDEST_SCORE * (2 * positions - 1)
    shape = count, *mixture.index.shape
    points = mixture.components[index].ppf(special.ndtr(scores)).reshape(shape)
    weights = special.softmax(-(scores**2) / 2, axis=0).reshape(shape) * mixture.weights
    mean = (weights * points).sum(axis=(0, 2))
    return np.array([mean, (weights * (points - mean[:, None]) ** 2).sum(axis=(0, 2))])
