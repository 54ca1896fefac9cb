"""The estimators of Okuno and Polo (2021): raw or debiased, plain or smooth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution, Measure, Parametric
from condens.distributions.tilted import Tilted
from condens.errors import InputError
from condens.families.support import REAL
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.models.ocde.column import Column, Prediction, learn_encoder
from condens.models.ocde.draws import Custom, paired
from condens.models.ocde.given import Given, Offer, fit_offer
from condens.models.ocde.learners.booster import Booster, as_pool, boost, can_learn, cross_boost
from condens.models.ocde.learners.task import Task
from condens.models.ocde.reading import Reading
from condens.state import stored

BINS = 100
CENTRES = (np.arange(BINS) + 0.5) / BINS
# A histogram, as a curve whose steps are ramps too narrow to matter.
STEPS = np.r_[0, (np.arange(1, BINS)[:, None] / BINS + np.array([-1e-9, 1e-9])).ravel(), 1]
PATIENCE = 50
ROWS_TO_LEARN = 10
ROWS_AT_ONCE = 1024
LEAST_ODDS = 1e-9


@stored("ocde.published")
class Published(Column):
    """The instrument is `given`, or else uniform on `ends`, to which `regression` is added.

    Attributes
    ----------
    regression
        For the debiased approach, a regressor of ``(y - centre) / unit`` with those two numbers.
    components
        The number of Fourier frequencies kept, beside the constant; None for no smoothing.
    """

    given: Given | None
    ends: tuple[float, float]
    regression: tuple[Booster, float, float] | None
    classifier: Booster | Custom
    components: int | None

    @classmethod
    def learn(
        cls,
        frame: Frame,
        earlier: Sequence[Vector],
        reading: Reading,
        task: Task,
        options: dict[str, Any],
    ) -> Published:
        encoder, inputs = learn_encoder(frame, earlier, task)
        x, y, regression = inputs.x, frame.observed, None
        if options["debias"]:
            centre, unit = task.mean(y), float(y.std()) or 1.0
            # In-sample residuals would be smaller than those of new rows.
            booster, fitted, _ = cross_boost(
                x, (y - centre) / unit, task, early_stopping_rounds=PATIENCE
            )
            regression, y = (booster, centre, unit), y - centre - unit * fitted
        task.work.advance(50)
        ends = options["support"] or _range(y, reading)
        given, levels = _levels(
            options["instrument"], frame, task, (y - ends[0]) / (ends[1] - ends[0])
        )
        checked = task.work.rng("validation").permutation(len(y)) < len(y) // 5
        classifier = _classifier(x, levels, checked, task, options["classifier"])
        self = cls(reading, encoder, given, ends, regression, classifier, None)
        if options["smooth"]:
            rows = checked if checked.any() else ~checked
            components = _best_components(self._odds(x[rows]), levels[rows], task.weights[rows])
            self = replace(self, components=components)
        task.work.advance(50)
        return self

    def _odds(self, x: Matrix) -> Matrix:
        out = np.empty((len(x), BINS))
        for start in range(0, len(x), ROWS_AT_ONCE):
            part = out[start : start + ROWS_AT_ONCE]
            pairs = paired(x[start : start + ROWS_AT_ONCE], np.broadcast_to(CENTRES, part.shape))
            part[:] = np.exp(self.classifier.predict(pairs)).reshape(part.shape)
        return out

    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> Prediction:
        x = self.inputs(frame, earlier).x
        start = np.full(len(x), self.ends[0])
        if self.regression is not None:
            booster, centre, unit = self.regression
            start += centre + unit * booster.predict(x)
        alone = (
            _uniform(start, self.ends[1] - self.ends[0])
            if self.given is None
            else self.given.distribution(frame)
        )
        odds = self._odds(x)
        if self.components is None:
            nodes, heights = STEPS, np.repeat(odds, 2, axis=1)
        else:
            nodes = np.r_[0, CENTRES, 1]
            heights = np.pad(_truncated(odds, self.components), ((0, 0), (1, 1)), "edge")
        estimate = Tilted.of(alone, nodes, np.log(heights))
        return Prediction(self.on_measure(estimate), self.on_measure(alone), odds.mean(axis=1))

    def wording(self) -> tuple[str, str]:
        instrument = f"uniform from {self.ends[0]:.6g} to {self.ends[1]:.6g}"
        if self.regression is not None:
            instrument += " about a CatBoost regression"
        classifier = self.classifier.label if isinstance(self.classifier, Custom) else "CatBoost"
        classifier += f", on {BINS} bins"
        if self.components is not None:
            classifier += f", smoothed to {self.components} Fourier components"
        return instrument if self.given is None else self.given.label, classifier


def _range(y: Vector, reading: Reading) -> tuple[float, float]:
    # The margin keeps the extreme rows inside when the width is rounded.
    margin = reading.resolution / 2 if reading.measure.discrete else 4 * np.spacing(np.abs(y).max())
    margin = margin if np.ptp(y) else max(margin, abs(y[0]) / 2) or 1.0
    low = y.min() - margin
    return float(low if y.min() != 0 or reading.measure.discrete or not np.ptp(y) else 0), float(
        y.max() + margin
    )


def _uniform(start: Vector, width: float) -> Distribution:
    from scipy import stats

    parameters = np.column_stack([start, np.full(len(start), width)])
    return Parametric(stats.uniform, parameters, REAL, Measure())


def _levels(
    offer: Offer | None, frame: Frame, task: Task, uniform: Vector
) -> tuple[Given | None, Vector]:
    """The fitted instrument, if one is offered, and each row's level under the instrument."""
    if offer is None:
        return None, uniform
    given, law = fit_offer(offer, frame, task.folds, task.work.threads)
    if (missed := law.logpdf(frame.observed) == -np.inf).any():
        raise InputError(
            f"The instrument, {given.label}, gives a density of 0 to "
            f"{count_rows(missed, frame.index)}.\nChoose one that covers the response."
        )
    return given, law.cdf(frame.observed)


def _classifier(
    x: Matrix, levels: Vector, checked: Vector, task: Task, custom: Any
) -> Booster | Custom:
    """Tell each real row from a copy with one draw from the instrument."""
    rng = task.work.rng("draws")
    pairs = paired(x, np.column_stack([levels, rng.random(len(x))]))
    labels, weights = np.tile([1, 0], len(x)), np.repeat(task.weights, 2)
    train, check = np.repeat(~checked, 2), np.repeat(checked, 2)
    if custom is not None:
        return Custom.fit(
            custom, pairs[train], labels[train], weights[train], int(rng.integers(2**31))
        )
    if len(x) < ROWS_TO_LEARN or not can_learn(pairs[train], labels[train]):
        return Booster(())
    pools = [as_pool(pairs[rows], labels[rows], weight=weights[rows]) for rows in (train, check)]
    return Booster.of(
        [
            boost(
                pools[0],
                pools[1],
                task.work,
                0,
                loss_function="Logloss",
                early_stopping_rounds=PATIENCE,
            )
        ]
    )


def _truncated(odds: Matrix, components: int) -> Matrix:
    """Keep the lowest frequencies, cut off what goes below 0, and normalise."""
    smooth = np.fft.irfft(np.fft.rfft(odds)[:, : components + 1], BINS)
    smooth = np.maximum(smooth / odds.mean(axis=1, keepdims=True), LEAST_ODDS)
    return smooth / smooth.mean(axis=1, keepdims=True)


def _best_components(odds: Matrix, levels: Vector, weights: Vector) -> int:
    """The number of components of least CDE loss."""
    at = np.arange(len(odds)), np.clip(levels * BINS, 0, BINS - 1).astype(int)
    densities = (_truncated(odds, count) for count in range(BINS // 2 + 1))
    return int(np.argmin([weights @ ((f**2).mean(axis=1) - 2 * f[at]) for f in densities]))
