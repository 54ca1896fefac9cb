"""The scales on which a location-scale model of the response might hold."""

from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Vector
from condens.distributions import Measure
from condens.distributions.monotone import Monotone
from condens.distributions.tails import normal_score
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.links import KNOTS, UNBOUNDED_LINKS, links
from condens.models.ocde.instrument.mixture_fitting import fit_normal_mixture
from condens.models.ocde.instrument.normal_mixture import NormalMixture, normal_scores
from condens.models.ocde.response import ResponseSpec
from condens.observations import MOST_STEPS

# The least sd of a component of the marginal's mixture, in sds of the marginal.
LEAST_SD = 0.03
# This much of the link is added to the normal scores, so that the map is not flat between modes.
LINK_WEIGHT = 0.05
# What the complexity penalty counts as parameters: so many for each component after the first,
# and one for so many values of a discrete response.
PARAMETERS_A_COMPONENT = 1.5
VALUES_A_PARAMETER = 3
# Added to the count of each value of a discrete response, and split between the two tails.
PRIOR_COUNT = 0.5
# The roots of so many counts, or more, are drawn toward a polynomial of this degree. By chance
# they vary about it by a quarter, and by a little more where counts are small.
VALUES_TO_SMOOTH = 20
SMOOTH_DEGREE = 8
VARIANCE_OF_A_ROOT = 0.35


@dataclass(frozen=True)
class CandidateTransform:
    """A transform of the response, with the nats that it is charged when compared with others."""

    name: str
    transform: Monotone
    follows_a_bound: bool
    penalty: float = 0.0
    penalty_a_row: float = 0.0


def candidate_transforms(
    y: Vector, response_spec: ResponseSpec, task: Task, has_predictors: bool
) -> list[CandidateTransform]:
    """The plain response, its powers and logit if it is bounded, and its normal scores."""
    low, high = response_spec.cells(y)
    unrounded = low + (high - low) * task.work.rng("spread").random(len(y))
    # A log can suit values of one sign, even if the other sign is possible.
    if low.min() > 0:
        response_spec = replace(response_spec, lower=max(response_spec.lower, 0))
    if high.max() < 0:
        response_spec = replace(response_spec, upper=min(response_spec.upper, 0))
    candidates = [
        CandidateTransform(name, _standardised(link, unrounded, task), name not in UNBOUNDED_LINKS)
        for name, link in links(unrounded, response_spec).items()
    ]
    # After standardising, a normal log-likelihood varies only through the Jacobian.
    most_normal = max(candidates, key=lambda each: task.mean(each.transform.log_slope(unrounded)))
    candidates += _normal_scores(most_normal, unrounded, task, has_predictors)
    step = response_spec.resolution
    if response_spec.measure.discrete and 2 * step <= np.ptp(y) <= MOST_STEPS * step:
        candidates.append(_discrete_normal_scores(y, step, task))
    return candidates


def _standardised(transform: Monotone, y: Vector, task: Task) -> Monotone:
    z = transform(y)
    mean = task.mean(z)
    sd = np.sqrt(task.mean((z - mean) ** 2)) or 1.0
    return Monotone(transform.knots, (transform.values - mean) / sd, transform.slopes / sd)


def _normal_scores(
    link: CandidateTransform, y: Vector, task: Task, has_predictors: bool
) -> list[CandidateTransform]:
    """Normal scores under the best mixture for ``link(y)``, and under the best unimodal one."""
    z = link.transform(y)
    best = fit_normal_mixture(z, task, LEAST_SD)
    mixtures = [best]
    if not best.is_unimodal:
        mixtures.append(fit_normal_mixture(z, task, LEAST_SD, unimodal=True))
    return [
        CandidateTransform(
            "its normal scores",
            _standardised(_scores_after_link(mixture, link.transform), y, task),
            link.follows_a_bound,
            penalty=defaults.NATS_FOR_NORMAL_SCORES + mixture_penalty(mixture),
            penalty_a_row=_penalty_a_row(mixture) if has_predictors else 0.0,
        )
        for mixture in mixtures
        if len(mixture) > 1
    ]


def _penalty_a_row(mixture: NormalMixture) -> float:
    return defaults.NORMAL_SCORES_PENALTY if mixture.is_unimodal else defaults.MULTIMODAL_PENALTY


def mixture_penalty(mixture: NormalMixture) -> float:
    return defaults.NATS_A_PARAMETER * PARAMETERS_A_COMPONENT * (len(mixture) - 1)


def _scores_after_link(mixture: NormalMixture, link: Monotone) -> Monotone:
    """The link and then the mixture's normal scores, as one spline as far as the link is curved."""
    first, last = link.values[[0, -1]]
    at = np.union1d(np.linspace(first, last, KNOTS), mixture.knots().clip(first, last))
    knots = link.inverse(at)
    scores, slopes = normal_scores(mixture.table(at))
    slopes = (slopes + LINK_WEIGHT) * np.exp(link.log_slope(knots))
    return Monotone.through(knots, scores + LINK_WEIGHT * at, slopes)


def _discrete_normal_scores(y: Vector, step: float, task: Task) -> CandidateTransform:
    """Normal scores cell by cell, for a discrete response heaped on some of its values."""
    steps = Measure(step=step, origin=y.min()).steps(y)
    counts = _smoothed(np.bincount(np.rint(steps).astype(int), task.weights))
    counts += PRIOR_COUNT
    below = (PRIOR_COUNT / 2 + np.r_[0, counts.cumsum()]) / (counts.sum() + PRIOR_COUNT)
    edges = y.min() + step * (np.arange(len(below)) - 0.5)
    scores = normal_score(below, 1 - below)
    # The slope at an edge is the harmonic mean of the chords' on either side.
    chords = np.pad(np.diff(scores) / step, 1, "edge")
    transform = Monotone.through(edges, scores, 2 / (1 / chords[1:] + 1 / chords[:-1]))
    penalty = defaults.NATS_A_PARAMETER * len(counts) / VALUES_A_PARAMETER
    return CandidateTransform("the normal scores of its values", transform, False, penalty)


def _smoothed(counts: Vector) -> Vector:
    """The counts, less as much of their roughness as chance explains.

    Those at the ends stay, since a floor or ceiling may have heaped them.
    """
    roots = np.sqrt(counts[1:-1])
    if len(roots) < VALUES_TO_SMOOTH:
        return counts
    positions = np.arange(len(roots))
    curve = np.polynomial.Chebyshev.fit(positions, roots, SMOOTH_DEGREE)(positions)
    variance = np.sum((roots - curve) ** 2) / (len(roots) - SMOOTH_DEGREE - 1)
    trust = 1 - VARIANCE_OF_A_ROOT / max(variance, VARIANCE_OF_A_ROOT)
    smoothed = np.maximum(curve + trust * (roots - curve), 0) ** 2
    return np.r_[counts[0], smoothed, counts[-1]]
