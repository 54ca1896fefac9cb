"""One column of the response, laid along an axis."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Measure
from condens.errors import InputError
from condens.formula import Frame
from condens.models.base import Model
from condens.models.seen_range import SeenRange
from condens.notation import percent
from condens.observations import Observations
from condens.plots.data.ranges import place_of_zero, response_scale
from condens.plots.drawing.axis import AxisScale
from condens.prediction.predictions import margin_position

# Less probability than this may be off a logarithmic axis without a note.
NEGLIGIBLE_PROBABILITY = 0.005
# In steps. It keeps an end that lies halfway between two lattice points from rounding down.
HALFWAY_TOLERANCE = 1e-6


@dataclass(frozen=True)
class PlottedResponse:
    """One column of the response, and its axis.

    Attributes
    ----------
    margin
        The column's position in a vector response, and None for any other.
    seen_range
        Where a censored or truncated response could be seen.
    """

    margin: int | None
    measure: Measure
    scale: AxisScale
    seen_range: SeenRange | None = None

    def marginal(self, joint: Distribution) -> Distribution:
        """This column's part of the model's predictions."""
        return joint if self.margin is None else joint.margin(self.margin)

    def observations(self, frame: Frame) -> Observations:
        return frame.observations.columns[self.margin or 0]

    def observed(self, frame: Frame) -> Vector:
        """This column's values; for an angle, in the turn that the axis shows."""
        y = self.observations(frame).y
        if self.measure.period:
            return self.scale.low + (y - self.scale.low) % self.measure.period
        return y

    @property
    def height_label(self) -> str:
        """What the height of a distribution over this axis is."""
        if self.measure.discrete:
            return "probability"
        return f"density of log10({self.scale.label})" if self.scale.log else "density"

    def covering(self, values: Array) -> PlottedResponse:
        """The same, with an axis that reaches these values too."""
        scale = self.scale
        if scale.levels or self.measure.period:
            return self
        values = values[np.isfinite(values)]
        if scale.log:
            values = values[values > 0]
        half_step = (self.measure.step or 0) / 2
        low = (values - half_step).min(initial=scale.low)
        high = (values + half_step).max(initial=scale.high)
        zero = place_of_zero(low, high) if scale.zero else scale.zero
        return replace(self, scale=replace(scale, low=low, high=high, zero=zero))

    def covering_bulk(self, distribution: Distribution, tail: float) -> PlottedResponse:
        """The same, with an axis that reaches every row's quartiles.

        It goes on towards their `tail` and ``1 - tail`` quantiles, by at most half its length.
        """
        if not self.measure.ordered:
            return self
        middle = self.covering(distribution.ppf([[0.25], [0.75]]))
        ends = middle.scale.forward(middle.scale.ends)
        farthest = self.scale.inverse(ends + np.ptp(ends) * np.array([-0.5, 0.5]))
        lowest, highest = self.measure.nearest(farthest)
        return middle.covering(np.clip(distribution.ppf([[tail], [1 - tail]]), lowest, highest))

    def covering_curves(self, distribution: Distribution, tail: float) -> PlottedResponse:
        """As `covering_bulk`; but a censored response's axis spans the follow-up, and no more."""
        limits = self.seen_range
        if limits is None:
            return self.covering_bulk(distribution, tail)
        # An interval's recorded value is its middle, so the follow-up can go on past them all.
        is_short = limits.end - self.scale.high < self.scale.high - self.scale.low
        return self.covering(np.array([limits.lowest, limits.end if is_short else np.nan]))

    def beyond_axis_note(self, frame: Frame | None) -> str:
        """Say how many of the rows the axis leaves out, if any."""
        if frame is None or not frame.observations.answered.any():
            return ""
        y = self.observed(frame)
        outside = (y < self.scale.low) | (y > self.scale.high)
        if self.scale.zero is not None:
            outside &= y != 0
        weights = frame.observations.weights
        proportion = weights[outside].sum() / weights.sum()
        if not proportion:
            return ""
        return f"{percent(proportion)} of the rows lie beyond the {self.scale.label} axis."

    def below_zero_note(self, distribution: Distribution) -> str:
        """Say how much probability a logarithmic axis cannot show, if any."""
        if not self.scale.log:
            return ""
        most = (distribution.cdf(0) - distribution.mass(0)).max()
        if most < NEGLIGIBLE_PROBABILITY:
            return ""
        return f"The fit puts up to {percent(most)} of {self.scale.label} below 0, off the axis."

    def edges(self, cells: int, rounding: Measure | None = None) -> Vector:
        """Cut the axis into about `cells` cells, or into one for each level of a factor.

        The cells hold whole steps of the response's lattice, or else of the lattice `rounding`.
        """
        scale = self.scale
        cells = self.measure.levels or cells
        lattice = self.measure if self.measure.discrete else rounding
        if lattice is None or not lattice.step:
            return scale.grid(cells + 1)
        if scale.log:
            steps = np.unique(np.rint(lattice.steps(scale.grid(cells + 1))))
            edges = lattice.origin + lattice.step * (np.append(steps, steps[-1] + 1) - 0.5)
            return np.maximum(edges, scale.low / 2)
        first, stop = np.floor(lattice.steps(scale.ends) + 0.5 + HALFWAY_TOLERANCE)
        if not self.measure.discrete:
            # A discrete response's axis ends where a cell does, but this one ends inside a cell.
            stop += 1
        stride = np.ceil((stop - first) / cells)
        return lattice.origin + lattice.step * (np.arange(first, stop + stride, stride) - 0.5)

    def cell_widths(self, edges: Vector) -> Vector:
        """In the units in which the axis is even, or in steps for a discrete response."""
        return np.diff(self.scale.forward(edges)) / (self.measure.step or 1)

    def cell_heights(self, distribution: Distribution, edges: Vector) -> Matrix:
        """Each row's mean height in each cell, without its atoms: cells by rows."""
        if self.measure.levels or self.measure.period:
            return distribution.pdf((edges[1:] + edges[:-1])[:, None] / 2)
        below = distribution.cdf(edges[:, None])
        for atom in distribution.atoms():
            below = below - np.where(edges[:, None] >= atom, distribution.mass(atom), 0)
        return np.maximum(np.diff(below, axis=0), 0) / self.cell_widths(edges)[:, None]


def plotted_responses(
    model: Model, margin: str | int | None = None, log: Any = None
) -> list[PlottedResponse]:
    """The chosen column of the response, or else every column."""
    if log is not None and not isinstance(log, bool):
        raise InputError(f"log must be True, False or None, not {log!r}.")
    chosen = margin_position(model, margin)
    response = model.design.response
    quantiles = model.response_quantiles
    if not model.measure.margins:
        scale = response_scale(response.label, quantiles, model.measure, response.levels, log)
        return [PlottedResponse(None, model.measure, scale, model.seen_range)]
    columns = []
    for k, measure in enumerate(model.measure.margins):
        if chosen in (None, k):
            scale = response_scale(response.names[k], quantiles[:, k], measure, (), log)
            columns.append(PlottedResponse(k, measure, scale))
    return columns
