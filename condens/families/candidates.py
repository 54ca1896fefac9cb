"""The families that a `family=` argument puts forward for a response."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from condens.errors import InputError
from condens.families.base import Family, estimate, resolve
from condens.families.categorical import Categorical
from condens.families.count_hurdles import ZeroNegativeBinomial, ZeroPoisson
from condens.families.counts import NegativeBinomial
from condens.families.extremes import GeneralizedPareto
from condens.families.linked import has_links
from condens.families.ordinal import MAX_LEVELS, Ordinal
from condens.families.positive import Lognormal
from condens.families.product import Product
from condens.families.real import Gaussian
from condens.families.registry import REGISTRY
from condens.families.support import BINARY, COUNTS, REAL
from condens.families.support_check import check_support, covers
from condens.families.zero_adjusted import ZeroOneBeta
from condens.formula import Frame
from condens.observations import Observations

# Every node weighs each product, and their number grows as a power of the columns'.
MAX_PRODUCTS = 32
# A threshold lies as far below the least value as so many values lie above it. A new row then
# falls below it with a probability of about exp(-10) / n.
VALUES_IN_A_MARGIN = 10
# A flexible density would put a spike on a value that this fraction of the rows have, and more than
# this many, and take all the others for a heavy tail.
MOST_TIED, FEW_TIES = 0.15, 3


def is_auto(family: Any) -> bool:
    return isinstance(family, str) and family.lower() == "auto"


def resolved(family: Any, trials: bool) -> tuple[Family, ...]:
    listed = family if isinstance(family, list | tuple) else [family]
    if not listed or any(map(is_auto, listed)):
        raise InputError('Give family= a list of one or more families, or "auto" alone.')
    return tuple(resolve(each, trials) for each in listed)


def asks_for_trials(family: Any) -> bool:
    """Whether a ``family=`` argument reads a pair of responses as successes and failures."""
    return not is_auto(family) and any(each.takes_trials for each in resolved(family, trials=True))


def checked(
    families: Sequence[Family], sample: Observations, frame: Frame, response: str
) -> list[Family]:
    """The distinct families, each checked against the response of the frame."""
    distinct = list(dict.fromkeys(each.for_sample(sample) for each in families))
    for each in distinct:
        check_support(each, sample, frame)
        if sample.given_exposure is not None and not each.takes_exposure:
            raise InputError(f'family "{each.label}" takes no offset.\n{_offset_remedy()}')
        if response != "auto" and each.support.all_discrete != (response == "discrete"):
            raise InputError(
                f'family "{each.label}" is not {response}, as response="{response}" asks.\n'
                'Leave out response=, or use family="auto".'
            )
        if each.support != distinct[0].support:
            raise InputError(
                f'The families "{distinct[0].label}" and "{each.label}" cannot compete: their '
                "densities are on different\nmeasures, such as a probability and a density. "
                "Fit each alone and use compare()."
            )
    return distinct


def _offset_remedy() -> str:
    names = [
        name for name, each in REGISTRY.items() if each.takes_exposure and not each.takes_trials
    ]
    return f"Make the exposure a predictor, or use one of the families\n{', '.join(sorted(names))}."


def _covering(sample: Observations) -> list[Family]:
    """The registered families that "auto" may use, and whose support covers the response."""
    found = []
    for registered in REGISTRY.values():
        family = registered.automatic()
        if family and family.has_statistics and bool(family.support.margins) == sample.is_vector:
            found.append(family.for_sample(sample))
    return [family for family in found if covers(family, sample)]


def automatic(sample: Observations, response: str) -> list[list[Family]]:
    """For one response, the groups of families that can compete: the discrete group first."""
    name, has_offset = sample.names[0], sample.given_exposure is not None
    if sample.levels:
        if response == "continuous" or has_offset:
            raise InputError(f'{name} is a factor. Leave out response="continuous" and offset().')
        return [[Categorical().for_sample(sample)]]

    usable = [each for each in _covering(sample) if each.takes_exposure or not has_offset]
    discrete = [each for each in usable if each.support.discrete]
    binary = [each for each in discrete if each.support is BINARY and not sample.is_censored]
    continuous = [each for each in usable if each.support.atoms]
    # One zero alone is no evidence of a point mass.
    zeros = sample.weights[sample.y == 0]
    if not continuous or (len(zeros) <= 1 and zeros.sum() < 2):
        continuous = [each for each in usable if each.support == REAL] or continuous
    if _are_shares_with_ones(sample):
        continuous = [ZeroOneBeta()]
    are_small_counts = discrete and sample.is_discrete and not sample.is_censored
    if has_offset and are_small_counts and response == "auto":
        continuous = []  # they count events, which a longer exposure does not merely magnify
    groups = {
        "auto": [binary] if binary else [discrete, continuous],
        "discrete": [binary or discrete],
        "continuous": [continuous],
    }[response]
    if not any(groups) and has_offset:
        raise InputError(
            f"An offset scales a count or an amount of 0 or more, and {name} is not one.\n"
            "Make the exposure a predictor."
        )
    if not any(groups):
        raise InputError(
            f'response="discrete" needs {name} to be 0, 1, 2, ... or a factor.\n'
            f"Leave out response=, or model factor({name})."
        )
    return [group for group in groups if group]


def _are_shares_with_ones(sample: Observations) -> bool:
    if sample.given_exposure is not None or sample.is_censored or sample.is_whole:
        return False
    return covers(ZeroOneBeta(), sample) and sample.weights[sample.y == 1].sum() >= 2


def challengers(families: list[Family], sample: Observations, is_ordered: bool) -> list[Family]:
    """Families that replace these if they do better out of sample; usually none."""
    if is_ordered:
        return [Ordinal().for_sample(sample)] if 2 < len(sample.distinct) <= MAX_LEVELS else []
    if families[0].support is COUNTS and _has_excess_zeros(sample):
        return [*families, ZeroPoisson(), ZeroNegativeBinomial()]
    return []


def _has_excess_zeros(sample: Observations) -> bool:
    """Whether a hurdle fits all the counts together better than a negative binomial does."""
    if sample.given_exposure is not None or sample.is_censored or sample.distinct[0] > 0:
        return False
    tally = np.bincount(np.searchsorted(sample.distinct, sample.y), sample.weights)
    counts = Observations.of(sample.distinct, tally)
    if estimate(NegativeBinomial(), counts).distribution.cdf(0) >= tally[0] / tally.sum():
        return False
    hurdles = ZeroPoisson(), ZeroNegativeBinomial()
    return min(_half_bic(counts, each) for each in hurdles) < _half_bic(counts, NegativeBinomial())


def automatic_composition(sample: Observations) -> list[Family]:
    return [each for each in _covering(sample) if each.support.simplex]


def automatic_vector(sample: Observations, by_column: Sequence[Sequence[Family]]) -> list[Family]:
    """The joint families, and the products of those families that suit each column best."""
    kept_a_column = max(int(MAX_PRODUCTS ** (1 / len(by_column)) + 1e-9), 1)
    best = [
        sorted(families, key=partial(_half_bic, column))[:kept_a_column]
        for column, families in zip(sample.columns, by_column, strict=True)
    ]
    products = [Product(*parts).for_sample(sample) for parts in product(*best)]
    joint = [each for each in _covering(sample) if each.support == products[0].support]
    return joint + products


def _half_bic(sample: Observations, family: Family) -> float:
    n = sample.weights.sum()
    return n * estimate(family, sample).impurity + len(family.parameters) * np.log(n) / 2


def densities(like: Family, sample: Observations) -> list[Family]:
    """The families that are only a density, and that could compete with this one on the sample."""
    if sample.levels or like.support.discrete:
        return []
    values = sample.y[sample.is_exact & ~like.support.measure.has_mass(sample.y)]
    if np.unique(values, return_counts=True)[1].max(initial=0) > max(
        MOST_TIED * len(sample), FEW_TIES
    ):
        return []
    found = [each for registered in REGISTRY.values() if (each := registered.automatic())]
    found = [each.for_sample(sample) for each in found if not each.has_statistics]
    if (threshold := _threshold(sample)) is not None:
        found.append(GeneralizedPareto(threshold=threshold))
    return [
        each
        for each in found
        if each.support == like.support and covers(each, sample)
        if each.takes_exposure or sample.given_exposure is None
    ]


def _threshold(sample: Observations) -> float | None:
    """A round number just below the values, if they begin abruptly and well above 0."""
    if sample.is_censored or len(sample.distinct) <= 4 * VALUES_IN_A_MARGIN:
        return None
    least, margin = sample.distinct[0], sample.distinct[VALUES_IN_A_MARGIN] - sample.distinct[0]
    if least < VALUES_IN_A_MARGIN * margin:
        return None
    digits = -int(np.floor(np.log10(margin / 2)))
    return round(float(least - margin), digits)


def automatic_censored(sample: Observations, response: str) -> list[Family]:
    """The families to choose among by search. The first suits a pilot tree."""
    group = [each for each in automatic(sample, response)[-1] if has_links(each)]
    families = [*group, *densities(group[0], sample)]
    # A time or an amount is never negative, though censoring can hide that a family says so.
    positive = [each for each in families if not each.support.contains(np.array(-1.0))]
    if (sample.y >= 0).all() and any(each.n_free > 1 for each in positive):
        families = positive
    return sorted(families, key=lambda each: not isinstance(each, Lognormal | Gaussian))
