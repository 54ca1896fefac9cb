"""The summary's table of scores: in sample, out of sample, and with no predictors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions.mixture import Mixture
from condens.evaluation.censored import censoring_of, crps_remarks, follow_up_of
from condens.evaluation.score import losses
from condens.formula.tables import count_rows
from condens.metrics.calibration_tests import Finding
from condens.metrics.thresholds import crps_to_horizon
from condens.notation import number
from condens.prediction.predictions import Predictions
from condens.reports.content import Column, Table
from condens.resampling import Resampling
from condens.seeds import stream

# The most rows whose CRPS is computed. A margin of a vector can be a mixture of a hundred parts.
MOST_CRPS_ROWS = 5_000
MOST_MARGIN_ROWS = 300
# A truncated mixture has no quick draws, so it is integrated.
MOST_TRUNCATED_MIXTURE_ROWS = 1_000
# On the estimated error, which is far above the real one: four digits are right.
CRPS_TOLERANCE = 1e-3
# Integrating a mixture costs each of its components at 200 points; a draw costs one at one. This
# many draws in all give the mean CRPS an error of about 0.2%.
MIXTURE_DRAWS = 400_000
# A row is named if it loses this many nats more than the median row, and moves the mean this much.
OUTLIER_EXCESS = 50
OUTLIER_EFFECT = 0.1
# A gain or a loss against no predictors is real beyond this many standard errors, and these nats.
GAIN_ERRORS = 2
LEAST_GAIN = 1e-9
LEAST_OVERFIT = 1e-3

# The table's columns. The model names the one out of sample, so that is no heading.
TRAINING = "training"
HELD_OUT = "held out"
NULL = "no predictors"
NEW_ROWS = "new rows"


@dataclass(frozen=True)
class _ScoreLine:
    """One line of the table: the rows' losses in each column."""

    name: str
    losses: dict[str, Vector]
    resampling: Resampling

    def mean(self, column: str) -> float:
        return self.resampling.mean(self.losses[column])

    def gain(self) -> tuple[float, float]:
        """The gain out of sample over no predictors, and its standard error."""
        return self.resampling.difference(self.losses[NULL], self.losses[HELD_OUT])

    def take(self, rows: Vector, name: str) -> _ScoreLine:
        taken = {column: values[rows] for column, values in self.losses.items()}
        return _ScoreLine(name, taken, self.resampling.take(rows))


def fit_table(held_out: Predictions, rows: Vector) -> tuple[Table, list[Finding]]:
    """Score the training rows at the positions `rows`, which `held_out` predicts."""
    model = held_out.model
    predictions = {TRAINING: replace(held_out, held_out=None), HELD_OUT: held_out}
    if model.design.predictors:
        null = model.null()
        predictions[NULL] = Predictions.out_of_sample(null).take(rows)

    remarks = []
    n_held_out = int(model.is_held_out.sum())
    if n_held_out < len(model.rows):
        which = "earliest" if model.design.roles.has("time") else "untested"
        remarks.append(f"The {len(model.rows) - n_held_out:,} {which} rows are left out.")
    return _table(predictions, rows, n_held_out, model.held_out_label, remarks)


def new_rows_table(new: Predictions, rows: Vector) -> tuple[Table, list[Finding]]:
    """Score the new rows at the positions `rows`."""
    model, scored = new.model, new.take(rows)
    predictions, remarks = {HELD_OUT: scored}, []
    if model.design.predictors and model.training is None:
        remarks.append("A model with no predictors needs the training rows, which were not saved.")
    elif model.design.predictors:
        predictions[NULL] = Predictions(model.null(), scored.frame.without_predictors())
    return _table(predictions, rows, len(new), NEW_ROWS, remarks)


def _table(
    predictions: dict[str, Predictions], rows: Vector, n_rows: int, label: str, remarks: list[str]
) -> tuple[Table, list[Finding]]:
    """Score the `rows`, a random sample of `n_rows`. `label` heads the column out of sample."""
    held_out = predictions[HELD_OUT]
    lines = _log_lines(predictions)
    findings = _row_findings(lines[0], held_out.frame.index, rows)
    # A gain that one row decides says nothing about the predictors.
    if NULL in predictions and not any(each.misfit == "outlier" for each in findings):
        findings += _gain_findings(*lines[-1].gain())

    if len(rows) < n_rows:
        remarks.append(f"Log loss and calibration use {len(rows):,} random rows.")
    if censoring_of(held_out) == "interval":
        remarks.append("There is no CRPS for interval-censored rows.")
    elif not held_out.measure.levels:
        crps_lines, on_crps = _crps_lines(predictions, n_rows)
        lines += crps_lines
        remarks += on_crps
    columns = _columns(lines, label)
    return Table("fit", "Fit (lower is better)", columns, " ".join(remarks), across=True), findings


def _columns(lines: list[_ScoreLine], held_out_label: str) -> tuple[Column, ...]:
    columns = [Column("score", [line.name for line in lines], "text")]
    if TRAINING in lines[0].losses:
        columns.append(Column(TRAINING, [line.mean(TRAINING) for line in lines]))
    columns.append(Column(held_out_label, [line.mean(HELD_OUT) for line in lines]))
    if NULL in lines[0].losses:
        gains, errors = zip(*(line.gain() for line in lines), strict=True)
        columns.append(Column(NULL, [line.mean(NULL) for line in lines]))
        columns.append(Column("gain", gains, errors=errors))
    return tuple(columns)


def _log_lines(predictions: dict[str, Predictions]) -> list[_ScoreLine]:
    """The log loss of all the rows; then of the others, if some have density 0."""
    held_out = predictions[HELD_OUT]
    log_losses = {column: losses(each, "log") for column, each in predictions.items()}
    if NULL in predictions and predictions[NULL].measure != held_out.measure:
        # Densities on different measures do not compare.
        log_losses[NULL] = np.full(len(held_out), np.nan)
    line = _ScoreLine("Log loss", log_losses, held_out.resampling)
    impossible = np.any([values == np.inf for values in log_losses.values()], axis=0)
    n = int(impossible.sum())
    if n == 0:
        return [line]
    left_out = "1 row" if n == 1 else f"{n:,} rows"
    return [line, line.take(~impossible, f"Log loss without {left_out}")]


def _row_findings(line: _ScoreLine, index: pd.Index, rows: Vector) -> list[Finding]:
    """Name the rows of density 0 out of sample, or else one that sways the mean log loss."""
    log_losses, weights = line.losses[HELD_OUT], line.resampling.weights
    impossible = log_losses == np.inf
    if impossible.any():
        training_order = np.argsort(rows)
        which = count_rows(impossible[training_order], index[training_order])
        sentence = f"Out of sample, the density is 0 in {which}, so the log loss is infinite."
        return [Finding("zero density", sentence)]
    excess = log_losses - np.median(log_losses)
    worst = (excess * weights).argmax()
    effect = excess[worst] * weights[worst] / weights.sum()
    if excess.max() > OUTLIER_EXCESS and effect > OUTLIER_EFFECT:
        added = number(effect, 2)
        sentence = f"Row {index[worst]} alone adds {added} to the log loss out of sample."
        return [Finding("outlier", sentence)]
    return []


def _gain_findings(gain: float, error: float) -> list[Finding]:
    if gain < -GAIN_ERRORS * error and gain < -LEAST_OVERFIT:
        sentence = f"The log loss is {number(-gain, 2)} worse than with no predictors."
        return [Finding("overfit", sentence)]
    if gain <= GAIN_ERRORS * error or gain < LEAST_GAIN:
        sentence = (
            f"The gain over a model with no predictors is not above {GAIN_ERRORS} standard errors."
        )
        return [Finding("no gain", sentence)]
    return []


def _crps_lines(
    predictions: dict[str, Predictions], n_rows: int
) -> tuple[list[_ScoreLine], list[str]]:
    """A line for each column of the response, and remarks on the short cuts taken."""
    held_out = predictions[HELD_OUT]
    model = held_out.model
    n = min(len(held_out), MOST_MARGIN_ROWS if model.measure.margins else MOST_CRPS_ROWS)
    from_draws = isinstance(held_out.distribution(slice(1)), Mixture)
    if from_draws and held_out.observations.entry is not None:
        from_draws, n = False, min(n, MOST_TRUNCATED_MIXTURE_ROWS)
    # The rows are in random order.
    first_rows = np.arange(n)
    draws = MIXTURE_DRAWS // n
    rng = stream(model.options.seed, "summary draws")

    scored = held_out.take(first_rows)
    options: dict[str, Any] = {}
    remarks = []
    if censoring_of(scored):
        follow_up = follow_up_of(scored)
        options = {"at": follow_up.horizon(), "follow_up": follow_up}
        remarks = crps_remarks(follow_up, [scored])

    crps = {}
    for column, each in predictions.items():
        if from_draws and column != NULL:
            crps[column] = _crps_from_draws(each.take(first_rows), draws, rng, options)
        else:
            crps[column] = _crps_from_cdf(each.take(first_rows), options)
    names = [f"CRPS of {name}" for name in held_out.names] if model.measure.margins else ["CRPS"]
    resampling = held_out.resampling.take(first_rows)
    lines = [
        _ScoreLine(name, {column: values[k] for column, values in crps.items()}, resampling)
        for k, name in enumerate(names)
    ]

    if n < n_rows:
        remarks.append(f"CRPS uses {n:,} random rows.")
    if from_draws:
        remarks.append(f"The mixture's CRPS is estimated from {draws:,} draws a row.")
    return lines, remarks


def _crps_from_cdf(predictions: Predictions, options: dict[str, Any]) -> Matrix:
    """The CRPS, as responses by rows."""
    scalars = predictions.scalars()
    return np.array(
        [losses(scalar, "crps", tolerance=CRPS_TOLERANCE, **options) for scalar in scalars]
    )


def _crps_from_draws(
    predictions: Predictions, draws: int, rng: np.random.Generator, options: dict[str, Any]
) -> Matrix:
    """An estimate of the CRPS, as responses by rows."""
    estimate = partial(crps_to_horizon, draws=(draws, rng), **options)
    values = predictions.by_row(estimate, shape=predictions.observed.shape[1:], points=draws)
    return values.reshape(len(predictions), -1).T
