"""Each response column's `ResponseSpec`, from its values, the options and any given instrument."""

from dataclasses import replace

import numpy as np

from condens.distributions import Measure
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.models.ocde.instrument.supplied.scipy_distribution import ScipyInstrument
from condens.models.ocde.instrument.supplied.spec import instrument_measure
from condens.models.ocde.instrument.supplied.tree import TreeInstrument
from condens.models.ocde.options import OcdeOptions
from condens.models.ocde.response import ResponseSpec
from condens.models.ocde.response_detection import Atoms, detect_response

MOST_LEVELS = 100
# More point masses than this inside the support are heaping, which would put stairs into the
# centiles that s() asks to be smooth.
MOST_SMOOTH_ATOMS = 2


def response_specs(frame: Frame, options: OcdeOptions) -> tuple[ResponseSpec, ...]:
    """One for each column of the response, after refusing options that contradict it."""
    response = frame.design.response
    if response.levels:
        return (_factor_spec(frame, options),)
    if frame.observations.is_composition:
        raise InputError(
            f"The responses sum to 1, so {response.names[-1]} follows from the others and "
            'they have no joint density.\nLeave it out, or use cadet() with family="dirichlet".'
        )
    if isinstance(options.atoms, tuple):
        absent = set(options.atoms) - set(frame.observations.y[frame.observations.is_exact].ravel())
        if absent:
            raise InputError(
                f"atoms lists {min(absent)!r}, which {response.label} never equals.\n"
                "Give each point mass exactly as it is in the data."
            )
    return tuple(
        _numeric_spec(replace(frame, observations=column), options)
        for column in frame.observations.columns
    )


def _factor_spec(frame: Frame, options: OcdeOptions) -> ResponseSpec:
    response = frame.design.response
    levels = len(response.levels)
    if (
        isinstance(options.atoms, tuple)
        or options.support is not None
        or isinstance(options.instrument, ScipyInstrument)
        or options.response == "continuous"
    ):
        raise InputError(
            f'"{response.label}" is a factor, so it has no atoms, support or continuous density.\n'
            "Leave out those options, or convert the column to numbers."
        )
    if levels > MOST_LEVELS:
        raise InputError(
            f'"{response.label}" has {levels:,} levels, and ocde() takes at most '
            f"{MOST_LEVELS}.\nMerge the rare ones."
        )
    if options.instrument is not None:
        # Called for its refusal of an instrument that cannot model this factor.
        instrument_measure(options.instrument, frame)
    return ResponseSpec(Measure(step=1.0, levels=levels), resolution=1.0, lower=0, upper=levels - 1)


def _numeric_spec(frame: Frame, options: OcdeOptions) -> ResponseSpec:
    """The spec of a frame with one response column."""
    _check_within_support(frame, options.fixed_support)
    atoms = options.atoms
    if isinstance(atoms, tuple):
        # A listed point mass may belong to another column of a vector response.
        atoms = tuple(atom for atom in atoms if atom in frame.observations.y) or None
    if options.instrument is not None:
        measure = instrument_measure(options.instrument, frame)
        if measure != Measure():
            return _spec_of_instrument(measure, frame, atoms, options)

    kind = options.response
    if options.is_published or isinstance(options.instrument, TreeInstrument):
        # The paper knows only densities; and a tree is judged on the measure that it chose.
        if kind == "auto":
            kind = "continuous"
        if atoms == "auto":
            atoms = None
    spec = detect_response(frame.observations, kind, atoms, options.fixed_support)
    inner = [atom for atom in spec.measure.atoms if spec.lower < atom < spec.upper]
    if atoms == "auto" and frame.design.smooth_terms and len(inner) > MOST_SMOOTH_ATOMS:
        ends = tuple(atom for atom in spec.measure.atoms if atom not in inner)
        spec = detect_response(frame.observations, kind, ends, options.fixed_support)
    if options.is_published and options.support is None:
        return replace(spec, lower=-np.inf, upper=np.inf)
    return spec


def _check_within_support(frame: Frame, support: tuple[float, float] | None) -> None:
    if support is None:
        return
    lower, upper = support
    low, high = frame.observations.limits.T
    # A censored row must have room on its own side of the bound.
    outside = (high < lower) | (low > upper) | ((low < high) & ((low == upper) | (high == lower)))
    if outside.any():
        (name,) = frame.observations.names
        raise InputError(
            f"support is from {lower:g} to {upper:g}, but {name} is outside it in "
            f"{count_rows(outside, frame.index)}.\nWiden the support, or drop those rows."
        )


def _spec_of_instrument(
    measure: Measure, frame: Frame, atoms: Atoms, options: OcdeOptions
) -> ResponseSpec:
    """An instrument with point masses settles the measure, and brings its own support."""
    contrary_kind = "continuous" if measure.discrete else "discrete"
    if (
        options.is_published
        or options.response == contrary_kind
        or options.support is not None
        or atoms not in ("auto", measure.atoms or None)
    ):
        (name,) = frame.observations.names
        raise InputError(
            f"The instrument is {'discrete' if measure.discrete else 'zero-adjusted'}, which "
            f"settles how {name} is read.\nLeave out response=, atoms=, support= and method=."
        )
    return ResponseSpec(measure, measure.step or 0.0, -np.inf, np.inf, from_instrument=True)
