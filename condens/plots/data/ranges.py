"""What the response's axis spans, and whether it is logarithmic."""

import numpy as np

from condens.arrays import Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.plots.drawing.axis import AxisScale

# The upper tail's length over the lower's: 6.6 for an exponential, 13 for a standard lognormal.
SKEWED = 8.0
# Values whose high quantile is within this factor of their low one keep a linear axis.
LEAST_LOG_RATIO = 20
# What is added at each end of a continuous response's range, as a fraction of it.
PAD = 0.03
# How far below a logarithmic axis 0 is shown, as a fraction of its length.
ZERO_GAP = 0.1


def is_skewed(values: Vector) -> bool:
    """Whether positive values read better on a logarithmic axis."""
    low, middle, high = np.quantile(values, [0.005, 0.5, 0.995])
    is_wide = high > LEAST_LOG_RATIO * low
    return bool(values.min() > 0 and is_wide and high - middle > SKEWED * (middle - low))


def response_scale(
    name: str, quantiles: Vector, measure: Measure, levels: tuple[str, ...], log: bool | None
) -> AxisScale:
    """The axis of one column of the response, from its `Model.response_quantiles`."""
    has_zeros = 0 in measure.atoms
    others = quantiles[quantiles != 0] if has_zeros else quantiles
    can_log = not (measure.discrete or measure.period) and len(others) > 1 and others[0] > 0
    if log and not can_log:
        raise InputError(f'log=True needs a continuous response above 0, and "{name}" is not one.')
    if levels:
        return AxisScale.of_levels(name, levels)
    if measure.period:
        start = -measure.period / 2 if quantiles[0] < 0 else 0.0
        return AxisScale(name, start, start + measure.period)
    if log or (log is None and can_log and is_skewed(others)):
        low, high = 10 ** _span(np.log10(others), PAD)
        zero = place_of_zero(low, high) if has_zeros else None
        return AxisScale(name, low, high, log=True, zero=zero)
    if measure.step:
        low, high = _span(quantiles, 0) + measure.step * np.array([-0.5, 0.5])
        return AxisScale(name, low, high, whole=measure.step % 1 == 0)
    low, high = _span(quantiles, PAD)
    if quantiles[0] >= 0:
        low = max(low, 0)
    return AxisScale(name, min([low, *measure.atoms]), max([high, *measure.atoms]))


def _span(quantiles: Vector, pad: float) -> Vector:
    """The range of sorted values, without an end that would leave the rest little room."""
    ends = quantiles[[0, -1]]
    inner = quantiles[[1, -2]]
    if inner[1] > inner[0]:
        ends = np.where(np.abs(ends - inner) > np.ptp(inner), inner, ends)
    return ends + pad * (np.ptp(ends) or 1) * np.array([-1, 1])


def place_of_zero(low: float, high: float) -> float:
    """Where a logarithmic axis from `low` to `high` shows the value 0."""
    return low * (low / high) ** ZERO_GAP
