"""The CDE loss: the integrated squared error of a density, less a constant of the true one."""

from functools import partial

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.distributions.mesh import Mesh, spanning_quantiles
from condens.evaluation.quadrature import FEJER, integrate

TOLERANCE = 1e-5


def cde_loss(distribution: Distribution, y: Vector) -> Vector:
    """Return the integral of f**2, less 2 f(y). Probabilities are summed, not integrated."""
    square = _square(distribution)
    return square - 2 * np.where(np.isinf(square), 0, distribution.pdf(y))


def _square(distribution: Distribution) -> Vector:
    measure = distribution.measure
    if measure.levels:
        return (distribution.pdf(np.arange(measure.levels)[:, None]) ** 2).sum(axis=0)
    if measure.step is not None:
        mesh = Mesh.of(distribution, rounds=24)
        return (mesh.mass**2 / np.maximum(mesh.width / measure.step, 1)).sum(axis=0)
    atoms = np.repeat(np.array(measure.atoms)[:, None], len(distribution), axis=1)
    edges = np.sort(np.vstack([spanning_quantiles(distribution), atoms]), axis=0)
    wanted, zeros = np.diff(edges, axis=0) > 0, np.zeros(len(distribution))
    total, doubtful = integrate(partial(_panels, distribution), edges, wanted, zeros, TOLERANCE)
    # What halving cannot shrink is a pole whose square has no integral.
    return np.where(doubtful > 0.01 * total, np.inf, total) + (distribution.mass(atoms) ** 2).sum(0)


def _panels(
    distribution: Distribution, rows: Vector, lower: Vector, upper: Vector
) -> tuple[Vector, Vector, Vector]:
    part, width = distribution[rows], upper - lower
    inside = np.nextafter(lower, upper), np.nextafter(upper, lower)
    points = np.clip(lower + FEJER.nodes * width, *inside)
    heights = np.where(np.isin(points, part.measure.atoms), 0, part.pdf(points))
    with np.errstate(over="ignore", invalid="ignore"):
        value, error = FEJER(heights**2, width)
        # The nodes can step over a narrow peak; the CDF cannot.
        missed = part.cdf(inside[1]) - part.cdf(lower) - FEJER(heights, width)[0]
    return value, np.where(np.abs(missed) > 1e-4, np.inf, error), lower + width / 2
