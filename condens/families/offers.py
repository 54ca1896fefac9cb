"""The families that a `family=` argument puts forward for a response."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from condens.errors import InputError
from condens.families.base import Family, is_discrete
from condens.families.categorical import Categorical
from condens.families.fitness import check_fits, fits
from condens.families.product import Product
from condens.families.registry import REGISTRY, resolve
from condens.families.sample import Sample
from condens.families.support import BINARY, REAL
from condens.families.terms import estimate

MAX_PRODUCTS = 32


def is_auto(family: Any) -> bool:
    return isinstance(family, str) and family.lower() == "auto"


def resolved(family: Any) -> tuple[Family, ...]:
    listed = family if isinstance(family, list | tuple) else [family]
    if not listed or any(map(is_auto, listed)):
        raise InputError('Give family= a list of one or more families, or "auto" alone.')
    return tuple(map(resolve, listed))


def named(family: Any, sample: Sample, labels: Any, response: str, offset: bool) -> list[Family]:
    """The families that the user chose, each checked against the response and the formula."""
    families = list(dict.fromkeys(each.for_sample(sample) for each in resolved(family)))
    for each in families:
        check_fits(each, sample, labels)
        if offset and not each.takes_exposure:
            raise InputError(f'family "{each.label}" takes no offset.\n{_offset_remedy()}')
        if response != "auto" and is_discrete(each.support) != (response == "discrete"):
            raise InputError(
                f'family "{each.label}" is not {response}, as response="{response}" asks.\n'
                'Leave out response=, or use family="auto".'
            )
        if each.support != families[0].support:
            raise InputError(
                f'The families "{families[0].label}" and "{each.label}" cannot compete: their '
                "densities are on different\nmeasures, such as a probability and a density. "
                "Fit each alone and use compare()."
            )
    return families


def _offset_remedy() -> str:
    names = " or ".join(f'"{name}"' for name, each in REGISTRY.items() if each.takes_exposure)
    return f"Model counts with family={names}, or make the exposure a predictor."


def _fitting(sample: Sample) -> list[Family]:
    offered = (each.automatic() for each in REGISTRY.values())
    suited = (f for f in offered if f and bool(f.support.margins) == sample.is_vector)
    return [each for each in (f.for_sample(sample) for f in suited) if fits(each, sample)]


def automatic(sample: Sample, response: str, offset: bool) -> list[list[Family]]:
    """For one response, the groups of families that can compete: the discrete group first."""
    name = sample.names[0]
    if sample.levels:
        if response == "continuous" or offset:
            raise InputError(f'{name} is a factor. Leave out response="continuous" and offset().')
        return [[Categorical().for_sample(sample)]]
    fitting = [each for each in _fitting(sample) if each.takes_exposure or not offset]
    discrete = [each for each in fitting if each.support.discrete]
    binary = [each for each in discrete if each.support is BINARY]
    with_zeros = [each for each in fitting if each.support.atoms]
    plain = [each for each in fitting if each.support == REAL]
    continuous = with_zeros if with_zeros and sample.weights[sample.y == 0].sum() > 1 else plain
    groups = {
        "auto": [binary] if binary else [discrete, continuous],
        "discrete": [binary or discrete],
        "continuous": [continuous],
    }[response]
    if not any(groups) and offset:
        raise InputError(
            f"An offset needs a response of counts, and {name} is not one.\n{_offset_remedy()}"
        )
    if not any(groups):
        raise InputError(
            f'response="discrete" needs {name} to be 0, 1, 2, ... or a factor.\n'
            f"Leave out response=, or model factor({name})."
        )
    return [group for group in groups if group]


def automatic_vector(sample: Sample, by_column: Sequence[Sequence[Family]]) -> list[Family]:
    """The joint families, and the products of those families that suit each column best."""
    if sample.is_composition:
        return [each for each in _fitting(sample) if each.support.simplex]
    keep = max(int(MAX_PRODUCTS ** (1 / len(by_column)) + 1e-9), 1)
    best = []
    for column, families in zip(sample.columns, by_column, strict=True):
        n = column.weights.sum()
        bic = [
            n * estimate(f, column).impurity + len(f.parameters) * np.log(n) / 2 for f in families
        ]
        best.append([families[i] for i in np.argsort(bic, kind="stable")[:keep]])
    products = [Product(*parts).for_sample(sample) for parts in product(*best)]
    return [each for each in _fitting(sample) if each.support == products[0].support] + products
