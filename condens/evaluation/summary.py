"""A model's summary: its own description, and the blocks that every model has."""

from dataclasses import replace

import numpy as np

from condens.evaluation.advice import notes_with_advice
from condens.evaluation.balance import BalanceCheck
from condens.evaluation.calibration import calibration_table
from condens.evaluation.dependence import dependence_notes
from condens.evaluation.importance import importance
from condens.evaluation.overlap import reused_rows
from condens.evaluation.response_function import modelled_variables
from condens.evaluation.row_notes import row_notes
from condens.evaluation.summary_scores import NEW_ROWS, fit_table, new_rows_table
from condens.metrics.calibration_tests import Finding
from condens.metrics.conformal import Conformal
from condens.models.base import Model
from condens.models.cadet.base import TreeModel
from condens.models.cadet.hurdle_trial import hurdle_notes
from condens.models.cadet.tree_report import ON_ITS_FOLDS
from condens.models.row_report import row_fields
from condens.notation import count
from condens.prediction.predictions import Predictions
from condens.reports.content import Column, Content, Table
from condens.seeds import stream

# Beyond this number of rows a summary scores a random sample, and says so.
MOST_ROWS = 50_000
MOST_IMPORTANCES = 15


def summarize(
    model: Model, conformal: tuple[Conformal, ...] | None, new: Predictions | None = None
) -> Content:
    """Compute `Fit.summary`, which judges by the `new` rows if there are any."""
    own = model.describe()
    fields = [("Formula", model.design.formula), *own.fields, ("Data", _data(model))]
    fields += row_fields(model.design.roles)
    if copies := model.design.roles.counts["copies"]:
        fields.append(("Copies", f"{copies:,}, each held out with its original"))
    if conformal is not None:
        n_rows = len(conformal[0].tails)
        text = f"intervals and regions, from {n_rows:,} rows"
        if by := conformal[0].by:
            smallest = min(by.scores, key=lambda each: each.n_units)
            text += f", within each value of {by.column}"
            text += f" ({len(by.scores):,} values; fewest {smallest.unit}: {smallest.n_units:,})"
        fields.append(("Conformal", text))
    tables: list[Table] = []
    if new is not None:
        new = new.take(new.counted())
        fields.append(("Judged on", f"{len(new):,} new rows"))
        tables, notes = _on_new_rows(new)
        own = replace(own, notes=tuple(n for n in own.notes if n != ON_ITS_FOLDS))
    elif model.training is None:
        notes = [
            "Scores and calibration need the training rows, which were not saved.\n"
            "For those of other rows, pass newdata."
        ]
    else:
        tables, notes = _out_of_sample(model)
        rows = model.rows
        if model.is_sampled:
            fields.append(("Judged on", model.sample_label))
            rows = rows.with_weights(None)  # a note on heavy weights needs all of them
        notes = [*dependence_notes(model), *row_notes(rows), *notes]
    response = model.design.response
    if response.transformed:
        variables = ", ".join(modelled_variables(model.design))
        notes.append(
            f"The model is of {response.label}, not of {variables}: "
            "predictions and scores are on that scale."
        )
    return Content(own.title, tuple(fields), (*own.tables, *tables), (*notes, *own.notes))


def _data(model: Model) -> str:
    design, training = model.design, model.training
    left_out = {
        "for a missing response": design.dropped,
        "for a weight of 0": design.roles.counts.get("weightless", design.weightless),
        "by subset=": design.roles.counts["subset"],
    }
    reasons = ", ".join(f"{n:,} dropped {why}" for why, n in left_out.items() if n)
    text = f"{model.nobs:,} rows"
    if reasons:
        text += f" ({reasons})"
    if training is not None and training.sampling.weight_type == "frequency":
        named = f" in {design.roles.texts['weights']}" if "weights" in design.roles.texts else ""
        text += f"; the weights{named} sum to {count(model.total_weight)}"
    if design.response.censoring:
        text += f"; {_censoring(model)}"
    return text


def _censoring(model: Model) -> str:
    """How many rows are events, how many are censored in each way, and any truncation."""
    surv, training = model.design.left.surv, model.training
    assert surv is not None
    if training is None:
        truncated = "" if surv.entry is None else f", left-truncated at {surv.entry.label}"
        return f"{surv.kind}-censored{truncated}"
    observations = training.observations
    open_below, open_above = np.isinf(observations.limits).T
    kinds = {
        "right-censored": open_above,
        "left-censored": open_below,
        "interval-censored": ~(observations.is_exact | open_below | open_above),
    }
    n_events = training.resampling.take(observations.is_exact).n
    noun = "event" if surv.kind == "right" else "exact value"
    parts = []
    if n_events:
        parts.append(f"{count(n_events)} {noun}{'' if n_events == 1 else 's'}")
    for kind, rows in kinds.items():
        if rows.any():
            parts.append(f"{count(training.resampling.take(rows).n)} {kind}")
    if surv.entry is not None:
        parts.append(f"left-truncated at {surv.entry.label}")
    return ", ".join(parts)


def _out_of_sample(model: Model) -> tuple[list[Table], list[str]]:
    """The tables that judge the model by its training rows, and notes on what they show."""
    rows = model.rows.resampling.sample(model.nobs, stream(model.options.seed, "summary"))
    rows = rows[model.is_held_out[rows]][:MOST_ROWS]
    every = Predictions.out_of_sample(model)
    held_out = every.take(rows)
    scores, score_findings = fit_table(held_out, rows)
    calibration, findings = calibration_table(held_out, f"Calibration ({model.held_out_label})")
    _, on_balance = _balance(every.take(model.is_held_out), model.held_out_label)
    findings += on_balance
    tables = [scores, calibration]
    if model.summary_importance and model.design.predictors:
        tables.insert(0, _importances(model))
    missed = hurdle_notes(model) if isinstance(model, TreeModel) else []
    if missed:
        # The predictors do say something, so the usual advice on a lack of gain would mislead.
        score_findings = [each for each in score_findings if each.misfit != "no gain"]
    notes = list(notes_with_advice(model, score_findings + findings))
    if notes and model.design.roles.has("time"):
        notes.append(
            "Each block of times is predicted by a new fit to the earlier ones, so a trend or a "
            "drift shows as misfit too.\nIf the response drifts, model its changes."
        )
    return tables, missed + notes


def _on_new_rows(new: Predictions) -> tuple[list[Table], list[str]]:
    """The tables that judge the model by new rows, and notes on what they show."""
    model = new.model
    rows = new.resampling.sample(MOST_ROWS, stream(model.options.seed, "summary"))
    scores, score_findings = new_rows_table(new, rows)
    calibration, findings = calibration_table(new.take(rows), f"Calibration ({NEW_ROWS})")
    balance, on_balance = _balance(new, NEW_ROWS)
    notes = list(notes_with_advice(model, score_findings + findings + on_balance))
    if reused := reused_rows(model, new.frame):
        notes.insert(
            0,
            f"{reused:,} of these {len(new):,} rows were used in fitting, so the figures flatter "
            "the model.\nPass other rows, or leave out newdata.",
        )
    return [scores, calibration, *balance], notes


def _balance(predictions: Predictions, source: str) -> tuple[list[Table], list[Finding]]:
    """Observed against expected. A total needs every row, where a sample will do for a score.

    A vector is left to calibration(): the mean of a margin can cost a hundred integrals a row.
    """
    if predictions.measure.margins:
        return [], []
    check = BalanceCheck(predictions, banded=False)
    return check.tables(f" ({source})"), check.findings()


def _importances(model: Model) -> Table:
    every = importance(model, repeats=1, quiet=True)
    top = every.head(MOST_IMPORTANCES)
    footnote = "The rise in log loss when the predictor is shuffled once."
    if len(top) < len(every):
        footnote += f" importance() lists all {len(every):,}."
    columns = (
        Column("predictor", list(top.index), "text"),
        Column("importance", list(top["importance"]), errors=list(top["se"])),
    )
    return Table("importance", f"Importance ({model.held_out_label})", columns, footnote)
