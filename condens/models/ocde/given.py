"""Instruments that the user gives: a family, a frozen scipy distribution or a CADET model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution, Measure, Parametric, Stacked
from condens.errors import InputError
from condens.families.base import Family
from condens.families.fitness import check_fits
from condens.families.registry import resolve
from condens.families.sample import Sample
from condens.families.support import REAL, WHOLE
from condens.formula import Frame
from condens.models.cadet.base import TreeModel
from condens.models.fit import Fit
from condens.state import field_values, stored


@stored("ocde.frozen")
class Frozen:
    """A distribution of scipy.stats, as its name and arguments."""

    name: str
    arguments: dict[str, float]

    @classmethod
    def of(cls, law: Any) -> Frozen:
        name = str(law.dist.name)
        if type(law.dist) is not type(_scipy_law(name)):
            raise InputError(_NOT_SCIPY)
        names = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given = {"loc": 0, **dict(zip(names, law.args, strict=False)), **law.kwds}
        if any(map(np.ndim, given.values())) or not np.isfinite(law.median()):
            raise InputError(
                f"The instrument {name} needs one valid number for each of its parameters.\n"
                "For an instrument that changes from row to row, pass a fit of cadet()."
            )
        self = cls(name, {key: float(value) for key, value in given.items()})
        if self.measure.discrete and self.arguments["loc"] % 1:
            raise InputError("A discrete instrument needs a whole number for loc.")
        return self

    @property
    def measure(self) -> Measure:
        return Measure(step=1.0 if hasattr(_scipy_law(self.name), "pmf") else None)

    @property
    def label(self) -> str:
        shown = (f"{k}={v:g}" for k, v in self.arguments.items() if (k, v) != ("loc", 0))
        return f"{self.name}({', '.join(shown)})"

    def _freeze(self, loc: Vector) -> Any:
        return _scipy_law(self.name)(**{**self.arguments, "loc": loc})

    def distribution(self, frame: Frame) -> Distribution:
        loc = np.full((len(frame), 1), self.arguments["loc"])
        return Parametric(self._freeze, loc, WHOLE if self.measure.discrete else REAL, self.measure)


_NOT_SCIPY = (
    "A frozen instrument must be one of the distributions named in scipy.stats.\n"
    "For a law of your own, write a condens.families.Family."
)


def _scipy_law(name: str) -> Any:
    from scipy import stats

    law = vars(stats).get(name)
    if not isinstance(law, stats.rv_continuous | stats.rv_discrete):
        raise InputError(_NOT_SCIPY)
    return law


@stored("ocde.marginal")
class Marginal:
    """A family at the maximum-likelihood estimate from all rows."""

    family: Family
    parameters: Vector

    @property
    def label(self) -> str:
        pairs = zip(self.family.parameters, self.parameters, strict=True)
        return f"{self.family.name}({', '.join(f'{k}={v:.4g}' for k, v in pairs)})"

    def distribution(self, frame: Frame) -> Distribution:
        return Parametric.of(self.family, np.tile(self.parameters, (len(frame), 1)))


@stored("ocde.readable")
class Readable:
    """A CADET model, without its training rows."""

    model: TreeModel

    @property
    def label(self) -> str:
        return f"the {self.model.title} {self.model.design.formula}"

    def _own(self, frame: Frame) -> Frame:
        """The same rows under the model's formula, with any column that the caller changed."""
        design = self.model.design
        known = {
            tuple(field_values(predictor).values()): column
            for predictor, column in zip(frame.design.predictors, frame.columns, strict=True)
        }
        columns = [known.get(tuple(field_values(each).values())) for each in design.predictors]
        if any(column is None for column in columns):
            read = design.frame(frame.table).columns
            columns = [b if a is None else a for a, b in zip(columns, read, strict=True)]
        exposure = design.exposure(frame.table)
        return replace(frame, design=design, columns=tuple(columns), exposure=exposure)  # type: ignore[arg-type]

    def refitted(self, frame: Frame, n_jobs: int) -> Readable:
        changes: dict[str, Any] = {"progress": False, "n_jobs": n_jobs}
        if np.ndim(folds := self.model.options.get("folds", 0)):
            # A label for each of the old rows means nothing for these.
            changes["folds"] = len(np.unique(folds))
        model = self.model.refit(self._own(frame), **changes)
        return Readable(replace(model, training=None, options=self.model.options))

    def distribution(self, frame: Frame) -> Distribution:
        return self.model.distribution(self._own(frame))


Offer: TypeAlias = Family | Frozen | Readable
Given: TypeAlias = Marginal | Frozen | Readable


def as_offer(instrument: Any) -> Offer | None:
    """The `instrument` argument, in a form that can be saved and passed again."""
    if instrument is None or isinstance(instrument, Frozen | Readable):
        return instrument
    if isinstance(instrument, Fit) and isinstance(instrument._model, TreeModel):
        return Readable(replace(instrument._model, training=None))
    if hasattr(instrument, "dist") and hasattr(instrument, "kwds"):
        return Frozen.of(instrument)
    if isinstance(instrument, str | Family | type):
        return resolve(instrument)
    raise InputError(
        f'instrument cannot be a {type(instrument).__name__}. Give a family such as "gamma", '
        "a frozen distribution such as scipy.stats.norm(0, 2), or a fit of cadet()."
    )


def offered_measure(offer: Offer, frame: Frame, y: Vector, name: str) -> Measure:
    """The instrument's own measure, after checking that it can model this column."""
    if isinstance(offer, Readable):
        _check_same_question(offer.model, frame)
        measure = offer.model.measure
    elif isinstance(offer, Frozen):
        measure = offer.measure
    else:
        sample = Sample.of(y, frame.weights, names=(name,), levels=frame.design.response.levels)
        family = offer.for_sample(sample)
        check_fits(family, sample, frame.index)
        measure = Parametric.of(family, np.empty((0, 0))).measure
    if measure.period or measure.margins:
        raise InputError(
            "An instrument must be a distribution of one number on a line, not of an angle or a "
            "vector.\nChoose another, or leave out instrument=."
        )
    return measure


def _check_same_question(model: TreeModel, frame: Frame) -> None:
    theirs, ours = model.design.response, frame.design.response
    if (theirs.names, theirs.levels) != (ours.names, ours.levels):
        raise InputError(
            f"The instrument models {theirs.label}, but the formula models {ours.label}"
            f"{' with other levels' * (theirs.names == ours.names)}.\nFit both to one response."
        )
    if absent := sorted(set(model.design.variables) - set(frame.design.variables)):
        raise InputError(
            f"The instrument reads {', '.join(absent)}, which the formula does not.\n"
            "Add every column of the instrument to the formula."
        )


def fit_offer(offer: Offer, frame: Frame, folds: Vector, n_jobs: int) -> tuple[Given, Distribution]:
    """Fit an instrument to a frame with one response column; also return its rows out of fold."""
    if isinstance(offer, Readable):
        whole, held = offer.refitted(frame, n_jobs), [folds == k for k in np.unique(folds)]
        if any(len(np.unique(frame.observed[~rows])) < 2 for rows in held):
            return whole, whole.distribution(frame)
        parts = [offer.refitted(frame.take(~r), n_jobs).distribution(frame.take(r)) for r in held]
        return whole, Stacked.scatter(parts, list(map(np.flatnonzero, held)))
    if isinstance(offer, Frozen):
        return offer, offer.distribution(frame)
    family = offer.for_sample(Sample.of(frame.observed, frame.weights))
    estimate = family.mle(frame.observed, frame.weights)
    marginal = Marginal(family, np.array(list(estimate.parameters.values())))
    return marginal, marginal.distribution(frame)
