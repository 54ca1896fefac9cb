"""One column of the response: its axis, and distributions and rows in that axis's units."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Measure
from condens.distributions.mesh import snap
from condens.errors import InputError
from condens.formula import Frame
from condens.models.model import Model
from condens.models.plotting.ranges import place_of_zero, response_scale
from condens.models.verbs.forecast import margin_position
from condens.notation import percent
from condens.plots.scale import Scale
from condens.plots.shapes import Histogram, Shape

CURVE_POINTS, MOST_SPIKES = 400, 60
NOTHING = np.empty(0)


@dataclass(frozen=True)
class Margin:
    """`position` is the column's place in a vector response, and None for any other."""

    position: int | None
    measure: Measure
    scale: Scale

    def of(self, whole: Distribution) -> Distribution:
        return whole if self.position is None else whole.margin(self.position)

    def observed(self, frame: Frame) -> Vector:
        y = frame.observed if self.position is None else frame.observed[:, self.position]
        period, start = self.measure.period, self.scale.low
        return start + (y - start) % period if period else y

    @property
    def unit(self) -> str:
        if self.measure.discrete:
            return "probability"
        return f"density of log10({self.scale.label})" if self.scale.log else "density"

    def covering(self, values: Array) -> Margin:
        """The same, with an axis that reaches these values too."""
        scale, values = self.scale, values[np.isfinite(values)]
        if scale.levels or self.measure.period:
            return self
        values = values[values > 0] if scale.log else values
        half = (self.measure.step or 0) / 2
        low = (values - half).min(initial=scale.low)
        high = (values + half).max(initial=scale.high)
        zero = scale.zero and place_of_zero(low, high)
        return replace(self, scale=replace(scale, low=low, high=high, zero=zero))

    def covering_bulk(self, distribution: Distribution, tail: float) -> Margin:
        """The same, with an axis that reaches each row's `tail` quantiles if they are near."""
        if not self.measure.ordered:
            return self
        middle = self.covering(distribution.ppf([[0.25], [0.75]]))
        low, high = middle.scale.forward(np.array([middle.scale.low, middle.scale.high]))
        reach = np.array([low, high]) + (high - low) * np.array([-0.5, 0.5])
        ends = distribution.ppf([[tail], [1 - tail]])
        limits = snap(10**reach if self.scale.log else reach, self.measure)
        return middle.covering(np.clip(ends, limits[0], limits[1]))

    def beyond(self, frame: Frame | None) -> str:
        """Own up to the rows that the axis leaves out."""
        if frame is None or frame.y is None:
            return ""
        y, scale = self.observed(frame), self.scale
        outside = ((y < scale.low) & ((y != 0) | (scale.zero is None))) | (y > scale.high)
        share = frame.counts[outside].sum() / frame.counts.sum()
        return f"{percent(share)} of the rows lie beyond the {scale.label} axis." if share else ""

    def below_zero(self, distribution: Distribution) -> str:
        """Own up to the probability that a logarithmic axis cannot show."""
        share = (distribution.cdf(0) - distribution.mass(0)).max() if self.scale.log else 0
        if share < 0.005:
            return ""
        return f"The fit puts up to {percent(share)} of {self.scale.label} below 0, off the axis."

    def edges(self, cells: int, step: float | None = None, origin: float = 0.0) -> Vector:
        """Cut the axis into about `cells` cells that hold whole steps of any lattice."""
        scale = self.scale
        if self.measure.step:
            step, origin = self.measure.step, self.measure.origin
        if not step:
            return scale.grid(cells + 1)
        first, last = np.floor((np.array([scale.low, scale.high]) - origin) / step + 0.5 + 1e-6)
        if scale.log:
            steps = np.unique(np.rint((scale.grid(cells + 1) - origin) / step))
            edges = origin + step * (np.append(steps, steps[-1] + 1) - 0.5)
            return np.maximum(edges, scale.low / 2)
        last += not self.measure.step
        stride = np.ceil((last - first) / cells)
        return origin + step * (np.arange(first, last + stride, stride) - 0.5)

    def cell_heights(self, distribution: Distribution, edges: Vector) -> Matrix:
        """Each row's mean height in each cell, without its point masses: cells by rows."""
        measure = self.measure
        if measure.levels or measure.period:
            return distribution.pdf((edges[1:] + edges[:-1])[:, None] / 2)
        below = distribution.cdf(edges[:, None])
        for atom in measure.atoms:
            below = below - distribution.mass(atom) * (edges[:, None] >= atom)
        return np.maximum(np.diff(below, axis=0), 0) / self._widths(edges)[:, None]

    def _widths(self, edges: Vector) -> Vector:
        return np.diff(self.scale.forward(edges)) / (self.measure.step or 1)

    def shape(self, one: Distribution) -> Shape:
        """The shape of a distribution of one row."""
        measure, scale = self.measure, self.scale
        points = scale.grid(CURVE_POINTS)
        if measure.ordered and not measure.period:
            # An even grid alone would step over a narrow peak.
            own = one.ppf(np.r_[1e-6, 1e-4, 1e-3, np.linspace(0.01, 0.99, 50), 0.999, 1 - 1e-6])
            points = np.append(points, own)
        if measure.step:
            if scale.high - scale.low < (MOST_SPIKES + 0.5) * measure.step or measure.levels:
                spikes = snap(self.edges(10**6)[:-1] + measure.step / 2, measure)
                masses = one.pdf(spikes)
                return Shape(NOTHING, NOTHING, spikes, masses, masses.max())
            points = snap(points, measure)
        points = np.setdiff1d(points[(points >= scale.low) & (points <= scale.high)], measure.atoms)
        # On a logarithmic axis this is the density of the logarithm, so that area is probability.
        heights = one.pdf(points) * (points * np.log(10) if scale.log else 1)
        atoms = np.array(measure.atoms)
        masses = one.pdf(atoms) if len(atoms) else NOTHING
        return Shape(points, heights, atoms, masses, self._peak(one, heights))

    def _peak(self, one: Distribution, heights: Vector) -> float:
        """The greatest height, unless that is at the edge of the support, where a pole can be."""
        inside = heights[(heights > 0) & np.isfinite(heights)]
        if self.measure.discrete or len(inside) < 3:
            return float(inside.max(initial=0))
        summits = inside[1:-1][inside[1:-1] >= np.maximum(inside[:-2], inside[2:])]
        at_edge = min(inside.max(), 1.5 * self.cell_heights(one, self.edges(60)).max())
        return float(summits.max(initial=at_edge))

    def histogram(self, y: Vector, weights: Vector) -> Histogram:
        shares, atoms = weights / weights.sum(), np.array(self.measure.atoms)
        masses = np.array([shares[y == atom].sum() for atom in atoms])
        rest = ~np.isin(y, atoms)
        y, shares = y[rest], shares[rest]
        if self.measure.discrete:
            edges = self.edges(self.measure.levels or MOST_SPIKES)
        else:
            # Bins that held unequal numbers of a rounded response's values would look like a comb.
            values = np.unique(y)
            step = np.diff(values).min() if 1 < len(values) < len(y) / 2 else None
            edges = self.edges(self._bins(y), step, values[0] if step else 0.0)
        heights = np.histogram(y, edges, weights=shares)[0] / self._widths(edges)
        return Histogram(edges, heights, atoms, masses)

    def _bins(self, y: Vector) -> int:
        """Freedman and Diaconis's number, within what the eye can use."""
        scale = self.scale
        if len(y) < 2:
            return 20
        width = 2 * np.ptp(np.quantile(scale.forward(y), [0.25, 0.75])) / len(y) ** (1 / 3)
        length = np.ptp(scale.forward(np.array([scale.low, scale.high])))
        return int(np.clip(length / width, 12, 60)) if width else 60


def margins(model: Model, margin: str | int | None = None, log: Any = None) -> list[Margin]:
    """The chosen column of the response, or else every column."""
    if log is not None and not isinstance(log, bool):
        raise InputError(f"log must be True, False or None, not {log!r}.")
    chosen, measure, response = margin_position(model, margin), model.measure, model.design.response
    if not measure.margins:
        scale = response_scale(response.label, model.landmarks, measure, response.levels, log)
        return [Margin(None, measure, scale)]
    return [
        Margin(k, each, response_scale(response.names[k], model.landmarks[:, k], each, (), log))
        for k, each in enumerate(measure.margins)
        if chosen in (None, k)
    ]
