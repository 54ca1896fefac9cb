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
from condens.models.ocde.diagnostics import (
    MODE_ROWS,
    OWN_ROWS,
    DensityParts,
    Multimodality,
    OddsDiagnostics,
    OwnRows,
)
from condens.models.ocde.factor import FactorModel
from condens.models.ocde.independent_rows import one_row_a_draw
from condens.models.ocde.limits import RowLimits, with_limits_as_predictors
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
    limits: RowLimits | None

    title: ClassVar[str] = "OCDE fit"

    @classmethod
    def fit(cls, frame: Frame, options: OcdeOptions) -> Self:
        if options.support is None or not options.limit_columns:
            frame = frame.read_as(discrete=options.asks_for_discrete)
            return cls._fit(frame, options, response_specs(one_row_a_draw(frame), options), None)
        frame = with_limits_as_predictors(frame, options.limit_columns)
        frame = frame.read_as(discrete=options.asks_for_discrete)
        limits = RowLimits.of(frame, options.support)
        return cls._fit(frame, options, (limits.response_spec(frame, options),), limits)

    @classmethod
    def _fit(
        cls,
        frame: Frame,
        options: OcdeOptions,
        specs: tuple[ResponseSpec, ...],
        limits: RowLimits | None,
    ) -> Self:
        from joblib import effective_n_jobs

        threads = effective_n_jobs(options.n_jobs or 1)
        draws = one_row_a_draw(frame if limits is None else limits.censored(frame, *specs))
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
        measure = replace(measure, has_limits=limits is not None and not measure.discrete)
        return cls(**common_fields(frame, options, measure), columns=tuple(columns), limits=limits)

    def refit(self, frame: Frame, **changes: Any) -> Self:
        if frame.design is self.design and changes.keys() <= {"progress", "n_jobs"}:
            # A fold of the same table keeps the whole's specs, or the measures would differ.
            specs = tuple(column.response_spec for column in self.columns)
            return self._fit(frame, replace(self.options, **changes), specs, self.limits)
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
        return self._fit(self.rows.without_predictors(), options, tuple(specs), self.limits)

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
            prediction = self.columns[earlier.shape[1]].predict(frame, list(earlier.T))
        if self.limits is None:
            return prediction
        estimate = self.limits.applied(prediction.distribution, frame)
        instrument = self.limits.applied(prediction.instrument, frame)
        return ColumnPrediction(estimate, instrument, prediction.integral)

    def _parts(self, frame: Frame) -> DensityParts:
        log_density, instrument_log_density = np.zeros((2, len(frame)))
        integral = np.ones(len(frame))
        for rows in blocks(len(frame), ROWS_AT_ONCE):
            some = frame.take(rows)
            y = some.observations.y.reshape(len(some), -1)
            for j, response in enumerate(some.observations.columns):
                prediction = self._predict_column(some, earlier=y[:, :j])
                log_density[rows] += prediction.distribution.log_likelihood(response)
                instrument_log_density[rows] += prediction.instrument.log_likelihood(response)
                integral[rows] *= prediction.integral
        return DensityParts(log_density, instrument_log_density, integral)

    @cached_property
    def held_out_parts(self) -> DensityParts:
        """Those of the training rows out of sample; NaN for a row that is never held out."""
        parts = np.full((len(DensityParts._fields), self.nobs), np.nan)
        for fit, rows in self.fold_fits:
            parts[:, rows] = fit._parts(self.rows.take(rows))
        return DensityParts(*parts)

    def unexplained(self) -> Vector:
        """Each training row's out-of-sample log density minus the instrument's.

        It is NaN where both densities are 0, and for a row that is never held out.
        """
        parts = self.held_out_parts
        with np.errstate(invalid="ignore"):
            return parts.log_density - parts.instrument_log_density

    def brief(self) -> Content:
        return report.brief(self.design, self.options, self.columns, self.limits, self.nobs)

    def describe(self) -> Content:
        diagnostics = None if self.training is None else self._diagnostics()
        return report.describe(self.design, self.options, self.columns, self.limits, diagnostics)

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
        parts = DensityParts(*(values[rows] for values in self.held_out_parts))
        return OddsDiagnostics(
            self._own_rows(), parts, self.held_out_label, resampling.take(rows), multimodality
        )

    def _own_rows(self) -> OwnRows:
        rows = self.rows.resampling.sample(OWN_ROWS, stream(self.options.seed, "summary"))
        frame = self.rows.take(rows)
        means = None
        if self.measure.ordered and not self.rows.observations.is_partial:
            predicted = frame.resampling.mean(self.distribution(frame).mean())
            means = predicted, frame.resampling.mean(frame.observations.y)
        return OwnRows(self._parts(frame), frame.resampling, means)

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
