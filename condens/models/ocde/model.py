"""The odds estimator as a `Model`."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Concatenated, Distribution, Measure
from condens.distributions.chain import Chain
from condens.formula import Frame
from condens.learners.blas import one_blas_thread
from condens.learners.task import Task
from condens.learners.work import Work
from condens.models.base import Model, common_fields
from condens.models.ocde import report
from condens.models.ocde.column import ColumnModel, ColumnPrediction, column_task
from condens.models.ocde.diagnostics import MODE_ROWS, HeldOutParts, Multimodality, OddsDiagnostics
from condens.models.ocde.factor import FactorModel
from condens.models.ocde.independent_rows import one_row_a_draw
from condens.models.ocde.numeric import NumericModel
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.published import PublishedModel
from condens.models.ocde.response import ResponseSpec
from condens.models.ocde.response_detection import support_of
from condens.models.ocde.response_options import response_specs
from condens.models.seen_range import SeenRange
from condens.parallel import progress_bar
from condens.reports.content import Content
from condens.seeds import stream
from condens.state import stored

ROWS_AT_ONCE = 8192


@stored("ocde")
class Ocde(Model):
    """One model for each column of the response, given the predictors and the columns before."""

    options: OcdeOptions
    columns: tuple[ColumnModel, ...]

    title: ClassVar[str] = "OCDE fit"

    @classmethod
    def fit(cls, frame: Frame, options: OcdeOptions) -> Self:
        frame = frame.read_as(discrete=options.asks_for_discrete)
        return cls._fit(frame, options, response_specs(one_row_a_draw(frame), options))

    @classmethod
    def _fit(cls, frame: Frame, options: OcdeOptions, specs: tuple[ResponseSpec, ...]) -> Self:
        from joblib import effective_n_jobs

        threads = effective_n_jobs(options.n_jobs or 1)
        draws = one_row_a_draw(frame)
        responses = draws.observations.columns
        columns = []
        bar = progress_bar(None, total=100 * len(specs), label="OCDE", progress=options.progress)
        with bar, one_blas_thread():
            for j, spec in enumerate(specs):
                work = Work(options.seed, threads, bar, column=j)
                task = column_task(draws, draws.resampling, work)
                one_response = replace(draws, observations=responses[j])
                earlier = [response.y for response in responses[:j]]
                columns.append(_fit_column(one_response, earlier, spec, task, options))
                # A stage that the fit skipped reported no progress.
                bar.update(100 * (j + 1) - bar.n)
        measures = tuple(spec.measure for spec in specs)
        measure = measures[0] if len(measures) == 1 else Measure(margins=measures)
        return cls(**common_fields(frame, options, measure), columns=tuple(columns))

    def refit(self, frame: Frame, **changes: Any) -> Self:
        if frame.design is self.design and changes.keys() <= {"progress", "n_jobs"}:
            # A fold of the same table keeps the whole's specs, or the measures would differ.
            specs = tuple(column.response_spec for column in self.columns)
            return self._fit(frame, replace(self.options, **changes), specs)
        return super().refit(frame, **changes)

    def null(self) -> Model:
        return self._null

    @cached_property
    def _null(self) -> Model:
        specs = []
        for column, response in zip(self.columns, self.rows.observations.columns, strict=True):
            spec = column.response_spec
            if spec.from_instrument:
                # The user's instrument brought its own support, and the null model is without it.
                lower, upper = support_of(response, spec.measure.atoms)
                spec = replace(spec, lower=lower, upper=upper, from_instrument=False)
            specs.append(spec)
        options = self.options.with_default_method()
        return self._fit(self.rows.without_predictors(), options, tuple(specs))

    def distribution(self, frame: Frame) -> Distribution:
        rows = np.arange(len(frame))
        if self.measure.margins:
            return Chain(partial(self._conditional, frame), rows, self.measure)
        return self._conditional(frame, rows, earlier=np.empty((len(rows), 0)))

    def _conditional(self, frame: Frame, rows: Vector, earlier: Matrix) -> Distribution:
        """For these rows of the frame, the distribution of the column after those in `earlier`."""
        # With no rows, one empty block still gives a distribution.
        parts = [
            self._predict_column(frame.take(rows[block]), earlier[block]).distribution
            for block in blocks(max(len(rows), 1), ROWS_AT_ONCE)
        ]
        return parts[0] if len(parts) == 1 else Concatenated(parts, np.arange(len(rows)))

    def _predict_column(self, frame: Frame, earlier: Matrix) -> ColumnPrediction:
        with one_blas_thread():
            return self.columns[earlier.shape[1]].predict(frame, list(earlier.T))

    @cached_property
    def held_out_parts(self) -> HeldOutParts:
        log_density = np.where(self.is_held_out, 0, np.nan)
        instrument_log_density = log_density.copy()
        integral = np.ones(self.nobs)
        for fit, held_out in self._fold_fits:
            for block in blocks(len(held_out), ROWS_AT_ONCE):
                rows = held_out[block]
                frame = self.rows.take(rows)
                y = frame.observations.y.reshape(len(rows), -1)
                for j, response in enumerate(frame.observations.columns):
                    prediction = fit._predict_column(frame, earlier=y[:, :j])
                    log_density[rows] += prediction.distribution.log_likelihood(response)
                    instrument_log_density[rows] += prediction.instrument.log_likelihood(response)
                    integral[rows] *= prediction.integral
        return HeldOutParts(log_density, instrument_log_density, integral)

    def unexplained(self) -> Vector:
        """Each training row's out-of-sample log density minus the instrument's.

        It is NaN where both densities are 0, and for a row that is never held out.
        """
        parts = self.held_out_parts
        with np.errstate(invalid="ignore"):
            return parts.log_density - parts.instrument_log_density

    def brief(self) -> Content:
        return report.brief(self.design, self.options, self.columns, self.nobs)

    def describe(self) -> Content:
        diagnostics = None if self.training is None else self._diagnostics()
        return report.describe(self.design, self.options, self.columns, diagnostics)

    def _diagnostics(self) -> OddsDiagnostics:
        resampling = self.rows.resampling
        multimodality = None
        if self.measure.ordered:
            frame = self.rows.take(resampling.sample(MODE_ROWS, stream(self.options.seed, "modes")))
            # Beyond a censored response's events, the rows do not show the density's shape.
            seen = self.seen_range or SeenRange()
            within = max(seen.first_event, seen.least_entry), seen.last_event
            multimodality = Multimodality.of(self.distribution(frame), frame.resampling, within)
        rows = self.is_held_out
        parts = HeldOutParts(*(values[rows] for values in self.held_out_parts))
        return OddsDiagnostics(parts, self.held_out_label, resampling.take(rows), multimodality)

    def suggest(self, misfit: str) -> str:
        return report.advice(self.options, misfit) or super().suggest(misfit)


def _fit_column(
    frame: Frame, earlier: list[Vector], spec: ResponseSpec, task: Task, options: OcdeOptions
) -> ColumnModel:
    if spec.measure.levels:
        return FactorModel.fit(frame, spec, task, options)
    if options.is_published:
        return PublishedModel.fit(frame, earlier, spec, task, options)
    return NumericModel.fit(frame, earlier, spec, task, options)
