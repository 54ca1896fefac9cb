"""Whether predicted probabilities come true: the table, and what it shows to be wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.errors import InputError
from condens.evaluation.advice import notes_with_advice
from condens.evaluation.balance import BalanceCheck
from condens.evaluation.censored import censoring_of
from condens.evaluation.groups import condition, group_values, groups
from condens.evaluation.thresholds import check_ranked
from condens.metrics.calibration_tests import Finding, confidence_findings, merged, pit_findings
from condens.metrics.pit import pit_ranges
from condens.metrics.pit_shares import pit_shares
from condens.notation import percent
from condens.observations import Observations
from condens.prediction.points import quantile_levels
from condens.prediction.predictions import Predictions
from condens.reports.content import Column, Content, Table
from condens.resampling import Resampling

LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
CONFIDENCE_CUTS = np.array([0.5, 0.7, 0.9])
CONFIDENCE_LABELS = ("under 50%", "50% to 70%", "70% to 90%", "90% or more")
_ON_CONFIDENCE = "The probability given to the likeliest level, and how often it was right."
_FOR_THRESHOLDS = 'For values of the response, use score(rule="brier", at=).'


@dataclass(frozen=True)
class _CalibrationCheck:
    """How one kind of response is tabulated and tested.

    Attributes
    ----------
    statistics
        Gives two numbers for each row, which are all that `lines` and `findings` see.
    lines
        Gives the table's lines for one group of rows, with a value for each of the `columns`.
    findings
        Tests one group, given the number of tests that are reported together.
    """

    statistics: Callable[[Distribution, Observations], Matrix]
    columns: tuple[Column, ...]
    lines: Callable[[Matrix, Resampling], list[tuple[Any, ...]]]
    findings: Callable[[Matrix, Resampling, int], list[Finding]]


def calibration(predictions: Predictions, by: Any, *, training: bool, at: Any = None) -> Content:
    """Compute `Fit.calibration`."""
    model = predictions.model
    counted = predictions.counted()
    rows = predictions.take(counted)
    levels = None if at is None else _asked_levels(rows, at)
    masks, heading = None, "group"
    if by is not None:
        if training and model.is_sampled and not isinstance(by, str):
            raise InputError(f"This fit holds {model.sample_label}. Give by= as a column's name.")
        values = group_values(predictions.frame, by, training=training)
        masks, heading = groups(values[counted]), str(values.name or heading)
    table, findings = calibration_table(rows, "", masks, heading, levels)
    folds = None if predictions.held_out is None else model.folds.labels[counted]
    balance = BalanceCheck(rows, masks, heading, folds=folds)
    if predictions.held_out is not None:
        source = model.held_out_label
    else:
        source = "in sample" if training else "new rows"
    size = model.sample_label if training and model.is_sampled else f"{counted.sum():,}"
    fields = (("Formula", model.design.formula), ("Rows", f"{size} ({source})"))
    title = f"Calibration of the {model.title} for {model.design.response.label}"
    notes = notes_with_advice(model, findings + balance.findings())
    return Content(title, fields, (table, *balance.tables()), notes)


def _asked_levels(predictions: Predictions, at: Any) -> Vector:
    """Check the levels of the quantiles in ``at=``."""
    if predictions.measure.levels and not predictions.model.design.response.order:
        raise InputError(
            f'at= gives levels of quantiles, and the factor "{predictions.names[0]}" has none.\n'
            "Leave it out: the report sets each level's count against the expected one."
        )
    try:
        levels = np.unique(quantile_levels(at))
    except InputError as error:
        raise InputError(f"{error} {_FOR_THRESHOLDS}") from None
    if np.isin(levels, (0, 1)).any():
        raise InputError(
            f"The levels in at= must lie between 0 and 1, not at them.\n{_FOR_THRESHOLDS}"
        )
    check_ranked(predictions, "calibration(at=)")
    return levels


def calibration_table(
    predictions: Predictions,
    title: str,
    masks: dict[str, Vector] | None = None,
    heading: str = "group",
    levels: Vector | None = None,
) -> tuple[Table, list[Finding]]:
    """Tabulate and test each column of the response, in all rows or in each group of `masks`.

    `levels` are those of the quantiles, if the user chose them.
    """
    censoring = censoring_of(predictions)
    of_factor = bool(predictions.measure.levels) and levels is None
    check = _OF_FACTOR if of_factor else _of_number(censoring, levels)
    scalars = predictions.scalars()
    by_response = len(scalars) > 1
    by_group = masks is not None
    if masks is None:
        masks = {"": np.ones(len(predictions), bool)}
    n_tests = len(masks) * len(scalars)

    lines, findings, n_independent = [], [], None
    for scalar in scalars:
        statistics = scalar.by_row(check.statistics, shape=(2,), points=scalar.measure.levels)
        if n_tests == 1 and censoring != "interval" and levels is None:
            at_median = pit_shares(statistics, predictions.resampling, np.array([0.5]), censoring)
            n_independent = None if np.isnan(at_median.below[0]) else at_median.rows[0]
        for label, rows in masks.items():
            keys, place = [], []
            if by_response:
                keys += scalar.names
                place += scalar.names
            if by_group:
                keys.append(label)
                place.append(condition(heading, label))
            resampling = predictions.resampling.take(rows)
            lines += [(*keys, *line) for line in check.lines(statistics[rows], resampling)]
            found = check.findings(statistics[rows], resampling, n_tests)
            findings += [(", ".join(place), finding) for finding in found]

    key_columns = []
    if by_response:
        key_columns.append(Column("response", (), "text"))
    if by_group:
        key_columns.append(Column(heading, (), "text"))
    columns = _filled([*key_columns, *check.columns], lines)
    footnote = _ON_CONFIDENCE if of_factor else _footnote(predictions, n_independent)
    return Table("calibration", title, columns, footnote), merged(findings)


def _filled(columns: list[Column], lines: list[tuple[Any, ...]]) -> tuple[Column, ...]:
    return tuple(
        replace(column, values=[line[k] for line in lines]) for k, column in enumerate(columns)
    )


def _footnote(predictions: Predictions, n_independent: float | None) -> str:
    footnote = "The share of rows below each predicted quantile."
    if censoring := censoring_of(predictions):
        estimate = "Turnbull's" if censoring == "interval" else "The Kaplan-Meier"
        given = "" if predictions.observations.entry is None else ", given the row's entry"
        footnote = (
            f"{estimate} estimate of the share of rows below each predicted quantile{given}. "
            "It is blank where censoring hides it."
        )
    if any(column.has_point_masses for column in predictions.measure.columns):
        footnote += " A row tied with it counts in part."
    if n_independent is not None:
        # Two standard errors of a proportion of one half.
        noise = 1 / np.sqrt(n_independent)
        footnote += f" Chance alone moves the 50% share by up to {percent(min(noise, 0.5))}."
    return footnote


def _quantile_lines(
    ranges: Matrix, resampling: Resampling, censoring: str, levels: Vector
) -> list[tuple[Any, ...]]:
    return [(resampling.n, *pit_shares(ranges, resampling, levels, censoring).below)]


def _confidence(distribution: Distribution, observations: Observations) -> Matrix:
    """Return the probability of each row's likeliest level, and whether that level came true."""
    probabilities = distribution.pdf(np.arange(distribution.measure.levels)[:, None])
    came_true = probabilities.argmax(axis=0) == observations.y
    return np.column_stack([probabilities.max(axis=0), came_true])


def _confidence_lines(confidence: Matrix, resampling: Resampling) -> list[tuple[Any, ...]]:
    claimed, came_true = confidence.T
    bins = np.digitize(claimed, CONFIDENCE_CUTS)
    lines = []
    for k in np.unique(bins):
        rows = bins == k
        in_bin = resampling.take(rows)
        predicted, observed = in_bin.mean(claimed[rows]), in_bin.mean(came_true[rows])
        lines.append((CONFIDENCE_LABELS[k], in_bin.n, predicted, observed))
    return lines


def _of_number(censoring: str, asked: Vector | None) -> _CalibrationCheck:
    levels = LEVELS if asked is None else asked
    return _CalibrationCheck(
        statistics=pit_ranges,
        columns=(
            Column("n", (), "count"),
            *(Column(f"{100 * level:.12g}%", (), "percent") for level in levels),
        ),
        lines=partial(_quantile_lines, censoring=censoring, levels=levels),
        findings=partial(pit_findings, censoring=censoring, asked=asked),
    )


_OF_FACTOR = _CalibrationCheck(
    statistics=_confidence,
    columns=(
        Column("confidence", (), "text"),
        Column("n", (), "count"),
        Column("predicted", (), "percent"),
        Column("observed", (), "percent"),
    ),
    lines=_confidence_lines,
    findings=confidence_findings,
)
