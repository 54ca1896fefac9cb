"""The default instrument: a location, a scale and a shape, on a transformed response."""

from __future__ import annotations

import numpy as np
from scipy import optimize, special

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import between, normal_tails
from condens.distributions.warped import Warped
from condens.formula import Frame
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.models.ocde.instrument.base import Instrument, InstrumentFit, odds_can_place_modes
from condens.models.ocde.instrument.location import BasePredictions, LocationLearners
from condens.models.ocde.instrument.mixture_fitting import fit_normal_mixture
from condens.models.ocde.instrument.prediction import InstrumentPrediction, jittered
from condens.models.ocde.instrument.scale import ScaleLearners, fixed_covariates, scale_inputs
from condens.models.ocde.instrument.stacking import FAR, Stacking, TransformedCells
from condens.models.ocde.instrument.transform_selection import choose_transform
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations
from condens.state import stored

ROWS_FOR_A_LINE = 8
# Balancing moves the centre by at most this many typical scales.
LARGEST_SHIFT = 5
ROWS_FOR_A_VARYING_SCALE = 50
# The sd of a logistic distribution of scale 1, which is pi / sqrt(3).
LOGISTIC_SD = 1.8
# A rounded response says nothing of a scale below its cells' typical width over this.
CELL_WIDTH_DIVISOR = 30
# The shape is fitted this many times to rounded responses, each drawn anew from the last shape.
IMPUTATION_ROUNDS = 3
LEAST_TAIL_PROBABILITY = 1e-12
# The least sd of a component of the shape's mixture, in units of the row's scale.
LEAST_SD = 0.2
# A row's centre is moved until the support reaches these normal scores of its distribution, so
# that some mass is inside to be scaled up to 1.
SCORES_IN_SUPPORT = np.array([-2.0, 2.0])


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
        cls, inputs: Inputs, observations: Observations, response_spec: ResponseSpec, task: Task
    ) -> InstrumentFit:
        y = observations.y
        no_columns = np.empty((len(y), 0))
        if len(y) < ROWS_FOR_A_LINE:
            inputs = Inputs(no_columns, no_columns)
        chosen = choose_transform(inputs.x, observations, response_spec, task)
        z = chosen.transform(response_spec.midpoints(y))
        cells = _transformed_cells(chosen.transform, response_spec, y)
        task.work.advance(percent=5)

        location, base, relevance = LocationLearners.fit(inputs, z, task)
        first_stacking = Stacking.fit(base.columns, no_columns, cells, task)
        scale_learners = ScaleLearners(())
        covariates = no_columns
        if _scale_can_vary(inputs, observations):
            first_centre = first_stacking.centre(base.columns)
            scale_learners, covariates = _fit_scale_covariates(
                inputs.x, z, cells, first_centre, base, relevance, task
            )
        n_learned = len(scale_learners.learners)
        stacking = Stacking.fit(base.columns, covariates, cells, task, n_learned)
        task.work.advance(percent=15)

        centre = stacking.centre(base.columns)
        scale = stacking.scale(covariates)
        unimodal = odds_can_place_modes(*inputs.x.shape)
        shape = _fit_shape(
            (cells.low - centre) / scale, (cells.high - centre) / scale, task, unimodal
        )
        if response_spec.measure.discrete:
            stacking = stacking.shifted(_balancing_shift(cells, centre, scale, shape, task))
            centre = stacking.centre(base.columns)
        instrument = cls(
            chosen.name, chosen.transform, location, first_stacking, scale_learners, stacking, shape
        )
        held_out = instrument.prediction(centre, scale, base, response_spec)
        return InstrumentFit(instrument, held_out, relevance)

    @property
    def label(self) -> str:
        learners = ", ".join(self.location.names) or "constant"
        return f"location ({learners}) and scale of {self.transform_name}"

    def predict(
        self, frame: Frame, inputs: Inputs, response_spec: ResponseSpec
    ) -> InstrumentPrediction:
        base = self.location.predict(inputs)
        first_centre = self.first_stacking.centre(base.columns)
        covariates = self.scale.predict(scale_inputs(inputs.x, first_centre, base))
        if self.stacking.covariate_count > covariates.shape[1]:
            covariates = np.column_stack([fixed_covariates(first_centre, base), covariates])
        centre = self.stacking.centre(base.columns)
        return self.prediction(centre, self.stacking.scale(covariates), base, response_spec)

    def prediction(
        self, centre: Vector, scale: Vector, base: BasePredictions, response_spec: ResponseSpec
    ) -> InstrumentPrediction:
        if not response_spec.measure.discrete:
            lower, upper = self.transform(np.array([response_spec.lower, response_spec.upper]))
            low_error, high_error = self.shape.inverse(SCORES_IN_SUPPORT)
            centre = np.clip(centre, lower - high_error * scale, upper - low_error * scale)
        distribution = response_spec.truncate(Warped(self.transform, self.shape, centre, scale))
        return InstrumentPrediction(distribution, distribution, centre, scale, base.neighbourhoods)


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
    return inputs.has_predictors and len(inputs) >= ROWS_FOR_A_VARYING_SCALE and enough_values


def _fit_scale_covariates(
    x: Matrix,
    z: Vector,
    cells: TransformedCells,
    centre: Vector,
    base: BasePredictions,
    relevance: Vector,
    task: Task,
) -> tuple[ScaleLearners, Matrix]:
    """Learn what the fixed covariates leave of the errors' size; return all the held-out ones."""
    fixed = fixed_covariates(centre, base)
    scale = Stacking.fit(base.columns, fixed, cells, task).scale(fixed)
    noisy_centre = jittered(centre, LOGISTIC_SD * scale, task.work.rng("blur"))
    inputs = scale_inputs(x, noisy_centre, base)
    relevance = np.r_[relevance, np.ones(inputs.shape[1] - len(relevance))]
    fit = ScaleLearners.fit(inputs, (z - centre) / scale, task, relevance)
    return fit.learner, np.column_stack([fixed, fit.held_out])


def _fit_shape(low: Vector, high: Vector, task: Task, unimodal: bool) -> Monotone:
    """The map to normal scores of standardised errors, each known to lie from `low` to `high`."""
    shape = Monotone.line(0, LOGISTIC_SD)
    uniforms = task.work.rng("cells").random(len(low))
    rounds = IMPUTATION_ROUNDS if (low < high).any() else 1
    for _ in range(rounds):
        least = special.ndtr(shape(low))
        greatest = special.ndtr(shape(high))
        pits = least + uniforms * (greatest - least)
        pits = np.clip(pits, LEAST_TAIL_PROBABILITY, 1 - LEAST_TAIL_PROBABILITY)
        errors = np.clip(shape.inverse(special.ndtri(pits)), low, high)
        mixture = fit_normal_mixture(errors, task, LEAST_SD, unimodal=unimodal)
        shape = mixture.guarded(task.evidence(errors)).monotone()
    return shape


def _balancing_shift(
    cells: TransformedCells, centre: Vector, scale: Vector, shape: Monotone, task: Task
) -> float:
    """The shift of every centre that makes a discrete response likeliest under its shape.

    The centres were fitted with logistic errors, and the shape to errors that were drawn within
    their cells. Neither keeps the probability of a rare value, which could be lost by half.
    """
    unit = float(np.median(scale))

    def log_loss(shift: float) -> float:
        ends = (np.array([cells.low, cells.high]) - centre - shift * unit) / scale
        probabilities = between(*map(normal_tails, shape(ends)))
        return -task.mean(np.log(np.maximum(probabilities, LEAST_TAIL_PROBABILITY)))

    limits = (-LARGEST_SHIFT, LARGEST_SHIFT)
    return unit * float(optimize.minimize_scalar(log_loss, bounds=limits, method="bounded").x)
