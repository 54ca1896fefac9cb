"""The classical transforms of a response, as splines: powers, the logit and the inverse sinh."""

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.distributions.monotone import Monotone
from condens.models.ocde.response import ResponseSpec

KNOTS = 300
UNBOUNDED_LINKS = ("the response", "its inverse sinh")
POWERS = {"square root": 0.5, "fourth root": 0.25, "log": 0.0}
# A curved map goes on for this many standard deviations past the data and then runs straight,
# so that every moment is finite and no tail multiplies an outlier. For a power, that is the sd of
# the logs, up to the largest.
MARGIN = 0.15
LARGEST_LOG_SD = 1.5
# More rows tell more of the tail, and each moves the mean less. So for each so many rows the curve
# goes as far from its origin again, up to so many times.
ROWS_A_REACH = 200
MOST_REACHES = 20
# Far from its bound a log is a line, so powers are tried only within this many ranges of one.
NEAR_A_BOUND = 2
# The inverse sinh is tried if the range is more than this many median absolute deviations.
HEAVY_TAILED_RANGE = 30
# Exact distances from a bound are shifted by their first percentile if some value is on the bound,
# and otherwise by a tenth of the least.
SHIFT_RANK_DIVISOR = 100
SHIFT_DIVISOR = 10
# Any shift is at least this fraction of the largest distance, and this many floats.
LEAST_RELATIVE_SHIFT = 1e-100
LEAST_SHIFT_IN_FLOATS = 1e3


def links(y: Vector, response_spec: ResponseSpec, reach: float = 1.0) -> dict[str, Monotone]:
    """The transforms that suit these values and their support, by the names that reports use.

    A curve goes on `reach` times as near to its bound as it otherwise would, and as far from it.
    """
    least, greatest = y.min(), y.max()
    span = (greatest - least) or abs(least) or 1.0
    found = {"the response": Monotone.line(least, span)}
    if least == greatest:
        return found

    half_cell = 0.0 if response_spec.rounded_before else response_spec.resolution / 2
    lower, upper = response_spec.lower, response_spec.upper
    if response_spec.measure.discrete:
        lower, upper = lower - half_cell, upper + half_cell
    if least - lower < NEAR_A_BOUND * span:
        for name, power in POWERS.items():
            found[f"its {name}"] = _power(y, lower, 1, power, half_cell, reach)
    if upper - greatest < NEAR_A_BOUND * span:
        for name, power in POWERS.items():
            found[f"its reflected {name}"] = _power(y, upper, -1, power, half_cell, reach)
    if max(least - lower, upper - greatest) < span:
        found["its logit"] = _logit(y, lower, upper, half_cell, reach)

    median = np.median(y)
    deviation = np.median(np.abs(y - median))
    if deviation > 0 and span > HEAVY_TAILED_RANGE * deviation:
        found["its inverse sinh"] = _inverse_sinh(y, median, deviation)
    return found


def _power(
    y: Vector, bound: float, side: int, power: float, half_cell: float, reach: float
) -> Monotone:
    """A Box-Cox power of the distance from a lower bound (`side` 1) or an upper one (-1)."""
    distances = side * (y - bound)
    farthest = distances.max()
    shift = max(
        _shift(distances, half_cell, reach),
        LEAST_RELATIVE_SHIFT * farthest,
        LEAST_SHIFT_IN_FLOATS * np.spacing(abs(bound)),
    )
    log_sd = min(np.log(distances + shift).std(), LARGEST_LOG_SD)
    end = (farthest + shift) * np.exp(MARGIN * log_sd) * max(reach, _reach_of(y))
    shifted = np.geomspace(shift, end, KNOTS)
    scaled = shifted / farthest
    knots = bound + side * (shifted - shift)
    values = side * special.boxcox(scaled, power)
    slopes = scaled ** (power - 1) / farthest
    return Monotone.through(knots[::side], values[::side], slopes[::side])


def _reach_of(y: Vector) -> float:
    return float(np.clip(len(y) / ROWS_A_REACH, 1, MOST_REACHES))


def _shift(distances: Vector, half_cell: float, reach: float) -> float:
    """What is added to the distances from a bound, so that the bound itself has a density."""
    if half_cell:
        return half_cell / reach
    positive = np.sort(distances[distances > 0])
    if len(positive) < len(distances):
        return positive[len(positive) // SHIFT_RANK_DIVISOR]
    return positive[0] / SHIFT_DIVISOR / reach


def _logit(y: Vector, lower: float, upper: float, half_cell: float, reach: float) -> Monotone:
    """``log(y - lower) - log(upper - y)``, with each log's knots on its own half of the support."""
    from_lower = _power(y, lower, 1, 0, half_cell, reach)
    from_upper = _power(y, upper, -1, 0, half_cell, reach)
    middle = (lower + upper) / 2
    knots = np.r_[
        from_lower.knots[from_lower.knots < middle], from_upper.knots[from_upper.knots > middle]
    ]
    slopes = np.exp(from_lower.log_slope(knots)) + np.exp(from_upper.log_slope(knots))
    return Monotone.through(knots, from_lower(knots) + from_upper(knots), slopes)


def _inverse_sinh(y: Vector, centre: float, unit: float) -> Monotone:
    """``asinh((y - centre) / unit)``."""
    first, last = np.arcsinh((np.array([y.min(), y.max()]) - centre) / unit)
    margin = MARGIN + np.log(_reach_of(y))
    values = np.linspace(first - margin, last + margin, KNOTS)
    return Monotone.through(centre + unit * np.sinh(values), values, 1 / (unit * np.cosh(values)))
