"""A CADET tree or forest as an instrument."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from condens.distributions import Concatenated, Distribution
from condens.errors import InputError
from condens.formula import Design, Frame
from condens.learners.task import Task
from condens.models.cadet.base import TreeModel
from condens.observations import Observations
from condens.state import field_values, stored


@stored("ocde.tree_instrument")
class TreeInstrument:
    """A CADET model, without its training rows."""

    model: TreeModel

    @property
    def label(self) -> str:
        return f"the {self.model.title} {self.model.design.formula}"

    def check_formula(self, design: Design) -> None:
        """Refuse a formula with another response, or without every column that the model reads."""
        theirs, ours = self.model.design.response, design.response
        if theirs.trials:
            raise InputError(
                "ocde() takes no trials, so a fit of cbind(successes, failures) cannot be its "
                "instrument.\nLeave out instrument=."
            )
        if (theirs.names, theirs.levels) != (ours.names, ours.levels):
            difference = " with other levels" if theirs.names == ours.names else ""
            raise InputError(
                f"The instrument models {theirs.label}, but the formula models {ours.label}"
                f"{difference}.\nFit both to one response."
            )
        if theirs.censoring != ours.censoring:
            raise InputError(
                f"The instrument and the formula differ in how {ours.label} is censored.\n"
                "Fit both with the same left side."
            )
        absent = sorted(set(self.model.design.variables) - set(design.variables))
        if absent:
            raise InputError(
                f"The instrument reads {', '.join(absent)}, which the formula does not.\n"
                "Add every column of the instrument to the formula."
            )

    def distribution(self, frame: Frame) -> Distribution:
        return self.model.distribution(self._own_frame(frame))

    def cross_fit(self, frame: Frame, task: Task) -> tuple[TreeInstrument, Distribution]:
        """Refit to these rows, and predict each from a fit without its fold.

        If that would leave a constant response or no events, the whole fit predicts them.
        """
        whole = self._refitted(frame, task.work.threads)
        if not all(_can_be_fitted(frame.observations.take(fold.train)) for fold in task.folds):
            return whole, whole.distribution(frame)
        parts = []
        for fold in task.folds:
            fitted = self._refitted(frame.take(fold.train), task.work.threads)
            parts.append(fitted.distribution(frame.take(fold.test)))
        return whole, Concatenated.scatter(parts, [fold.test for fold in task.folds])

    def _refitted(self, frame: Frame, n_jobs: int) -> TreeInstrument:
        own = self._own_frame(frame)
        own = replace(own, design=replace(own.design, roles=frame.design.roles))
        model = self.model.refit(own, progress=False, n_jobs=n_jobs)
        return TreeInstrument(replace(model, training=None, options=self.model.options))

    def _own_frame(self, frame: Frame) -> Frame:
        """The same rows under the model's formula.

        A predictor that both formulas have comes from the frame, where a caller may have changed
        it. Any other is evaluated on the table.
        """
        design = self.model.design
        keys = [_key(predictor) for predictor in design.predictors]
        available = dict(zip(map(_key, frame.design.predictors), frame.columns, strict=True))
        if not all(key in available for key in keys):
            evaluated = dict(zip(keys, Frame.of(design, frame.table).columns, strict=True))
            available = evaluated | available
        columns = tuple(available[key] for key in keys)
        exposure = design.exposure(frame.table)
        return replace(frame.with_exposure(exposure), design=design, columns=columns)


def _can_be_fitted(observations: Observations) -> bool:
    return len(observations.distinct) > 1 and not np.isinf(observations.limits).all(axis=0).any()


def _key(predictor: Any) -> tuple[Any, ...]:
    """Equal for two predictors that are encoded alike."""
    return tuple(field_values(predictor).values())
