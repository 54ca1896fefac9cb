"""The scales on which a location-scale model of the response might hold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import normal_score
from condens.models.ocde.learners.task import Task
from condens.models.ocde.mixtures import fit_normals
from condens.models.ocde.reading import MOST_STEPS, Reading

KNOTS = 300
# A curved map goes on for this many standard deviations past the data and then runs straight,
# so that every moment is finite and no tail multiplies an outlier.
MARGIN = 0.15
# Flattening the marginal's humps prints them on every row's density, so it must gain this many
# nats a row, as it does when the response falls into well separated clusters.
HUMPS_PRICE = 0.15


@dataclass(frozen=True)
class Candidate:
    name: str
    map: Monotone
    parameters: float = 0.0
    price_a_row: float = 0.0


def middles(transform: Monotone, reading: Reading, y: Vector) -> Vector:
    """Each row's transformed response; for a rounded one, the middle of its cell."""
    if not reading.resolution:
        return transform(y)
    low, high = reading.cells(y)
    return transform((low + high) / 2)


def candidates(y: Vector, reading: Reading, task: Task, conditional: bool) -> list[Candidate]:
    """The plain response, its powers and logit if it is bounded, and its normal scores."""
    low, high = reading.cells(y)
    spread = low + (high - low) * task.work.rng("spread").random(len(y))
    links = list(_links(spread, reading))
    found = [Candidate(each.name, _standard(each.map, spread, task)) for each in links]
    normal = max(found, key=lambda each: task.mean(each.map.log_slope(spread)))
    scores = _normal_scores(normal.map, spread, task, conditional)
    return found + scores + _cell_scores(y, reading, task)


def _links(y: Vector, reading: Reading) -> Iterator[Candidate]:
    first, last = y.min(), y.max()
    span = (last - first) or abs(first) or 1.0
    yield Candidate("the response", Monotone.line(first, span))
    if first == last:
        return
    half = reading.resolution / 2 * reading.measure.discrete
    lower, upper = reading.lower - half, reading.upper + half
    for bound, side, label in ((lower, 1, "its"), (upper, -1, "its reflected")):
        gaps = side * (y - bound)
        # Far from its bound, a log is a line.
        if gaps.min() < 2 * span:
            for power, name in ((0.5, "square root"), (0.25, "fourth root"), (0.0, "log")):
                yield Candidate(
                    f"{label} {name}", _power(bound, side, gaps, power, reading.resolution / 2)
                )
    if max(first - lower, upper - last) < span:
        rising, falling = (
            _power(lower, 1, y - lower, 0, reading.resolution / 2),
            _power(upper, -1, upper - y, 0, reading.resolution / 2),
        )
        yield Candidate("its logit", _sum(rising, falling, lower, upper))
    median = np.median(y)
    if (unit := np.median(np.abs(y - median))) > 0 and span > 30 * unit:
        ends = np.arcsinh((np.array([first, last]) - median) / unit) + np.array([-1, 1]) * MARGIN
        values = np.linspace(ends[0], ends[1], KNOTS)
        curve = median + unit * np.sinh(values), values, 1 / (unit * np.cosh(values))
        yield Candidate("its inverse sinh", Monotone.through(*curve))


def _power(bound: float, side: int, gaps: Vector, power: float, half: float) -> Monotone:
    """A Box-Cox power of the distance from a bound, shifted so that the bound has a density."""
    positive = np.sort(gaps[gaps > 0])
    touches = half or len(positive) < len(gaps)
    shift = half or (positive[len(positive) // 100] if touches else positive[0] / 10)
    shift = max(shift, 1e-100 * positive[-1], 1e3 * np.spacing(abs(bound)))
    sd = min(np.log(gaps + shift).std(), 1.5)
    shifted = np.geomspace(shift, (positive[-1] + shift) * np.exp(MARGIN * sd), KNOTS)
    scaled = shifted / positive[-1]
    knots, values = bound + side * (shifted - shift), side * special.boxcox(scaled, power)
    slopes = scaled ** (power - 1) / positive[-1]
    return Monotone.through(knots[::side], values[::side], slopes[::side])


def _sum(a: Monotone, b: Monotone, lower: float, upper: float) -> Monotone:
    middle = (lower + upper) / 2
    knots = np.r_[a.knots[a.knots < middle], b.knots[b.knots > middle]]
    slopes = np.exp(a.log_slope(knots)) + np.exp(b.log_slope(knots))
    return Monotone.through(knots, a(knots) + b(knots), slopes)


def _standard(transform: Monotone, y: Vector, task: Task) -> Monotone:
    z = transform(y)
    mean = task.mean(z)
    sd = np.sqrt(task.mean((z - mean) ** 2)) or 1.0
    return Monotone(transform.knots, (transform.values - mean) / sd, transform.slopes / sd)


def _normal_scores(link: Monotone, y: Vector, task: Task, conditional: bool) -> list[Candidate]:
    z = link(y)
    mixtures = [fit_normals(z, task.weights, len(y), 0.03)]
    if not mixtures[0].has_one_hump:
        mixtures.append(fit_normals(z, task.weights, len(y), 0.03, one_hump=True))
    found = []
    for mixture in (each for each in mixtures if len(each.weights) > 1):
        at = np.union1d(
            np.linspace(z.min(), z.max(), KNOTS), mixture.knots().clip(z.min(), z.max())
        )
        knots = link.inverse(at)
        scores, slopes = mixture.scores(at)
        # A little of the link keeps the map from going flat between humps.
        slopes = (slopes + 0.05) * np.exp(link.log_slope(knots))
        curve = _standard(Monotone.through(knots, scores + 0.05 * at, slopes), y, task)
        price = HUMPS_PRICE * (conditional and not mixture.has_one_hump)
        found.append(Candidate("its normal scores", curve, 1.5 * len(mixture.weights) - 1.5, price))
    return found


def _cell_scores(y: Vector, reading: Reading, task: Task) -> list[Candidate]:
    """Normal scores cell by cell, for a discrete response heaped on some of its values."""
    step = reading.resolution
    if not reading.measure.discrete or not 2 * step <= np.ptp(y) <= MOST_STEPS * step:
        return []
    counts = np.bincount(np.rint((y - y.min()) / step).astype(int), task.weights) + 0.5
    below = np.r_[0.25, 0.25 + counts.cumsum()] / (counts.sum() + 0.5)
    values, knots = normal_score(below, 1 - below), y.min() + step * (np.arange(len(below)) - 0.5)
    chords = np.pad(np.diff(values) / step, 1, "edge")
    curve = Monotone.through(knots, values, 2 / (1 / chords[1:] + 1 / chords[:-1]))
    return [Candidate("the normal scores of its values", curve, len(counts) / 3)]
