"""The default method, for one column of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.distributions.hurdle import Hurdle
from condens.distributions.tilted import Tilted
from condens.formula import Frame
from condens.learners.class_probabilities import ClassProbabilities
from condens.learners.factor_coding import MOST_INDICATORS
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.models.ocde.column import ColumnModel, ColumnPrediction, column_task, fit_encoder
from condens.models.ocde.instrument.base import Instrument, InstrumentFit
from condens.models.ocde.instrument.censored.fitting import fit_censored_instrument, marginal_scores
from condens.models.ocde.instrument.location_scale import LocationScaleInstrument
from condens.models.ocde.instrument.recalibrated import RecalibratedInstrument
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.odds.model import Odds
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations
from condens.state import stored

# The point masses' classifier sees the instrument's centre clipped to this many sds.
LARGEST_CENTRE = 6


@stored("ocde.numeric_model")
class NumericModel(ColumnModel):
    """The density is ``g(y | x) * odds(G(y | x), x)``, normalised for each row.

    g and G are the density and the CDF of the `instrument`. If the response has point masses,
    `atom_classifier` gives their probabilities, and the density above is that of the other rows.
    """

    instrument: Instrument
    odds: Odds
    atom_classifier: ClassProbabilities | None

    @classmethod
    def fit(
        cls,
        frame: Frame,
        earlier: Sequence[Vector],
        response_spec: ResponseSpec,
        task: Task,
        options: OcdeOptions,
    ) -> NumericModel:
        targets = None
        most_levels = max((len(each.levels) for each in frame.design.predictors), default=0)
        if most_levels > MOST_INDICATORS and _is_incomplete(frame.observations):
            targets = marginal_scores(frame.observations, response_spec, task)
        encoder, inputs = fit_encoder(frame, earlier, task, targets)
        models_atoms = bool(response_spec.measure.atoms) and not response_spec.from_instrument
        rest = np.ones(len(frame), bool)
        at_atom = _is_at_atom(frame.observations, response_spec)
        # If every row is at a point mass, the rest has next to no mass and only needs to be proper.
        if models_atoms and not at_atom.all():
            rest = ~at_atom
        rest_task = column_task(frame, task.resampling.take(rest), task.work)
        fit, odds = _fit_density(
            frame.take(rest), inputs.take(rest), response_spec, rest_task, options
        )
        if not models_atoms:
            return cls(response_spec, encoder, fit.instrument, odds, atom_classifier=None)

        centre = np.empty(len(frame))
        centre[rest] = fit.held_out.centre
        if not rest.all():
            unseen = fit.instrument.predict(frame.take(~rest), inputs.take(~rest), response_spec)
            centre[~rest] = unseen.centre
        atom_classifier = _fit_atom_classifier(
            inputs, frame.observations, centre, response_spec, task, options.classifier
        )
        return cls(response_spec, encoder, fit.instrument, odds, atom_classifier)

    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> ColumnPrediction:
        inputs = self.inputs(frame, earlier)
        prediction = self.instrument.predict(frame, inputs, self.response_spec)
        estimate = prediction.distribution
        integral = np.ones(len(frame))
        if not self.odds.is_flat:
            estimate = Tilted.of(estimate, pit_grid.GRID, self.odds.log_odds(inputs.x, prediction))
            integral = estimate.integral
        estimate = self.response_spec.discretise(estimate)
        instrument = self.response_spec.discretise(prediction.uncorrected)
        if self.atom_classifier is not None:
            location = _location(prediction.centre, inputs)
            probabilities = self.atom_classifier.predict(inputs.x, location=location)
            estimate = Hurdle(estimate, self.response_spec.measure.atoms, probabilities)
            instrument = Hurdle(instrument, self.response_spec.measure.atoms, probabilities)
        return ColumnPrediction(estimate, instrument, integral)

    @property
    def instrument_label(self) -> str:
        return self.instrument.label

    @property
    def classifier_label(self) -> str:
        return self.odds.label


def _fit_density(
    frame: Frame, inputs: Inputs, response_spec: ResponseSpec, task: Task, options: OcdeOptions
) -> tuple[InstrumentFit, Odds]:
    """Fit the instrument, and then the odds of each row's PIT under its held-out instrument."""
    observations = frame.observations
    is_incomplete = _is_incomplete(observations)
    if options.instrument is not None:
        fit = RecalibratedInstrument.fit(options.instrument, frame, response_spec, task)
    elif is_incomplete:
        fit = fit_censored_instrument(inputs, observations, response_spec, task)
    else:
        fit = LocationScaleInstrument.fit(inputs, observations, response_spec, task)
    distribution = fit.held_out.distribution
    recorded = response_spec.as_recorded(observations, distribution.measure)
    (lower, _), (upper, _) = distribution.pit_bounds(replace(recorded, entry=None))
    pits = pit_grid.PitIntervals(lower, upper)
    if is_incomplete:
        entry = np.zeros(len(frame)) if recorded.entry is None else distribution.cdf(recorded.entry)
        pits = pit_grid.PitIntervals(lower, upper, np.minimum(entry, lower))
    return fit, Odds.fit(inputs.x, fit, pits, task, options.classifier)


def _is_incomplete(observations: Observations) -> bool:
    """Whether any row is censored or truncated. Surv() can also describe rows that are neither."""
    return observations.entry is not None or not observations.is_exact.all()


def _is_at_atom(observations: Observations, response_spec: ResponseSpec) -> Vector:
    return response_spec.measure.has_mass(observations.y) & observations.is_exact


def _fit_atom_classifier(
    inputs: Inputs,
    observations: Observations,
    centre: Vector,
    response_spec: ResponseSpec,
    task: Task,
    custom: Any,
) -> ClassProbabilities:
    """There is a class for each point mass, and a last one for all other values."""
    atoms = response_spec.measure.atoms
    at_atom = _is_at_atom(observations, response_spec)
    labels = np.where(at_atom, np.searchsorted(atoms, observations.y), len(atoms))
    location = _location(centre, inputs)
    return ClassProbabilities.fit(inputs.x, labels, len(atoms) + 1, task, custom, location=location)


def _location(centre: Vector, inputs: Inputs) -> Vector | None:
    """The instrument's centre as the point masses' classifier takes it, if it can vary."""
    if not inputs.has_predictors:
        return None
    return np.clip(centre, -LARGEST_CENTRE, LARGEST_CENTRE)
