"""What a model implements. `Fit` builds every verb on top of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.distributions import Distribution, Measure
from condens.errors import InputError
from condens.formula import Design, Frame
from condens.models.fingerprint import fingerprint
from condens.models.folds import reporting_folds, scattered
from condens.models.options import Options
from condens.models.seen_range import SeenRange
from condens.parallel import run
from condens.reports.content import Content
from condens.resampling import Folds
from condens.resampling.folds import NO_FOLD
from condens.state import frozen

# The levels of `Model.response_quantiles`.
QUANTILE_LEVELS = np.linspace(0, 1, 201)
# Each is a whole fit on two thirds of the rows, so that a summary costs about two fits.
FOLDS = 3
# Forward in time, five blocks cost as much.
TIME_FOLDS = 5

_OTHER_MODEL = "Try another family or model, and choose between them with compare()."
# The kinds of misfit that a summary's notes can report, each with the advice that suits any model.
MISFITS = {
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


@frozen
class Model(ABC):
    """A learned map from a model frame to a vector of distributions.

    Attributes
    ----------
    training
        The training rows, or a random sample of those of a Dask DataFrame; None in a model saved
        with ``data=False``.
    nobs
        The number of training rows.
    response_quantiles
        The training response's quantiles at `QUANTILE_LEVELS`, a column for each response of a
        vector. Default grids start from them. Under censoring they are those of the recorded
        values, so they span what was seen and are no estimate of the response's own.
    seen_range
        Where the response could be seen, if it was censored or truncated.
    saved_grids
        In a model without its training rows, the default grids that were fitted to them: "grid k"
        for column k of the response alone, and "axis k" for that column within a vector's grid.
    """

    design: Design
    training: Frame | None
    options: Options
    measure: Measure
    nobs: int
    response_quantiles: Array
    seen_range: SeenRange | None = field(default=None, kw_only=True)
    saved_grids: dict[str, Vector] | None = field(default=None, kw_only=True)

    # How reports name the model.
    title: ClassVar[str]
    # Whether `held_out_distribution` is cheap enough for the summary to show importances.
    summary_importance: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(cls, frame: Frame, options: Any) -> Self:
        """Fit with this model's own `Options`."""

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

    def check_can_refit(self) -> None:  # noqa: B027
        """Refuse, if this model's `rows` cannot stand for those that it was fitted to."""

    def refit(self, frame: Frame, **changes: Any) -> Self:
        """Fit the same kind of model, with the same options, to other rows."""
        self.check_can_refit()
        return self.fit(frame, self.options.changed(frame, **changes))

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
        """Predict a changed copy of the training frame, each row by a fit that did not see it.

        A row that is not `is_held_out` gets another's distribution, which stands for nothing.
        """
        return predicted_by_folds(self.fold_fits, frame)

    @property
    def held_out_label(self) -> str:
        """How reports name the predictions out of sample."""
        return "forward validated" if self.design.roles.has("time") else "cross-validated"

    @property
    def is_held_out(self) -> Vector:
        """Which training rows have a prediction out of sample. The earliest times have none."""
        return self.folds.labels != NO_FOLD

    @property
    def n_folds(self) -> int:
        """The number of folds that judge the model, unless the user gave their own."""
        return self.options.folds or (TIME_FOLDS if self.design.roles.has("time") else FOLDS)

    @cached_property
    def folds(self) -> Folds:
        """The folds that the figures out of sample come from."""
        return reporting_folds(self.rows, self.n_folds, self.options.seed)

    def refit_on_part(self, part: Frame) -> Self:
        """Fit to some of the training rows, on the measure of the whole fit."""
        return self.refit(part, progress=False)

    @cached_property
    def fold_fits(self) -> list[tuple[Self, Vector]]:
        return self.fits_without(self.folds)

    def fits_without(self, folds: Folds) -> list[tuple[Self, Vector]]:
        """For each fold, the model fitted without it, and the positions of the rows it predicts.

        Every step is fitted again, since any folds inside a fit have helped to shape it.
        """

        def fit_without(number: int) -> tuple[Self, Vector]:
            part = self.rows.training_part(folds[number])
            return self.refit_on_part(part), folds.predicted_by(number)

        numbers = np.unique(folds.labels[folds.labels != NO_FOLD]).tolist()
        # The folds go one at a time, since each refit uses the fit's own workers.
        return run(fit_without, numbers, n_jobs=None, progress=self.options.progress, label="Folds")

    @cached_property
    def stream_key(self) -> int:
        """What makes this model's random draws independent of another's under the same seed."""
        return fingerprint(self)

    def suggest(self, misfit: str) -> str:
        """Say what to try for one of `MISFITS`, in whole sentences."""
        return MISFITS[misfit]

    def reworded(self, advice: str) -> str:
        """The advice, in terms of calls that this model allows."""
        return advice

    @property
    def is_sampled(self) -> bool:
        """Whether `rows` are only a sample of the training rows."""
        return self.training is not None and len(self.training) < self.nobs

    @property
    def sample_label(self) -> str:
        """How reports name that sample."""
        return f"a random {len(self.rows):,} of {self.nobs:,} rows"

    @property
    def total_weight(self) -> float:
        """What the frequency weights of all the training rows sum to."""
        return self.rows.resampling.n

    @property
    def rows(self) -> Frame:
        """The training rows, for the verbs that cannot do without them."""
        if self.training is None:
            raise InputError(
                "This fit was saved with data=False, so it has no training rows.\n"
                "Pass newdata where the call takes it, or save the fit again with its data."
            )
        return self.training


def predicted_by_folds(fits: Sequence[tuple[Model, Vector]], frame: Frame) -> Distribution:
    """Predict each row of a copy of the training frame by the fit that has its position."""
    parts = [fit.distribution(frame.take(rows)) for fit, rows in fits]
    return scattered(parts, [rows for _, rows in fits], len(frame))


def common_fields(frame: Frame, options: Options, measure: Measure) -> dict[str, Any]:
    """The fields of `Model` itself, for a subclass's `fit` to pass on."""
    ranked = np.sort(frame.observations.y, axis=0)
    return {
        "design": frame.design,
        "training": frame,
        "options": options,
        "measure": measure,
        "nobs": len(frame),
        "seen_range": SeenRange.of(frame.observations),
        "response_quantiles": ranked[np.rint(QUANTILE_LEVELS * (len(frame) - 1)).astype(int)],
    }
