"""How well one smooth curve in a column explains a target."""

import numpy as np

from condens.arrays import Vector

# A cubic smoothing spline's prior, as cosines of these frequencies with sds of 1 / frequency**2.
FREQUENCIES = np.arange(1, 41)
# The prior's variances that are tried, as multiples of the noise's.
VARIANCE_RATIOS = 10.0 ** np.arange(-4, 6, 0.25)
# A constant target leaves no sum of squares, whose log is needed.
LEAST_SUM_OF_SQUARES = 1e-300


def spline_evidence(x: Vector, target: Vector, weights: Vector) -> float:
    """The log marginal likelihood, up to a constant, of a spline at its best smoothness.

    The weights count rows. It is highest for the scale of x on which the curve bends evenly.
    """
    position = (x - x.min()) / np.ptp(x)
    cosines = np.cos(np.pi * position[:, None] * FREQUENCIES) / FREQUENCIES**2
    table = np.column_stack([target, position, cosines])
    table -= np.average(table, axis=0, weights=weights)
    products = table.T @ (weights[:, None] * table)
    eigenvalues, eigenvectors = np.linalg.eigh(products[1:, 1:])
    growth = 1 + VARIANCE_RATIOS[:, None] * np.maximum(eigenvalues, 0)
    explained = VARIANCE_RATIOS * ((products[0, 1:] @ eigenvectors) ** 2 / growth).sum(axis=1)
    left = np.maximum(products[0, 0] - explained, LEAST_SUM_OF_SQUARES)
    return -float((weights.sum() * np.log(left) + np.log(growth).sum(axis=1)).min()) / 2
