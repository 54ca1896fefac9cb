"""Polynomial and spline bases in SQL, as the polynomials that they are between their knots."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from condens.arrays import Matrix, Vector
from condens.formula.splines import CUBIC
from condens.formula.values import State
from condens.prediction.sql import text
from condens.prediction.sql.values import Number, Untranslatable

BASES = ("poly", "bs", "ns", "cr")
# Beyond this degree, the powers of x lose digits that the basis has.
HIGHEST_DEGREE = 10
# A coefficient this small beside a piece's largest is the rounding error of one that is 0.
NEGLIGIBLE = 1e-13
_INEXACT = "a split on a column of a basis depends on how that is rounded"


def basis_columns(
    name: str, state: State, x: Number, basis: Callable[[Vector], Matrix]
) -> list[Number]:
    """The columns of a call of one of `BASES`, which `basis` computes at any values of x."""
    if name == "poly":
        return _polynomials(state, x, basis(np.zeros(1)).shape[1])
    low, high = state["lower_bound"], state["upper_bound"]
    knots = np.unique([low, *state["knots"], high])
    degree = list(state["knots"]).count(low) - 1 if name == "bs" else CUBIC
    # One more piece at each end holds what the basis does beyond its boundary knots.
    edges = [2 * knots[0] - knots[1], *knots, 2 * knots[-1] - knots[-2]]
    tests = [*(f"{x.sql} < {text.number(knot)}" for knot in knots), x.present]
    pieces = [_piece(x, basis, start, end, degree) for start, end in pairwise(edges)]
    return [
        Number(text.case(zip(tests, column, strict=True)), _INEXACT, x.has_poles)
        for column in zip(*pieces, strict=True)
    ]


def _piece(
    x: Number, basis: Callable[[Vector], Matrix], start: float, end: float, degree: int
) -> list[str]:
    """Each column's polynomial, through as many points between two knots as determine it."""
    centre, half_width = (start + end) / 2, (end - start) / 2
    points = centre + half_width * chebyshev.chebpts1(degree + 1)
    coefficients = polynomial.polyfit((points - centre) / half_width, basis(points), degree)
    coefficients[np.abs(coefficients) < NEGLIGIBLE * np.abs(coefficients).max()] = 0
    return [_in_powers(x, centre, half_width, column) for column in coefficients.T]


def _polynomials(state: State, x: Number, degree: int) -> list[Number]:
    """Those of poly(), by the recurrence that `formula.bases` describes; or with no state, raw."""
    if not state:
        powers = (f"POWER({x.sql}, {k + 1})" for k in range(degree))
        return [Number(each, x.inexact, x.has_poles) for each in powers]
    alpha, norms = state["alpha"], state["norms2"]
    centre, unit = alpha[0], np.sqrt(norms[1] / norms[0])
    monic = [polynomial.Polynomial([1]), polynomial.Polynomial([0, unit])]
    for k in range(1, degree):
        shifted = monic[1] + centre - alpha[k]
        monic.append(shifted * monic[k] - norms[k] / norms[k - 1] * monic[k - 1])
    columns = (monic[k].coef / np.sqrt(norms[k]) for k in range(1, degree + 1))
    return [Number(_in_powers(x, centre, unit, each), _INEXACT, x.has_poles) for each in columns]


def _in_powers(x: Number, centre: float, unit: float, coefficients: Vector) -> str:
    """A polynomial in (x - centre) / unit."""
    if len(coefficients) > HIGHEST_DEGREE + 1:
        raise Untranslatable(f"its degree is above {HIGHEST_DEGREE}")
    scaled = f"(({x.sql} - {text.number(centre)}) / {text.number(unit)})"
    powers = [scaled, *(f"POWER({scaled}, {k})" for k in range(2, len(coefficients)))]
    return text.linear(coefficients[0], zip(coefficients[1:], powers, strict=False))
