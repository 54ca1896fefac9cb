"""What an odds estimator says of itself."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from condens.arrays import Vector
from condens.formula import Design
from condens.formula.columns import level_label
from condens.models.ocde.column import ColumnModel
from condens.models.ocde.diagnostics import Multimodality, OddsDiagnostics, OwnRows
from condens.models.ocde.instrument.supplied.tree import TreeInstrument
from condens.models.ocde.last_check import LastCheck
from condens.models.ocde.limits import RowLimits
from condens.models.ocde.numeric import NumericModel
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.response import ResponseSpec
from condens.notation import number, percent
from condens.reports.content import Column, Content, Table

Field: TypeAlias = tuple[str, str]  # a line's label, and its text

# The odds find something that a tree missed if they gain more than this many standard errors.
STANDARD_ERRORS = 2


def brief(
    design: Design,
    options: OcdeOptions,
    columns: Sequence[ColumnModel],
    limits: RowLimits | None,
    nobs: int,
) -> Content:
    fields = (("Rows", f"{nobs:,}"), *_model_fields(design, options, columns, limits))
    return Content(f"OCDE: {design.formula}", fields)


def describe(
    design: Design,
    options: OcdeOptions,
    columns: Sequence[ColumnModel],
    limits: RowLimits | None,
    diagnostics: OddsDiagnostics | None,
) -> Content:
    title = f"OCDE for {design.response.label}"
    fields = _model_fields(design, options, columns, limits)
    for name, column in zip(design.response.names, columns, strict=True):
        if isinstance(column, NumericModel) and column.last_check is not None:
            of_which = f"{name}: " if len(columns) > 1 else ""
            fields.append(("Last check", of_which + _last_check_text(column.last_check)))
    if any(column.keeps_rows for column in columns):
        fields.append(("Holds", "coded training rows, even when saved with data=False"))
    if diagnostics is None:
        return Content(title, tuple(fields))
    if own_rows := _own_rows_text(diagnostics.own_rows):
        fields.append(("On its rows", own_rows))
    if not design.response.levels:
        fields.append(("Integral", _integral_text(diagnostics.own_rows.parts.integral)))
    if diagnostics.multimodality is not None:
        (column,) = columns
        nobs = len(diagnostics.resampling)
        fields.append(("Modes", _modes_text(diagnostics.multimodality, nobs, column.response_spec)))
    tables, notes = _gain_of_the_odds(diagnostics, options)
    return Content(title, tuple(fields), tables, notes)


def advice(options: OcdeOptions, misfit: str) -> str | None:
    """What to try for a misfit that the summary found; None where the general advice suits."""
    if misfit in ("no gain", "too narrow"):
        return None
    if options.is_published:
        if misfit == "zero density" and not options.debias:
            return "Use a wider support=, or the default method."
        return "Use the default method."
    if options.classifier is not None:
        return "Calibrate the classifier, or compare with fit.update(classifier=None)."
    if options.instrument is not None:
        return "Compare with fit.update(instrument=None)."
    return "Check how the response was read; with few rows, compare with cadet()."


def _model_fields(
    design: Design, options: OcdeOptions, columns: Sequence[ColumnModel], limits: RowLimits | None
) -> list[Field]:
    names = design.response.names
    fields = [("Method", _method_text(options))]
    for j, column in enumerate(columns):
        response = _response_text(column.response_spec)
        if j > 0:
            response = f"{names[j]} given {', '.join(names[:j])}: {response}"
        elif len(names) > 1:
            response = f"{names[j]}: {response}"
        fields.append(("Response", response))
        if limits is not None:
            fields.append(("Limits", _limits_text(limits)))
        fields.append(("Instrument", column.instrument_label))
        fields.append(("Classifier", column.classifier_label))
    return fields


def _method_text(options: OcdeOptions) -> str:
    if options.is_published:
        text = "as published, debiased" if options.debias else "as published, raw"
        return f"{text}, smooth" if options.smooth else text
    return "conditional instrument" if options.instrument is None else "given instrument"


def _response_text(response_spec: ResponseSpec) -> str:
    measure = response_spec.measure
    if measure.levels:
        return f"a factor of {measure.levels} levels"
    if measure.discrete:
        parts = [f"discrete, in steps of {measure.step:.6g}"]
    elif response_spec.resolution:
        rounded = f"rounded to {response_spec.resolution:.6g}"
        if response_spec.rounded_before:
            rounded = f"the {response_spec.rounded_before} of a number {rounded}"
        parts = ["continuous", rounded]
    else:
        parts = ["continuous"]

    lower, upper = float(response_spec.lower), float(response_spec.upper)
    if np.isfinite(lower) and np.isfinite(upper):
        parts.append(f"from {level_label(lower)} to {level_label(upper)}")
    elif np.isfinite(lower):
        parts.append(f"at least {level_label(lower)}")
    elif np.isfinite(upper):
        parts.append(f"at most {level_label(upper)}")

    if measure.atoms:
        what = "a point mass" if len(measure.atoms) == 1 else "point masses"
        parts.append(f"with {what} at {', '.join(map(level_label, measure.atoms))}")
    return ", ".join(parts)


def _limits_text(limits: RowLimits) -> str:
    parts = []
    sides = zip(("at least", "at most"), limits.support, limits.reached, strict=True)
    for side, end, is_reached in sides:
        if isinstance(end, str):
            how = "with a point mass there" if is_reached else "which no row reaches"
            parts.append(f"{side} {end}, {how}")
    return "; ".join(parts)


def _last_check_text(check: LastCheck) -> str:
    if check.dropped == "predictors":
        return "dropped the predictors, since the fit is as good without them"
    verdict = (
        "dropped the odds, since the fit is better without them" if check.dropped else "passed"
    )
    return f"{verdict}; the predictors gain {check.gain:.3f} nats a row"


def _own_rows_text(own_rows: OwnRows) -> str:
    parts = []
    if own_rows.means is not None:
        predicted, observed = (number(mean, 4) for mean in own_rows.means)
        parts.append(f"a mean of {predicted}, for {observed} observed")
    log_density, instrument_log_density, _ = own_rows.parts
    finite = np.isfinite(log_density) & np.isfinite(instrument_log_density)
    gains = log_density[finite] - instrument_log_density[finite]
    if gains.any():
        parts.append(f"the odds gain {own_rows.resampling.take(finite).mean(gains):.3f} nats a row")
    return "; ".join(parts)


def _integral_text(integral: Vector) -> str:
    low, median, high = (number(each, 3) for each in np.quantile(integral, [0.05, 0.5, 0.95]))
    return f"{median} before normalising ({low} to {high} in 90% of rows)"


def _modes_text(multimodality: Multimodality, nobs: int, response_spec: ResponseSpec) -> str:
    rows = "rows" if multimodality.rows == nobs else f"{multimodality.rows} random rows"
    text = f"more than one in {percent(multimodality.proportion)} of {rows}"
    if response_spec.measure.atoms:
        text += ", beside any point mass"
    return text


def _gain_of_the_odds(
    diagnostics: OddsDiagnostics, options: OcdeOptions
) -> tuple[tuple[Table, ...], tuple[str, ...]]:
    """The table of log losses, and a note on a CADET instrument; neither if no loss is finite."""
    held_out = diagnostics.held_out
    finite = np.isfinite(held_out.log_density) & np.isfinite(held_out.instrument_log_density)
    if not finite.any():
        return (), ()
    resampling = diagnostics.resampling.take(finite)
    instrument_losses = -held_out.instrument_log_density[finite]
    losses = -held_out.log_density[finite]
    gain, error = resampling.difference(instrument_losses, losses)
    columns = (
        Column("score", ["Log loss"], "text"),
        Column("instrument", [resampling.mean(instrument_losses)]),
        Column("times odds", [resampling.mean(losses)]),
        Column("gain", [gain], errors=[error]),
    )
    footnote = "" if finite.all() else f"Without {np.count_nonzero(~finite):,} rows of density 0."
    table = Table("odds", f"Odds ({diagnostics.held_out_label})", columns, footnote, across=True)
    if isinstance(options.instrument, TreeInstrument):
        return (table,), (_unexplained_note(options.instrument.model.title, gain, error),)
    return (table,), ()


def _unexplained_note(title: str, gain: float, error: float) -> str:
    amount = f"{number(gain, 3)} nats a row (standard error {number(error, 2)})"
    if gain > STANDARD_ERRORS * error:
        return f'The {title} leaves {amount} unexplained. fit.plot("unexplained") shows where.'
    return f"The {title} leaves nothing unexplained that the odds can show: they gain {amount}."
