"""The instrument and then the odds, fitted to the rows that are at no point mass."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Vector
from condens.formula import Frame
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.base import InstrumentFit
from condens.models.ocde.instrument.censored.fitting import fit_censored_instrument
from condens.models.ocde.instrument.location_scale import LocationScaleInstrument
from condens.models.ocde.instrument.recalibrated import RecalibratedInstrument
from condens.models.ocde.instrument.transform_selection import choose_transform
from condens.models.ocde.instrument.transforms import CandidateTransform
from condens.models.ocde.odds.model import Odds
from condens.models.ocde.odds.pit_grid import PitIntervals
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations

# One row gains or loses at most this many nats, so that an outlier decides no comparison.
MOST_NATS_A_ROW = 10.0


@dataclass(frozen=True)
class Stages:
    """A fitted density, and each training row's held-out log-likelihood under it.

    `chosen` is the response's scale, unless Surv() or a supplied instrument has its own.
    """

    response_spec: ResponseSpec
    chosen: CandidateTransform | None
    instrument_fit: InstrumentFit
    odds: Odds
    held_out: Vector

    @classmethod
    def fit(
        cls,
        frame: Frame,
        inputs: Inputs,
        spec: ResponseSpec,
        task: Task,
        options: OcdeOptions,
        sign_is_a_guess: bool,
    ) -> Stages:
        """A sign that is a guess is given up, unless the rows show that the response stops at 0."""
        if len(frame) < defaults.ROWS_FOR_PREDICTORS:
            inputs = Inputs.of([], len(frame))
        chosen = None
        if options.instrument is None and not is_incomplete(frame.observations):
            chosen, nats_from_bounds = choose_transform(inputs, frame.observations, spec, task)
            if sign_is_a_guess and nats_from_bounds < defaults.NATS_FOR_A_SIGN:
                spec = replace(spec, lower=-np.inf, upper=np.inf)
        return cls.on_scale(chosen, frame, inputs, spec, task, options)

    @classmethod
    def on_scale(
        cls,
        chosen: CandidateTransform | None,
        frame: Frame,
        inputs: Inputs,
        spec: ResponseSpec,
        task: Task,
        options: OcdeOptions,
    ) -> Stages:
        observations = frame.observations
        if options.instrument is not None:
            fit = RecalibratedInstrument.fit(options.instrument, frame, spec, task)
        elif chosen is None or is_incomplete(observations):
            fit = fit_censored_instrument(inputs, observations, spec, task, link=chosen)
        else:
            fit = LocationScaleInstrument.fit(chosen, inputs, observations, spec, task)

        distribution = fit.held_out.distribution
        recorded = spec.as_recorded(observations, distribution.measure)
        (lower, _), (upper, _) = distribution.pit_bounds(replace(recorded, entry=None))
        pits = PitIntervals(lower, upper)
        if is_incomplete(observations):
            entry = 0.0 if recorded.entry is None else distribution.cdf(recorded.entry)
            pits = PitIntervals(lower, upper, np.minimum(entry, lower))
        odds = Odds.fit(inputs.x, fit, pits, task, options.classifier)
        held_out = distribution.log_likelihood(recorded) + odds.held_out
        return cls(spec, chosen, fit, odds.learner, held_out)


def is_incomplete(observations: Observations) -> bool:
    """Whether any row is censored or truncated. Surv() can also describe rows that are neither."""
    return observations.entry is not None or not observations.is_exact.all()


def gains_over(log_likelihood: Vector, reference: Vector) -> Vector:
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(log_likelihood - reference).clip(-MOST_NATS_A_ROW, MOST_NATS_A_ROW)
