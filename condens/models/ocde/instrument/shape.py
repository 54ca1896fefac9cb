"""The law of the standardised errors: a mixture of normals, with a fitted tail on each side."""

from dataclasses import replace

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.distributions.monotone import Monotone
from condens.learners.task import Task
from condens.models.ocde.instrument.mixture_fitting import fit_normal_mixture
from condens.models.ocde.instrument.normal_mixture import normal_scores
from condens.models.ocde.instrument.stacking import LOGISTIC_SD
from condens.models.ocde.instrument.tail import Tail

# The shape is fitted this many times to rounded responses, each drawn anew from the last shape.
IMPUTATION_ROUNDS = 3
LEAST_TAIL_PROBABILITY = 1e-12
# The least sd of a component of the mixture, in units of the row's scale.
LEAST_SD = 0.2
# An error is isolated if it is this many times as large as all but so many others. The mixture
# leaves it out, since one such error would set its variance.
ISOLATION = 3
MOST_ISOLATED = 2
ROWS_TO_ISOLATE = 20


def fit_shape(low: Vector, high: Vector, task: Task, unimodal: bool) -> Monotone:
    """The map to normal scores of standardised errors, each known to lie from `low` to `high`."""
    shape = Monotone.line(0, LOGISTIC_SD)
    uniforms = task.work.rng("cells").random(len(low))
    for _ in range(IMPUTATION_ROUNDS if (low < high).any() else 1):
        least, greatest = special.ndtr(shape(low)), special.ndtr(shape(high))
        pits = least + uniforms * (greatest - least)
        pits = np.clip(pits, LEAST_TAIL_PROBABILITY, 1 - LEAST_TAIL_PROBABILITY)
        errors = np.clip(shape.inverse(special.ndtri(pits)), low, high)
        shape = _shape_of(errors, task, unimodal)
    return shape


def _shape_of(errors: Vector, task: Task, unimodal: bool) -> Monotone:
    rows = task.evidence(errors)
    weights = task.weights * rows / task.weights.sum()
    ordinary = ~is_isolated(errors)
    mixture = fit_normal_mixture(errors[ordinary], task.take(ordinary), LEAST_SD, unimodal=unimodal)
    upper = Tail.fit(mixture, errors, weights)
    # The lower tail is the upper one of the negated errors.
    lower = Tail.fit(replace(mixture, means=-mixture.means), -errors, weights)
    tails = [(side, tail) for side, tail in ((-1, lower), (1, upper)) if tail is not None]

    guards = mixture.guards(rows)
    knots = mixture.knots(guards.knots(), *(side * tail.knots() for side, tail in tails))
    for side, tail in tails:
        threshold, first = tail.knots()[:2]
        knots = knots[(side * knots <= threshold) | (side * knots >= first)]
    table = mixture.table(knots)
    for side, tail in tails:
        beyond = side * knots > tail.threshold
        inward, outward, density = tail.table(side * knots[beyond])
        table[:, beyond] = (inward, outward, density) if side > 0 else (outward, inward, density)
    return Monotone.through(knots, *normal_scores(table + guards.table(knots)))


def is_isolated(values: Vector) -> Vector:
    """Which values lie far beyond nearly all the others."""
    distances = np.abs(values - np.median(values))
    if len(values) <= ROWS_TO_ISOLATE:
        return np.zeros(len(values), bool)
    usual = np.sort(distances)[-MOST_ISOLATED - 1]
    return distances > ISOLATION * usual
