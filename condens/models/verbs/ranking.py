"""Several models' losses on the same rows, and the table and notes that rank them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.evaluation.means import difference, mean
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.measures import NoCommonMeasure, common_lattice, common_log_losses
from condens.models.verbs.score import losses
from condens.notation import number
from condens.reports.content import Column, Table

# On the estimated error, which is far above the real one.
CRPS_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Ranking:
    """Each score's losses, models by rows. The first score ranks the models."""

    losses: dict[str, Matrix]
    weights: Vector
    notes: list[str]

    @classmethod
    def of(cls, parts: list[list[Forecast]], earlier: Ranking | None = None) -> Ranking:
        """Score models by parts of the rows. `earlier` has the first models' CRPS already."""
        scores, first = {}, parts[0][0]
        notes: list[str] = []
        try:
            lattice = common_lattice([each for model in parts for each in model])
            common = [common_log_losses(part, lattice) for part in zip(*parts, strict=True)]
            scores["log loss"] = np.hstack([values for values, _ in common])
            notes += dict.fromkeys(note for _, each in common for note in each)
        except NoCommonMeasure as reason:
            notes.append(f"Log losses cannot be compared: {reason}.")
        if all(each[0].measure.ordered for each in parts):
            if len({each[0].measure.period for each in parts}) > 1:
                notes.append("CRPS cannot be compared: only some models read an angle.")
            elif all(np.array_equal(each[0].observed, first.observed) for each in parts):
                done = list(earlier.losses["CRPS"]) if earlier else []
                scores["CRPS"] = np.array([*done, *map(_crps, parts[len(done) :])])
                if np.isinf(scores["CRPS"]).any():
                    notes.append("A CRPS is infinite where a tail falls as slowly as 1/sqrt(y).")
            else:
                notes.append("CRPS cannot be compared: the responses have different units.")
        if not scores:
            raise InputError(" ".join(notes) + "\nFit the models to the same response.")
        return cls(scores, np.concatenate([each.frame.counts for each in parts[0]]), notes)

    def order(self) -> list[int]:
        """Best first: by the number of rows of infinite loss, then by the mean of the others."""
        ranking = next(iter(self.losses.values()))
        impossible = ranking == np.inf
        rest = ~impossible.any(axis=0)
        means = [mean(row[rest], self.weights[rest]) for row in ranking]
        return np.lexsort([means, impossible @ self.weights]).tolist()

    def table(self, labels: list[str]) -> Table:
        order = self.order()
        columns = [Column("model", [labels[k] for k in order], "text")]
        for name, values in self.losses.items():
            behind = [difference(values[k], values[order[0]], self.weights) for k in order[1:]]
            means, errors = zip((np.nan, np.nan), *behind, strict=True)
            columns.append(Column(name, [mean(values[k], self.weights) for k in order]))
            columns.append(Column(f"{name} diff", means, errors=errors))
        footnote = "Lower is better. Differences are from the best model, paired by row."
        return Table("comparison", "", tuple(columns), footnote)

    def verdict(self, labels: list[str]) -> list[str]:
        name, values = next(iter(self.losses.items()))
        best, *others = self.order()
        gaps = {k: difference(values[k], values[best], self.weights) for k in others}
        close = " or ".join(f'"{labels[k]}"' for k, (gap, se) in gaps.items() if gap <= 2 * se)
        if not close:
            return []
        return [f'In {name}, "{labels[best]}" is not ahead of {close} by 2 standard errors.']

    def impossible_rows(self, labels: list[str]) -> list[str]:
        if "log loss" not in self.losses:
            return []
        values = self.losses["log loss"]
        impossible = values == np.inf
        rest = ~impossible.any(axis=0)
        notes = [
            f'"{label}" gives density 0 to {rows.sum():,} of {len(rows):,} rows.'
            for label, rows in zip(labels, impossible, strict=True)
            if rows.any()
        ]
        if notes and rest.any():
            means = ", ".join(
                number(mean(values[k, rest], self.weights[rest])) for k in self.order()
            )
            notes.append(f"On the {rest.sum():,} rows that all allow, the log losses are {means}.")
        return notes


def _crps(parts: list[Forecast]) -> Vector:
    return np.concatenate([losses(each, "crps", tolerance=CRPS_TOLERANCE) for each in parts])
