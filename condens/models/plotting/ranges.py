"""What the response's axis spans, and whether it is logarithmic."""

import numpy as np

from condens.arrays import Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.plots.scale import Scale

# The upper tail's length over the lower's: 6.6 for an exponential, 13 for a standard lognormal.
SKEWED = 8.0


def is_skewed(values: Vector) -> bool:
    """Whether positive values read better on a logarithmic axis."""
    low, middle, high = np.quantile(values, [0.005, 0.5, 0.995])
    return bool(values.min() > 0 and high > 20 * low and high - middle > SKEWED * (middle - low))


def response_scale(
    name: str, landmarks: Vector, measure: Measure, levels: tuple[str, ...], log: bool | None
) -> Scale:
    zeros = 0 in measure.atoms
    values = landmarks[landmarks != 0] if zeros else landmarks
    can_log = not (measure.discrete or measure.period) and len(values) > 1 and values[0] > 0
    if log and not can_log:
        raise InputError(f'log=True needs a continuous response above 0, and "{name}" is not one.')
    if levels:
        return Scale(name, -0.5, len(levels) - 0.5, levels=levels)
    if measure.period:
        start = -measure.period / 2 if landmarks[0] < 0 else 0.0
        return Scale(name, start, start + measure.period)
    if log or (log is None and can_log and is_skewed(values)):
        low, high = 10 ** _span(np.log10(values), 0.03)
        return Scale(name, low, high, log=True, zero=place_of_zero(low, high) if zeros else None)
    if measure.step:
        low, high = _span(landmarks, 0) + measure.step * np.array([-0.5, 0.5])
        return Scale(name, low, high, whole=measure.step % 1 == 0)
    low, high = _span(landmarks, 0.03)
    low = max(low, 0) if landmarks[0] >= 0 else low
    return Scale(name, min([low, *measure.atoms]), max([high, *measure.atoms]))


def _span(landmarks: Vector, pad: float) -> Vector:
    """The range of sorted values, without an end that would leave the rest little room."""
    ends, inner = landmarks[[0, -1]], landmarks[[1, -2]]
    if inner[1] > inner[0]:
        ends = np.where(np.abs(ends - inner) > np.ptp(inner), inner, ends)
    return ends + pad * (np.ptp(ends) or 1) * np.array([-1, 1])


def place_of_zero(low: float, high: float) -> float:
    return low * (low / high) ** 0.1
