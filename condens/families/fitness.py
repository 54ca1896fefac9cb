"""Whether a family can model a response, and what to use if it cannot."""

from __future__ import annotations

from typing import Any

import numpy as np

from condens.errors import InputError
from condens.families.base import Family
from condens.families.registry import REGISTRY
from condens.families.sample import Sample
from condens.families.support import BINARY, WHOLE, Support

# The families that a message proposes, narrowest support first.
FALLBACKS = ("beta", "zero_beta", "gamma", "zero_gamma", "gaussian")


def _violation(support: Support, sample: Sample, labels: Any) -> str | None:
    """What the support needs and what the sample has instead, or None if it is inside."""
    name = ", ".join(sample.names)
    if sample.levels:
        allowed = support is WHOLE or (support is BINARY and len(sample.levels) == 2)
        return None if allowed else f"numbers, but {name} is a factor"
    if len(support.margins) != (len(sample.names) if sample.is_vector else 0):
        wanted = len(support.margins) or 1
        return f"a response of {wanted} columns, but the formula has {len(sample.names)} ({name})"
    for j, margin in enumerate(support.margins):
        if found := _violation(margin, sample.columns[j], labels):
            return found
    outside = np.flatnonzero(~support.contains(sample.y))
    if not len(outside):
        return None
    values = sample.y[outside].sum(1) if sample.is_vector else sample.y[outside]
    rows, first = f"{len(outside):,} of {len(sample.y):,} rows", f"row {labels[outside[0]]}"
    if not sample.is_vector and (values == values[0]).all():
        found = f"{rows} {'is' if len(outside) == 1 else 'are'} {values[0]:.12g} (first: {first})"
    else:
        found = f"that fails in {rows} (first: {first}, with {values[0]:.12g})"
    return f"{support.condition.format(y=name)}, but {found}"


def fits(family: Family, sample: Sample) -> bool:
    return _violation(family.support, sample, range(len(sample.y))) is None


def check_fits(family: Family, sample: Sample, labels: Any) -> None:
    """Refuse a response outside the family's support. `labels` names the rows."""
    if found := _violation(family.support, sample, labels):
        raise InputError(f'family "{family.label}" needs {found}.\n{_remedy(family, sample)}')


def _remedy(family: Family, sample: Sample) -> str:
    if sample.levels:
        return 'Use family="categorical", or convert the column to numbers.'
    margins = family.support.margins
    if sample.is_vector and margins and all(each is BINARY for each in margins):
        return (
            "There is no binomial with several trials. Give the successes one row, with y = 1,\n"
            "and the failures another, with y = 0, and pass their counts as weights=."
        )
    if sample.is_composition and (sample.y == 0).any():
        return (
            "Replace the zeros deliberately, say by adding half a count to every part before\n"
            'taking shares, or use family="multivariate_gaussian".'
        )
    if sample.is_vector and family.support.simplex:
        return 'Divide each row by its sum, or use family="multivariate_gaussian".'
    if sample.is_vector:
        return 'Use family="auto", or give each column its own with families.Product(...).'
    if family.support.period:
        return "If the angles are in degrees, convert them with numpy.radians."
    with_zeros = f"zero_{family.name}"
    names: tuple[str, ...] = (with_zeros, *FALLBACKS) if with_zeros in REGISTRY else FALLBACKS
    if family.support.discrete:
        names = ("negative_binomial", *names)
    if sample.y.min() == 0 and sample.y.max() == 1 and not sample.is_whole:
        return "No family has a point mass at 1. Use ocde(), which allows one at either end."
    name = next((name for name in names if fits(REGISTRY[name](), sample)), None)
    if name is None:
        return "Remove the missing and infinite values."
    purpose = " to model the zeros too" if name == with_zeros else ", whose support covers it"
    return f'Use family="{name}"{purpose}.'
