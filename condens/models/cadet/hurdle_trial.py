"""Whether a regressor predicts the chance of a hurdle, which only a split can change."""

from __future__ import annotations

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.formula import Frame
from condens.formula.syntax import column_node
from condens.formula.text import listed
from condens.models.cadet.base import TreeModel
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression_proposal import columns_read, in_lines, update_call
from condens.resampling import Resampling
from condens.seeds import stream

# These bound the test's time, and the note's length.
MOST_ROWS, MOST_COLUMNS_FOUND = 10_000, 4
# The chance of a false alarm, over all the columns that are tested.
LEVEL = 0.001
# A column must promise this many nats a row, or a large table would show every trifle.
LEAST_GAIN = 0.002
# A column with less than this fraction of its variance left is aliased with the known ones.
ALIASED = 1e-8


def hurdle_notes(model: TreeModel) -> list[str]:
    """Name the regressors that should be split on too, and give the call that does so."""
    criterion, design = model.criterion, model.design
    if not isinstance(criterion, RegressionCriterion) or design.response.censoring:
        return []
    found = {hurdle: _missed(model, hurdle) for hurdle in criterion.location.hurdles}
    names = list(dict.fromkeys(name for each in found.values() for name in each))
    if not names:
        return []
    values = " or ".join(f"{hurdle:g}" for hurdle in found if found[hurdle])
    kept = " | ".join("." for _ in design.parts)
    added = [f"+ {column_node(name).text}" for name in names]
    call = update_call(in_lines([f". ~ {kept}", *added]))
    return [
        f"The chance that {design.response.label} is {values} varies with {listed(names)}, but "
        "the regression cannot change that chance. Only a split can. Put "
        f"{'it' if len(names) == 1 else 'them'} after the last bar too:\n{call}"
    ]


def _missed(model: TreeModel, hurdle: float) -> list[str]:
    """The user's columns that predict the hurdle beyond the model, and cannot be split on."""
    design, regression = model.design, model.design.regression
    if regression is None:
        return []
    split_on = columns_read(design, range(design.n_split))
    sources = [
        [name for name in columns_read(design, column.predictors) if name not in split_on]
        for column in regression.local + regression.common
    ]
    tested = [j for j, names in enumerate(sources) if names]
    if not tested:
        return []
    rows = model.rows.resampling.sample(model.nobs, stream(model.options.seed, "hurdle trial"))
    rows = np.sort(rows[model.is_held_out[rows]][:MOST_ROWS])
    frame = model.rows.take(rows)
    is_at_hurdle = frame.observations.y == hurdle
    if is_at_hurdle.all() or not is_at_hurdle.any():
        return []
    chance = model.out_of_sample()[rows].pdf(np.full(len(rows), hurdle))
    candidates = regression.matrix(frame.columns, len(frame))[:, tested]
    known = np.column_stack([chance, *_numbers_split_on(frame)])
    chosen = _forward_selection(1.0 * is_at_hurdle, known, candidates, frame.resampling.capped)
    return [name for j in chosen for name in sources[tested[j]]]


def _numbers_split_on(frame: Frame) -> list[Vector]:
    """A regressor must add to these too, or it would stand in for their trend within a leaf."""
    design = frame.design
    numbers = [frame.columns[j] for j in range(design.n_split) if not design.predictors[j].levels]
    return [each for each in numbers if np.isfinite(each).all()]


def _forward_selection(
    outcome: Vector, known: Matrix, candidates: Matrix, resampling: Resampling
) -> list[int]:
    """The candidates whose partial correlation with the outcome is clear, each given those before.

    That is a score test. Its standard error is the sandwich, but at least that of independent rows:
    a level that has no hurdle among its few rows would else seem certain.
    """
    shares = resampling.weights / resampling.weights.sum()
    roots = np.sqrt(shares)[:, None]
    table = _standardised(np.column_stack([outcome, candidates]), shares)
    known = _standardised(known, shares)
    _, draws = resampling.independent_terms()
    needed = -special.stdtrit(draws.sum() - 1, LEVEL / 2 / candidates.shape[1])
    chosen: list[int] = []
    while len(chosen) < MOST_COLUMNS_FOUND:
        left = table - known @ np.linalg.lstsq(roots * known, roots * table, rcond=None)[0]
        variances = shares @ left**2
        left /= np.sqrt(np.where(variances > ALIASED, variances, np.inf))
        products = left[:, :1] * left[:, 1:]
        correlations, errors = np.array([resampling.mean_and_error(each) for each in products.T]).T
        statistics = np.abs(correlations) / np.maximum(errors, resampling.effective_rows**-0.5)
        is_clear = (statistics > needed) & (correlations**2 / 2 > LEAST_GAIN)
        if not is_clear.any():
            break
        chosen.append(int(np.argmax(np.where(is_clear, statistics, 0))))
        known = np.column_stack([known, table[:, 1 + chosen[-1]]])
    return chosen


def _standardised(columns: Matrix, shares: Vector) -> Matrix:
    """A constant column becomes 0."""
    ranges = np.ptp(columns, axis=0)
    centred = (columns - shares @ columns) / np.where(ranges > 0, ranges, np.inf)
    return centred / np.where(ranges > 0, np.sqrt(shares @ centred**2), 1)
