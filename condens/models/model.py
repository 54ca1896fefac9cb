"""What a model implements. `Fit` builds every verb on top of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.distributions import Distribution, Measure, Stacked
from condens.errors import InputError
from condens.evaluation.folds import assign_folds
from condens.formula import Design, Frame
from condens.parallel import run
from condens.reports.content import Content
from condens.state import stored

LANDMARK_LEVELS = np.linspace(0, 1, 201)
# Each is a whole fit on two thirds of the rows, so that a summary costs about two fits.
HELD_OUT_FOLDS = 3

_OTHER_MODEL = "Try another family or model, and choose between them with compare()."
# The symptoms that a summary's notes can report, each with the advice that suits any model.
SYMPTOMS = {
    "light upper tail": _OTHER_MODEL,
    "light lower tail": _OTHER_MODEL,
    "heavy upper tail": _OTHER_MODEL,
    "heavy lower tail": _OTHER_MODEL,
    "wrong shape": _OTHER_MODEL,
    "too wide": _OTHER_MODEL,
    "too narrow": "For intervals that cover as they claim, use conformalize() on unused rows.",
    "overconfident": "Try a smaller model, or more rows.",
    "underconfident": "Try a larger model.",
    "no gain": "These predictors may say little about the response.",
    "overfit": "Try a smaller model, or more rows.",
    "outlier": "Check its values, or judge by CRPS, which one row sways less.",
    "zero density": "Try a model whose support is wider.",
}


@stored("model")
class Model(ABC):
    """A learned map from a model frame to a vector of distributions.

    Attributes
    ----------
    training
        The training rows; None in a model saved with ``data=False``.
    options
        The keyword arguments of `learn`, among them `response`, `seed`, `n_jobs` and `progress`.
    nobs
        The number of training rows.
    landmarks
        The training response's quantiles at `LANDMARK_LEVELS`, a column for each response of a
        vector. Default grids come from them, so that those need no training rows.
    """

    design: Design
    training: Frame | None
    options: dict[str, Any]
    measure: Measure
    nobs: int
    landmarks: Array

    # How reports name the model, and its out-of-sample predictions.
    title: ClassVar[str]
    held_out_label: ClassVar[str] = "cross-validated"
    # Whether `held_out_distribution` is cheap enough for the summary to show importances.
    summary_importance: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def learn(cls, frame: Frame, **options: Any) -> Self:
        """Check the options and fit. The entry point, `update` and `compare` all come here."""

    @abstractmethod
    def distribution(self, frame: Frame) -> Distribution:
        """Predict each row's distribution."""

    @abstractmethod
    def brief(self) -> Content:
        """What ``print(fit)`` shows."""

    @abstractmethod
    def describe(self) -> Content:
        """The model's own part of the summary, to which the shared blocks are added."""

    def parameters(self, frame: Frame) -> pd.DataFrame:
        """Each row's named parameters, with a default index."""
        raise InputError(
            f'This {self.title} has no parameters. Use type="mean", "quantile" or "density".'
        )

    def nodes(self, frame: Frame) -> Vector:
        """The id of each row's leaf."""
        raise InputError('Only a single tree has type="node". Fit one with cadet().')

    def refit(self, frame: Frame, **changes: Any) -> Self:
        """Fit the same kind of model, with the same options, to other rows."""
        return self.learn(frame, **{**self.options, **changes})

    def null(self) -> Model:
        """The model with no predictors, on the same measure."""
        return self.refit(self.rows.without_predictors())

    def out_of_sample(self) -> Distribution:
        """Predict each training row from a fit that did not see it."""
        return self._out_of_sample

    @cached_property
    def _out_of_sample(self) -> Distribution:
        return self.held_out_distribution(self.rows)

    def held_out_distribution(self, frame: Frame) -> Distribution:
        """Predict a changed copy of the training frame, each row by a fit that did not see it."""
        parts = [fit.distribution(frame.take(rows)) for fit, rows in self._fold_fits]
        return Stacked.scatter(parts, [rows for _, rows in self._fold_fits])

    @cached_property
    def _fold_fits(self) -> list[tuple[Any, Vector]]:
        """Every step is fitted again, since any folds inside a fit have helped to shape it."""
        folds = assign_folds(HELD_OUT_FOLDS, len(self.rows), self.options["seed"])
        return run(
            lambda k: (
                self.refit(self.rows.take(folds != k), progress=False),
                np.flatnonzero(folds == k),
            ),
            range(folds.max() + 1),
            n_jobs=None,  # each refit uses the fit's own workers
            progress=self.options["progress"],
            label="Folds",
        )

    def suggest(self, symptom: str) -> str:
        """Say what to try for one of `SYMPTOMS`, in whole sentences."""
        return SYMPTOMS[symptom]

    @property
    def rows(self) -> Frame:
        """The training rows, for the verbs that cannot do without them."""
        if self.training is None:
            raise InputError(
                "This fit was saved with data=False, so it has no training rows.\n"
                "Pass newdata where the call takes it, or save the fit again with its data."
            )
        return self.training


def common_fields(frame: Frame, options: dict[str, Any], measure: Measure) -> dict[str, Any]:
    """The fields of `Model` itself, for a subclass's `learn` to pass on."""
    ranked = np.sort(frame.observed, axis=0)
    return {
        "design": frame.design,
        "training": frame,
        "options": options,
        "measure": measure,
        "nobs": len(frame),
        "landmarks": ranked[np.rint(LANDMARK_LEVELS * (len(frame) - 1)).astype(int)],
    }
