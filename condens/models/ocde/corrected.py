"""A user's instrument, with the part of its odds that is the same for every row."""

from __future__ import annotations

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.distributions.monotone import Monotone
from condens.distributions.reweighted import Recalibrated
from condens.distributions.tails import FARTHEST, normal_score, tails
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.models.ocde.given import Given, Offer, Readable, fit_offer
from condens.models.ocde.instrument import Placed, bounded, open_cells
from condens.models.ocde.learners.task import Task
from condens.models.ocde.mixtures import fit_normals
from condens.models.ocde.odds import ROWS_FOR_HUMPS
from condens.models.ocde.reading import Reading
from condens.state import stored

ONE_SD = special.ndtr(np.array([[-1.0], [0.0], [1.0]]))


@stored("ocde.corrected")
class Corrected:
    """However wide, narrow or skewed `given` is, the classifier starts from a calibrated law.

    `transform` standardises the response for the classifier.
    """

    given: Given
    correction: Monotone
    transform: Monotone

    @classmethod
    def learn(
        cls, offer: Offer, frame: Frame, reading: Reading, task: Task
    ) -> tuple[Corrected, Placed]:
        """Also return the training rows out of fold."""
        y = frame.observed
        given, held_out = fit_offer(offer, frame, task.folds, task.work.threads)
        scores = _scores(held_out, reading, y, task.work.rng("cells"))
        reached = np.abs(scores) < FARTHEST - 1
        # A tree rightly misses a row that lies beyond all those of the other folds.
        missed = ~np.isfinite(given.distribution(frame).logpdf(y))
        if isinstance(offer, Readable):
            missed[:] = False
        if missed.any() or reached.mean() < 0.5:
            raise InputError(
                f"The instrument, {given.label}, gives a density of 0, or too near it, to "
                f"{count_rows(missed if missed.any() else ~reached, frame.index)}.\n"
                "No odds can make up for that. Choose an instrument that covers the response."
            )
        mean, sd = task.mean(y), float(np.std(y)) or 1.0
        transform = Monotone.line(mean, sd)
        # Humps that every row shared would be wrong for most; the network places each row's own.
        one_hump = bool(frame.columns) and len(y) >= ROWS_FOR_HUMPS
        self = cls(given, _correction(scores[reached], task.take(reached), one_hump), transform)
        task.work.advance(70)
        return self, self._placed(held_out, reading)

    @property
    def label(self) -> str:
        return self.given.label

    def predict(self, frame: Frame, reading: Reading) -> Placed:
        return self._placed(self.given.distribution(frame), reading)

    def _placed(self, raw: Distribution, reading: Reading) -> Placed:
        distribution = Recalibrated(raw, self.correction)
        low, centre, high = self.transform(distribution.ppf(ONE_SD))
        return Placed(bounded(distribution, reading), centre, (high - low) / 2 + 0.01)


def _scores(law: Distribution, reading: Reading, y: Vector, rng: np.random.Generator) -> Vector:
    """Each row's normal score, drawn at random within its cell or point mass."""
    share = rng.uniform(1e-6, 1 - 1e-6, len(y))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if law.measure.discrete or law.measure.atoms:
            (below, above), part = tails(law, y[None]), share * law.mass(y)
            return normal_score(np.maximum(below - part, 0), above + part)[0]
        ends = tails(law, np.array(open_cells(reading, y)))
        return normal_score(*(share * each[0] + (1 - share) * each[1] for each in ends))


def _correction(scores: Vector, task: Task, one_hump: bool) -> Monotone:
    """The map from these scores to standard normal ones.

    Past the data the odds may fall but not grow, so that no tail is heavier than the instrument's.
    """
    sd = float(scores.std()) if len(scores) > 3 else 1.0
    mixture = fit_normals(scores, task.weights, len(task), 0.15 * sd or 1.0, one_hump=one_hump)
    free = mixture.guarded(len(task)).monotone()
    knots = np.union1d(free.knots.clip(-FARTHEST, FARTHEST), np.linspace(-FARTHEST, FARTHEST, 75))
    values, slopes = free(knots), np.exp(free.log_slope(knots))
    for side in (-1, 1):
        edge = (side * scores).max() + min(sd, 1) / 2
        log_odds = special.log_ndtr(-side * free(side * edge)) - special.log_ndtr(-edge)
        past = np.flatnonzero(side * knots > edge)
        capped = -side * special.ndtri_exp(log_odds + special.log_ndtr(-side * knots[past]))
        lighter = side * capped > side * values[past]
        past, capped = past[lighter], capped[lighter]
        values[past], slopes[past] = capped, np.exp(log_odds + (capped**2 - knots[past] ** 2) / 2)
    return Monotone.through(knots, values, slopes)
