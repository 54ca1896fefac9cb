"""Checks of `ocde`'s arguments, and the reading of the response that follows from them."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.distributions import Measure
from condens.errors import InputError, check_choice
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.models.ocde.given import Frozen, Readable, as_offer, offered_measure
from condens.models.ocde.reading import MOST_ATOMS, Reading, read
from condens.parallel import check_run_options

MOST_LEVELS = 100


def checked(frame: Frame, options: dict[str, Any]) -> dict[str, Any]:
    """The options in the form that a fit keeps."""
    check_run_options(*(options[name] for name in ("response", "seed", "n_jobs", "progress")))
    check_choice("method", options["method"], ("conditional", "published"))
    for name in ("debias", "smooth"):
        if not isinstance(options[name], bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {options[name]!r}.")
        if options[name] and options["method"] != "published":
            raise InputError(f'{name} belongs to the paper\'s recipe. Add method="published".')
    if frame.design.offset is not None:
        raise InputError(
            f"ocde() takes no offset, since it has no mean for {frame.design.offset} to shift.\n"
            'Make it a predictor, or use cadet() with family="poisson" or "negative_binomial".'
        )
    classifier = options["classifier"]
    usable = all(callable(getattr(classifier, name, None)) for name in ("fit", "predict_proba"))
    if classifier is not None and (isinstance(classifier, type) or not usable):
        raise InputError(
            "classifier must be an object with fit(X, y) and predict_proba(X), such as\n"
            f"sklearn.neural_network.MLPClassifier(), not {classifier!r:.60}."
        )
    options = {
        **options,
        "instrument": as_offer(options["instrument"]),
        "atoms": _atoms(options["atoms"]),
        "support": _support(options["support"]),
    }
    if isinstance(options["atoms"], tuple) and options["response"] == "discrete":
        raise InputError("Every value of a discrete response has mass. Leave out atoms=.")
    if options["method"] == "published":
        _check_published(frame, options)
    return options


def _atoms(atoms: Any) -> str | tuple[float, ...] | None:
    if atoms is None or (isinstance(atoms, str) and atoms == "auto"):
        return atoms
    listed: list[Any] = (
        [atoms] if isinstance(atoms, Real) or not np.iterable(atoms) else list(atoms)
    )
    if not all(_is_number(each) and np.isfinite(each) for each in listed):
        raise InputError(f'atoms must be "auto", None or numbers, such as [0], not {atoms!r}.')
    if len(listed) > MOST_ATOMS:
        raise InputError(f'atoms takes at most {MOST_ATOMS} values. Try response="discrete".')
    return tuple(sorted(set(map(float, listed)))) or None


def _support(support: Any) -> tuple[float, float] | None:
    if support is None:
        return None
    ends = list(support) if np.iterable(support) else []
    if len(ends) == 2:
        lower, upper = (
            far if end is None else end for end, far in zip(ends, (-np.inf, np.inf), strict=True)
        )
        if _is_number(lower) and _is_number(upper) and lower < upper:
            return float(lower), float(upper)
    raise InputError(
        f"support must be a lower and a higher number, not {support!r}.\nTry (0, 1) or (0, None)."
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_published(frame: Frame, options: dict[str, Any]) -> None:
    offer, support = options["instrument"], options["support"]
    refused = {
        "a factor response": bool(frame.design.response.levels),
        "atoms": isinstance(options["atoms"], tuple),
        "a CADET instrument": isinstance(offer, Readable),
        "an unbounded support": support is not None and not np.isfinite(support).all(),
        "more than one of debias, support and instrument": (
            options["debias"] + (offer is not None) + (support is not None) > 1
        ),
    }
    for what, found in refused.items():
        if found:
            raise InputError(f'method="published" cannot take {what}. Use the default method.')


def readings(frame: Frame, options: dict[str, Any]) -> tuple[Reading, ...]:
    """Read each column of the response."""
    response, y = frame.design.response, frame.observed
    if response.levels:
        return (_read_factor(frame, options),)
    if y.ndim == 2 and np.ptp(y.sum(axis=1)) < 2e-6 and abs(y[0].sum() - 1) < 1e-6:
        raise InputError(
            f"The responses sum to 1, so {response.names[-1]} follows from the others and "
            'they have no joint density.\nLeave it out, or use cadet() with family="dirichlet".'
        )
    columns = y.reshape(len(y), -1).T
    if isinstance(options["atoms"], tuple) and (absent := set(options["atoms"]) - set(y.ravel())):
        raise InputError(
            f"atoms lists {min(absent)!r}, which {response.label} never equals.\n"
            "Give each point mass exactly as it is in the data."
        )
    return tuple(
        _read_numbers(frame, *each, options) for each in zip(columns, response.names, strict=True)
    )


def _read_factor(frame: Frame, options: dict[str, Any]) -> Reading:
    response, offer = frame.design.response, options["instrument"]
    numeric = isinstance(options["atoms"], tuple) or options["support"] or isinstance(offer, Frozen)
    if numeric or options["response"] == "continuous":
        raise InputError(
            f'"{response.label}" is a factor, so it has no atoms, support or continuous density.\n'
            "Leave out those options, or convert the column to numbers."
        )
    if len(response.levels) > MOST_LEVELS:
        raise InputError(
            f'"{response.label}" has {len(response.levels):,} levels, and ocde() takes at most '
            f"{MOST_LEVELS}.\nMerge the rare ones."
        )
    if offer is not None:
        offered_measure(offer, frame, frame.observed, response.label)
    return Reading(Measure(step=1.0, levels=len(response.levels)), 1.0, 0, len(response.levels) - 1)


def _read_numbers(frame: Frame, y: Vector, name: str, options: dict[str, Any]) -> Reading:
    kind, atoms, support, offer = (
        options[key] for key in ("response", "atoms", "support", "instrument")
    )
    if support and (outside := (y < support[0]) | (y > support[1])).any():
        raise InputError(
            f"support is from {support[0]:g} to {support[1]:g}, but {name} is outside it in "
            f"{count_rows(outside, frame.index)}.\nWiden the support, or drop those rows."
        )
    if isinstance(atoms, tuple):
        atoms = tuple(each for each in atoms if each in y) or None
    theirs = Measure() if offer is None else offered_measure(offer, frame, y, name)
    published = options["method"] == "published"
    if theirs != Measure():
        clash = "continuous" if theirs.discrete else "discrete"
        if published or kind == clash or support or atoms not in ("auto", theirs.atoms or None):
            raise InputError(
                f"The instrument is {'discrete' if theirs.discrete else 'zero-adjusted'}, which "
                f"settles how {name} is read.\nLeave out response=, atoms=, support= and method=."
            )
        return Reading(theirs, theirs.step or 0.0, -np.inf, np.inf, from_instrument=True)
    if published or isinstance(offer, Readable):
        # The paper knows only densities; and a tree is judged on the measure that it chose.
        kind, atoms = "continuous" if kind == "auto" else kind, None if atoms == "auto" else atoms
    reading = read(y, frame.counts, name, kind, atoms, support)
    return replace(reading, lower=-np.inf, upper=np.inf) if published and not support else reading
