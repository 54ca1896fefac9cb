"""A floor or ceiling as the place where a wider response was cut off, as in a tobit model.

The density then runs up to the bound undisturbed. Fitted to the other rows alone, it has to bend
there, and shows a bump.
"""

from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.formula import Frame
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.base import Instrument
from condens.models.ocde.instrument.censored.fitting import classical_fit
from condens.models.ocde.instrument.location_scale import LocationScaleInstrument
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.instrument.transforms import CandidateTransform
from condens.models.ocde.response import ResponseSpec
from condens.models.ocde.stages import gains_over, is_incomplete

# The two ways to fit are compared on at most this many rows.
TRIAL_ROWS = 2000
# A row lies at most this many normal scores beyond an end, or what is inside would underflow.
FARTHEST_SCORE = 20.0
# The floor on a probability whose log is needed.
LEAST_PROBABILITY = 1e-12


def held_ends(spec: ResponseSpec) -> tuple[float, float]:
    """The ends of the support that are point masses; an infinity for one that is not."""
    atoms = spec.measure.atoms
    return (
        spec.lower if spec.lower in atoms else -np.inf,
        spec.upper if spec.upper in atoms else np.inf,
    )


def widened(spec: ResponseSpec) -> ResponseSpec:
    """The spec of the response before it was cut off."""
    floor, ceiling = held_ends(spec)
    lower = -np.inf if spec.lower == floor else spec.lower
    upper = np.inf if spec.upper == ceiling else spec.upper
    return replace(spec, lower=lower, upper=upper)


def censored_at(frame: Frame, at_ends: Matrix, cells: tuple[Vector, Vector]) -> Frame:
    """The rows, of which those at the lower or the upper end show only a bound: their cell's."""
    y, (at_lower, at_upper), (low, high) = frame.observations.y, at_ends, cells
    bounds = np.column_stack([y, y])
    bounds[at_lower, 0], bounds[at_lower, 1] = -np.inf, high[at_lower]
    bounds[at_upper, 0], bounds[at_upper, 1] = low[at_upper], np.inf
    return replace(frame, observations=replace(frame.observations, bounds=bounds, is_censored=True))


def as_censored(frame: Frame, spec: ResponseSpec) -> tuple[Frame, Vector]:
    """The rows censored at the `held_ends`, and which of them are at no other point mass."""
    y = frame.observations.y
    at_ends = y == np.array(held_ends(spec))[:, None]
    return censored_at(frame, at_ends, spec.cells(y)), at_ends.any(0) | ~spec.measure.has_mass(y)


def predict(
    instrument: Instrument, frame: Frame, inputs: Inputs, spec: ResponseSpec
) -> InstrumentPrediction:
    """The wider response's distributions, each with some probability between the ends."""
    assert isinstance(instrument, LocationScaleInstrument)
    wide = instrument.predict(frame, inputs, widened(spec))
    centre = instrument.reaching(wide.centre, wide.scale, spec, FARTHEST_SCORE)
    return instrument.prediction(centre, wide.scale, None, widened(spec))


def log_parts(distribution: Distribution, spec: ResponseSpec) -> Matrix:
    """The log probabilities below the floor, between the ends, and above the ceiling."""
    floor, ceiling = held_ends(spec)
    below, above = distribution.cdf(floor), distribution.sf(ceiling)
    return np.log(np.maximum([below, 1 - below - above, above], LEAST_PROBABILITY))


def link_of(
    frame: Frame, inputs: Inputs, spec: ResponseSpec, task: Task
) -> CandidateTransform | None:
    """The link of a tobit model, unless the rows between the ends are better fitted by themselves.

    They are if what puts a row on the floor differs from what moves the other rows.
    """
    if np.isinf(held_ends(spec)).all() or is_incomplete(frame.observations):
        return None
    censored, usable = as_censored(frame, spec)
    rows = np.flatnonzero(usable)[task.take(usable).random_rows(TRIAL_ROWS, "tobit")]
    is_inside = censored.observations.is_exact[rows]
    inside = rows[is_inside]
    if len(np.unique(frame.observations.y[inside])) < defaults.VALUES_FOR_A_TOBIT:
        return None
    link, wide = classical_fit(
        inputs.take(rows), censored.observations.take(rows), widened(spec), task.take(rows)
    )
    observations, judge = frame.observations.take(inside), task.take(inside)
    _, apart = classical_fit(inputs.take(inside), observations, spec, judge)
    recorded = spec.as_recorded(observations, apart.measure)
    cut_off = spec.truncate(wide[is_inside])
    gains = gains_over(apart.log_likelihood(recorded), cut_off.log_likelihood(recorded))
    return None if judge.resampling.is_significant(gains, *defaults.HURDLE_BAR) else link
