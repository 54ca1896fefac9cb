"""The default instrument: a location, a scale and a shape, on a transformed response."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.warped import Warped
from condens.models.ocde.blend import FAR, Blend
from condens.models.ocde.inputs import Inputs
from condens.models.ocde.instrument import Placed, blurred, bounded, open_cells
from condens.models.ocde.learners.task import Task
from condens.models.ocde.location import Guesses, Location
from condens.models.ocde.mixtures import fit_normals
from condens.models.ocde.odds import ROWS_FOR_HUMPS
from condens.models.ocde.pilot import choose_transform
from condens.models.ocde.reading import Reading
from condens.models.ocde.spread import PENALTY, ROWS_FOR_SIGNS, Spread, plain_signs
from condens.models.ocde.transform import middles
from condens.state import stored

ROWS_FOR_A_LINE = 8
LOGISTIC_SD = 1.8


@stored("ocde.adaptive")
class Adaptive:
    """``shape((transform(y) - centre) / scale)`` is standard normal.

    `rough` is a first blend with one scale for all rows, whose centre is an input to
    the learners of `spread` and to the final `blend`.
    """

    transform_name: str
    transform: Monotone
    location: Location
    rough: Blend
    spread: Spread
    blend: Blend
    shape: Monotone

    @classmethod
    def learn(
        cls, inputs: Inputs, y: Vector, reading: Reading, task: Task
    ) -> tuple[Adaptive, Placed, Vector]:
        """Also return the training rows out of fold, and the relevance of each input."""
        if len(y) < ROWS_FOR_A_LINE:
            inputs = Inputs(inputs.x[:, :0], inputs.raw[:, :0])
        chosen = choose_transform(inputs.x, y, reading, task)
        transform = chosen.map
        z = middles(transform, reading, y)
        task.work.advance(5)
        location, guesses, relevance = Location.learn(inputs, z, task)

        cells = np.clip(transform(np.array(open_cells(reading, y))), -FAR, FAR)
        low, high = reading.cells(y)
        # A rounded response says nothing of a spread far below its cells' width.
        least = float(np.median(transform(high) - transform(low))) / 30
        least = max(least, 1 / len(y) ** 2)
        fit = partial(Blend.learn, cells=(cells[0], cells[1]), task=task, least=least)
        rough = fit(guesses.columns, np.empty((len(y), 0)), np.empty(0))
        centre = rough.centre(guesses.columns)
        # Two values cannot tell a change of scale from one of location.
        varies = inputs.x.shape[1] > 0 and len(y) >= ROWS_FOR_SIGNS and len(np.unique(y)) > 2
        signs, penalties = _signs(centre, guesses, varies)
        scale = fit(guesses.columns, signs, penalties).scale(signs)

        hidden = blurred(centre, LOGISTIC_SD * scale, task.work.rng("blur"))
        x = _spread_inputs(inputs.x, hidden, guesses)
        weights = np.r_[relevance, np.ones(x.shape[1] - len(relevance))]
        spread, learned = Spread.learn(
            x[:, : x.shape[1] * varies], (z - centre) / scale, task, weights
        )
        signs = np.column_stack([signs, learned])
        blend = fit(guesses.columns, signs, np.r_[penalties, np.full(learned.shape[1], PENALTY)])
        task.work.advance(15)

        centre, scale = blend.centre(guesses.columns), blend.scale(signs)
        # Humps that every row shared would be wrong for most; the network places each row's own.
        humps_later = inputs.x.shape[1] > 0 and len(y) >= ROWS_FOR_HUMPS
        shape = _shape((cells - centre) / scale, task, one_hump=humps_later)
        self = cls(chosen.name, transform, location, rough, spread, blend, shape)
        return self, self._placed(centre, scale, guesses, reading), relevance

    @property
    def label(self) -> str:
        learners = ", ".join(self.location.names) or "constant"
        return f"location ({learners}) and scale of {self.transform_name}"

    def predict(self, inputs: Inputs, reading: Reading) -> Placed:
        guesses = self.location.predict(inputs)
        centre = self.rough.centre(guesses.columns)
        learned = self.spread.predict(_spread_inputs(inputs.x, centre, guesses))
        wanted = len(self.blend.log_scale) - 1 > learned.shape[1]
        signs = np.column_stack([_signs(centre, guesses, wanted)[0], learned])
        centre, scale = self.blend.centre(guesses.columns), self.blend.scale(signs)
        return self._placed(centre, scale, guesses, reading)

    def _placed(self, centre: Vector, scale: Vector, guesses: Guesses, reading: Reading) -> Placed:
        if not reading.measure.discrete:
            # Keep some mass inside the support, to be scaled up to 1.
            lower, upper = self.transform(np.array([reading.lower, reading.upper]))
            near, far = self.shape.inverse(np.array([-2.0, 2.0]))
            centre = np.clip(centre, lower - far * scale, upper - near * scale)
        warped = Warped(self.transform, self.shape, centre, scale)
        return Placed(bounded(warped, reading), centre, scale, guesses.nearby)


def _signs(centre: Vector, guesses: Guesses, wanted: bool) -> tuple[Matrix, Vector]:
    if wanted and guesses.columns.shape[1]:
        return plain_signs(centre, guesses)
    return np.empty((len(centre), 0)), np.empty(0)


def _spread_inputs(x: Matrix, centre: Vector, guesses: Guesses) -> Matrix:
    nearby = [] if guesses.nearby is None else [guesses.nearby.features]
    return np.column_stack([x, centre, *nearby])


def _shape(cells: Matrix, task: Task, one_hump: bool) -> Monotone:
    """The law of the standardised errors. Rounded ones are drawn from their cells under it."""
    rounded = cells[0] < cells[1]
    shape = Monotone.line(0, LOGISTIC_SD)
    draws = task.work.rng("cells").random(cells.shape[1])
    for _ in range(3 if rounded.any() else 1):
        low, high = special.ndtr(shape(cells))
        level = np.clip(low + draws * (high - low), 1e-12, 1 - 1e-12)
        errors = np.clip(shape.inverse(special.ndtri(level)), cells[0], cells[1])
        mixture = fit_normals(errors, task.weights, len(task), least_sd=0.2, one_hump=one_hump)
        shape = mixture.guarded(len(task)).monotone()
    return shape
