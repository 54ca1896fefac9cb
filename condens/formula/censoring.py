"""Surv(), as in R's survival package: a response that is censored or truncated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.formula.columns import is_text, level_label
from condens.formula.evaluate import Evaluator
from condens.formula.syntax import Node
from condens.formula.tables import count_rows
from condens.formula.text import listed
from condens.formula.variables import numeric_response

FORMS = (
    "Write Surv(time, event); Surv(entry, exit, event) for left truncation;\n"
    'Surv(y, seen, type="left"); or Surv(lower, upper, type="interval2").'
)
# By its type and number of arguments: the kind of censoring, and what each argument is.
_ARGUMENTS = {
    ("right", 1): ("right", ("time",)),
    ("right", 2): ("right", ("time", "event")),
    ("counting", 3): ("right", ("entry", "time", "event")),
    ("left", 2): ("left", ("time", "event")),
    ("interval2", 2): ("interval", ("time", "upper")),
}
_R_NAMES = ("time", "time2", "event")


class Censored(NamedTuple):
    """The fields of `Observations` that Surv() fills. A row that lacks a part has a NaN `y`."""

    y: Vector
    bounds: Matrix
    entry: Vector | None


@dataclass(frozen=True)
class Surv:
    """The expressions in a call of Surv(). `kind` is "right", "left" or "interval"."""

    kind: str
    time: Node
    event: Node | None = None
    entry: Node | None = None
    upper: Node | None = None

    @classmethod
    def of(cls, left: Node | None) -> Surv | None:
        """Read the left side of a formula, if it is a call of Surv()."""
        if left is None or not left.calls("Surv"):
            return None
        named = {each.value: each.arguments[0] for each in left.arguments if each.kind == "keyword"}
        unnamed = [each for each in left.arguments if each.kind != "keyword"]
        type_node = named.pop("type", None)
        free = [name for name in _R_NAMES if name not in named]
        named |= dict(zip(free, unnamed, strict=False))
        given = [named[name] for name in _R_NAMES if name in named]
        default_type = "counting" if len(given) == len(_R_NAMES) else "right"
        form = default_type if type_node is None else type_node.value, len(given)
        if form not in _ARGUMENTS or len(unnamed) > len(free) or len(given) < len(named):
            raise InputError(f'"{left.label}" cannot be read. {FORMS}')
        kind, roles = _ARGUMENTS[form]
        return cls(kind, **dict(zip(roles, given, strict=True)))

    @property
    def parts(self) -> tuple[Node, ...]:
        return tuple(filter(None, (self.entry, self.time, self.upper, self.event)))

    @property
    def outcomes(self) -> tuple[Node, ...]:
        """The parts that no predictor may give away. An entry is known beforehand."""
        return tuple(each for each in self.parts if each is not self.entry)

    @property
    def name(self) -> str:
        """What reports call the uncensored response."""
        return self.time.label if self.upper is None else f"{self.time.label}..{self.upper.label}"

    def event_code(self, table: pd.DataFrame, evaluator: Evaluator) -> int:
        """The number that marks an event: 2 in a column of 1 and 2, as in R, and otherwise 1."""
        if self.event is None:
            return 1
        status = self._status(table, evaluator)
        return 2 if (status == 2).any() and not (status == 0).any() else 1

    def read(self, table: pd.DataFrame, evaluator: Evaluator, event_code: int) -> Censored:
        if self.upper is not None:
            lower, upper = (_numbers(each, table, evaluator, True) for each in self.parts)
            return self._intervals(lower, upper, table.index)
        time = _numbers(self.time, table, evaluator)
        seen = self._seen(table, evaluator, event_code)
        y = np.where(np.isnan(seen), np.nan, time)
        bounds = np.column_stack([y, y])
        if self.kind == "right":
            bounds[seen == 0, 1] = np.inf
        else:
            bounds[seen == 0, 0] = -np.inf
        if self.entry is None:
            return Censored(y, bounds, None)
        entry = _numbers(self.entry, table, evaluator)
        if (early := time <= entry).any():
            condition = f"{self.time.text} > {self.entry.text}"
            raise InputError(
                f'The exit "{self.time.label}" is not after the entry "{self.entry.label}" in '
                f"{count_rows(early, table.index)}.\nSurv() takes the entry first. To leave such "
                f'rows out, pass subset="{condition}".'
            )
        return Censored(np.where(np.isnan(entry), np.nan, y), bounds, entry)

    def _intervals(self, lower: Vector, upper: Vector, index: pd.Index) -> Censored:
        """A missing or infinite end is open. The recorded value is the middle, or the one end."""
        assert self.upper is not None
        if (backwards := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
            raise InputError(
                f'"{self.time.label}" is above "{self.upper.label}" in '
                f"{count_rows(backwards, index)}.\nSurv() takes the lower end first."
            )
        has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
        bounds = np.column_stack(
            [np.where(has_lower, lower, -np.inf), np.where(has_upper, upper, np.inf)]
        )
        lower, upper = np.where(has_lower, lower, np.nan), np.where(has_upper, upper, np.nan)
        one_end = np.where(has_lower, lower, upper)
        return Censored(np.where(has_lower & has_upper, (lower + upper) / 2, one_end), bounds, None)

    def _status(self, table: pd.DataFrame, evaluator: Evaluator) -> Vector:
        assert self.event is not None
        column = evaluator.columns(self.event, table, strict=True)[0]
        if is_text(column) and column.count():
            raise self._bad_events([f"'{level}'" for level in column.dropna().unique()])
        return numeric_response(column)

    def _seen(self, table: pd.DataFrame, evaluator: Evaluator, event_code: int) -> Vector:
        """1 for a row whose value was seen, 0 for a censored one, and NaN if that is not known."""
        if self.event is None:
            return np.ones(len(table))
        status = self._status(table, evaluator)
        values = np.unique(status[~np.isnan(status)])
        if not np.isin(values, (event_code - 1, event_code)).all():
            raise self._bad_events(list(map(level_label, values)))
        return status - (event_code - 1)

    def _bad_events(self, values: list[str]) -> InputError:
        assert self.event is not None
        return InputError(
            f'The event "{self.event.label}" must be 0 or 1, 1 or 2, or true or false, in the same '
            f"way in all data, but it has {listed(values)}.\nSay which value is the event, as in "
            f"{self.event.text} == {values[-1]}. Any other then counts as censored."
        )

    def check_has_events(self, bounds: Matrix) -> None:
        """Refuse rows that all leave the same side open, since no distribution is likeliest."""
        if np.isinf(bounds).all(axis=0).any():
            what = "the ends" if self.event is None else f'"{self.event.label}"'
            raise InputError(
                f"All {len(bounds):,} rows are censored, so there are no events to learn from.\n"
                f"Check {what}: in Surv(), 1 or true marks a value that was seen."
            )


def _numbers(
    term: Node, table: pd.DataFrame, evaluator: Evaluator, open_ends: bool = False
) -> Vector:
    column = evaluator.columns(term, table, strict=True)[0]
    if open_ends and column.dtype.kind == "f":
        return column.to_numpy(float)
    return numeric_response(column)
