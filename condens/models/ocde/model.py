"""The odds estimator as a `Model`."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution, Measure, Stacked
from condens.distributions.chain import Chain
from condens.formula import Frame
from condens.models.model import Model, common_fields
from condens.models.ocde import report
from condens.models.ocde.classes import Classes
from condens.models.ocde.column import Column, Prediction
from condens.models.ocde.conditional import Conditional
from condens.models.ocde.learners.task import Task
from condens.models.ocde.options import checked, readings
from condens.models.ocde.published import Published
from condens.models.ocde.reading import Reading, bounds
from condens.models.ocde.work import Work, one_blas_thread
from condens.parallel import progress_bar
from condens.reports.content import Content
from condens.state import stored

ROWS_AT_ONCE = 8192
PLAIN = {
    "method": "conditional",
    "debias": False,
    "smooth": False,
    "instrument": None,
    "classifier": None,
}


@stored("ocde")
class Ocde(Model):
    """One model for each column of the response, given the predictors and the columns before."""

    columns: tuple[Column, ...]

    title: ClassVar[str] = "OCDE fit"

    @classmethod
    def learn(cls, frame: Frame, **options: Any) -> Self:
        options = checked(frame, options)
        return cls._learn(frame, options, readings(frame, options))

    @classmethod
    def _learn(cls, frame: Frame, options: dict[str, Any], read: tuple[Reading, ...]) -> Self:
        from joblib import effective_n_jobs

        responses = list(frame.observed.reshape(len(frame), -1).T)
        threads, columns = effective_n_jobs(options["n_jobs"] or 1), []
        bar = progress_bar(None, total=100 * len(read), label="OCDE", progress=options["progress"])
        with bar, one_blas_thread():
            for j, reading in enumerate(read):
                task = Task.of(frame.counts, Work(options["seed"], threads, bar, j))
                own = replace(frame, y=responses[j])
                columns.append(_learn_column(own, responses[:j], reading, task, options))
                bar.update(100 * (j + 1) - bar.n)
        measures = tuple(each.measure for each in read)
        measure = measures[0] if len(read) == 1 else Measure(margins=measures)
        return cls(**common_fields(frame, options, measure), columns=tuple(columns))

    @property
    def readings(self) -> tuple[Reading, ...]:
        return tuple(column.reading for column in self.columns)

    def refit(self, frame: Frame, **changes: Any) -> Self:
        if frame.design is self.design and changes.keys() <= {"progress", "n_jobs"}:
            # A fold of the same table is read as the whole was, or the measures would differ.
            return self._learn(frame, checked(frame, {**self.options, **changes}), self.readings)
        return super().refit(frame, **changes)

    def null(self) -> Model:
        return self._null

    @cached_property
    def _null(self) -> Model:
        # A given instrument's reading has no bounds, since the instrument brings its own.
        read = tuple(
            Reading(each.measure, each.resolution, *bounds(y, each.measure.atoms))
            if each.from_instrument
            else each
            for each, y in zip(
                self.readings, self.rows.observed.reshape(self.nobs, -1).T, strict=True
            )
        )
        return self._learn(self.rows.without_predictors(), {**self.options, **PLAIN}, read)

    def predict_column(self, frame: Frame, earlier: Matrix) -> Prediction:
        """Predict the column that follows those in `earlier`."""
        with one_blas_thread():
            return self.columns[earlier.shape[1]].predict(frame, list(earlier.T))

    def _link(self, frame: Frame, rows: Vector, earlier: Matrix) -> Distribution:
        blocks = [slice(i, i + ROWS_AT_ONCE) for i in range(0, max(len(rows), 1), ROWS_AT_ONCE)]
        parts = [self.predict_column(frame.take(rows[b]), earlier[b]).distribution for b in blocks]
        return parts[0] if len(parts) == 1 else Stacked(parts, np.arange(len(rows)))

    def distribution(self, frame: Frame) -> Distribution:
        rows = np.arange(len(frame))
        if self.measure.margins:
            return Chain(partial(self._link, frame), rows, self.measure)
        return self._link(frame, rows, np.empty((len(rows), 0)))

    @cached_property
    def held_out_parts(self) -> Matrix:
        """For each training row out of sample: its log density, the instrument's, and the integral.

        For a vector, the logs are sums over the columns and the integral is their product.
        """
        out = np.zeros((3, self.nobs))
        out[2] = 1
        for fit, held in self._fold_fits:
            for rows in np.array_split(held, 1 + len(held) // ROWS_AT_ONCE):
                frame = self.rows.take(rows)
                y = frame.observed.reshape(len(rows), -1)
                for j in range(y.shape[1]):
                    found = fit.predict_column(frame, y[:, :j])
                    out[0, rows] += found.distribution.logpdf(y[:, j])
                    out[1, rows] += found.instrument.logpdf(y[:, j])
                    out[2, rows] *= found.integral
        return out

    def unexplained(self) -> Vector:
        """Each training row's out-of-sample log density minus the instrument's.

        It is NaN where both are 0.
        """
        with np.errstate(invalid="ignore"):
            return self.held_out_parts[0] - self.held_out_parts[1]

    def brief(self) -> Content:
        return report.brief(self)

    def describe(self) -> Content:
        return report.describe(self)

    def suggest(self, symptom: str) -> str:
        return report.advice(self, symptom) or super().suggest(symptom)


def _learn_column(
    frame: Frame, earlier: list[Vector], reading: Reading, task: Task, options: dict[str, Any]
) -> Column:
    offer, classifier = options["instrument"], options["classifier"]
    if reading.measure.levels:
        return Classes.learn(frame, reading, task, offer, classifier)
    if options["method"] == "published":
        return Published.learn(frame, earlier, reading, task, options)
    return Conditional.learn(frame, earlier, reading, task, offer, classifier)
