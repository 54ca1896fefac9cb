"""The default method, for one column of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.hurdle import Hurdle
from condens.distributions.tilted import Tilted
from condens.formula import Frame
from condens.models.ocde import nodes
from condens.models.ocde.adaptive import Adaptive
from condens.models.ocde.chances import Chances
from condens.models.ocde.column import Column, Prediction, learn_encoder
from condens.models.ocde.corrected import Corrected
from condens.models.ocde.given import Offer
from condens.models.ocde.inputs import Inputs
from condens.models.ocde.instrument import Placed, observed_levels
from condens.models.ocde.learners.task import Task
from condens.models.ocde.odds import Odds
from condens.models.ocde.reading import Reading
from condens.state import stored


@stored("ocde.conditional")
class Conditional(Column):
    """`chances` tells point masses from the other rows, which the instrument and odds model."""

    instrument: Adaptive | Corrected
    odds: Odds
    chances: Chances | None

    @classmethod
    def learn(
        cls,
        frame: Frame,
        earlier: Sequence[Vector],
        reading: Reading,
        task: Task,
        offer: Offer | None,
        classifier: Any,
    ) -> Conditional:
        encoder, inputs = learn_encoder(frame, earlier, task)
        apart = bool(reading.measure.atoms) and not reading.from_instrument
        rest = ~reading.is_atom(frame.observed) if apart else np.ones(len(frame), bool)
        if not rest.any():
            # Every row is at a point mass. The rest, of next to no mass, only needs to be proper.
            rest = ~rest
        y, own, part = (
            frame.observed[rest],
            inputs.take(rest),
            Task.of(task.weights[rest], task.work),
        )
        instrument: Adaptive | Corrected
        if offer is None:
            instrument, placed, relevance = Adaptive.learn(own, y, reading, part)
        else:
            instrument, placed = Corrected.learn(offer, frame.take(rest), reading, part)
            relevance = None
        levels = observed_levels(placed.distribution, reading, y)
        odds = Odds.learn(own.x, placed, levels, instrument.transform, part, relevance, classifier)
        chances = None
        if apart:
            centre = np.empty(len(frame))
            centre[rest] = placed.centre
            if not rest.all():
                centre[~rest] = _place(
                    instrument, frame.take(~rest), inputs.take(~rest), reading
                ).centre
            atoms = reading.measure.atoms
            labels = np.where(
                reading.is_atom(frame.observed), np.searchsorted(atoms, frame.observed), len(atoms)
            )
            hint = _hint(centre, inputs)
            chances = Chances.learn(inputs.x, hint, labels, len(atoms) + 1, task, classifier)
        return cls(reading, encoder, instrument, odds, chances)

    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> Prediction:
        inputs = self.inputs(frame, earlier)
        placed = _place(self.instrument, frame, inputs, self.reading)
        estimate = alone = placed.distribution
        integral = np.ones(len(frame))
        if not self.odds.is_flat:
            estimate = Tilted.of(alone, nodes.NODES, self.odds.log_odds(inputs.x, placed))
            integral = estimate.integral
        if isinstance(self.instrument, Corrected):
            alone = self.instrument.given.distribution(frame)
        both: list[Distribution] = [self.on_measure(estimate), self.on_measure(alone)]
        if self.chances is not None:
            chances = self.chances.predict(inputs.x, _hint(placed.centre, inputs))
            both = [Hurdle(each, self.reading.measure.atoms, chances) for each in both]
        return Prediction(both[0], both[1], integral)

    def wording(self) -> tuple[str, str]:
        return self.instrument.label, self.odds.label


def _place(
    instrument: Adaptive | Corrected, frame: Frame, inputs: Inputs, reading: Reading
) -> Placed:
    if isinstance(instrument, Adaptive):
        return instrument.predict(inputs, reading)
    return instrument.predict(frame, reading)


def _hint(centre: Vector, inputs: Inputs) -> Matrix:
    return np.clip(centre, -6, 6)[:, None][:, : inputs.x.shape[1]]
