"""A model's summary: its own description, and the blocks that every model shares."""

from condens.arrays import Vector
from condens.evaluation.conformal import Conformal
from condens.models.model import Model
from condens.models.verbs.calibration import advise, calibration_table
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.importance import importance
from condens.models.verbs.summary_fit import fit_table
from condens.notation import count
from condens.reports.content import Column, Content, Table
from condens.seeds import stream

# Beyond this number of rows a summary scores a random sample, and says so.
MOST_ROWS = 50_000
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
        fit, fit_findings = fit_table(held_out, sample)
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
