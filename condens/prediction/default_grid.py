"""A model's default grid, and the warning for rows that it cannot serve.

The grid is fitted to the predictions of some training rows, never to the rows asked for, so that
every call and every partition of a Dask table has the same columns.
"""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from condens.arrays import Array, Matrix, Vector, blocks
from condens.distributions import Distribution, Measure
from condens.errors import warn
from condens.formula.tables import count_rows
from condens.models.base import Model
from condens.prediction.grids import (
    FEWEST_AXIS_POINTS,
    LATTICE_POINTS,
    axis_points,
    covering_grid,
    even_grid,
    grid_within,
    joint_grid,
)
from condens.prediction.predictions import ROWS_AT_ONCE, Predictions
from condens.prediction.refinement import limited, refined, refined_within, trapezoid_weights

# The training rows that a grid is fitted to. A vector's margins cost far more to evaluate.
PROBE_ROWS, MARGIN_PROBE_ROWS = 400, 30
# A row whose density integrates to further than this from 1, for each column, draws a warning.
MOST_ERROR = 0.025

# Each living model's grids, by their keys in `Model.saved_grids`.
_GRIDS: WeakKeyDictionary[Model, dict[str, Vector]] = WeakKeyDictionary()


def default_grid(model: Model, margin: int | None) -> Array:
    """The points at which a numeric response, or one margin of it, is evaluated."""
    if margin is None and model.measure.margins:
        return joint_grid(partial(_axis, model), model.measure)
    known, key = _known(model), f"grid {margin or 0}"
    if key not in known:
        known[key] = _new_grid(model, margin)
    return known[key].copy()


def _new_grid(model: Model, margin: int | None) -> Vector:
    """A censored or truncated response's grid keeps to where that could be seen."""
    limits = model.seen_range
    if limits is None:
        points = covering_grid(*_column(model, margin))
        if model.training is None:
            return points
        probes = _probes(model, margin)
        if model.measure.has_limits:
            # A column at one row's limit would hold a probability among other rows' densities.
            return np.setdiff1d(refined_within(points, probes), probes.own_atoms())
        return refined(points, probes)
    points = grid_within(*_column(model, margin), limits.lowest, limits.end)
    if model.training is None or len(points) < 2:
        return points
    finer = refined_within(points, _probes(model, margin))
    return finer[(finer >= points[0]) & (finer <= points[-1])]


def with_saved_grids(model: Model) -> Model:
    """A model that will keep its default grids when it loses its training rows."""
    measure = model.measure
    if measure.levels or model.training is None:
        return model
    for margin in range(len(measure.margins)) or [None]:
        default_grid(model, margin)
    if measure.margins and axis_points(measure) >= FEWEST_AXIS_POINTS:
        default_grid(model, None)
    return replace(model, saved_grids=dict(sorted(_known(model).items())))


def _axis(model: Model, margin: int) -> Vector:
    """One column's points in the grid of a whole vector."""
    known, key, size = _known(model), f"axis {margin}", axis_points(model.measure)
    if key not in known:
        points = even_grid(*_column(model, margin), size)
        if model.training is not None:
            points = limited(points, default_grid(model, margin), _probes(model, margin), size)
        known[key] = points
    return known[key]


def _known(model: Model) -> dict[str, Vector]:
    return _GRIDS.setdefault(model, dict(model.saved_grids or {}))


def _column(model: Model, margin: int | None) -> tuple[Vector, Measure]:
    """The training quantiles and the measure of the response, or of one margin."""
    if margin is None:
        return model.response_quantiles, model.measure
    return model.response_quantiles[:, margin], model.measure.margins[margin]


def _probes(model: Model, margin: int | None) -> Distribution:
    """Predict training rows that are evenly spaced in the response's order, its extremes too."""
    training = Predictions(model, model.rows, margin=margin)
    order = np.argsort(training.observed, kind="stable")
    count = min(PROBE_ROWS if margin is None else MARGIN_PROBE_ROWS, len(order))
    probes = order[np.linspace(0, len(order) - 1, count).round().astype(int)]
    return training.take(probes).distribution()


def warn_if_unresolved(
    predictions: Predictions, points: Array, values: Matrix, method: str
) -> None:
    """Warn of rows that the default grid misses, given their "pdf", "logpdf" or "cdf" on it."""
    measure = predictions.measure
    if predictions.model.seen_range is not None or measure.has_limits:
        return  # The grid leaves out what lies beyond the follow-up, or on a row's limit.
    if measure.levels or measure.simplex or (method == "cdf" and measure.period):
        return
    if method == "cdf":
        totals, what = values[:, -1], "the CDF ends at"
    else:
        totals, what = _integrals(points, values, method, measure), "the density integrates to"
    errors = np.abs(totals - 1)
    missed = errors > MOST_ERROR * len(measure.columns)
    if not missed.any():
        return
    worst = int(np.nanargmax(errors))
    remedy = "Pass a table of points as at=, or choose a column with margin=."
    if not measure.margins:
        remedy = f"Pass a finer or wider grid; for that row, {_own_grid(predictions, worst)}."
    warn(
        f"The default grid does not suit {count_rows(missed, predictions.frame.index)}. On it "
        f"{what} {totals[worst]:.3g} for row {predictions.frame.index[worst]}.\n{remedy}",
        topic="default grid",
    )


def _integrals(points: Array, values: Matrix, method: str, measure: Measure) -> Vector:
    weights = np.ones(len(points))
    for column, margin in zip(points.reshape(len(points), -1).T, measure.columns, strict=True):
        axis, position = np.unique(column, return_inverse=True)
        weights *= trapezoid_weights(axis, margin)[position]
    totals = np.empty(len(values))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in blocks(len(values), ROWS_AT_ONCE):
            totals[rows] = (np.exp(values[rows]) if method == "logpdf" else values[rows]) @ weights
    return totals


def _own_grid(predictions: Predictions, row: int) -> str:
    """An ``at=`` that spans one row's distribution."""
    distribution = predictions.take(np.array([row])).distribution()
    low, high = distribution.ppf([0.001, 0.999]).tolist()
    step = predictions.measure.step
    if step is None:
        # Enough digits to tell the two ends apart, and three more.
        size = max(abs(low), abs(high))
        digits = 4 + int(np.log10(size / (high - low))) if 0 < high - low < np.inf else 4
        return f"at=np.linspace({low:.{digits}g}, {high:.{digits}g}, 500)"
    stride = step * max(np.ceil((high - low) / step / LATTICE_POINTS), 1)
    return f"at=np.arange({low:.17g}, {high + stride:.17g}, {stride:.17g})"
