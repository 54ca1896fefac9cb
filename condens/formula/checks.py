"""Training input from which no density could be learned."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Vector
from condens.errors import InputError
from condens.formula.columns import as_numbers, level_label, plain
from condens.formula.scope import Bindings
from condens.formula.syntax import Node
from condens.formula.tables import count_rows, per_row
from condens.formula.text import listed
from condens.formula.variables import Response

# Below this ratio of singular values, a covariance is singular to double precision.
COLLINEAR = 1e-7


def checked_weights(weights: Any, table: pd.DataFrame) -> Vector:
    given = per_row(weights, table, "weights")
    if len(given) != len(table):
        raise InputError(
            f"weights has {len(given):,} values for {len(table):,} rows. Give one for every row."
        )
    column = plain(given.rename(weights if isinstance(weights, str) else "weights"))
    if column.dtype.kind == "M":
        raise InputError("weights holds dates. Give the number of times that each row counts.")
    values = np.array(as_numbers(column))
    problems = {"missing": np.isnan(values), "negative": values < 0, "infinite": np.isinf(values)}
    for problem, bad in problems.items():
        if bad.any():
            raise InputError(
                f"weights is {problem} in {count_rows(bad, table.index)}.\n"
                "A weight is the number of times that a row counts; 0 leaves the row out."
            )
    if len(values) and not values.any():
        raise InputError("weights is zero in every row. Give some rows a weight above 0.")
    return values


def check_roles(responses: Sequence[Node], terms: Sequence[Node], bindings: Bindings) -> None:
    """Refuse a predictor that reads all that a response reads, and so gives it away."""
    for response in responses:
        needed = set(bindings.columns([response]))
        for term in terms:
            if needed.issubset(bindings.columns([term])):
                raise InputError(
                    f'The predictor "{term.label}" is computed from the response '
                    f'"{response.label}".\nTake it out of the right side of the formula.'
                )


def check_response(response: Response, y: Array) -> None:
    for name, values in zip(response.names, y.reshape(len(y), -1).T, strict=True):
        if values.min() == values.max():
            value = response.levels[0] if response.levels else level_label(values[0])
            rows = "its only row" if len(y) == 1 else f"all {len(y):,} rows"
            raise InputError(
                f'The response "{name}" is constant: it is {value} in {rows}.\n'
                "A distribution needs at least two different values."
            )
    if y.ndim == 2:
        # Shares of a whole are collinear by nature; their density is that of all but the last.
        composition = y.min() >= 0 and np.abs(y.sum(axis=1) - 1).max() < 1e-6
        _check_rank(response.names, y[:, :-1] if composition else y)


def _check_rank(names: tuple[str, ...], y: Matrix) -> None:
    if len(y) <= y.shape[1]:
        raise InputError(f"{len(y)} rows are too few for {len(names)} responses. Give more rows.")
    centred = y - y.mean(axis=0)
    _, spreads, axes = np.linalg.svd(centred / np.abs(centred).max(axis=0), full_matrices=False)
    if spreads[-1] < COLLINEAR * spreads[0]:
        involved = [f'"{names[j]}"' for j in np.flatnonzero(np.abs(axes[-1]) > 1e-4)]
        raise InputError(
            f"The responses {listed(involved)} are collinear: one follows from the rest, so they "
            "have no joint density.\nLeave one out. If they are shares, scale them to sum to 1."
        )
