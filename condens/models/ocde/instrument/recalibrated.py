"""A user's instrument, with the part of its odds that is the same for every row."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.distributions.monotone import Monotone
from condens.distributions.reweighted import Recalibrated
from condens.distributions.tails import FARTHEST, normal_score
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.models.ocde.instrument.base import Instrument, InstrumentFit, odds_can_place_modes
from condens.models.ocde.instrument.censored.scores import fit_scores, score_map
from condens.models.ocde.instrument.mixture_fitting import fit_normal_mixture
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.instrument.supplied.spec import (
    FittedInstrument,
    InstrumentSpec,
    cross_fit_instrument,
)
from condens.models.ocde.instrument.supplied.tree import TreeInstrument
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations
from condens.state import stored

# The centre is the median, and the scale is half the gap between the quantiles a normal sd from it.
SUMMARY_PROBABILITIES = special.ndtr(np.array([[-1.0], [0.0], [1.0]]))
# Added to the scale, whose log is a feature, and which is 0 where one value has most of the mass.
SCALE_OFFSET = 0.01

# A random PIT keeps this fraction of its interval's width from either end, which may be 0 or 1.
PIT_MARGIN = 1e-6
# An instrument reaches a row whose normal score is smaller than this; it must reach this fraction.
LARGEST_SCORE = FARTHEST - 1
LEAST_REACHED = 0.5
ROWS_FOR_AN_SD = 4
# No component of the scores' mixture is narrower than this fraction of their sd.
LEAST_RELATIVE_SD = 0.15
# The correction has these knots as well as the mixture's own.
EVEN_KNOTS = np.linspace(-FARTHEST, FARTHEST, 75)


@stored("ocde.recalibrated_instrument")
class RecalibratedInstrument(Instrument):
    """However wide, narrow or skewed `instrument` is, the odds start from a calibrated version.

    With G the CDF of `instrument` and Phi the standard normal's, the CDF is
    ``Phi(correction(inverse Phi(G(y | x))))``. `transform` standardises the response.
    """

    instrument: FittedInstrument
    correction: Monotone
    transform: Monotone

    @classmethod
    def fit(
        cls, spec: InstrumentSpec, frame: Frame, response_spec: ResponseSpec, task: Task
    ) -> InstrumentFit:
        supplied, held_out = cross_fit_instrument(spec, frame, task)
        recorded = response_spec.as_recorded(frame.observations, held_out.measure)
        scores = _random_scores(held_out, recorded, task.work.rng("cells"))
        reached = np.abs(scores) < LARGEST_SCORE
        _check_coverage(supplied, frame, reached)

        if recorded.is_censored:
            correction = _fit_censored_correction(held_out, recorded, reached, task)
        else:
            unimodal = odds_can_place_modes(len(frame), len(frame.columns))
            correction = _fit_correction(scores[reached], task.take(reached), unimodal)
        y = frame.observations.y
        transform = Monotone.line(task.mean(y), float(np.std(y)) or 1.0)
        instrument = cls(supplied, correction, transform)
        task.work.advance(percent=70)
        return InstrumentFit(
            instrument, instrument._prediction(held_out, response_spec), relevance=None
        )

    @property
    def label(self) -> str:
        return self.instrument.label

    def predict(
        self, frame: Frame, inputs: Inputs, response_spec: ResponseSpec
    ) -> InstrumentPrediction:
        return self._prediction(self.instrument.distribution(frame), response_spec)

    def _prediction(
        self, uncorrected: Distribution, response_spec: ResponseSpec
    ) -> InstrumentPrediction:
        corrected = Recalibrated(uncorrected, self.correction)
        low, centre, high = self.transform(corrected.ppf(SUMMARY_PROBABILITIES))
        scale = (high - low) / 2 + SCALE_OFFSET
        return InstrumentPrediction(response_spec.truncate(corrected), uncorrected, centre, scale)


def _random_scores(
    distribution: Distribution, observations: Observations, rng: np.random.Generator
) -> Vector:
    """Each row's normal score, drawn at random within its cell or point mass.

    `Distribution.pit` would round otherwise, and the later stages of a fit can magnify that.
    """
    down = rng.uniform(PIT_MARGIN, 1 - PIT_MARGIN, len(observations))
    observations = replace(observations, entry=None)
    (least_below, least_above), (below, above) = distribution.pit_bounds(observations)
    if distribution.measure.has_point_masses and not observations.is_censored:
        drop = down * distribution.mass(observations.y)
        return normal_score(np.maximum(below - drop, 0), above + drop)
    return normal_score(
        down * least_below + (1 - down) * below, down * least_above + (1 - down) * above
    )


def _check_coverage(supplied: FittedInstrument, frame: Frame, reached: Vector) -> None:
    """Refuse an instrument that gives a row no density, or that is far from most rows."""
    missed = np.zeros(len(frame), bool)
    # A tree rightly misses a row that lies beyond all those of the other folds.
    if not isinstance(supplied, TreeInstrument):
        missed = ~np.isfinite(supplied.distribution(frame).log_likelihood(frame.observations))
    if missed.any() or reached.mean() < LEAST_REACHED:
        raise InputError(
            f"The instrument, {supplied.label}, gives a density of 0, or too near it, to "
            f"{count_rows(missed if missed.any() else ~reached, frame.index)}.\n"
            "No odds can make up for that. Choose an instrument that covers the response."
        )


def _fit_correction(scores: Vector, task: Task, unimodal: bool) -> Monotone:
    """The map from these scores to standard normal ones."""
    sd = float(scores.std()) if len(scores) >= ROWS_FOR_AN_SD else 1.0
    least_sd = LEAST_RELATIVE_SD * sd or 1.0
    mixture = fit_normal_mixture(scores, task, least_sd, unimodal=unimodal)
    return _capped(mixture.guarded_shape(task.evidence(scores)), scores, min(sd, 1) / 2)


def _fit_censored_correction(
    distribution: Distribution, observations: Observations, reached: Vector, task: Task
) -> Monotone:
    """As `_fit_correction`, by the likelihood of the scores of each row's bounds and entry."""
    entry = (
        np.full(len(observations), -np.inf) if observations.entry is None else observations.entry
    )
    start, end = distribution.pit_bounds(replace(observations, entry=None))
    tails = start, end, (distribution.cdf(entry), distribution.sf(entry))
    ends = np.array([normal_score(*each) for each in tails])[:, reached]
    if len(np.unique(ends[:2][np.isfinite(ends[:2])])) < ROWS_FOR_AN_SD:
        return Monotone.line(0, 1)
    model = fit_scores(ends, task.weights[reached])
    return _capped(score_map(model), model.sample.cells.values, min(model.scale[0], 1) / 2)


def _capped(uncapped: Monotone, scores: Vector, margin: float) -> Monotone:
    """Past the scores the odds may fall but not grow: no tail is heavier than the instrument's."""
    knots = np.union1d(uncapped.knots.clip(-FARTHEST, FARTHEST), EVEN_KNOTS)
    values = uncapped(knots)
    slopes = np.exp(uncapped.log_slope(knots))
    for side in (-1, 1):
        edge = (side * scores).max() + margin
        # The log of the corrected tail's probability over the instrument's, at the edge.
        log_ratio = special.log_ndtr(-side * uncapped(side * edge)) - special.log_ndtr(-edge)
        beyond = np.flatnonzero(side * knots > edge)
        capped = -side * special.ndtri_exp(log_ratio + special.log_ndtr(-side * knots[beyond]))
        is_lighter = side * capped > side * values[beyond]
        changed = beyond[is_lighter]
        values[changed] = capped[is_lighter]
        slopes[changed] = np.exp(log_ratio + (values[changed] ** 2 - knots[changed] ** 2) / 2)
    return Monotone.through(knots, values, slopes)
