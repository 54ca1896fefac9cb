"""The CRPS without adaptive quadrature, for the distributions that allow it.

With Y and Y' independent draws, the CRPS is the distance E|Y - y| less half the mean difference
E|Y - Y'|. Every function here gives NaN for a row that it cannot do.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Concatenated, Distribution
from condens.distributions.distinct import distinct_rows
from condens.distributions.hurdle import Hurdle
from condens.distributions.mixture import Mixture
from condens.distributions.parametric import Parametric

# A CRPS below this fraction of the distance has lost too many digits to the subtraction.
LEAST_FRACTION = 1e-3
# So have the formulas of a distribution whose sd is below this fraction of its mean.
LEAST_CV = 1e-3
# A grid that all rows share leaves out this much of a tail, and has at most this many points.
TAIL, MOST_POINTS = 1e-12, 1000
# The trapezoid rule's error falls as exp(-(pi sd / step)**2), which is 2e-8 at this many sds.
STEP_IN_SDS = 0.75
# A component's sd on the grid is read from its upper tail, between TAIL and this.
NEARER_TAIL = 1e-6
# The rule is trusted if the integrand at the grid's ends is below this fraction of the integral.
MOST_AT_ENDS = 1e-8
# What the adaptive quadrature costs, in points for each component of each row.
QUADRATURE_POINTS = 200
PAIRS_AT_ONCE = 2**16


@np.errstate(all="ignore")
def crps_by_formula(distribution: Distribution, y: Vector) -> Vector:
    """Return each row's CRPS, or NaN."""
    step = distribution.measure.step
    # The leaves of a tree of counts stay together, to share the points of their lattice.
    if isinstance(distribution, Concatenated) and step is None:
        out = np.empty(len(y))
        for part, rows, within in distribution.groups():
            out[rows] = crps_by_formula(part[within], y[rows])
        return out
    if isinstance(distribution, Mixture) and step is None:
        distance, difference = _of_mixture(distribution, y)
    else:
        distance, difference = _terms(distribution, y)
    out = distance - difference / 2
    out[~(np.isfinite(out) & (out > LEAST_FRACTION * distance))] = np.nan
    left = np.isnan(out)
    if step is not None and left.any():
        out[left] = _on_lattice(distribution[left], y[left])
    return out


# One family. Each formula takes scipy's frozen distribution, its mean m, y and P(Y <= y), and gives
# the shortfall E[m - Y; Y <= y] and the mean difference.


def _normal(frozen: Any, mean: Vector, y: Vector, below: Vector) -> tuple[Vector, Vector]:
    variance = frozen.var()
    return variance * frozen.pdf(y), 2 * np.sqrt(variance / np.pi)


def _gamma(frozen: Any, mean: Vector, y: Vector, below: Vector) -> tuple[Vector, Vector]:
    scale = frozen.var() / mean
    shortfall = np.where(y > 0, scale * y * np.exp(frozen.logpdf(y)), 0)
    return shortfall, 2 * scale / special.beta(0.5, mean / scale)


def _lognormal(frozen: Any, mean: Vector, y: Vector, below: Vector) -> tuple[Vector, Vector]:
    sdlog = frozen.args[0]
    z = np.log(np.maximum(y, 0) / mean) / sdlog - sdlog / 2
    return mean * (below - special.ndtr(z)), 2 * mean * special.erf(sdlog / 2)


def _weibull(frozen: Any, mean: Vector, y: Vector, below: Vector) -> tuple[Vector, Vector]:
    power = 1 / frozen.args[0]
    partial = special.gammainc(1 + power, -frozen.logsf(y))
    return mean * (below - partial), 2 * mean * (1 - 2**-power)


def _poisson(frozen: Any, mean: Vector, y: Vector, below: Vector) -> tuple[Vector, Vector]:
    bessels = special.i0e(2 * mean) + special.i1e(2 * mean)
    return mean * np.exp(frozen.logpmf(np.floor(y))), 2 * mean * bessels


# By scipy's name, with the start of the support that the formula assumes.
FORMULAS: dict[str, tuple[Callable[..., tuple[Vector, Vector]], float]] = {
    "norm": (_normal, -np.inf),
    "gamma": (_gamma, 0),
    "expon": (_gamma, 0),
    "lognorm": (_lognormal, 0),
    "weibull_min": (_weibull, 0),
    "poisson": (_poisson, 0),
}


def _terms(distribution: Distribution, y: Vector) -> Matrix:
    """The distances, and under them the mean differences."""
    out = np.full((2, len(y)), np.nan)
    if isinstance(distribution, Concatenated):
        for part, rows, within in distribution.groups():
            out[:, rows] = _terms(part[within], y[rows])
    elif isinstance(distribution, Hurdle) and len(distribution.masses) == 1:
        [(atom, mass)], rest = distribution.masses, distribution.of_rest
        distance, difference = _terms(distribution.rest, y)
        to_atom, _ = _terms(distribution.rest, np.full(len(y), atom))
        out[0] = mass * np.abs(y - atom) + rest * distance
        out[1] = rest * (2 * mass * to_atom + rest * difference)
    elif isinstance(distribution, Parametric) and distribution.scipy_name in FORMULAS:
        frozen, (formula, start) = distribution.frozen, FORMULAS[distribution.scipy_name]
        mean, below = frozen.mean(), frozen.cdf(y)
        shortfall, difference = formula(frozen, mean, y, below)
        applies = (frozen.support()[0] == start) & (start < 0 or difference > LEAST_CV * mean)
        out = np.where(applies, [(y - mean) * (2 * below - 1) + 2 * shortfall, difference], np.nan)
    return out


# Mixtures and counts


def _of_mixture(mixture: Mixture, y: Vector) -> Matrix:
    """As `_terms`. The distance is the average of the components'."""
    distance, difference = out = np.full((2, len(y)), np.nan)
    parts, index = mixture.in_use()
    has_formula = np.isfinite(_terms(parts, np.ones(len(parts)))[0])[index].all(axis=1)
    if not has_formula.any():
        return out
    starts = np.unique(parts.ppf(0)).tolist()
    # Only normal components have a formula and reach down without end.
    is_normal = starts == [-np.inf] and not mixture.measure.atoms
    if is_normal or starts == [0]:
        # The grid may cost as much as the other way would.
        cost = index.size * (index.shape[1] / 2 if is_normal else QUADRATURE_POINTS)
        most_points = min(cost / len(parts), MOST_POINTS)
        difference[:] = _difference_on_grid(mixture, most_points, in_logs=not is_normal)
    if is_normal:
        left = has_formula & np.isnan(difference)
        means, variances = parts.mean()[index[left]], parts.var()[index[left]]
        difference[left] = _difference_of_normals(means, variances, mixture.weights[left])
    done = has_formula & np.isfinite(difference)
    each, _ = _terms(parts[index[done].ravel()], np.repeat(y[done], index.shape[1]))
    distance[done] = (mixture.weights[done] * each.reshape(-1, index.shape[1])).sum(axis=1)
    return out


def _difference_on_grid(mixture: Mixture, most_points: float, in_logs: bool) -> Vector:
    """The integral of 2 F (1 - F), by the trapezoid rule on a grid that all rows share.

    Each component is then evaluated once, however many rows have it.
    """
    out = np.full(len(mixture), np.nan)
    parts, index = mixture.in_use()
    ends = parts.ppf(np.array([[TAIL], [1 - NEARER_TAIL], [1 - TAIL]]))
    if in_logs:
        # The integrand falls with y itself, however much probability lies near 0.
        ends[0] = np.maximum(ends[0], TAIL * parts.mean())
        ends = np.log(np.where(ends[1] > 0, ends, np.nan))
    sds = (ends[2] - ends[1]) / (special.ndtri(NEARER_TAIL) - special.ndtri(TAIL))
    # A component that is all at 0 has NaN, and asks for no step.
    steps = STEP_IN_SDS * np.fmin.reduce(sds[index], axis=1)
    first, last = np.fmin.reduce(ends[0]), np.fmax.reduce(ends[2])
    rows = steps > (last - first) / most_points
    if not rows.any():
        return out
    step = steps[rows].min()
    grid = np.arange(first, last + step, step)[:, None]
    above = mixture[rows].sf(np.exp(grid) if in_logs else grid)
    areas = 2 * above * (1 - above) * step * (np.exp(grid) if in_logs else 1)
    total = areas.sum(axis=0)
    out[rows] = np.where(areas[0] + areas[-1] < MOST_AT_ENDS * total, total, np.nan)
    return out


def _difference_of_normals(means: Matrix, variances: Matrix, weights: Matrix) -> Vector:
    """The sum over pairs of components, whose difference is normal (Grimit and others, 2006)."""
    out = (weights**2 * 2 * np.sqrt(variances / np.pi)).sum(axis=1)
    first, second = np.triu_indices(means.shape[1], 1)
    for rows in blocks(len(out), PAIRS_AT_ONCE // (len(first) + 1) + 1):
        mean, variance, weight = means[rows], variances[rows], weights[rows]
        scale = np.sqrt(2 * (variance[:, first] + variance[:, second]))
        z = (mean[:, first] - mean[:, second]) / scale
        gaps = scale * (z * special.erf(z) + np.exp(-(z**2)) / np.sqrt(np.pi))
        out[rows] += 2 * (weight[:, first] * weight[:, second] * gaps).sum(axis=1)
    return out


def _on_lattice(distribution: Distribution, y: Vector) -> Vector:
    """The CRPS as the sum that it is, over points that all rows share."""
    step = distribution.measure.step
    assert step is not None
    parts, uses = distribution, len(y)
    if isinstance(distribution, Mixture):
        parts, uses = distribution.in_use()[0], distribution.index.size
    sharing = uses / len(distinct_rows(parts)[0])
    ends = parts.ppf(np.array([[TAIL], [1 - TAIL]]))
    first, last = ends.min(), ends.max()
    if not last - first < min(QUADRATURE_POINTS * sharing, MOST_POINTS) * step:
        return np.full(len(y), np.nan)
    starts = first + step * np.arange(round((last - first) / step) + 1)[:, None]
    above = distribution.sf(starts + step / 2)
    before_y = np.clip(y - starts, 0, step)
    inside = (before_y * (1 - above) ** 2 + (step - before_y) * above**2).sum(axis=0)
    return inside + np.maximum(first - y, 0) + np.maximum(y - last - step, 0)
