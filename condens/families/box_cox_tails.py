"""The density and the tails of y, when ((y / mu)**nu - 1) / (nu * sigma) has a symmetric law.

y > 0 truncates that law at the `distance` 1 / (sigma * |nu|) from its centre, and a point lies the
`gap` distance * (y / mu)**nu inside that. The tail on that side falls as a power of y, and far out
it is computed from the gap, since a difference of probabilities would cancel.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from condens.arrays import Array
from condens.families.log_tails import log_complement, log_positive

# Where a tail is less than this share of the truncated mass, it is the gap times the density at
# the middle of the gap, to ten digits.
SLIVER = 3e-5


class Symmetric(NamedTuple):
    """A law that is symmetric about 0."""

    log_density: Callable[[Array], Array]
    log_survival: Callable[[Array], Array]


@np.errstate(divide="ignore")
def truncation_distance(sigma: Array, nu: Array) -> Array:
    return 1 / (sigma * np.abs(nu))


def _score(logs: Array, sigma: Array, nu: Array) -> Array:
    """The transformed value, from log(y / mu)."""
    return np.where(nu == 0, logs, np.expm1(nu * logs) / nu) / sigma


@np.errstate(all="ignore")
def box_cox_log_density(law: Symmetric, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
    logs = np.log(y / mu)
    log_kept = law.log_survival(-truncation_distance(sigma, nu))
    log_slope = nu * logs - np.log(y) - np.log(sigma)
    return law.log_density(_score(logs, sigma, nu)) + log_slope - log_kept


@np.errstate(all="ignore")
def box_cox_log_survival(law: Symmetric, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
    logs, distance = log_positive(y / mu), truncation_distance(sigma, nu)
    # The tail on the point's own side of mu, which loses the truncated mass if that side is cut.
    log_tail = law.log_survival(np.abs(_score(logs, sigma, nu)))
    log_lost = law.log_survival(distance)
    log_gap = np.log(distance) + nu * logs
    sliver = log_gap + law.log_density(distance - np.exp(log_gap) / 2)
    difference = log_tail + log_complement(log_lost - log_tail)
    cut = np.where(log_tail - log_lost < SLIVER, sliver, difference)
    log_tail = np.where(nu * logs < 0, cut, log_tail) - log_complement(log_lost)
    return np.where(logs > 0, log_tail, log_complement(log_tail))
