"""Bounds on the response that are columns of the table, such as each policy's limit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.clipped import Clipped
from condens.distributions.measure import LATTICE_TOLERANCE
from condens.distributions.reweighted import Truncated
from condens.errors import InputError
from condens.formula import Frame, updated_formula
from condens.formula.columns import as_numbers, content_of
from condens.formula.reread import on_own_rows
from condens.formula.syntax import column_node
from condens.formula.tables import count_rows, require_columns
from condens.models.ocde.independent_rows import one_row_a_draw
from condens.models.ocde.options import OcdeOptions, Support
from condens.models.ocde.response import ResponseSpec
from condens.models.ocde.response_options import response_specs
from condens.models.ocde.tobit import censored_at
from condens.state import stored

NO_LIMITS = np.array([[-np.inf], [np.inf]])


@stored("ocde.row_limits")
class RowLimits:
    """A `support` that names a column for at least one of its ends.

    Attributes
    ----------
    reached
        For each end, whether any training row lies on its limit. The response is then taken to be
        held there, as a claim is. Otherwise it only stays inside, and the limit has no point mass.
    """

    support: Support
    reached: tuple[bool, bool] = (False, False)

    @classmethod
    def of(cls, frame: Frame, support: Support) -> RowLimits:
        limits = cls(support)
        y, (lower, upper) = frame.observations.y, limits.ends(frame)
        outside = (y < lower) | (y > upper)
        if outside.any():
            raise InputError(
                f"support is {limits.label}, but {frame.design.response.label} is outside it in "
                f"{count_rows(outside, frame.index)}.\nCorrect those rows, or drop them."
            )
        at_lower, at_upper = y == limits._of_columns(frame)
        if (at_lower | at_upper).all():
            raise InputError(
                f"{frame.design.response.label} is at its limit in every row, which shows nothing "
                "of how it is spread.\nCheck that support= names the right column."
            )
        return cls(support, (bool(at_lower.any()), bool(at_upper.any())))

    @property
    def label(self) -> str:
        lower, upper = (end if isinstance(end, str) else f"{end:g}" for end in self.support)
        return f"from {lower} to {upper}"

    def ends(self, frame: Frame) -> Matrix:
        """Each row's lower end, and under it its upper one. A missing limit is no limit."""
        ends = NO_LIMITS.repeat(len(frame), axis=1)
        for side, end in enumerate(self.support):
            values = as_numbers(frame.table[end]) if isinstance(end, str) else end
            ends[side] = np.where(np.isnan(values), ends[side], values)
        is_empty = ends[0] >= ends[1]
        if is_empty.any():
            raise InputError(
                f"support is {self.label}, which leaves no room in "
                f"{count_rows(is_empty, frame.index)}.\nCorrect those rows, or drop them."
            )
        return ends

    def _of_columns(self, frame: Frame) -> Matrix:
        """The `ends` that are columns. One that is a number belongs to the `ResponseSpec`."""
        is_column = [[isinstance(end, str)] for end in self.support]
        return np.where(is_column, self.ends(frame), NO_LIMITS)

    def response_spec(self, frame: Frame, options: OcdeOptions) -> ResponseSpec:
        """How the response is read. Counts stay discrete, which under Surv() they would not."""
        is_open = options.response == "auto" and not isinstance(options.atoms, tuple)
        if is_open and frame.observations.is_discrete:
            options = replace(options, response="discrete")
        (spec,) = response_specs(one_row_a_draw(self.censored(frame)), options)
        return spec

    def censored(self, frame: Frame, spec: ResponseSpec | None = None) -> Frame:
        """The rows as they show the response without its limits: one on a limit is censored."""
        if not any(self.reached):
            return frame
        y = frame.observations.y
        cells = (y, y) if spec is None else spec.cells(y)
        return censored_at(frame, y == self._of_columns(frame), cells)

    def applied(self, distribution: Distribution, frame: Frame) -> Distribution:
        """The distributions of the frame's rows within their limits, from those without them."""
        lower, upper = ends = self._of_columns(frame)
        if distribution.measure.discrete:
            return Clipped(distribution, *_on_lattice(distribution, lower, upper))
        if not all(self.reached):
            inside = np.where(np.array(self.reached)[:, None], NO_LIMITS, ends)
            # A row with no probability inside its limits cannot be scaled up, and is clipped.
            has_room = np.diff(distribution.cdf(inside), axis=0) > 0
            distribution = Truncated(distribution, *np.where(has_room, inside, NO_LIMITS))
        return Clipped(distribution, lower, upper)


def _on_lattice(distribution: Distribution, lower: Vector, upper: Vector) -> tuple[Vector, Vector]:
    """The nearest values of a discrete response within the limits."""
    measure = distribution.measure
    assert measure.step is not None
    first = np.ceil(measure.steps(lower) - LATTICE_TOLERANCE)
    last = np.floor(measure.steps(upper) + LATTICE_TOLERANCE)
    return measure.origin + first * measure.step, measure.origin + last * measure.step


def with_limits_as_predictors(frame: Frame, names: list[str]) -> Frame:
    """New data need the limits, and a limit usually says something of the response."""
    require_columns(frame.table, names, "support")
    absent = [name for name in names if name not in frame.design.variables]
    if absent:
        terms = " + ".join(column_node(name).text for name in absent)
        frame = on_own_rows(frame, updated_formula(frame.design, f". ~ . + {terms}"), {}, {})
    for name in names:
        if content_of(frame.table[name]) not in ("number", "empty"):
            raise InputError(f'support names "{name}", which is not a column of numbers.')
    return frame
