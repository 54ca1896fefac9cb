"""A factor response, whose odds are those of its levels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.finite import FiniteDistribution
from condens.formula import Frame
from condens.learners.class_probabilities import ClassProbabilities
from condens.learners.class_stacking import class_proportions
from condens.learners.task import Task
from condens.models.ocde.column import ColumnModel, ColumnPrediction, fit_encoder
from condens.models.ocde.instrument.supplied.tree import TreeInstrument
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.response import ResponseSpec
from condens.state import stored

# Added to a CADET instrument's probabilities, so that their logs are finite.
PROBABILITY_OFFSET = 1e-6


@stored("ocde.factor_model")
class FactorModel(ColumnModel):
    """The instrument is the levels' `proportions`, unless `instrument` holds a CADET model."""

    proportions: Vector
    instrument: TreeInstrument | None
    classifier: ClassProbabilities

    @classmethod
    def fit(
        cls, frame: Frame, response_spec: ResponseSpec, task: Task, options: OcdeOptions
    ) -> FactorModel:
        encoder, inputs = fit_encoder(frame, (), task)
        labels = frame.observations.y.astype(int)
        classes = response_spec.measure.levels
        instrument = None
        given = []
        if isinstance(options.instrument, TreeInstrument):
            instrument, held_out = options.instrument.cross_fit(frame, task)
            given.append(_log_probabilities(held_out))
        classifier = ClassProbabilities.fit(
            inputs.x, labels, classes, task, options.classifier, given=given
        )
        task.work.advance(percent=100)
        proportions = class_proportions(labels, classes, task)
        return cls(response_spec, encoder, proportions, instrument, classifier)

    def predict(self, frame: Frame, earlier: Sequence[Vector]) -> ColumnPrediction:
        x = self.inputs(frame, earlier).x
        instrument: Distribution
        if self.instrument is None:
            instrument = FiniteDistribution.of_levels(np.tile(self.proportions, (len(frame), 1)))
            probabilities = self.classifier.predict(x)
        else:
            instrument = self.instrument.distribution(frame)
            probabilities = self.classifier.predict(x, given=[_log_probabilities(instrument)])
        return ColumnPrediction(
            FiniteDistribution.of_levels(probabilities), instrument, integral=np.ones(len(frame))
        )

    @property
    def instrument_label(self) -> str:
        return "the levels' shares" if self.instrument is None else self.instrument.label

    @property
    def classifier_label(self) -> str:
        return self.classifier.label


def _log_probabilities(distribution: Distribution) -> Matrix:
    """Rows by levels."""
    levels = np.arange(distribution.measure.levels)
    return np.log(distribution.pdf(levels[:, None]).T + PROBABILITY_OFFSET)
