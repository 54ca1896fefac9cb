"""The summary's table of scores: in sample, out of sample, and with no predictors."""

from dataclasses import replace
from functools import partial

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.mixture import Mixture
from condens.evaluation.crps import sampled_crps
from condens.evaluation.means import difference, mean
from condens.evaluation.symptoms import Finding
from condens.formula.tables import count_rows
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.score import losses
from condens.notation import number
from condens.reports.content import Column, Table
from condens.seeds import stream

MOST_CRPS_ROWS = 5_000
MOST_MARGIN_ROWS = 300  # a margin of a vector response can be a mixture of a hundred parts
# On the estimated error, which is far above the real one: four digits are right.
CRPS_TOLERANCE = 1e-3
# Integrating a mixture costs each of its components at 200 points; a draw costs one at one. This
# many draws in all give the mean CRPS an error of about 0.2%.
MIXTURE_DRAWS = 400_000
# A row is named if it loses this many nats more than the median row, and moves the mean this much.
OUTLIER_LOSS, OUTLIER_SHARE = 50, 0.1

# Each line of the table: the losses of every column's forecast, and the rows' weights.
Lines = dict[str, tuple[Matrix, Vector]]


def fit_table(held_out: Forecast, sample: Vector) -> tuple[Table, list[Finding]]:
    """Score the training rows at the positions `sample`, which `held_out` predicts."""
    model = held_out.model
    forecasts = {"training": replace(held_out, held_out=None), model.held_out_label: held_out}
    if model.design.predictors:
        null = model.null()
        forecasts["no predictors"] = Forecast(null, null.rows, null.out_of_sample()).take(sample)
    lines, found = _log_lines(list(forecasts.values()), sample)
    judged, remarks = list(lines)[-1], []
    if len(sample) < model.nobs:
        remarks.append(f"Log loss and calibration use {len(sample):,} random rows.")
    if not model.measure.levels:
        lines |= _crps_lines(list(forecasts.values()), remarks)

    columns = [Column("score", list(lines), "text")]
    for k, heading in enumerate(forecasts):
        columns.append(Column(heading, [mean(values[k], w) for values, w in lines.values()]))
    if model.design.predictors:
        gains = {name: difference(values[2], values[1], w) for name, (values, w) in lines.items()}
        means, errors = zip(*gains.values(), strict=True)
        columns.append(Column("gain", means, errors=errors))
        # A gain that one row decides says nothing about the predictors.
        if not any(each.symptom == "outlier" for each in found):
            found += _judge_gain(*gains[judged])
    table = Table("fit", "Fit (lower is better)", tuple(columns), " ".join(remarks), across=True)
    return table, found


def _log_lines(forecasts: list[Forecast], sample: Vector) -> tuple[Lines, list[Finding]]:
    frame = forecasts[0].frame
    logs = np.array([losses(each, "log") for each in forecasts])
    if forecasts[-1].measure != forecasts[0].measure:
        logs[-1] = np.nan  # densities on different measures do not compare
    lines, found = {"Log loss": (logs, frame.counts)}, []
    impossible = logs == np.inf
    if n := int(impossible.any(axis=0).sum()):
        rest = ~impossible.any(axis=0)
        lines[f"Log loss without {n:,} row{'s' * (n > 1)}"] = logs[:, rest], frame.counts[rest]
    if impossible[1].any():
        order = np.argsort(sample)
        which = count_rows(impossible[1, order], frame.index[order])
        sentence = f"Out of sample, the density is 0 in {which}, so the log loss is infinite."
        found.append(Finding("zero density", sentence))
    elif (excess := logs[1] - np.median(logs[1])).max() > OUTLIER_LOSS:
        worst = (excess * frame.counts).argmax()
        if (added := excess[worst] * frame.counts[worst] / frame.counts.sum()) > OUTLIER_SHARE:
            row = frame.index[worst]
            sentence = f"Row {row} alone adds {number(added, 2)} to the log loss out of sample."
            found.append(Finding("outlier", sentence))
    return lines, found


def _crps_lines(forecasts: list[Forecast], remarks: list[str]) -> Lines:
    """Score each column of the response, and add to `remarks` any short cut taken."""
    model = forecasts[0].model
    n = min(len(forecasts[0].frame), MOST_MARGIN_ROWS if model.measure.margins else MOST_CRPS_ROWS)
    draws, rng = MIXTURE_DRAWS // n, stream(model.options["seed"], "summary draws")
    if n < model.nobs:
        remarks.append(f"CRPS uses {n:,} random rows.")
    if sampled := isinstance(forecasts[1].held_out, Mixture):
        remarks.append(f"The mixture's CRPS is estimated from {draws:,} draws a row.")

    def crps(each: Forecast) -> Matrix:
        if sampled and each.model is model:
            estimate = partial(sampled_crps, draws=draws, rng=rng)
            values = each.by_row(estimate, shape=each.observed.shape[1:], points=draws)
            return values.reshape(n, -1).T
        return np.array([losses(one, "crps", tolerance=CRPS_TOLERANCE) for one in each.scalars()])

    few = [each.take(np.arange(n)) for each in forecasts]
    labels = [f"CRPS of {name}" for name in few[0].names] if model.measure.margins else ["CRPS"]
    by_column = np.stack([crps(each) for each in few], axis=1)
    return {
        name: (values, few[0].frame.counts) for name, values in zip(labels, by_column, strict=True)
    }


def _judge_gain(gain: float, error: float) -> list[Finding]:
    if gain < -2 * error and gain < -1e-3:
        sentence = f"The log loss is {number(-gain, 2)} worse than with no predictors."
        return [Finding("overfit", sentence)]
    if gain <= 2 * error or gain < 1e-9:
        sentence = "The gain over a model with no predictors is not above 2 standard errors."
        return [Finding("no gain", sentence)]
    return []
