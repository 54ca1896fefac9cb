"""Smooth odds from a mixture density network of the instrument's normal score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector, blocks
from condens.distributions.tails import LOG_ROOT_TWO_PI
from condens.learners.losses import NetworkLoss
from condens.learners.network import Network
from condens.learners.network_training import NetworkSettings, fit_network
from condens.learners.task import CrossFit, Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.mixture_fitting import fit_normal_mixture
from condens.models.ocde.instrument.normal_mixture import NormalMixture
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.odds.draws import stratified_uniforms
from condens.state import stored

COMPONENTS = 3
# A component's sd runs from the least that the PIT grid resolves, over this range.
LEAST_SD = 0.04
SD_RANGE = 1.6
# Logits and exponents are clipped to these, so that their exponentials fit in float32.
LARGEST_LOGIT = 20
LEAST_EXPONENT = -60

NETWORK_SETTINGS = NetworkSettings(hidden=(32, 24), tolerance=0.0005)
# In standardising the features, none is divided by less than this.
LEAST_FEATURE_SD = 0.3
# If the rows' PIT intervals are wider than this on average, each is represented by so many points.
WIDE_INTERVAL = 0.02
POINTS_IN_A_WIDE_INTERVAL = 4
# Under censoring an exact score stands for an interval of this half width, and an open end is at
# this score.
HALF_A_POINT = 1e-3
OPEN_SCORE = 20.0
# Added to the odds in the loss, which bounds what one row can cost.
ODDS_OFFSET = 1e-4
# Training starts here if all rows together look normal: it is nearly the standard normal.
NEUTRAL_START = NormalMixture(np.array([0.3, 0.4, 0.3]), np.array([-0.7, 0, 0.7]), np.full(3, 0.84))
START_SD_LIMITS = (2 * LEAST_SD, SD_RANGE - 0.1)
# The mixture's weights against the instrument that are tried, beside all but one row's worth.
WEIGHTS = (0.5, 0.8, 0.95, 0.99)
# Normal components would thin a tail that the instrument fitted with care. So the weight fades to 0
# between these normal scores, on each side where the odds gain too little to stay.
FADING_SCORES = (1.0, 2.0)
ROWS_AT_ONCE = 32


@stored("ocde.mixture_density_network")
class MixtureDensityNetwork:
    """The odds at a normal score s are ``1 - weight + weight * f(s | x) / phi(s)``.

    phi is the standard normal density, and f is the average of the networks' normal mixtures. A
    network's outputs plus `start` give the logits of a mixture's weights, its means, and the logits
    of its sds. `weight` is one number, or one for each point of the PIT grid.
    """

    network: Network
    start: Vector
    weight: float | Vector

    @classmethod
    def fit(
        cls, x: Matrix, pits: pit_grid.PitIntervals, task: Task, relevance: Vector
    ) -> CrossFit[MixtureDensityNetwork] | None:
        """The held-out outputs are log odds on the PIT grid. None if they gain too little."""
        loss: NetworkLoss
        if pits.entry is None:
            scores = _draw_scores(pits, task.work.rng("humps"))
            start = _starting_outputs(scores[:, 0], task)
            loss = _MixtureLoss(scores.astype(np.float32), start.astype(np.float32))
        else:
            start = _as_outputs(NEUTRAL_START)
            loss = _CensoredMixtureLoss.of(pits, start)
        mean = x.mean(axis=0)
        sd = np.maximum(x.std(axis=0), LEAST_FEATURE_SD)
        fit = fit_network((x - mean) / sd, loss, task, relevance, NETWORK_SETTINGS)

        odds = _mixture_odds(fit.held_out[None] + start).astype(np.float32)
        weight, gains = _choose_weight(odds, pits, task)
        if not task.resampling.is_significant(gains, *defaults.MIXTURE_DENSITY_BAR):
            return None
        network = cls(fit.learner.unscaled(mean, sd), start, weight)
        return CrossFit(network, np.log(_shrunk(odds, weight)))

    def log_odds(self, x: Matrix) -> Matrix:
        """Rows by `pit_grid.GRID`."""
        odds = _mixture_odds(self.network.outputs(x) + self.start)
        return np.log(_shrunk(odds, self.weight))


def _shrunk(odds: Array, weight: float | Vector) -> Array:
    return 1 - weight + weight * odds


class _Components(NamedTuple):
    """A mixture's parameters along the last axis. `gates` say where in their range the sds lie."""

    weights: Array
    means: Array
    sds: Array
    gates: Array


def _components(output: Array) -> _Components:
    weight_logits = output[..., :COMPONENTS]
    means = output[..., COMPONENTS : 2 * COMPONENTS]
    sd_logits = output[..., 2 * COMPONENTS :]
    weights = np.exp(np.clip(weight_logits, -LARGEST_LOGIT, LARGEST_LOGIT))
    gates = 1 / (1 + np.exp(-np.clip(sd_logits, -LARGEST_LOGIT, LARGEST_LOGIT)))
    sds = LEAST_SD + SD_RANGE * gates
    return _Components(weights / weights.sum(-1, keepdims=True), means, sds, gates)


@dataclass(frozen=True)
class _MixtureLoss:
    """Minus the log of the total odds at `scores`, which are some points of each row's interval."""

    scores: Matrix
    start: Vector
    outputs: int = 3 * COMPONENTS

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        weights, means, sds, gates = _components(output + self.start)
        # From here the first axis is the points, and the last is the components.
        scores = np.moveaxis(self.scores[rows], -1, 0)[..., None]
        gaps = (scores - means) / sds
        odds = weights / sds * np.exp(np.maximum((scores**2 - gaps**2) / 2, LEAST_EXPONENT))
        total = odds.sum(0).sum(-1, keepdims=True) + ODDS_OFFSET
        posterior = odds / total
        responsibility = posterior.sum(0)
        by_weight = weights * responsibility.sum(-1, keepdims=True) - responsibility
        by_mean = -(posterior * gaps).sum(0) / sds
        by_sd = (posterior * (1 - gaps**2)).sum(0) / sds * SD_RANGE * gates * (1 - gates)
        return -np.log(total[..., 0]), np.concatenate([by_weight, by_mean, by_sd], axis=-1)


@dataclass(frozen=True)
class _CensoredMixtureLoss:
    """Minus the log of the mean odds in each row's interval, over the mean odds above its entry.

    `cells` and `windows` are those two intervals of scores, rows by ends.
    """

    cells: Matrix
    windows: Matrix | None
    start: Vector
    outputs: int = 3 * COMPONENTS

    @classmethod
    def of(cls, pits: pit_grid.PitIntervals, start: Vector) -> _CensoredMixtureLoss:
        def scores(lower: Vector, upper: Vector) -> Matrix:
            ends = special.ndtri(np.column_stack([lower, upper]))
            # As on the grid, the odds in either far tail are those at its edge.
            is_far = (upper < pit_grid.END_MARGIN) | (lower > 1 - pit_grid.END_MARGIN)
            ends[is_far] = special.ndtri(pit_grid.interior(lower[is_far, None]))
            return (ends + np.array([-HALF_A_POINT, HALF_A_POINT])).clip(-OPEN_SCORE, OPEN_SCORE)

        assert pits.entry is not None
        windows = scores(pits.entry, np.ones(len(pits.entry))) if pits.entry.any() else None
        return cls(scores(pits.lower, pits.upper), windows, start)

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        components = _components(output + self.start)
        logs, derivative = _log_mean_odds(components, self.cells[rows])
        if self.windows is None:
            return -logs, -derivative
        seen, by_seen = _log_mean_odds(components, self.windows[rows])
        return seen - logs, by_seen - derivative


def _log_mean_odds(components: _Components, ends: Array) -> tuple[Array, Array]:
    """The log of a mixture's probability between two scores over the normal's; its derivative."""
    weights, means, sds, gates = components
    low, high = ends[..., :1], ends[..., 1:]
    a, b = (low - means) / sds, (high - means) / sds
    shares = weights / (special.ndtr(high) - special.ndtr(low))
    odds = shares * (special.ndtr(b) - special.ndtr(a))
    total = odds.sum(-1, keepdims=True) + ODDS_OFFSET
    at_a, at_b = (shares * np.exp(-(end**2) / 2 - LOG_ROOT_TWO_PI) / sds for end in (a, b))
    by_weight = odds - weights * odds.sum(-1, keepdims=True)
    by_sd = (a * at_a - b * at_b) * SD_RANGE * gates * (1 - gates)
    return np.log(total[..., 0]), np.concatenate([by_weight, at_a - at_b, by_sd], axis=-1) / total


def _draw_scores(pits: pit_grid.PitIntervals, rng: np.random.Generator) -> Matrix:
    """The normal scores of one or several random points in each row's interval, in random order."""
    points = POINTS_IN_A_WIDE_INTERVAL if pits.widths.mean() > WIDE_INTERVAL else 1
    fractions = stratified_uniforms(len(pits.lower), points, rng)
    inside = pit_grid.interior(pits.lower[:, None] + fractions * pits.widths[:, None])
    return special.ndtri(rng.permuted(inside, axis=1))


def _starting_outputs(scores: Vector, task: Task) -> Vector:
    """The outputs that give the mixture of all rows together."""
    least_sd, greatest_sd = START_SD_LIMITS
    fitted = fit_normal_mixture(scores, task, least_sd, most_components=COMPONENTS)
    start = NEUTRAL_START
    if len(fitted) > 1:
        # If there are too few components, the heaviest are repeated and their weight is divided.
        chosen = np.resize(np.argsort(-fitted.weights, kind="stable"), COMPONENTS)
        start = NormalMixture(
            fitted.weights[chosen] / np.bincount(chosen)[chosen],
            fitted.means[chosen],
            np.minimum(fitted.sds[chosen], greatest_sd),
        )
    return _as_outputs(start)


def _as_outputs(mixture: NormalMixture) -> Vector:
    sd_logits = special.logit((mixture.sds - LEAST_SD) / SD_RANGE)
    return np.r_[np.log(mixture.weights), mixture.means, sd_logits]


def _choose_weight(odds: Matrix, pits: pit_grid.PitIntervals, task: Task) -> tuple[Vector, Vector]:
    """The best weight for held-out odds, and each row's gain in log density with it."""

    def gains_with(weight: Vector) -> Vector:
        shrunk = _shrunk(odds, weight)
        return np.log(pits.observed(shrunk) / pits.expected(shrunk))

    evenly = [np.full(pit_grid.SIZE, each) for each in (*WEIGHTS, 1 - 1 / len(odds))]
    weight = max(evenly, key=lambda each: task.mean(gains_with(each)))
    for side in (-1, 1):
        start, end = FADING_SCORES
        progress = np.clip((side * pit_grid.SCORES - start) / (end - start), 0, 1)
        faded = weight * np.cos(np.pi / 2 * progress) ** 2
        of_tail = gains_with(weight) - gains_with(faded)
        if not task.resampling.is_significant(of_tail, *defaults.ODDS_IN_A_TAIL_BAR):
            weight = faded
    return weight, gains_with(weight)


def _mixture_odds(outputs: Array) -> Matrix:
    """f / phi, rows by the PIT grid, from the outputs of some networks.

    The densities are averaged, since the networks' components need not come in the same order.
    """
    networks, rows, _ = outputs.shape
    weights, means, sds, _ = _components(outputs.swapaxes(0, 1))
    # The log of a component over the standard normal is a quadratic in the score.
    constant = np.log(weights / sds / networks) - (means / sds) ** 2 / 2
    quadratics = np.stack([constant, means / sds**2, (1 - 1 / sds**2) / 2], axis=-1)
    powers = pit_grid.SCORES ** np.arange(3)[:, None]
    odds = np.empty((rows, pit_grid.SIZE))
    for block in blocks(rows, ROWS_AT_ONCE):
        terms = quadratics[block].reshape(-1, 3) @ powers
        np.exp(np.maximum(terms, LEAST_EXPONENT, out=terms), out=terms)
        odds[block] = terms.reshape(-1, networks * COMPONENTS, pit_grid.SIZE).sum(axis=1)
    return odds
