"""The finished fit against simpler ones, so that no stage can spoil it by passing its own test."""

from __future__ import annotations

from dataclasses import replace

from condens.arrays import Vector
from condens.distributions import Measure
from condens.formula import Frame
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.stages import Stages, gains_over
from condens.state import stored

# The finished fit predicts at most this many of its training rows.
MOST_ROWS = 500


@stored("ocde.last_check")
class LastCheck:
    """What the last check found.

    Attributes
    ----------
    gain
        The held-out nats a row of all the stages over a fit with no predictors.
    dropped
        "predictors" or "odds", if the fit was better without them; else empty.
    """

    gain: float
    dropped: str


def checked(
    stages: Stages, frame: Frame, inputs: Inputs, task: Task, options: OcdeOptions
) -> tuple[Stages, LastCheck | None]:
    """The stages, or else a simpler fit that is as good. What the user supplied always stays.

    Each stage was judged by its folds' fits, and what predicts is their average. So the finished
    fit must also beat the simpler ones on its own training rows.
    """
    is_supplied = options.instrument is not None or options.classifier is not None
    if is_supplied or not inputs.has_predictors:
        return stages, None
    spec, no_inputs = stages.response_spec, Inputs.of([], len(frame))
    marginal = Stages.on_scale(stages.chosen, frame, no_inputs, spec, task.quiet, options)
    gains = gains_over(stages.held_out, marginal.held_out)
    gain = task.mean(gains)
    if task.resampling.is_negligible(gains, *defaults.NEGLIGIBLE):
        return marginal, LastCheck(gain, "predictors")

    rows = task.random_rows(MOST_ROWS, "last check")
    some, judge = frame.take(rows), task.take(rows)
    fit, some_inputs = stages.instrument_fit, inputs.take(rows)
    recorded = spec.as_recorded(some.observations, Measure())

    def log_likelihood(prediction: InstrumentPrediction) -> Vector:
        return stages.odds.times(prediction, some_inputs.x).log_likelihood(recorded)

    # The odds are tried on held-out errors, since those of a training row are smaller.
    held_out = fit.held_out.take(rows)
    dropped = ""
    if _is_worse(log_likelihood(held_out), held_out.distribution.log_likelihood(recorded), judge):
        stages = replace(stages, odds=replace(stages.odds, network=None, classifier=None))
        dropped = "odds"
    finished = log_likelihood(fit.instrument.predict(some, some_inputs, spec))
    if _is_worse(finished, marginal.held_out[rows], judge):
        stages, dropped = marginal, "predictors"
    return stages, LastCheck(gain, dropped)


def _is_worse(log_likelihood: Vector, reference: Vector, task: Task) -> bool:
    gains = gains_over(reference, log_likelihood)
    return task.resampling.is_significant(gains, defaults.LAST_CHECK_STANDARD_ERRORS)
