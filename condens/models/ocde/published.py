"""The estimators of Okuno and Polo (2021): raw or debiased, plain or smooth."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Distribution, Measure, Parametric
from condens.distributions.tilted import Tilted
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.learners.booster import Booster, can_learn, cross_boost
from condens.learners.custom_classifier import CustomClassifier
from condens.learners.task import Task
from condens.models.ocde.column import ColumnModel, ColumnPrediction, fit_encoder
from condens.models.ocde.instrument.supplied.spec import (
    FittedInstrument,
    InstrumentSpec,
    cross_fit_instrument,
)
from condens.models.ocde.odds import fourier
from condens.models.ocde.odds.draws import Examples, with_candidates
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.response import ResponseSpec
from condens.resampling import Fold
from condens.state import stored

# The odds are evaluated at the centres of this many equal bins of the PIT.
BINS = 100
BIN_CENTRES = (np.arange(BINS) + 0.5) / BINS
# A histogram is held as a curve, whose steps are ramps too narrow to matter.
RAMP = np.array([-1e-9, 1e-9])
HISTOGRAM_GRID = np.r_[0, (np.arange(1, BINS)[:, None] / BINS + RAMP).ravel(), 1]
SMOOTH_GRID = np.r_[0, BIN_CENTRES, 1]
# One row in this many is held out, for early stopping and for the choice of smoothing.
HOLDOUT_DIVISOR = 5
REGRESSOR_SETTINGS = {"early_stopping_rounds": 50}
CLASSIFIER_SETTINGS = {"loss_function": "Logloss", "early_stopping_rounds": 50}
ROWS_TO_LEARN = 10
# The uniform instrument reaches this many floats past the data, so that the extreme rows stay
# inside when its width is rounded.
MARGIN_IN_FLOATS = 4
ROWS_AT_ONCE = 1024


@stored("ocde.published_model")
class PublishedModel(ColumnModel):
    """The density is the instrument's times a histogram of the odds, normalised for each row.

    Attributes
    ----------
    instrument
        The user's. If None, the instrument is uniform on `ends`, plus any `regression`.
    regression
        For the debiased approach: a regressor of ``(y - centre) / unit``, the centre and the unit.
    components
        The number of Fourier frequencies kept, beside the constant; None for no smoothing.
    """

    instrument: FittedInstrument | None
    ends: tuple[float, float]
    regression: tuple[Booster, float, float] | None
    classifier: Booster | CustomClassifier
    components: int | None

    @classmethod
    def fit(
        cls,
        frame: Frame,
        earlier: Sequence[Vector],
        response_spec: ResponseSpec,
        task: Task,
        options: OcdeOptions,
    ) -> PublishedModel:
        encoder, inputs = fit_encoder(frame, earlier, task)
        x = inputs.x
        y = frame.observations.y
        regression = None
        if options.debias:
            regression, y = _regress(x, y, task)
        task.work.advance(percent=50)

        lower, upper = options.fixed_support or _covering_range(y, response_spec)
        if options.instrument is None:
            instrument = None
            pits = (y - lower) / (upper - lower)
        else:
            instrument, pits = _fit_supplied(options.instrument, frame, task)

        holdout = task.resampling.holdout(len(y) // HOLDOUT_DIVISOR, task.work.rng("validation"))
        classifier = _fit_classifier(x, pits, holdout, task, options.classifier)
        components = None
        if options.smooth:
            rows = holdout.test if len(holdout.test) else holdout.train
            odds = _binned_odds(classifier, x[rows])
            components = fourier.best_components(odds, pits[rows], task.resampling.take(rows))
        task.work.advance(percent=50)
        return cls(
            response_spec, encoder, instrument, (lower, upper), regression, classifier, components
        )

    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> ColumnPrediction:
        x = self.inputs(frame, earlier).x
        if self.instrument is None:
            instrument = self._uniform(x)
        else:
            instrument = self.instrument.distribution(frame)
        odds = _binned_odds(self.classifier, x)
        if self.components is None:
            grid = HISTOGRAM_GRID
            heights = np.repeat(odds, 2, axis=1)
        else:
            grid = SMOOTH_GRID
            heights = np.pad(fourier.low_pass(odds, self.components), ((0, 0), (1, 1)), "edge")
        estimate = Tilted.of(instrument, grid, np.log(heights))
        return ColumnPrediction(
            self.response_spec.discretise(estimate),
            self.response_spec.discretise(instrument),
            integral=odds.mean(axis=1),
        )

    def _uniform(self, x: Matrix) -> Distribution:
        from scipy import stats

        lower, upper = self.ends
        start = np.full(len(x), lower)
        if self.regression is not None:
            booster, centre, unit = self.regression
            start += centre + unit * booster.predict(x)
        parameters = np.column_stack([start, np.full(len(start), upper - lower)])
        return Parametric(stats.uniform, parameters, Measure())

    @property
    def instrument_label(self) -> str:
        if self.instrument is not None:
            return self.instrument.label
        lower, upper = self.ends
        label = f"uniform from {lower:.6g} to {upper:.6g}"
        if self.regression is not None:
            label += " about a CatBoost regression"
        return label

    @property
    def classifier_label(self) -> str:
        label = f"{self.classifier.label}, on {BINS} bins"
        if self.components is not None:
            label += f", smoothed to {self.components} Fourier components"
        return label


def _regress(x: Matrix, y: Vector, task: Task) -> tuple[tuple[Booster, float, float], Vector]:
    """The debiased approach's `regression`, and its residuals.

    They are held out, since in-sample ones would be smaller than those of new rows.
    """
    centre = task.mean(y)
    unit = float(y.std()) or 1.0
    fit, _ = cross_boost(x, (y - centre) / unit, task, REGRESSOR_SETTINGS)
    return (fit.learner, centre, unit), y - centre - unit * fit.held_out


def _covering_range(y: Vector, response_spec: ResponseSpec) -> tuple[float, float]:
    """The ends of a uniform distribution under which every value has a density."""
    discrete = response_spec.measure.discrete
    if discrete:
        margin = response_spec.resolution / 2
    else:
        margin = MARGIN_IN_FLOATS * np.spacing(np.abs(y).max())
    if np.ptp(y) == 0:
        margin = max(margin, abs(y[0]) / 2) or 1.0
    elif y.min() == 0 and not discrete:
        return 0.0, float(y.max() + margin)
    return float(y.min() - margin), float(y.max() + margin)


def _fit_supplied(
    spec: InstrumentSpec, frame: Frame, task: Task
) -> tuple[FittedInstrument, Vector]:
    """The user's instrument, which is continuous, and each row's PIT under it."""
    instrument, held_out = cross_fit_instrument(spec, frame, task)
    missed = held_out.log_likelihood(frame.observations) == -np.inf
    if missed.any():
        raise InputError(
            f"The instrument, {instrument.label}, gives a density of 0 to "
            f"{count_rows(missed, frame.index)}.\nChoose one that covers the response."
        )
    _, (pits, _) = held_out.pit_bounds(frame.observations)
    return instrument, pits


def _fit_classifier(
    x: Matrix, pits: Vector, holdout: Fold, task: Task, custom: Any
) -> Booster | CustomClassifier:
    """Tell each real row from a copy with one draw from the instrument."""
    rng = task.work.rng("draws")
    candidates = np.column_stack([pits, rng.random(len(x))])
    examples = Examples.of(with_candidates(x, [candidates]), task.weights, draws=1)
    train = examples.take(holdout.train)
    if custom is not None:
        return train.fit_custom(custom, rng)
    if len(x) < ROWS_TO_LEARN or not can_learn(train.x, train.labels):
        return Booster(())
    return train.fit_booster(examples.take(holdout.test), task.work, 0, CLASSIFIER_SETTINGS)


def _binned_odds(classifier: Booster | CustomClassifier, x: Matrix) -> Matrix:
    """Rows by bins."""
    odds = np.empty((len(x), BINS))
    for rows in blocks(len(x), ROWS_AT_ONCE):
        candidates = np.broadcast_to(BIN_CENTRES, odds[rows].shape)
        log_odds = classifier.predict(with_candidates(x[rows], [candidates]))
        odds[rows] = np.exp(log_odds).reshape(candidates.shape)
    return odds
