"""The default method, for one column of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.hurdle import Hurdle
from condens.distributions.tilted import Tilted
from condens.formula import Frame
from condens.learners.class_probabilities import ClassProbabilities
from condens.learners.factor_coding import MOST_INDICATORS
from condens.learners.inputs import Inputs
from condens.learners.task import Task
from condens.models.ocde import tobit
from condens.models.ocde.balance import balanced
from condens.models.ocde.column import ColumnModel, ColumnPrediction, column_task, fit_encoder
from condens.models.ocde.instrument.base import Instrument
from condens.models.ocde.instrument.censored.fitting import marginal_scores
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.last_check import LastCheck, checked
from condens.models.ocde.odds.model import Odds
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.response import ResponseSpec
from condens.models.ocde.stages import Stages, is_incomplete
from condens.state import stored

# The point masses' classifier sees the instrument's centre clipped to this many sds.
LARGEST_CENTRE = 6
# And it sees the instrument's log density at a point mass no lower than this.
LEAST_LOG_DENSITY = -30


@stored("ocde.numeric_model")
class NumericModel(ColumnModel):
    """The density is ``g(y | x) * odds(G(y | x), x)``, normalised for each row.

    g and G are the density and the CDF of the `instrument`. If the response has point masses,
    `atom_classifier` gives their probabilities, and the density above is that of the other rows.
    If `is_tobit`, it was fitted as that of a wider response, and is cut off at the support's ends.
    """

    instrument: Instrument
    odds: Odds
    atom_classifier: ClassProbabilities | None
    last_check: LastCheck | None
    is_tobit: bool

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
        if most_levels > MOST_INDICATORS and is_incomplete(frame.observations):
            targets = marginal_scores(frame.observations, response_spec, task)
        encoder, inputs = fit_encoder(frame, earlier, task, targets)
        models_atoms = bool(response_spec.measure.atoms) and not response_spec.from_instrument
        link = None
        if models_atoms and options.instrument is None:
            link = tobit.link_of(frame, inputs, response_spec, task)
        is_tobit = link is not None
        if is_tobit:
            fitted, rest = tobit.as_censored(frame, response_spec)
        else:
            fitted, rest = frame, ~(_at_atom(frame, response_spec) & models_atoms)
            # If every row is at a point mass, the rest has almost no mass, and need only be proper.
            rest |= not rest.any()

        rest_task = column_task(frame, task.resampling.take(rest), task.work)
        rows = fitted.take(rest), inputs.take(rest)
        if is_tobit:
            stages = Stages.on_scale(link, *rows, tobit.widened(response_spec), rest_task, options)
        else:
            is_guess = options.support is None and response_spec.is_only_signed(
                frame.observations.y
            )
            stages = Stages.fit(*rows, response_spec, rest_task, options, is_guess)
        stages, last_check = checked(stages, *rows, rest_task, options)
        if response_spec.measure.discrete and not is_incomplete(frame.observations):
            stages = balanced(stages, frame, inputs)

        spec = response_spec if is_tobit else stages.response_spec
        instrument = stages.instrument_fit.instrument
        model = cls(spec, encoder, instrument, stages.odds, None, last_check, is_tobit)
        if not models_atoms:
            return model
        # The rows that had no part in the instrument are held out from it too.
        hints = model._hints(instrument.predict(frame, inputs, stages.response_spec))
        hints[rest] = model._hints(stages.instrument_fit.held_out)
        atoms, y = spec.measure.atoms, frame.observations.y
        labels = np.where(_at_atom(frame, spec), np.searchsorted(atoms, y), len(atoms))
        location, given = _as_arguments(hints, inputs)
        atom_classifier = ClassProbabilities.fit(
            inputs.x, labels, len(atoms) + 1, task, options.classifier, location, given
        )
        return replace(model, atom_classifier=atom_classifier)

    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> ColumnPrediction:
        spec = self.response_spec
        inputs = self.inputs(frame, earlier)
        if self.is_tobit:
            prediction = tobit.predict(self.instrument, frame, inputs, spec)
        else:
            prediction = self.instrument.predict(frame, inputs, spec)
        estimate = self.odds.times(prediction, inputs.x)
        integral = np.ones(len(frame))
        if self.odds.has_learners and isinstance(estimate, Tilted):
            integral = estimate.integral
        confined = spec.truncate if self.is_tobit else spec.discretise
        estimate, instrument = confined(estimate), confined(prediction.uncorrected)
        if self.atom_classifier is not None:
            location, given = _as_arguments(self._hints(prediction), inputs)
            given = given[: self.atom_classifier.given_count]
            probabilities = self.atom_classifier.predict(inputs.x, location, given)
            estimate = Hurdle(estimate, spec.measure.atoms, probabilities)
            instrument = Hurdle(instrument, spec.measure.atoms, probabilities)
        return ColumnPrediction(estimate, instrument, integral)

    def _hints(self, prediction: InstrumentPrediction) -> Array:
        """What the instrument says of the point masses: rows by three hints by classes.

        The first is its centre. A point mass inside the support is often a heap of the values near
        it, as of round prices, so the second is the log density there, on the scale of the centre.
        The third is a tobit's log odds for the floor and the ceiling.
        """
        spec, distribution = self.response_spec, prediction.distribution
        atoms = np.array(spec.measure.atoms)
        hints = np.zeros((len(distribution), 3, len(atoms) + 1))
        hints[:, 0] = np.clip(prediction.centre, -LARGEST_CENTRE, LARGEST_CENTRE)[:, None]
        inner = np.flatnonzero((atoms > spec.lower) & (atoms < spec.upper))
        at_atoms = distribution.logpdf(atoms[inner, None]).T
        at_atoms -= self.instrument.transform.log_slope(atoms[inner])
        hints[:, 1, inner] = np.maximum(at_atoms, LEAST_LOG_DENSITY)
        if self.is_tobit:
            below, inside, above = tobit.log_parts(distribution, spec)
            hints[:, 2, np.flatnonzero(atoms == spec.lower)] = (below - inside)[:, None]
            hints[:, 2, np.flatnonzero(atoms == spec.upper)] = (above - inside)[:, None]
        return hints

    @property
    def keeps_rows(self) -> bool:
        return self.instrument.keeps_rows

    @property
    def instrument_label(self) -> str:
        return self.instrument.label

    @property
    def classifier_label(self) -> str:
        return self.odds.label


def _at_atom(frame: Frame, spec: ResponseSpec) -> Vector:
    return spec.measure.has_mass(frame.observations.y) & frame.observations.is_exact


def _as_arguments(hints: Array, inputs: Inputs) -> tuple[Vector | None, list[Matrix]]:
    """The `location` and `given` of `ClassProbabilities`. Without predictors they cannot vary."""
    if not inputs.has_predictors:
        return None, []
    return hints[:, 0, 0], [hints[:, 1], hints[:, 2]]
