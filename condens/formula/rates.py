"""A response that is a count divided by an exposure, written as a count with an offset."""

from typing import NamedTuple

import numpy as np

from condens.arrays import Vector
from condens.formula.columns import as_numbers
from condens.formula.evaluate import evaluate
from condens.formula.frame import Frame
from condens.formula.syntax import Node, column_node, parse_formula

# A rate times its exposure is a count if it is this near to one. Rates are often rounded.
WHOLE_TOLERANCE = 0.01


class CountFormula(NamedTuple):
    """A formula for the count, and whether the exposure in its offset had been the weights.

    Weights that were given as a vector have no name, so the formula reads a `supposed_column`.
    """

    formula: str
    replaces_weights: bool
    supposed_column: str | None = None


def count_formula(frame: Frame) -> CountFormula | None:
    """Rewrite ``k / e ~ x``, or ``rate ~ x`` weighted by the exposure; None for anything else."""
    design, y = frame.design, frame.observations.y
    if design.offsets or frame.observations.is_whole:
        return None
    response = design.left_side[0]
    while response.calls("I"):
        response = response.arguments[0]
    weights, weights_column = frame.sampling.raw_weights, design.roles.texts.get("weights")

    if response.kind == "operator" and response.value == "/":
        count, exposure = response.arguments
        if _reads_column(count, frame) and _reads_column(exposure, frame):
            sizes = as_numbers(evaluate(exposure, frame.table, design.bindings)[0])
            if _are_counts(y * sizes):
                is_weight = weights is not None and np.allclose(weights, sizes)
                left = count.text if count.kind == "name" else f"I({count.text})"
                return CountFormula(_with_offset(frame, left, exposure.text), is_weight)
    if weights is None or not _are_counts(y * weights):
        return None
    supposed = None if weights_column else "exposure"
    name = column_node(weights_column or "exposure").text
    rate = response.text if response.kind in ("name", "call") else f"({response.text})"
    return CountFormula(_with_offset(frame, f"round({rate} * {name})", name), True, supposed)


def _reads_column(node: Node, frame: Frame) -> bool:
    return bool(frame.design.bindings.columns([node]))


def _are_counts(values: Vector) -> bool:
    return bool((values >= 0).all() and np.allclose(values, np.rint(values), 0, WHOLE_TOLERANCE))


def _with_offset(frame: Frame, left: str, exposure: str) -> str:
    _, right = parse_formula(frame.design.formula)
    return f"{left} ~ {right.text} + offset(log({exposure}))"
