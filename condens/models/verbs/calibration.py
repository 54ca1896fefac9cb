"""Whether predicted probabilities come true: the table, and what it shows to be wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.evaluation.means import effective_rows
from condens.evaluation.pit import pit_bounds, shares_below
from condens.evaluation.symptoms import Finding, confidence_findings, findings, merged
from condens.models.model import SYMPTOMS, Model
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.groups import group_values, groups
from condens.notation import percent
from condens.reports.content import Column, Content, Table

LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
CONFIDENCE_CUTS = np.array([0.5, 0.7, 0.9])
CONFIDENCE_LABELS = ("under 50%", "50% to 70%", "70% to 90%", "90% or more")


def calibration(forecast: Forecast, by: Any, *, training: bool) -> Content:
    """Compute `Fit.calibration`."""
    model, counted = forecast.model, forecast.counted()
    source = "new rows" if not training else "in sample"
    source = source if forecast.held_out is None else model.held_out_label
    masks, heading = None, "group"
    if by is not None:
        values = group_values(forecast.frame, by, training=training)
        masks, heading = groups(values[counted]), str(values.name or heading)
    table, found = calibration_table(forecast.take(counted), "", masks, heading)
    fields = (("Formula", model.design.formula), ("Rows", f"{counted.sum():,} ({source})"))
    title = f"Calibration of the {model.title} for {model.design.response.label}"
    return Content(title, fields, (table,), advise(model, found))


def calibration_table(
    forecast: Forecast, title: str, masks: dict[str, Vector] | None = None, heading: str = "group"
) -> tuple[Table, list[Finding]]:
    """Tabulate all rows, or each group of `masks`, and test them."""
    weights, is_factor = forecast.frame.counts, bool(forecast.measure.levels)
    chosen = masks or {"": np.ones(len(weights), bool)}
    scalars = forecast.scalars()
    tests = len(chosen) * len(scalars)
    rows, found = [], []
    for each in scalars:
        values = each.by_row(
            _confidence if is_factor else pit_bounds, shape=(2,), points=each.measure.levels
        )
        for label, mask in chosen.items():
            pair = values[mask], weights[mask]
            keys = [each.names[0]] * (len(scalars) > 1) + [label] * (masks is not None)
            rows += [(*keys, *row) for row in (_bins if is_factor else _shares)(*pair)]
            place = [each.names[0]] * (len(scalars) > 1) + [_where(heading, label)] * bool(masks)
            tested = (confidence_findings if is_factor else findings)(*pair, tests)
            found += [(", ".join(place), finding) for finding in tested]

    styles: list[Any] = [("response", "text")] * (len(scalars) > 1)
    styles += [(heading, "text")] * (masks is not None)
    if is_factor:
        styles += [("confidence", "text"), ("n", "count")]
        styles += [("predicted", "percent"), ("observed", "percent")]
        footnote = "The probability given to the likeliest level, and how often it was right."
    else:
        styles += [("n", "count"), *((f"{100 * level:g}%", "percent") for level in LEVELS)]
        footnote = "The share of rows below each predicted quantile."
        if any(each.measure.discrete or each.measure.atoms for each in scalars):
            footnote += " A row tied with it counts in part."
        if tests == 1:
            margin = 1 / np.sqrt(effective_rows(weights))
            footnote += f" Chance alone moves the 50% share by up to {percent(min(margin, 0.5))}."
    columns = zip(styles, zip(*rows, strict=True), strict=True)
    made = tuple(Column(name, values, style) for (name, style), values in columns)
    return Table("calibration", title, made, footnote), merged(found)


def advise(model: Model, found: list[Finding]) -> tuple[str, ...]:
    """Write each finding as a note, with the model's advice unless that was given already."""
    notes, given = [], set()
    for finding in found:
        # A model's own advice may look at its training rows.
        suggest = SYMPTOMS.__getitem__ if model.training is None else model.suggest
        advice = suggest(finding.symptom)
        notes.append(finding.sentence + ("" if advice in given or not advice else f"\n{advice}"))
        given.add(advice)
    return tuple(notes)


def _where(heading: str, label: str) -> str:
    link = "" if label.startswith(("<= ", "> ")) else "in " if label.endswith("]") else "= "
    return f"{heading} {link}{label}"


def _shares(bounds: Matrix, weights: Vector) -> Iterator[tuple[Any, ...]]:
    yield weights.sum(), *shares_below(bounds, weights, LEVELS)


def _confidence(distribution: Distribution, y: Vector) -> Matrix:
    """Return the probability of each row's likeliest level, and whether that level came true."""
    probabilities = distribution.pdf(np.arange(distribution.measure.levels)[:, None])
    return np.column_stack([probabilities.max(axis=0), probabilities.argmax(axis=0) == y])


def _bins(confidence: Matrix, weights: Vector) -> Iterator[tuple[Any, ...]]:
    bins = np.digitize(confidence[:, 0], CONFIDENCE_CUTS)
    for k in np.unique(bins):
        rows = bins == k
        means = np.average(confidence[rows], axis=0, weights=weights[rows])
        yield CONFIDENCE_LABELS[k], weights[rows].sum(), *means
