"""Which family to try when a fit's tails are wrong, or its response is misread."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from condens.families.base import Family
from condens.families.product import Product
from condens.families.registry import REGISTRY
from condens.families.support_check import covers
from condens.formula import Frame
from condens.formula.checks import pointing_out_a_misread_pair
from condens.observations import Observations

# Families on one measure, from the lightest upper tail to the heaviest. Their lower tails run the
# other way, except for counts, where both grow together.
TAIL_ORDERS = (
    ("weibull", "gamma", "lognormal", "log_logistic"),
    ("gaussian", "gamma"),
    ("gaussian", "sinh_arcsinh"),
    ("zero_gamma", "zero_lognormal"),
    ("poisson", "negative_binomial"),
    ("zero_poisson", "zero_negative_binomial"),
    ("binomial", "beta_binomial"),
)
# The way to move along those orders for each fault.
CONTINUOUS_MOVES = {
    "light upper tail": 1,
    "heavy lower tail": 1,
    "heavy upper tail": -1,
    "light lower tail": -1,
}
# For a family that is wrong in both tails or in its centre, one with more parameters of shape.
MORE_FLEXIBLE = {
    "too narrow": {"gaussian": "student_t", "lognormal": "box_cox_t", "box_cox": "box_cox_t"},
    "light lower tail": {"gaussian": "sinh_arcsinh"},
    "wrong shape": dict.fromkeys(["weibull", "gamma", "lognormal"], "generalized_gamma")
    | {"gaussian": "sinh_arcsinh"},
}
DISCRETE_MOVES = {"light upper tail": 1, "light lower tail": 1, "too narrow": 1}


def alternative(families: Sequence[Family], sample: Observations, misfit: str) -> str | None:
    """A value for ``family=`` that may cure a misfit of `Model.suggest`."""
    if sample.levels:
        return None
    if len(families) == 1:
        for name in _neighbours(families[0], misfit):
            family = REGISTRY[name]()
            if covers(family, sample) and (family.takes_exposure or sample.given_exposure is None):
                return name
    return "auto" if sample.given_exposure is None else None


def checking_a_pair(frame: Frame, family: Any) -> AbstractContextManager[None]:
    """Point from cbind() to Surv() or the binomial. A product shows that a vector is meant."""
    is_meant = isinstance(family, Product)
    return pointing_out_a_misread_pair(frame.design, frame.observations, is_meant=is_meant)


def _neighbours(family: Family, misfit: str) -> list[str]:
    moves = DISCRETE_MOVES if family.support.discrete else CONTINUOUS_MOVES
    found = []
    for order in TAIL_ORDERS:
        if family.name in order and misfit in moves:
            position = order.index(family.name) + moves[misfit]
            if 0 <= position < len(order):
                found.append(order[position])
    if flexible := MORE_FLEXIBLE.get(misfit, {}).get(family.name):
        found.append(flexible)
    return found
