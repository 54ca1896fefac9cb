"""Polynomial and spline bases, of which formulaic computes all but ns().

This and `splines` are the only uses of formulaic. They rely on the transforms' private argument
``_state``: a dict that a transform fills if it is empty, and reads otherwise. Saved files hold
these dicts, so their keys are part of the file format.

poly
    "alpha" and "norms2", each a dict by degree k, define the monic orthogonal polynomials
    P[k+1](x) = (x - alpha[k]) P[k](x) - (norms2[k] / norms2[k-1]) P[k-1](x), with P[0] = 1.
    Column k is P[k] / sqrt(norms2[k]).
bs
    "lower_bound", "upper_bound", and "knots", in which each bound appears degree + 1 times.
ns
    "lower_bound", "upper_bound", and the "knots" between them.
cr, cc, and ns in a file of format 1
    "lower_bound", "upper_bound", "knots" (each bound once), "cyclic", and "constraints": None, or
    a matrix C such that the basis spans the splines whose values v at the knots have C v = 0.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.formula.columns import as_numbers
from condens.formula.matching import with_full_names
from condens.formula.splines import b_spline, natural_spline, with_state
from condens.formula.values import as_tuple, flag

MAX_BASIS_COLUMNS = 100
_SPLINES_OF_R: dict[str, Callable[..., Any]] = {"bs": b_spline, "ns": natural_spline}
_R_ARGUMENTS = ("df", "degree", "knots", "raw", "intercept", "Boundary_knots")


def basis(
    transform: str, state: dict[str, Any], x: pd.Series, *arguments: Any, **options: Any
) -> Matrix:
    """Expand a column by the transform of this name, which may write into `state`.

    A row that is missing or infinite stays so, in every column.
    """
    from formulaic.transforms import TRANSFORMS

    arguments, options = _in_formulaics_terms(arguments, options)
    _check_size(arguments, options)
    if transform in ("cr", "cc") and 1 in (*arguments[:1], options.get("df")):
        raise ValueError("with 1 degree of freedom it is a line, so write the column alone")
    values = as_numbers(x)
    finite = np.isfinite(values)
    if transform == "poly" and not state and not options.get("raw"):
        _check_degree(arguments[0] if arguments else options.get("degree", 1), values[finite])
    # With no finite value, a stand-in shows how many columns there are.
    points = values[finite] if finite.any() else np.zeros(1)
    function = _SPLINES_OF_R.get(transform) or TRANSFORMS[transform]
    result = with_state(function, state, points, *arguments, **options)
    matrix = np.column_stack(list(result.values())) if isinstance(result, dict) else result
    expanded = np.repeat(values[:, None], matrix.shape[1], axis=1)
    if finite.any():
        expanded[finite] = np.asarray(matrix)
    return expanded


def _in_formulaics_terms(
    arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Rename R's arguments, and make integers of counts that were computed as floats."""
    if any(isinstance(each, pd.Series) for each in (*arguments, *options.values())):
        raise TypeError("it takes one column. Give each its own term, and write TRUE in full")

    def whole(value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value

    options = with_full_names(options, _R_ARGUMENTS)
    options = {name: whole(value) for name, value in options.items() if value is not None}
    if "knots" in options:
        options["knots"] = tuple(sorted(as_tuple(options["knots"])))
    if "Boundary_knots" in options:
        options["lower_bound"], options["upper_bound"] = sorted(options.pop("Boundary_knots"))
    if "intercept" in options and flag(options.pop("intercept")):
        options["include_intercept"] = True
    return tuple(map(whole, arguments)), options


def _check_size(arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    # These are bs()'s names by position. The first argument of any basis counts its columns.
    given = dict(zip(("df", "knots", "degree"), arguments, strict=False)) | options
    counts = [given.get("df"), given.get("degree"), len(as_tuple(given.get("knots", ())))]
    if any(isinstance(count, int | float) and count > MAX_BASIS_COLUMNS for count in counts):
        raise ValueError(f"the limit is {MAX_BASIS_COLUMNS} columns")


def _check_degree(degree: int, values: Vector) -> None:
    if not 0 < degree < len(np.unique(values)):
        raise ValueError("the degree must be at least 1, and below the count of distinct values")
