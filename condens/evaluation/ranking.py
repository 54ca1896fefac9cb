"""Several models' losses on the same rows, and the table and notes that rank them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.evaluation.censored import censoring_of, check_same_censoring, crps_remarks
from condens.evaluation.common_measure import common_lattice, common_log_losses, same_values
from condens.evaluation.held_out import ByFold
from condens.evaluation.response_function import NoCommonMeasure
from condens.evaluation.score import losses
from condens.metrics.follow_up import FollowUp
from condens.notation import number
from condens.reports.content import Column, Table
from condens.resampling import Resampling

LOG_LOSS = "log loss"
CRPS = "CRPS"
# On the estimated error, which is far above the real one.
CRPS_TOLERANCE = 1e-4
# A model is tied with the best one unless it is behind by more standard errors than this.
TIE_ERRORS = 2


@dataclass(frozen=True)
class Ranking:
    """Each score's losses, models by rows. The first score ranks the models.

    The `notes` say how the scores were made to compare, or why one is absent.
    """

    losses: dict[str, Matrix]
    resampling: Resampling
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, models: Sequence[ByFold], resampling: Resampling, earlier: Ranking | None = None
    ) -> Ranking:
        """Score each model's predictions. `earlier` has the first models' CRPS already."""
        for fold in zip(*models, strict=True):
            check_same_censoring(fold)
        log_losses, log_notes = _log_losses(models)
        known_crps = list(earlier.losses.get(CRPS, [])) if earlier else []
        crps, crps_notes = _crps(models, known_crps, resampling.weights)
        notes = (*log_notes, *crps_notes)
        scores = {LOG_LOSS: log_losses, CRPS: crps}
        comparable = {name: values for name, values in scores.items() if values is not None}
        if not comparable:
            raise InputError(" ".join(notes) + "\nFit the models to the same response.")
        return cls(comparable, resampling, notes)

    @property
    def _ranked_by(self) -> str:
        return next(iter(self.losses))

    def order(self) -> list[int]:
        """Best first: by the weight of the rows of infinite loss, then by the others' mean."""
        values = self.losses[self._ranked_by]
        impossible_weight = (values == np.inf) @ self.resampling.weights
        return np.lexsort([self._means_where_possible(values), impossible_weight]).tolist()

    def table(self, labels: list[str]) -> Table:
        order = self.order()
        best, *others = order
        columns = [Column("model", [labels[k] for k in order], "text")]
        for name, values in self.losses.items():
            behind = [self.resampling.difference(values[k], values[best]) for k in others]
            gaps, errors = zip((np.nan, np.nan), *behind, strict=True)
            columns.append(Column(name, [self.resampling.mean(values[k]) for k in order]))
            columns.append(Column(f"{name} diff", gaps, errors=errors))
        footnote = "Lower is better. Differences are from the best model, paired by row."
        if self.resampling.sampling.groups is not None:
            footnote += " Their errors are clustered by group."
        elif self.resampling.sampling.times is not None:
            footnote += " Their errors are clustered by blocks of time."
        return Table("comparison", "", tuple(columns), footnote)

    def notes_on_ties(self, labels: list[str]) -> list[str]:
        values = self.losses[self._ranked_by]
        best, *others = self.order()
        tied = []
        for k in others:
            gap, error = self.resampling.difference(values[k], values[best])
            if gap <= TIE_ERRORS * error:
                tied.append(f'"{labels[k]}"')
        if not tied:
            return []
        return [
            f'In {self._ranked_by}, "{labels[best]}" is not ahead of {" or ".join(tied)} '
            f"by {TIE_ERRORS} standard errors."
        ]

    def notes_on_impossible_rows(self, labels: list[str]) -> list[str]:
        if LOG_LOSS not in self.losses:
            return []
        values = self.losses[LOG_LOSS]
        notes = [
            f'"{label}" gives density 0 to {rows.sum():,} of {len(rows):,} rows.'
            for label, rows in zip(labels, values == np.inf, strict=True)
            if rows.any()
        ]
        n_possible = _possible_rows(values).sum()
        if notes and n_possible:
            means = self._means_where_possible(values)
            listed = ", ".join(number(means[k]) for k in self.order())
            notes.append(f"On the {n_possible:,} rows that all allow, the log losses are {listed}.")
        return notes

    def _means_where_possible(self, values: Matrix) -> list[float]:
        rows = _possible_rows(values)
        return [self.resampling.take(rows).mean(of_model[rows]) for of_model in values]


def _possible_rows(values: Matrix) -> Vector:
    """The rows to which no model gives an infinite loss."""
    return np.logical_not((values == np.inf).any(axis=0))


def _log_losses(models: Sequence[ByFold]) -> tuple[Matrix | None, list[str]]:
    """The log losses, or None if they do not compare; and notes on them."""
    try:
        lattice = common_lattice([fold for model in models for fold in model])
        by_fold = [common_log_losses(fold, lattice) for fold in zip(*models, strict=True)]
    except NoCommonMeasure as reason:
        return None, [f"Log losses cannot be compared: {reason}."]
    distinct_notes = dict.fromkeys(note for _, notes in by_fold for note in notes)
    return np.hstack([values for values, _ in by_fold]), list(distinct_notes)


def _crps(
    models: Sequence[ByFold], known: list[Vector], weights: Vector
) -> tuple[Matrix | None, list[str]]:
    """The CRPS, or None if it does not compare; and notes on it. The first models' is `known`."""
    first_fold = [model[0] for model in models]
    if not all(each.measure.ordered for each in first_fold):
        return None, []
    if len({each.measure.period for each in first_fold}) > 1:
        return None, ["CRPS cannot be compared: only some models read an angle."]
    if not same_values(first_fold):
        return None, ["CRPS cannot be compared: the responses have different units."]
    censoring = censoring_of(*models[0])
    if censoring == "interval":
        return None, ["There is no CRPS for interval-censored rows."]
    options: dict[str, Any] = {"tolerance": CRPS_TOLERANCE}
    notes = []
    if censoring:
        # All the folds share one horizon and one estimate of the censoring.
        follow_up = FollowUp.of([fold.observations for fold in models[0]], weights, censoring)
        options |= {"at": follow_up.horizon(), "follow_up": follow_up}
        notes = crps_remarks(follow_up, *models)
    others = [
        np.concatenate([losses(fold, "crps", **options) for fold in model])
        for model in models[len(known) :]
    ]
    values = np.array([*known, *others])
    if np.isinf(values).any():
        notes.append("A CRPS is infinite where a tail falls as slowly as 1/sqrt(y).")
    return values, notes
