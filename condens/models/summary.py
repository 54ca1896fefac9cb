"""A model's summary: its own description, and the blocks that every model shares."""

from dataclasses import replace

import numpy as np

from condens.arrays import Vector
from condens.evaluation.conformal import Conformal
from condens.evaluation.means import difference, mean
from condens.evaluation.symptoms import Finding
from condens.formula.tables import count_rows
from condens.models.calibration import advise, calibration_table
from condens.models.forecast import Forecast
from condens.models.importance import importance
from condens.models.model import Model
from condens.models.score import losses
from condens.reports.content import Column, Content, Table
from condens.reports.numbers import count, number
from condens.seeds import stream

# Beyond these numbers of rows a summary scores a random sample, and says so.
MOST_ROWS = 50_000
MOST_CRPS_ROWS = 2_000
# On the estimated error, which is far above the real one: four digits are right.
CRPS_TOLERANCE = 1e-3
MOST_IMPORTANCES = 15


def summarize(model: Model, conformal: tuple[Conformal, ...] | None) -> Content:
    """Compute `Fit.summary`."""
    own, response = model.describe(), model.design.response
    fields = [("Formula", model.design.formula), *own.fields, ("Data", _data(model))]
    if conformal is not None:
        fields.append(
            ("Conformal", f"intervals and regions, from {len(conformal[0].tails):,} rows")
        )
    tables, notes = list(own.tables), []
    if model.training is None:
        notes.append("Scores and calibration need the training rows, which were not saved.")
    else:
        label, sample = model.held_out_label, _sample(model)
        held_out = Forecast(model, model.rows, model.out_of_sample()).take(sample)
        fit, fit_findings = _fit(held_out, sample)
        calibration, found = calibration_table(held_out, f"Calibration ({label})")
        if model.summary_importance and model.design.predictors:
            tables.append(_importances(model))
        tables += [fit, calibration]
        notes += advise(model, fit_findings + found)
    if response.transformed:
        notes.append(
            f"The model is of {response.label}, not of {', '.join(response.variables)}: "
            "predictions and scores are on that scale."
        )
    return Content(own.title, tuple(fields), tuple(tables), (*notes, *own.notes))


def _data(model: Model) -> str:
    design, training = model.design, model.training
    left_out = {
        "for a missing response": design.dropped,
        "for a weight of 0": len(design.left_out) - design.dropped,
    }
    reasons = ", ".join(f"{n:,} dropped {why}" for why, n in left_out.items() if n)
    text = f"{model.nobs:,} rows" + (f" ({reasons})" if reasons else "")
    if training is not None and training.weights is not None:
        named = f" in {design.weights_column}" if design.weights_column else ""
        text += f"; the weights{named} sum to {count(training.weights.sum())}"
    return text


def _sample(model: Model) -> Vector:
    """Positions of training rows in random order, so that the first few are a sample too."""
    return stream(model.options["seed"], "summary").permutation(model.nobs)[:MOST_ROWS]


def _fit(held_out: Forecast, sample: Vector) -> tuple[Table, list[Finding]]:
    model, weights = held_out.model, held_out.frame.counts
    forecasts = {"training": replace(held_out, held_out=None), model.held_out_label: held_out}
    if model.design.predictors:
        null = model.null()
        forecasts["no predictors"] = Forecast(null, null.rows, null.out_of_sample()).take(sample)
    logs = np.array([losses(each, "log") for each in forecasts.values()])
    if len({each.measure for each in forecasts.values()}) > 1:
        logs[-1] = np.nan  # densities on different measures do not compare
    rows = {"Log loss": (logs, weights)}
    found, possible = [], ~(logs == np.inf).any(axis=0)
    if not possible.all():
        n = (~possible).sum()
        rows[f"Log loss without {n:,} row{'s' * int(n > 1)}"] = logs[:, possible], weights[possible]
    if (logs[1] == np.inf).any():
        order = np.argsort(sample)
        which = count_rows(logs[1, order] == np.inf, held_out.frame.index[order])
        sentence = f"Out of sample, {which} have density 0, so the log loss is infinite."
        found.append(Finding("zero density", sentence))

    few = np.arange(min(len(sample), MOST_CRPS_ROWS))
    by_margin = zip(*(each.take(few).scalars() for each in forecasts.values()), strict=True)
    for group in () if model.measure.levels else by_margin:
        label = f"CRPS of {group[0].names[0]}" if model.measure.margins else "CRPS"
        values = np.array([losses(each, "crps", tolerance=CRPS_TOLERANCE) for each in group])
        rows[label] = values, weights[few]

    columns = [Column("score", list(rows), "text")]
    for k, heading in enumerate(forecasts):
        columns.append(Column(heading, [mean(values[k], w) for values, w in rows.values()]))
    if model.design.predictors:
        gains = [difference(values[2], values[1], w) for values, w in rows.values()]
        columns.append(Column("gain", [g for g, _ in gains], errors=[e for _, e in gains]))
        found += _judge_gain(*gains[0 if possible.all() else 1])
    sampled = {"Log loss and calibration use": len(sample)}
    if not model.measure.levels:
        sampled["CRPS uses"] = len(few)
    footnote = " ".join(f"{k} {n:,} random rows." for k, n in sampled.items() if n < model.nobs)
    return Table("fit", "Fit (lower is better)", tuple(columns), footnote, across=True), found


def _judge_gain(gain: float, error: float) -> list[Finding]:
    if gain < -2 * error and gain < -1e-3:
        sentence = f"The log loss is {number(-gain, 2)} worse than with no predictors."
        return [Finding("overfit", sentence)]
    if gain <= 2 * error or gain < 1e-9:
        sentence = "The gain over a model with no predictors is not above 2 standard errors."
        return [Finding("no gain", sentence)]
    return []


def _importances(model: Model) -> Table:
    every = importance(model, repeats=1, quiet=True)
    top = every.head(MOST_IMPORTANCES)
    footnote = "The rise in log loss when the predictor is shuffled."
    if len(top) < len(every):
        footnote += f" importance() lists all {len(every):,}."
    columns = (
        Column("predictor", list(top.index), "text"),
        Column("importance", list(top["importance"]), errors=list(top["se"])),
    )
    return Table("importance", f"Importance ({model.held_out_label})", columns, footnote)
