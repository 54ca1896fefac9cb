"""A leaf's linear predictor in SQL, as `RegressionLeaves.levels` computes it."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from condens.formula.regression import Coding
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.prediction.sql import text
from condens.prediction.sql.terms import Terms


def linear_predictor(terms: Terms, leaves: RegressionLeaves, node: int) -> str:
    """Without any offset. The part within the range of the training rows is limited."""
    regression, regressors = terms.design.regression, leaves.regressors
    assert regression is not None
    # Numbers are centred, as they were fitted, so that large ones lose no digits.
    intercept, slopes = leaves.values[node, 0], leaves.coefficients[node, 1:]
    ranges = regressors.box[:, 1:] / np.diagonal(regressors.transform)

    by_factor: dict[int, list[tuple[float, Coding]]] = defaultdict(list)
    whole, inside = [], []
    for j, column in enumerate(regression.local + regression.common):
        slope, centre, (first, *others) = slopes[j], regressors.centre[j], column.codings
        if slope and not others and terms.design.predictors[first.predictor].levels:
            by_factor[first.predictor].append((slope, first))
            intercept -= slope * centre
        elif slope:
            value = text.product([_coded(terms, coding) for coding in column.codings])
            centred = f"({value} - {text.number(centre)})"
            whole.append((slope, centred))
            inside.append((slope, _clipped(centred, *ranges[:, j])))
    # A factor's own columns never leave their range, and add up to one number for each level.
    effects = [(1.0, _by_level(terms, parts)) for parts in by_factor.values()]
    linear = text.linear(intercept, whole + effects)
    within = text.linear(intercept, inside + effects)

    lowest, highest = leaves.reach[node]
    extremes = regressors.box * leaves.values[node, : regressors.n_columns]
    limits = []
    if extremes.min(axis=0).sum() < lowest:
        limits.append(("<", text.number(lowest)))
    if extremes.max(axis=0).sum() > highest:
        limits.append((">", text.number(highest)))
    if not limits:
        return linear
    corrections = [(f"{within} {side} {limit}", f"{limit} - {within}") for side, limit in limits]
    return text.total([linear, text.case(corrections, text.number(0))])


def _coded(terms: Terms, coding: Coding) -> str:
    if terms.design.predictors[coding.predictor].levels:
        return _by_level(terms, [(1.0, coding)])
    present, value = terms.number(coding.predictor)
    coded = text.number(0) if coding.kind == "missing" else value
    return text.case([(present, coded)], text.number(coding.fill))


def _by_level(terms: Terms, parts: list[tuple[float, Coding]]) -> str:
    """A weighted sum of codings of one factor. A new level counts as missing."""
    position = parts[0][1].predictor
    predictor = terms.design.predictors[position]
    places = np.append(predictor.places, np.nan)
    *values, if_missing = np.sum([slope * coding.of(places) for slope, coding in parts], axis=0)
    levels = defaultdict(list)
    for level, value in zip(predictor.known_levels, values, strict=True):
        levels[text.number(value)].append(level)
    branches = [(terms.among(position, own), value) for value, own in levels.items()]
    return text.case(branches, text.number(if_missing))


def _clipped(value: str, low: float, high: float) -> str:
    """SQLite has no LEAST, and other databases have no MIN of two numbers."""
    ends = ("<", text.number(low)), (">", text.number(high))
    return text.case([(f"{value} {side} {end}", end) for side, end in ends], value)
