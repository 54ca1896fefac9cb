"""The piecewise exponential family: a hazard that is constant between cuts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions.tails import Tails
from condens.errors import InputError
from condens.families.base import Family
from condens.families.closed_form import ClosedForm
from condens.families.log_tails import log_above
from condens.families.registry import register
from condens.families.support import NON_NEGATIVE
from condens.observations import Observations

# By default the pieces number the cube root of the events, as a histogram's bins do, but at most
# this many, since every leaf must estimate a rate for each.
MOST_PIECES = 6
# Default cuts are rounded to this many digits, since they name the parameters.
CUT_DIGITS = 4
# A mean time at risk below this share of a typical time is the rounding of a difference of sums.
NO_TIME = 1e-12


@register
class PiecewiseExponential(ClosedForm):
    """A constant hazard on each of (0, a], (a, b], ... up to infinity, as after R's survSplit.

    Its sufficient statistics are the events and the time at risk in each piece, under right
    censoring and left truncation too. In a leaf, the pieces from its last event on share one rate,
    since a last rate of 0 would make the mean infinite.

    Parameters
    ----------
    cuts : list of float, optional
        The times a, b, ... at which the hazard may change. By default they are quantiles of the
        events, which give at most six pieces.

    See Also
    --------
    Exponential : The case of one piece.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.PiecewiseExponential(cuts=[2]).mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'rate(0, 2]': 0.43, 'rate(2, inf]': 0.25}
    """

    name = "piecewise_exponential"
    aliases = ("pwexp", "pch")
    support = NON_NEGATIVE

    def __init__(self, cuts: Iterable[float] | None = None) -> None:
        self.cuts = None if cuts is None else _checked(cuts)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(cuts={self.cuts!r})"

    def for_sample(self, sample: Observations) -> Family:
        if sample.is_vector:
            return super().for_sample(sample)
        events = sample.take(np.isfinite(sample.limits[:, 1]) & (sample.weights > 0))
        if self.cuts is None:
            return PiecewiseExponential(_default_cuts(events))
        if self.cuts and len(events) and events.y.max() <= self.cuts[-1]:
            raise InputError(
                f"{sample.names[0]} has no event after the last cut, {self.cuts[-1]:g}, so the "
                f"last hazard would be 0 for ever.\nKeep the cuts below {events.y.max():g}, or "
                "leave out cuts=."
            )
        return self

    @property
    def _pieces(self) -> list[tuple[float, float]]:
        return list(pairwise((0.0, *(self.cuts or ()), math.inf)))

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(f"rate({start:.15g}, {end:.15g}]" for start, end in self._pieces)

    @property
    def links(self) -> tuple[str, ...]:
        return ("log",) * len(self._pieces)

    def _times_at_risk(self, y: Array) -> Iterator[Array]:
        """The time spent in each piece before y."""
        return (np.clip(y, start, end) - start for start, end in self._pieces)

    def _piece_of(self, y: Array) -> Array:
        return np.searchsorted(self.cuts or (), y)

    def constants(self, sample: Observations) -> Vector:
        """A unit of time; and in it, the least time at risk for an event, and each piece's rate."""
        unit = sample.centre or 1.0
        least = sample.least_sd / unit
        events, at_risk = np.split(
            sample.weights @ self.row_statistics(sample, np.array([unit])), 2
        )
        overall = events.sum() / max(at_risk.sum(), least * events.sum(), NO_TIME)
        with np.errstate(invalid="ignore"):
            rates = np.where(events > 0, events / np.maximum(at_risk, least * events), overall)
        return np.r_[unit, least, rates]

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        events = self._piece_of(y)[:, None] == np.arange(len(self._pieces))
        return np.column_stack([events, *(each / constants[0] for each in self._times_at_risk(y))])

    def row_statistics(self, sample: Observations, constants: Vector) -> Matrix:
        values = super().row_statistics(sample, constants)
        events, at_risk = np.hsplit(values, 2)
        if sample.is_censored:
            events[~sample.is_exact] = 0
        if sample.entry is not None:
            at_risk -= np.column_stack(list(self._times_at_risk(sample.entry))) / constants[0]
        return values

    def has_statistics_for(self, sample: Observations) -> bool:
        is_open = np.isinf(sample.limits[:, 1])
        return not sample.is_censored or bool((sample.is_exact | is_open).all())

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        pieces = len(means) // 2
        last_with_events, final_time = pieces - 1, means[-1]
        while last_with_events > 0 and means[last_with_events] <= 0:
            last_with_events -= 1
            final_time += means[pieces + last_with_events]
        loss = 0.0
        for piece in range(pieces):
            events, at_risk = means[piece], means[pieces + piece]
            if piece >= last_with_events and means[last_with_events] > 0:
                final_events = means[last_with_events]
                rate = final_events / max(final_time, final_events * constants[1])
            elif events > 0:
                rate = events / max(at_risk, events * constants[1])
            elif at_risk < NO_TIME or piece == pieces - 1:
                # The rate of all rows, where these say nothing or would make the mean infinite.
                rate = constants[2 + piece]
            else:
                rate = 0.0
            out[piece] = rate / constants[0]
            loss += rate * at_risk
            if events > 0:
                loss -= events * math.log(out[piece])
        return loss

    def start(self, y: Vector) -> Vector:
        return np.full(len(self._pieces), 1 / (np.mean(y) or 1.0))

    @np.errstate(divide="ignore")
    def log_density(self, y: Array, *rates: Any, **named: Any) -> Array:
        piece = self._piece_of(y)
        hazard = sum(np.where(piece == k, rate, 0.0) for k, rate in enumerate(rates))
        return np.log(hazard) + self.log_survival(y, *rates)

    def log_survival(self, y: Array, *rates: Any, **named: Any) -> Array:
        hazards = (rate * time for rate, time in zip(rates, self._times_at_risk(y), strict=True))
        return -np.asarray(sum(hazards))

    def quantile(self, level: Tails, *rates: Any, **named: Any) -> Array:
        wanted, y = -log_above(level), np.zeros(())
        for (start, _), rate in zip(self._pieces, rates, strict=True):
            left = wanted + self.log_survival(np.asarray(start), *rates)
            y = np.where(left > 0, start + left / rate, y)
        return y

    def moments(self, *rates: Any, **named: Any) -> tuple[Array, Array]:
        """The integrals of S(y) and of 2 y S(y), piece by piece."""
        mean, square = np.zeros(()), np.zeros(())
        for (start, end), rate in zip(self._pieces, rates, strict=True):
            width, reached = end - start, np.exp(self.log_survival(np.asarray(start), *rates))
            first = np.where(rate > 0, -np.expm1(-rate * width) / rate, width)
            second = np.where(rate > 0, 2 * special.gammainc(2, rate * width) / rate**2, width**2)
            mean = mean + np.where(np.isinf(first), np.inf, reached * first)
            square = square + reached * (2 * start * first + second)
        return mean, np.where(np.isinf(mean), np.inf, square - mean**2)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return (parameters == 0).any(axis=1)

    @classmethod
    def automatic(cls) -> None:
        return None


def _checked(cuts: Iterable[float]) -> tuple[float, ...]:
    listed = list(cuts) if isinstance(cuts, Iterable) else [None]
    are_numbers = all(isinstance(each, Real) for each in listed)
    if not (are_numbers and all(a < b for a, b in pairwise([0, *listed, math.inf]))):
        raise InputError(
            f"cuts must be finite times above 0 in increasing order, such as [1, 5], not {cuts!r}."
        )
    return tuple(map(float, listed))


def _default_cuts(events: Observations) -> list[float]:
    """Quantiles of the events that leave at least one event in every piece."""
    if not len(events):
        return []
    pieces = min(round(events.weights.sum() ** (1 / 3)), MOST_PIECES)
    levels = np.arange(1, pieces) / pieces
    quantiles = np.quantile(events.y, levels, weights=events.weights, method="inverted_cdf")
    cuts = np.array([float(f"{each:.{CUT_DIGITS}g}") for each in quantiles])
    cuts = cuts[(cuts > max(events.y.min(), 0)) & (cuts < events.y.max())]
    distinct = np.unique(np.searchsorted(events.distinct, cuts, "right"), return_index=True)[1]
    return cuts[distinct].tolist()
