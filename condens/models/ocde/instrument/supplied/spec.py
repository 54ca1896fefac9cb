"""The `instrument` argument: its kinds, their measures, and how each is fitted."""

from dataclasses import replace
from typing import Any, TypeAlias

from condens.distributions import Distribution, Measure
from condens.errors import InputError
from condens.families.base import Family, resolve
from condens.formula import Frame
from condens.learners.task import Task
from condens.models.base import Model
from condens.models.cadet.base import TreeModel
from condens.models.ocde.instrument.supplied.family import FamilyInstrument, family_measure
from condens.models.ocde.instrument.supplied.scipy_distribution import ScipyInstrument
from condens.models.ocde.instrument.supplied.tree import TreeInstrument

InstrumentSpec: TypeAlias = Family | ScipyInstrument | TreeInstrument
FittedInstrument: TypeAlias = FamilyInstrument | ScipyInstrument | TreeInstrument


def as_instrument_spec(instrument: Any) -> InstrumentSpec | None:
    """The `instrument` argument, in a form that can be saved and passed again."""
    if instrument is None or isinstance(instrument, ScipyInstrument | TreeInstrument):
        return instrument
    if isinstance(instrument, TreeModel):
        return TreeInstrument(replace(instrument, training=None))
    if hasattr(instrument, "dist") and hasattr(instrument, "kwds"):
        return ScipyInstrument.of(instrument)
    if isinstance(instrument, str | Family | type):
        return resolve(instrument)
    kind = "fit of ocde()" if isinstance(instrument, Model) else type(instrument).__name__
    raise InputError(
        f'instrument cannot be a {kind}. Give a family such as "gamma", '
        "a frozen distribution such as scipy.stats.norm(0, 2), or a fit of cadet()."
    )


def instrument_measure(spec: InstrumentSpec, frame: Frame) -> Measure:
    """The instrument's own measure, after checking that it can model one response column."""
    if isinstance(spec, TreeInstrument):
        spec.check_formula(frame.design)
        measure = spec.model.measure
    elif isinstance(spec, ScipyInstrument):
        measure = spec.measure
    else:
        measure = family_measure(spec, frame)
    if measure.period or measure.margins:
        raise InputError(
            "An instrument must be a distribution of one number on a line, not of an angle or a "
            "vector.\nChoose another, or leave out instrument=."
        )
    return measure


def cross_fit_instrument(
    spec: InstrumentSpec, frame: Frame, task: Task
) -> tuple[FittedInstrument, Distribution]:
    """Fit an instrument to one response column, and predict its rows: out of fold, for a tree."""
    if isinstance(spec, TreeInstrument):
        return spec.cross_fit(frame, task)
    if isinstance(spec, ScipyInstrument):
        return spec, spec.distribution(frame)
    marginal = FamilyInstrument.fit(spec, frame.observations)
    return marginal, marginal.distribution(frame)
