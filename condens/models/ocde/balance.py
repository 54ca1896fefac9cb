"""A discrete response's predicted total, made to equal the observed one.

A likelihood with a free shape does not ensure that, as a Poisson regression's does.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize

from condens.arrays import Vector, blocks
from condens.distributions.tilted import Tilted
from condens.formula import Frame
from condens.learners.inputs import Inputs
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.stages import Stages

# The predicted total is estimated from as many rows as would give the observed one this relative
# error, up to so many. Its own error is far less. The tilt is solved for on so many rows.
RELATIVE_ERROR = 0.015
MOST_ROWS = 20_000
SOLVING_ROWS = 200
ROWS_AT_ONCE = 4096
# A total this close stays. Where rows are nearly certain, a large tilt would move it little.
TOLERANCE = 0.005
# The normal scores move by at most this, and to this precision.
LARGEST_TILT = 1.0
TILT_PRECISION = 1e-3
# A value beyond this quantile of its row is an outlier, and adds only that much to the total.
OUTLYING_LEVEL = 1 - 1e-7


def balanced(stages: Stages, frame: Frame, inputs: Inputs) -> Stages:
    """The stages with the `Odds.tilt` under which the training rows' means have the right total."""
    spec, fit, odds = stages.response_spec, stages.instrument_fit, stages.odds
    weights = frame.observations.weights
    outlying = spec.discretise(fit.held_out.distribution).ppf(OUTLYING_LEVEL)
    y = np.minimum(frame.observations.y, outlying)

    def predicted(rows: Vector) -> InstrumentPrediction:
        # A training row would be its own nearest neighbour, which no new row is.
        if fit.held_out.neighbourhoods is not None:
            return fit.held_out.take(rows)
        return fit.instrument.predict(frame.take(rows), inputs.take(rows), spec)

    variation = y.std() / (np.abs(y).mean() or 1)
    size = int(np.clip((variation / RELATIVE_ERROR) ** 2, SOLVING_ROWS, MOST_ROWS))
    many, counts = _systematic_sample(fit.held_out.centre, weights, size)
    parts = [many[block] for block in blocks(len(many), ROWS_AT_ONCE)]
    means = np.concatenate(
        [spec.discretise(odds.times(predicted(rows), inputs.x[rows])).mean() for rows in parts]
    )
    positions, few_counts = _systematic_sample(means, counts, SOLVING_ROWS)
    observed = np.average(y, weights=weights)
    shortfall = observed - np.average(means, weights=counts)
    if abs(shortfall) <= TOLERANCE * abs(observed):
        return stages
    prediction = predicted(many[positions])
    log_odds = odds.log_odds(inputs.x[many[positions]], prediction)

    def excess(tilt: float) -> float:
        tilted_odds = log_odds + tilt * pit_grid.SCORES
        tilted = spec.discretise(Tilted.of(prediction.distribution, pit_grid.GRID, tilted_odds))
        return float(np.average(tilted.mean() - means[positions], weights=few_counts) - shortfall)

    if not excess(-LARGEST_TILT) < 0 < excess(LARGEST_TILT):
        return stages
    tilt = optimize.brentq(excess, -LARGEST_TILT, LARGEST_TILT, xtol=TILT_PRECISION)
    return replace(stages, odds=replace(odds, tilt=tilt))


def _systematic_sample(values: Vector, weights: Vector, size: int) -> tuple[Vector, Vector]:
    """Rows at even steps of weight through the sorted values, and what each stands for."""
    if len(values) <= size:
        return np.arange(len(values)), weights
    order = np.argsort(values, kind="stable")
    steps = (np.arange(size) + 0.5) / size * weights.sum()
    return np.unique(order[np.searchsorted(weights[order].cumsum(), steps)], return_counts=True)
