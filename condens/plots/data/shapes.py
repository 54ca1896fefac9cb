"""A distribution, and a histogram to compare it with, in the units of a response's axis."""

import numpy as np

from condens.arrays import Rows, Vector
from condens.distributions import Distribution, Measure
from condens.formula import Frame
from condens.observations import Observations
from condens.plots.data.empirical import Empirical
from condens.plots.data.response import PlottedResponse
from condens.plots.drawing.shapes import DensityShape, ResponseHistogram

CURVE_POINTS = 400
# A curve passes through its own quantiles too, since an even grid would step over a narrow peak.
CURVE_LEVELS = np.r_[1e-6, 1e-4, 1e-3, np.linspace(0.01, 0.99, 50), 0.999, 1 - 1e-6]
# A discrete response with more values on its axis is drawn as a curve.
MOST_STEMS = 60
FEWEST_BINS = 12
MOST_BINS = 60
BINS_OF_ONE_ROW = 20
# A curve may rise this many times as high as its tallest bin before it is cut off as a pole.
POLE_HEIGHT = 1.5


def density_shape(response: PlottedResponse, one: Distribution) -> DensityShape:
    """The shape of one row's distribution of this column."""
    measure, scale = response.measure, response.scale
    nothing = np.empty(0)
    step = measure.step
    if step and (measure.levels or scale.high - scale.low < (MOST_STEMS + 0.5) * step):
        one_value_each = response.edges(MOST_STEMS + 1)
        stems = measure.nearest(one_value_each[:-1] + step / 2)
        masses = one.pdf(stems)
        return DensityShape(nothing, nothing, stems, masses, masses.max())

    points = scale.grid(CURVE_POINTS)
    if not measure.period:
        points = np.append(points, one.ppf(CURVE_LEVELS))
    points = measure.nearest(points)
    own = one.own_atoms()
    atoms = np.r_[measure.atoms, own[(own >= scale.low) & (own <= scale.high)]]
    points = np.setdiff1d(points[(points >= scale.low) & (points <= scale.high)], atoms)
    heights, masses = heights_and_masses(response, one, points, atoms)
    return DensityShape(points, heights, atoms, masses, _peak(response, one, heights))


def heights_and_masses(
    response: PlottedResponse, one: Distribution, points: Vector, stems: Vector
) -> list[Vector]:
    """The density at a shape's points, per unit of the axis, and the probabilities of its stems."""
    heights, masses = (one.pdf(at) if len(at) else np.empty(0) for at in (points, stems))
    if response.scale.log:
        # The density of the logarithm, so that area is still probability.
        heights = heights * (points * np.log(10))
    return [heights, masses]


def _peak(response: PlottedResponse, one: Distribution, heights: Vector) -> float:
    """The greatest height, unless that is at the edge of the support, where a pole can be."""
    inside = heights[(heights > 0) & np.isfinite(heights)]
    if response.measure.discrete or len(inside) < 3:
        return float(inside.max(initial=0))
    local_maxima = inside[1:-1][inside[1:-1] >= np.maximum(inside[:-2], inside[2:])]
    tallest_bin = response.cell_heights(one, response.edges(MOST_BINS)).max()
    at_edge = min(inside.max(), POLE_HEIGHT * tallest_bin)
    return float(local_maxima.max(initial=at_edge))


def histogram(
    response: PlottedResponse, frame: Frame, rows: Rows = slice(None)
) -> ResponseHistogram:
    """The weighted histogram of some rows of a frame. Those on an atom are counted apart.

    Censored rows give the probabilities of their `Empirical` estimate, and not their own values.
    """
    y = response.observed(frame)[rows]
    weights = frame.observations.weights[rows]
    proportions = weights / weights.sum()
    atoms = np.array(response.measure.atoms)
    binned = ~np.isin(y, atoms)
    if response.measure.discrete:
        edges = response.edges(MOST_STEMS)
    else:
        edges = response.edges(_bin_count(response, y[binned]), _rounding(y[binned]))
    spread = np.zeros(len(edges) - 1)
    if frame.observations.is_censored:
        estimate = Empirical.of(frame.observations.take(rows))
        is_point = estimate.lower == estimate.upper
        y, proportions = estimate.lower[is_point], estimate.masses[is_point]
        binned, spread = ~np.isin(y, atoms), estimate.spread_over(edges)
    masses = np.array([proportions[y == atom].sum() for atom in atoms])
    totals, _ = np.histogram(y[binned], edges, weights=proportions[binned])
    return ResponseHistogram(edges, (totals + spread) / response.cell_widths(edges), atoms, masses)


def level_shares(observations: Observations) -> Vector:
    """The weighted share of the rows at each level of a factor."""
    totals = np.bincount(observations.y.astype(int), observations.weights, len(observations.levels))
    return totals / totals.sum()


def _rounding(y: Vector) -> Measure | None:
    """The lattice that much-repeated values seem to be rounded to.

    Bins that held unequal numbers of its points would look like a comb.
    """
    values = np.unique(y)
    if not 1 < len(values) < len(y) / 2:
        return None
    return Measure(step=np.diff(values).min(), origin=values[0])


def _bin_count(response: PlottedResponse, y: Vector) -> int:
    """The number of bins of Freedman and Diaconis's width, 2 IQR / n**(1/3), within limits."""
    if len(y) < 2:
        return BINS_OF_ONE_ROW
    scale = response.scale
    width = 2 * np.ptp(np.quantile(scale.forward(y), [0.25, 0.75])) / len(y) ** (1 / 3)
    if not width:
        return MOST_BINS
    return int(np.clip(np.ptp(scale.forward(scale.ends)) / width, FEWEST_BINS, MOST_BINS))
