"""Proper scoring rules, as a loss for each row: lower is better.

An entry in `RULES` is all that `score` and `importance` need in order to take a new rule.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.metrics.cde import cde_loss
from condens.metrics.thresholds import brier_score, crps_to_horizon
from condens.observations import Observations


def log_loss(distribution: Distribution, observations: Observations) -> Vector:
    return -distribution.log_likelihood(observations)


def pinball_loss(distribution: Distribution, observations: Observations, at: Vector) -> Vector:
    """(y - q) * (p - 1{y < q}) for the quantile q at the level p, averaged over the levels `at`."""
    levels = at[:, None]
    excess = observations.y - distribution.ppf(levels)
    return (excess * np.where(excess < 0, levels - 1, levels)).mean(axis=0)


def interval_score(
    distribution: Distribution, observations: Observations, level: float, tail: float | None = None
) -> Vector:
    """An interval's length, plus 2 / (1 - level) times the distance by which it misses.

    The interval leaves out the probability `tail` on each side, by default (1 - level) / 2.
    """
    if tail is None:
        tail = (1 - level) / 2
    if tail == 0:
        return np.full(len(observations), np.inf)
    lower, upper = distribution.ppf(np.array([[tail], [1 - tail]]))
    miss = np.maximum(lower - observations.y, 0) + np.maximum(observations.y - upper, 0)
    return upper - lower + 2 / (1 - level) * miss


@dataclass(frozen=True)
class ScoringRule:
    """A loss, with what the verbs need to know of it.

    Attributes
    ----------
    loss
        Takes the distributions, the observations, and the `options` by name.
    options
        Those of the arguments `at` and `level` that it takes.
    at
        What ``at=`` gives it: quantile "levels", "thresholds" of the response, or one "horizon".
    if_censored
        Whether it is "exact" for censored rows, is "weighted" by the `follow_up` that it then
        takes, or is "refused".
    takes_factor, takes_vector
        Whether it can score such a response.
    takes_tail
        Whether it scores the interval at `level`, and so takes a conformalized fit's `tail`.
    points
        About how many points it evaluates at once for a row, which sets the size of a chunk.
    why_infinite
        A clause on the rows whose loss is plus infinity, for the warning that counts them.
    """

    loss: Callable[..., Vector]
    options: tuple[str, ...] = ()
    at: Literal["levels", "thresholds", "horizon"] | None = None
    if_censored: Literal["exact", "weighted", "refused"] = "refused"
    takes_factor: bool = False
    takes_vector: bool = False
    takes_tail: bool = False
    points: int = 8
    why_infinite: str = ""


RULES = {
    "log": ScoringRule(
        log_loss,
        if_censored="exact",
        takes_factor=True,
        takes_vector=True,
        why_infinite="to which the model gives density 0",
    ),
    "crps": ScoringRule(
        crps_to_horizon,
        options=("at",),
        at="horizon",
        if_censored="weighted",
        points=64,
        why_infinite="whose tail has an index of 1/2 or less",
    ),
    "brier": ScoringRule(
        brier_score, options=("at",), at="thresholds", if_censored="weighted", takes_factor=True
    ),
    "cde": ScoringRule(
        cde_loss,
        takes_factor=True,
        why_infinite="whose density has a pole too steep to square",
    ),
    "pinball": ScoringRule(pinball_loss, options=("at",), at="levels", points=32),
    "interval": ScoringRule(interval_score, options=("level",), takes_tail=True),
}
