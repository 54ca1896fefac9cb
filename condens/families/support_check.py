"""Whether a family can model a response, and what to use if it cannot."""

from __future__ import annotations

from typing import Any

import numpy as np

from condens.errors import InputError
from condens.families.density import Density
from condens.families.registry import REGISTRY
from condens.families.support import BINARY, ORDERED, WHOLE, Support
from condens.formula import Frame
from condens.formula.codes import diagnoses, is_misread_zero, missing_value_codes
from condens.formula.quoting import in_python
from condens.formula.rates import count_formula
from condens.formula.text import limit_pointer
from condens.observations import Observations

# The families that a message proposes, narrowest support first.
FALLBACKS = ("beta", "zero_beta", "zero_one_beta", "gamma", "zero_gamma", "gaussian")
WRITE_TRIALS = 'For several trials, write cbind(successes, failures) with family="binomial".'


def _violation(support: Support, sample: Observations, labels: Any) -> str | None:
    """What the support needs and what the sample has instead, or None if it is inside."""
    name = ", ".join(sample.names)
    if sample.levels:
        allowed = (
            support is WHOLE
            or support is ORDERED
            or (support is BINARY and len(sample.levels) == 2)
        )
        return None if allowed else f"numbers, but {name} is a factor"
    if len(support.margins) != (len(sample.names) if sample.is_vector else 0):
        wanted = len(support.margins) or 1
        return f"a response of {wanted} columns, but the formula has {len(sample.names)} ({name})"
    for j, margin in enumerate(support.margins):
        if found := _violation(margin, sample.columns[j], labels):
            return found
    outside = np.flatnonzero(~support.contains(sample.y) & sample.is_exact)
    if not len(outside):
        return None
    values = sample.y[outside].sum(1) if sample.is_vector else sample.y[outside]
    rows, first = f"{len(outside):,} of {len(sample.y):,} rows", f"row {labels[outside[0]]}"
    if not sample.is_vector and (values == values[0]).all():
        found = f"{rows} {'is' if len(outside) == 1 else 'are'} {values[0]:.12g} (first: {first})"
    else:
        found = f"that fails in {rows} (first: {first}, with {values[0]:.12g})"
    return f"{support.condition.format(y=name)}, but {found}"


def covers(family: Density, sample: Observations) -> bool:
    """Whether the family's support holds every exact row, and meets the bounds of every other."""
    if _violation(family.support, sample, range(len(sample.y))) is not None:
        return False
    if sample.bounds is None:
        return True
    lower, upper = sample.bounds[~sample.is_exact].T
    points = [sample.y[~sample.is_exact], upper, np.nextafter(lower, np.inf), np.floor(lower) + 1]
    points = np.clip(np.minimum(points, upper), -np.finfo(float).max, np.finfo(float).max)
    return bool(family.support.contains(points).any(axis=0).all())


def check_support(
    family: Density, sample: Observations, frame: Frame | None = None, argument: str = "family"
) -> None:
    """Refuse a response outside the support of the family that was given as `argument`.

    The `frame` that the sample comes from, if any, names the rows and the user's columns.
    """
    labels = range(len(sample)) if frame is None else frame.index
    _check_trials(family, sample, frame, argument)
    if family.support is ORDERED and frame is not None:
        _check_is_ordered(family, frame)
    if found := _violation(family.support, sample, labels):
        remedy = (
            _code_remedy(family, sample, frame)
            or _ratio_remedy(family, sample, frame, argument)
            or _remedy(family, sample, argument)
        )
        raise InputError(f'family "{family.label}" needs {found}.\n{remedy}')


def _check_trials(
    family: Density, sample: Observations, frame: Frame | None, argument: str
) -> None:
    """Refuse trials without a family for them, and the reverse."""
    if frame is None:
        if family.takes_trials and (sample.y > sample.exposure).any():
            raise InputError("There are more successes than trials. Give the trials as exposure=.")
    elif frame.design.response.trials and not family.takes_trials:
        raise InputError(
            f'family "{family.label}" does not model successes and failures.\n'
            'Use family="binomial" or "beta_binomial".'
        )
    elif family.takes_trials and not frame.design.response.trials:
        where = "" if argument == "family" else ", in cadet() or cadet_forest()"
        raise InputError(
            f'family "{family.label}" needs the response cbind(successes, failures){where}.\n'
            f'For responses of 0 or 1, use {argument}="bernoulli".'
        )


def _check_is_ordered(family: Density, frame: Frame) -> None:
    """The levels of other factors are merely sorted."""
    response = frame.design.response
    if len(response.levels) > 2 and not response.order:
        levels = ", ".join(f"'{level}'" for level in response.levels)
        raise InputError(
            f'family "{family.label}" needs an ordered factor, but {response.label} has no order.\n'
            f"Write ordered({frame.design.left_side[0].text}, levels = c({levels})), with the "
            "levels from lowest to highest."
        )


def _code_remedy(family: Density, sample: Observations, frame: Frame | None) -> str | None:
    """What to do if the values that the family refuses include codes or misread zeros."""
    supports = family.support.margins or (family.support,)
    if sample.levels or len(supports) != len(sample.columns):
        return None
    for support, column in zip(supports, sample.columns, strict=True):
        y, name = column.y, column.names[0]
        suspect = np.isin(y, missing_value_codes(y)) | is_misread_zero(y)
        if support.contains(y[suspect]).all():
            continue
        if frame is None or name in frame.table:
            return "\n".join(diagnoses(name, y))
        return "That looks like a code for a missing value, or a misread zero. Mend it in the data."
    return None


def _ratio_remedy(
    family: Density, sample: Observations, frame: Frame | None, argument: str
) -> str | None:
    """What to do if a family for counts was given counts divided by exposures or by trials."""
    if frame is None or sample.is_vector or sample.levels or not family.support.discrete:
        return None
    counts = count_formula(frame)
    if counts is None:
        return None
    if family.support is BINARY and sample.y.max() <= 1:
        return WRITE_TRIALS
    remedy = f"use {in_python(counts.formula)}"
    if argument != "family":
        remedy += " in cadet()"  # ocde() takes no offset
    if argument != "family" or not family.takes_exposure:
        remedy += ' with family="poisson"'
    if counts.replaces_weights:
        remedy += " and no weights="
    if counts.supposed_column:
        remedy += f', after putting the weights in a column "{counts.supposed_column}"'
    return f"That looks like a rate. Model the count, with the exposure as an offset:\n{remedy}."


def _vector_remedy(family: Density, sample: Observations) -> str:
    if sample.is_composition and (sample.y == 0).any():
        return (
            "Replace the zeros deliberately, say by adding half a count to every part before\n"
            'taking shares, or use family="multivariate_gaussian".'
        )
    if family.support.simplex:
        return 'Divide each row by its sum, or use family="multivariate_gaussian".'
    return 'Use family="auto", or give each column its own with families.Product(...).'


def _remedy(family: Density, sample: Observations, argument: str) -> str:
    if sample.levels:
        remedy = f'Use {argument}="categorical", or convert the column to numbers.'
        return f"{remedy}\n{limit_pointer(sample.levels, sample.names[0])}".rstrip()
    if sample.is_vector:
        return _vector_remedy(family, sample)
    if family.support.period:
        return "If the angles are in degrees, convert them with numpy.radians."
    with_zeros = f"zero_{family.name}"
    names: tuple[str, ...] = (with_zeros, *FALLBACKS) if with_zeros in REGISTRY else FALLBACKS
    if family.support.discrete:
        names = ("negative_binomial", *names)
    if sample.given_exposure is not None:
        names = tuple(name for name in names if REGISTRY[name].takes_exposure)
    name = next((name for name in names if covers(REGISTRY[name](), sample)), None)
    if name is None and sample.given_exposure is not None:
        return 'Make the exposure a predictor in place of the offset(), and use family="auto".'
    if name is None:
        return "Remove the missing and infinite values."
    purpose = " to model the zeros too" if name == with_zeros else ", whose support covers it"
    remedy = f'Use {argument}="{name}"{purpose}.'
    may_have_trials = sample.y.min() >= 0 and (sample.is_whole or sample.y.max() <= 1)
    return f"{remedy}\n{WRITE_TRIALS}" if family.support is BINARY and may_have_trials else remedy
