"""Observed against expected: in all rows, in groups, and in bands of the prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.evaluation.censored import censoring_of
from condens.evaluation.expectations import MOST_LEVELS, Expectation, expectations
from condens.evaluation.groups import condition
from condens.metrics.balance import Balance, bands
from condens.metrics.calibration_tests import SIGNIFICANCE, Finding, merged
from condens.notation import count, number
from condens.prediction.predictions import Predictions
from condens.reports.content import Column, Table

Label = TypeVar("Label", str, float)

BANDS = 5
ALL_ROWS = "all rows"
# To be worth a note, a mean must be off by this fraction of what was expected or of a row's
# standard deviation, or every large table would draw one.
LEAST_FRACTION = 0.05
LEAST_SDS = 0.1
# Beside the worst line, a note quotes the worst on the other side if it is this many errors off.
QUOTED_ERRORS = 2

# What to try for each kind of finding, whatever the model.
ADVICE = {
    "total": "Either the model's shape biases its mean, or these rows differ from those that it "
    "was fitted to.",
    "groups": "Make the grouping a predictor. If it is one already, try a larger model.",
    "bands": "If the high predictions are too high and the low too low, try a smaller model. If "
    "the reverse, try a larger one.",
}


@dataclass(frozen=True)
class _Lines:
    """The balance of one quantity: in all the rows, and by label in each group and each band."""

    of: Expectation
    whole: Balance
    groups: dict[str, Balance]
    bands: dict[float, Balance]


class BalanceCheck:
    """The tables of some rows that all count, and the faults that they show.

    `masks` has the rows of each group of the column `heading`. If `banded`, bands are made too:
    within each of the `folds`, if the rows were predicted by several fits.
    """

    def __init__(
        self,
        predictions: Predictions,
        masks: dict[str, Vector] | None = None,
        heading: str = "group",
        *,
        banded: bool = True,
        folds: Vector | None = None,
    ) -> None:
        self.predictions, self.heading = predictions, heading
        self.lines = [
            _Lines(
                each,
                Balance.of(each.moments, predictions.resampling),
                self._balances(each, masks or {}),
                self._balances(each, self._bands(each, folds) if banded else {}),
            )
            for each in expectations(predictions)
        ]
        self.as_ratios = all(each.of.is_amount for each in self.lines)
        # Only the ratios of sampling weights matter, so they give no total.
        has_totals = predictions.resampling.sampling.weight_type != "sampling"
        self.as_totals = has_totals and all(each.of.is_summed for each in self.lines)

    def _balances(self, of: Expectation, masks: dict[Label, Vector]) -> dict[Label, Balance]:
        resampling = self.predictions.resampling
        return {
            label: Balance.of(of.moments[rows], resampling.take(rows))
            for label, rows in masks.items()
        }

    def _bands(self, of: Expectation, folds: Vector | None) -> dict[float, Vector]:
        """The mean prediction and the mask of each band, if there are several."""
        if np.isnan(of.risk).any():
            return {}
        observations = self.predictions.observations
        weights = observations.weights * observations.exposure
        folds = np.zeros(len(weights)) if folds is None else folds
        band = np.empty(len(weights), int)
        # A fold whose responses are high is predicted from the others, which are low. So bands
        # that sorted the folds would find fault with a right model.
        for fold in np.unique(folds):
            rows = folds == fold
            band[rows] = bands(of.risk[rows], weights[rows], BANDS)
        masks = [band == k for k in np.unique(band)]
        means = [float(np.average(of.risk[rows], weights=weights[rows])) for rows in masks]
        return {means[k]: masks[k] for k in np.argsort(means)} if len(masks) > 1 else {}

    # Tables

    def tables(self, source: str = "") -> list[Table]:
        """The table "balance", and "bands" if there are any. `source` ends their titles."""
        if not self.lines:
            return []
        title = f"Observed and expected {self._noun}"
        overall = [
            (each.of, label, balance)
            for each in self.lines
            for label, balance in [(ALL_ROWS, each.whole), *each.groups.items()]
        ]
        banded = [(each.of, *band) for each in self.lines for band in each.bands.items()]
        columns = self._columns(self.heading, overall)
        tables = [Table("balance", title + source, columns, self._footnote([*overall, *banded]))]
        if banded:
            title += f", in bands of the predicted {banded[0][0].risk_name}{source}"
            tables.append(Table("bands", title, self._columns("predicted", banded)))
        return tables

    @property
    def _noun(self) -> str:
        censoring = censoring_of(self.predictions)
        if not censoring:
            return "totals" if self.as_totals else "means"
        noun = "events" if censoring == "right" else "exact values"
        return noun if self.as_totals else f"{noun} per row"

    def _columns(
        self, heading: str, lines: list[tuple[Expectation, Any, Balance]]
    ) -> tuple[Column, ...]:
        quantities, labels, balances = zip(*lines, strict=True)
        scales = [each.n if self.as_totals else 1 for each in balances]
        observed = np.multiply([each.observed for each in balances], scales)
        expected = np.multiply([each.expected for each in balances], scales)
        values, errors = zip(*map(self._contrast, balances), strict=True)
        are_counts = self.as_totals and np.allclose(observed, observed.round(), rtol=1e-12)
        columns = [
            Column(heading, labels, "text" if isinstance(labels[0], str) else "coefficient"),
            Column("n", [each.n for each in balances], "count"),
            Column("observed", list(observed), "count" if are_counts else "number"),
            Column("expected", list(expected)),
            Column("ratio" if self.as_ratios else "difference", values, errors=errors),
        ]
        if quantities[0].name:
            key = "level" if self.predictions.measure.levels else "response"
            columns.insert(0, Column(key, [each.name for each in quantities], "text"))
        return tuple(columns)

    def _contrast(self, balance: Balance) -> tuple[float, float]:
        """Observed over expected, or else minus expected; and its standard error."""
        if not np.isfinite(balance.expected) or (self.as_ratios and balance.expected <= 0):
            return np.nan, np.nan
        if self.as_ratios:
            return balance.observed / balance.expected, balance.error / balance.expected
        return balance.observed - balance.expected, balance.error

    def _footnote(self, lines: list[tuple[Expectation, Any, Balance]]) -> str:
        balances = [balance for _, _, balance in lines]
        remarks = []
        if censoring_of(self.predictions):
            remarks.append(
                "A row's expected number is its cumulative hazard while it was followed."
            )
        if self.predictions.measure.levels > MOST_LEVELS:
            remarks.append(f"These are the {MOST_LEVELS} levels that the model expects most often.")
        if any(not np.isfinite(each.expected) for each in balances):
            remarks.append("Where the model's mean is not finite, there is nothing to compare.")
        if any(np.isfinite(each.expected) and np.isnan(each.sd) for each in balances):
            remarks.append("Where the model's variance is infinite, there is no standard error.")
        if any(each.df < 1 for each in balances):
            remarks.append("A line with one row, group or time has no standard error.")
        return " ".join(remarks)

    # Findings

    def findings(self) -> list[Finding]:
        """Test all the rows, the groups and the bands, each at `SIGNIFICANCE` on each side."""
        found = []
        for each in self.lines:
            place = each.of.name
            if self.predictions.measure.levels:
                place = condition(self.predictions.names[0], place)
            found += [(place, finding) for finding in self._findings_of(each)]
        return merged(found)

    def _findings_of(self, lines: _Lines) -> Iterator[Finding]:
        whole, fault = lines.whole, f"Observed and expected {self._noun} differ"
        whole_is_off = bool(self._worst({ALL_ROWS: whole}, None))
        if whole_is_off:
            yield Finding("total", f"{fault}: {self._evidence(whole)}.")
        # A fault of all the rows shows in each part of them, which would be no news.
        allowed = whole if whole_is_off else None
        if labels := self._worst(lines.groups, allowed):
            places = {condition(self.heading, label): lines.groups[label] for label in labels}
            yield Finding("groups", f"{fault} within groups. {self._at(places)}")
        if risks := self._worst(lines.bands, allowed):
            near = f"a predicted {lines.of.risk_name} near"
            places = {f"{near} {number(risk)}": lines.bands[risk] for risk in risks}
            yield Finding("bands", f"{fault} within bands. {self._at(places)}")

    def _worst(self, balances: dict[Label, Balance], allowed: Balance | None) -> list[Label]:
        """The labels to quote, if these lines are off by more than chance and than is `allowed`."""
        scores = {label: self._z(each, allowed) for label, each in balances.items()}
        scores = {label: z for label, z in scores.items() if not np.isnan(z)}
        if not scores:
            return []
        z = np.array(list(scores.values()))
        # One line may be far off, which Bonferroni's test sees, or many a little, which Pearson's
        # does. Lines that share a cluster are not independent, as Pearson's needs them to be.
        p_value = 2 * len(z) * special.ndtr(-np.abs(z).max())
        if self.predictions.resampling.clusters is None:
            p_value = min(p_value, special.chdtrc(len(z), z @ z))
        if p_value >= 2 * SIGNIFICANCE / len(self.lines):
            return []
        labels, worst = list(scores), np.abs(z).argmax()
        against = -np.sign(z[worst]) * z
        if against.max() > QUOTED_ERRORS:
            return [labels[worst], labels[against.argmax()]]
        return [labels[worst]]

    def _z(self, balance: Balance, allowed: Balance | None) -> float:
        """The line's normal score; 0 if it is too little off to matter."""
        expected = balance.expected
        if allowed is not None and self.as_ratios and allowed.expected > 0:
            expected *= allowed.observed / allowed.expected
        elif allowed is not None:
            expected += allowed.observed - allowed.expected
        least = LEAST_SDS * balance.sd
        if self.as_ratios:
            least = min(least, LEAST_FRACTION * abs(expected))
        return balance.z(expected) * (abs(balance.observed - expected) > least)

    def _evidence(self, balance: Balance) -> str:
        observed, expected = balance.observed, balance.expected
        if self.as_totals:
            amounts = f"{count(observed * balance.n)} against {count(expected * balance.n)}"
        else:
            amounts = f"{number(observed)} against {number(expected)}"
        if np.isnan(self._contrast(balance)[0]):
            return f"{amounts} expected"
        kind = "ratio" if self.as_ratios else "difference"
        return f"{amounts} expected, a {kind} of {number(self._contrast(balance)[0], 3)}"

    def _at(self, places: dict[str, Balance]) -> str:
        return " ".join(f"For {place}: {self._evidence(each)}." for place, each in places.items())
