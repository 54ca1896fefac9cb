"""Log losses of several models on one measure, or the reason that there is none."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Measure
from condens.distributions.mesh import snap
from condens.errors import CondensWarning
from condens.formula.evaluate import evaluate
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.score import losses


class NoCommonMeasure(Exception):
    """Why the log densities cannot be ranked against each other."""


@dataclass(frozen=True)
class Scale:
    """A response as a function of the column `variable`, or as itself if that is None."""

    forecast: Forecast
    variable: str | None

    @property
    def plain(self) -> bool:
        return self.variable is None or self.forecast.names == [self.variable]

    @property
    def base(self) -> Vector:
        if self.plain:
            return self.forecast.observed
        return self.forecast.frame.table[self.variable].to_numpy(float)

    def at(self, values: Vector) -> Vector:
        """The response where the column has these values; NaN where it is undefined."""
        if self.plain:
            return values
        frame = self.forecast.frame
        table = frame.table.copy(deep=False)
        table[self.variable] = values
        with warnings.catch_warnings(action="ignore", category=CondensWarning):
            column = evaluate(frame.design.left_side[0], table, frame.design.bindings)[0]
        return column.to_numpy(float)

    def slope(self, rows: Vector) -> Vector:
        """The response's derivative, which must be finite and of one sign in these rows."""
        base = self.base
        if self.plain or not rows.any():
            return np.ones(len(base))
        size = np.where(base == 0, np.abs(base).mean(), np.abs(base))
        slope = np.full(len(base), np.nan)
        # The step shrinks until halving it changes nothing, as near the pole of a logit.
        with np.errstate(all="ignore"):
            for step in size * np.logspace(-4, -12, 5)[:, None]:
                wide, narrow = (self._secant(base - h, base + h) for h in (step, step / 2))
                settled = np.isnan(slope) & (np.abs(wide - narrow) < 1e-5 * np.abs(narrow))
                slope[settled] = (narrow + (narrow - wide) / 3)[settled]
        if not ((slope[rows] > 0).all() or (slope[rows] < 0).all()):
            raise self._not_smooth()
        return slope

    def cell(self, step: float) -> Matrix:
        """The ends of each row's cell of the column, on the response's scale."""
        centre = self.forecast.observed
        left, right = (self.at(self.base + side * step / 2) for side in (-1, 1))
        rising = (right > centre) | (left < centre)
        # Where the function stops, as sqrt does at 0, the cell takes all that lies beyond.
        lower, upper = np.where(rising, left, right), np.where(rising, right, left)
        lower[np.isnan(lower)], upper[np.isnan(upper)] = -np.inf, np.inf
        if rising.any() != rising.all() or not ((lower < centre) & (centre < upper)).all():
            raise self._not_smooth()
        return np.column_stack([lower, upper])

    def _secant(self, left: Vector, right: Vector) -> Vector:
        return (self.at(right) - self.at(left)) / (right - left)

    def _not_smooth(self) -> NoCommonMeasure:
        name = self.forecast.names[0]
        return NoCommonMeasure(f"{name} is not a smooth one-to-one function of {self.variable}")


def common_log_losses(
    forecasts: Sequence[Forecast], lattice: Measure | None
) -> tuple[Matrix, list[str]]:
    """Return each model's log loss on the same rows, and notes on how they were made to compare.

    With a `lattice`, every model is scored by the probability that it gives each row's cell.
    """
    variable = _shared_variable(forecasts)
    scales = [Scale(each, variable) for each in forecasts]
    name = variable or forecasts[0].model.design.response.label
    if lattice is not None:
        note = (
            "Probabilities and densities do not compare, so every model is scored by the "
            f"probability that it gives each row's cell of {name}, of width {lattice.step:g}."
        )
        return np.array([_cell_losses(scale, lattice) for scale in scales]), [note]
    masses = np.array([_has_mass(each.measure, each.observed) for each in forecasts])
    if (masses != masses[0]).any():
        raise NoCommonMeasure(
            f"some models give a value of {name} a probability, where others give it only a density"
        )
    values = np.array([losses(each, "log") for each in forecasts])
    if variable is None:
        return values, []
    dense = ~masses[0]
    for row, scale in zip(values, scales, strict=True):
        row[dense] -= np.log(np.abs(scale.slope(dense)[dense]))
    return values, [f"Log losses are of the density of {name}, by a change of variable."]


def common_lattice(forecasts: Sequence[Forecast]) -> Measure | None:
    """The lattice of the discrete models, if others are continuous and can be put on it."""
    discrete = [each for each in forecasts if each.measure.discrete and each.measure.ordered]
    if not discrete or not all(each.measure.ordered for each in forecasts):
        return None
    if len(discrete) == len(forecasts):
        return None
    lattices = {
        (each.measure.step, each.measure.origin % (each.measure.step or 1)) for each in discrete
    }
    if len(lattices) > 1:
        raise NoCommonMeasure("the discrete models have different lattices")
    return discrete[0].measure


def _shared_variable(forecasts: Sequence[Forecast]) -> str | None:
    """The column of which the responses are different functions; None if they are the same."""
    responses = [each.model.design.response for each in forecasts]
    kinds = {(bool(each.measure.levels), each.measure.simplex) for each in forecasts}
    same = all(np.array_equal(each.observed, forecasts[0].observed) for each in forecasts)
    if len({each.names for each in responses}) == 1 and (same or any(k[0] for k in kinds)):
        if len({simplex for _, simplex in kinds}) > 1:
            raise NoCommonMeasure("only some of the densities are on the simplex")
        return None
    if not all(each.measure.ordered for each in forecasts):
        raise NoCommonMeasure("the responses are different factors or vectors")
    table = forecasts[0].frame.table
    for name in responses[0].variables:
        if all(name in each.variables for each in responses) and table[name].dtype.kind in "iuf":
            return name
    raise NoCommonMeasure("the responses are not functions of one numeric column")


def _has_mass(measure: Measure, y: Array) -> Array:
    if measure.margins:
        return np.column_stack(
            [_has_mass(*pair) for pair in zip(measure.margins, y.T, strict=True)]
        )
    return measure.discrete | np.isin(y, measure.atoms)


def _cell_losses(scale: Scale, lattice: Measure) -> Vector:
    assert lattice.step is not None
    if scale.forecast.measure.discrete:
        if not scale.plain:
            raise NoCommonMeasure(f"the discrete model is not of {scale.variable} itself")
        return losses(scale.forecast, "log")
    if (np.abs(snap(scale.base, lattice) - scale.base) > 1e-6 * lattice.step).any():
        raise NoCommonMeasure("some responses lie between the values that a discrete model allows")
    return scale.forecast.by_row(_cell_loss, scale.cell(lattice.step))


def _cell_loss(distribution: Distribution, y: Vector, cell: Matrix) -> Vector:
    below, above = distribution.cdf(cell.T), distribution.sf(cell.T)
    mass = np.where(below[0] < 0.5, below[1] - below[0], above[0] - above[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        # Where both ends underflow, the density at the row still tells how far out it is.
        rough = distribution.logpdf(y) + np.log(np.minimum(np.ptp(cell, axis=1), 1e300))
        return -np.where(mass > 0, np.log(mass), rough)
