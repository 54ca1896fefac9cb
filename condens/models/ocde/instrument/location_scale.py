"""The default instrument: a location, a scale and a shape, on a transformed response."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.warped import Warped
from condens.formula import Frame
from condens.learners.inputs import Inputs
from condens.learners.neighbours import Neighbourhoods
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.base import Instrument, InstrumentFit, odds_can_place_modes
from condens.models.ocde.instrument.location import BasePredictions, LocationLearners
from condens.models.ocde.instrument.prediction import InstrumentPrediction, jittered
from condens.models.ocde.instrument.scale import ScaleLearners, fixed_covariates, scale_inputs
from condens.models.ocde.instrument.shape import fit_shape
from condens.models.ocde.instrument.stacking import FAR, LOGISTIC_SD, Stacking, TransformedCells
from condens.models.ocde.instrument.transforms import CandidateTransform
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations
from condens.state import stored

# A rounded response says nothing of a scale below its cells' typical width over this.
CELL_WIDTH_DIVISOR = 30
# A row's centre is moved until the support reaches this normal score of its distribution, so that
# some mass is inside to be scaled up to 1.
SCORE_IN_SUPPORT = 2.0
# In a weighted fit, no row counts more than this many times the median one, or as much less.
LARGEST_PRECISION = 20


@stored("ocde.location_scale_instrument")
class LocationScaleInstrument(Instrument):
    """``shape((transform(y) - centre) / scale)`` is standard normal.

    Attributes
    ----------
    location
        The regressions of ``transform(y)`` that give the base predictions.
    first_stacking
        A stacking of those with one scale for all rows. The scale covariates depend on its centre.
    scale
        The regressions that give some of the scale covariates.
    stacking
        Gives the centre and the scale.
    """

    transform_name: str
    transform: Monotone
    location: LocationLearners
    first_stacking: Stacking
    scale: ScaleLearners
    stacking: Stacking
    shape: Monotone

    @classmethod
    def fit(
        cls,
        chosen: CandidateTransform,
        inputs: Inputs,
        observations: Observations,
        response_spec: ResponseSpec,
        task: Task,
    ) -> InstrumentFit:
        y = observations.y
        z = chosen.transform(response_spec.midpoints(y))
        cells = _transformed_cells(chosen.transform, response_spec, y)
        task.work.advance(percent=5)

        can_vary = _scale_can_vary(inputs, observations)
        fit = _LocationAndScale.fit(inputs, z, cells, task, can_vary)
        if (precisions := fit.precisions()) is not None:
            fit = _LocationAndScale.fit(inputs, z, cells, task.quiet, can_vary, precisions)
        task.work.advance(percent=15)

        centre, scale = fit.stacking.centre(fit.base), fit.scale
        unimodal = odds_can_place_modes(*inputs.x.shape)
        shape = fit_shape(
            (cells.low - centre) / scale, (cells.high - centre) / scale, task, unimodal
        )
        instrument = cls(
            chosen.name,
            chosen.transform,
            fit.location,
            fit.first_stacking,
            fit.scale_learners,
            fit.stacking,
            shape,
        )
        held_out = instrument.prediction(centre, scale, fit.base.neighbourhoods, response_spec)
        return InstrumentFit(instrument, held_out, fit.relevance)

    @property
    def label(self) -> str:
        learners = ", ".join(self.location.names) or "constant"
        return f"location ({learners}) and scale of {self.transform_name}"

    @property
    def keeps_rows(self) -> bool:
        return self.location.keeps_rows

    def predict(
        self, frame: Frame, inputs: Inputs, response_spec: ResponseSpec
    ) -> InstrumentPrediction:
        base = self.location.predict(inputs)
        first_centre = self.first_stacking.centre(base)
        covariates = self.scale.predict(scale_inputs(inputs.x, first_centre, base))
        if self.stacking.covariate_count > covariates.shape[1]:
            covariates = np.column_stack([fixed_covariates(first_centre, base), covariates])
        centre, scale = self.stacking.centre(base), self.stacking.scale(base, covariates)
        return self.prediction(centre, scale, base.neighbourhoods, response_spec)

    def prediction(
        self,
        centre: Vector,
        scale: Vector,
        neighbourhoods: Neighbourhoods | None,
        response_spec: ResponseSpec,
    ) -> InstrumentPrediction:
        if not response_spec.measure.discrete:
            centre = self.reaching(centre, scale, response_spec, SCORE_IN_SUPPORT)
        distribution = response_spec.truncate(Warped(self.transform, self.shape, centre, scale))
        return InstrumentPrediction(distribution, distribution, centre, scale, neighbourhoods)

    def reaching(self, centre: Vector, scale: Vector, spec: ResponseSpec, score: float) -> Vector:
        """The centres, moved no further than `score` normal scores outside the support."""
        lower, upper = self.transform(np.array([spec.lower, spec.upper]))
        low_error, high_error = self.shape.inverse(np.array([-score, score]))
        return np.clip(centre, lower - high_error * scale, upper - low_error * scale)


@dataclass(frozen=True)
class _LocationAndScale:
    """Those parts of the instrument, with the held-out `base` predictions and `scale`."""

    location: LocationLearners
    first_stacking: Stacking
    scale_learners: ScaleLearners
    stacking: Stacking
    base: BasePredictions
    scale: Vector
    relevance: Vector

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        z: Vector,
        cells: TransformedCells,
        task: Task,
        scale_can_vary: bool,
        precisions: Vector | None = None,
    ) -> _LocationAndScale:
        weighted = task if precisions is None else task.with_precisions(precisions)
        location, base, relevance = LocationLearners.fit(inputs, z, weighted)
        learners, covariates = ScaleLearners(()), np.empty((len(z), 0))
        first_stacking = Stacking.fit(base, covariates, cells, task)
        if scale_can_vary:
            learners, covariates = _fit_scale_covariates(
                inputs.x, z, cells, first_stacking, base, relevance, task
            )
        stacking = Stacking.fit(base, covariates, cells, task, n_learned=len(learners.learners))
        scale = stacking.scale(base, covariates)
        return cls(location, first_stacking, learners, stacking, base, scale, relevance)

    def precisions(self) -> Vector | None:
        """The weights for a second fit, as in weighted least squares, if one is worth its time."""
        log_scale = np.log(self.scale) - self.base.uncertainty
        has_few_rows = len(log_scale) <= defaults.MOST_ROWS_TO_REWEIGHT
        is_uneven = log_scale.std() >= defaults.LOG_SCALE_SD_TO_REWEIGHT
        if not has_few_rows or not is_uneven or self.location.neighbours is not None:
            return None
        precisions = np.exp(-2 * (log_scale - np.median(log_scale)))
        return precisions.clip(1 / LARGEST_PRECISION, LARGEST_PRECISION)


def _transformed_cells(
    transform: Monotone, response_spec: ResponseSpec, y: Vector
) -> TransformedCells:
    low, high = response_spec.cells(y)
    typical_width = float(np.median(transform(high) - transform(low)))
    least_scale = max(typical_width / CELL_WIDTH_DIVISOR, 1 / len(y) ** 2)
    open_low, open_high = np.clip(transform(np.array(response_spec.open_cells(y))), -FAR, FAR)
    return TransformedCells(open_low, open_high, least_scale)


def _scale_can_vary(inputs: Inputs, observations: Observations) -> bool:
    # Two values cannot tell a change of scale from one of location.
    enough_values = len(observations.distinct) > 2
    enough_rows = len(inputs) >= defaults.ROWS_FOR_A_VARYING_SCALE
    return inputs.has_predictors and enough_rows and enough_values


def _fit_scale_covariates(
    x: Matrix,
    z: Vector,
    cells: TransformedCells,
    first_stacking: Stacking,
    base: BasePredictions,
    relevance: Vector,
    task: Task,
) -> tuple[ScaleLearners, Matrix]:
    """Learn what the fixed covariates leave of the errors' size; return all the held-out ones."""
    centre = first_stacking.centre(base)
    fixed = fixed_covariates(centre, base)
    stacking = Stacking.fit(base, fixed, cells, task)
    gains = first_stacking.losses(base, fixed[:, :0], cells) - stacking.losses(base, fixed, cells)
    if task.resampling.is_negligible(gains, *defaults.NEGLIGIBLE):
        # A little noise in the scale is much noise in a far quantile.
        fixed, stacking = fixed[:, :0], first_stacking
    scale = stacking.scale(base, fixed)
    noisy_centre = jittered(centre, LOGISTIC_SD * scale, task.work.rng("blur"))
    inputs = scale_inputs(x, noisy_centre, base)
    relevance = np.r_[relevance, np.ones(inputs.shape[1] - len(relevance))]
    fit = ScaleLearners.fit(inputs, (z - centre) / scale, task, relevance)
    return fit.learner, np.column_stack([fixed, fit.held_out])
