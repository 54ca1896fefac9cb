"""A frozen distribution of scipy.stats as an instrument."""

from __future__ import annotations

from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution, Measure, Parametric
from condens.errors import InputError
from condens.families.scipy_fixes import unmended
from condens.families.support import REAL, WHOLE
from condens.formula import Frame
from condens.state import stored

_NOT_SCIPY = (
    "A frozen instrument must be one of the distributions named in scipy.stats.\n"
    "For a law of your own, write a condens.families.Family."
)


@stored("ocde.scipy_instrument")
class ScipyInstrument:
    """A distribution of scipy.stats, as its name and arguments."""

    name: str
    arguments: dict[str, float]

    @classmethod
    def of(cls, frozen: Any) -> ScipyInstrument:
        frozen = unmended(frozen)
        name = str(frozen.dist.name)
        if type(frozen.dist) is not type(_look_up(name)):
            raise InputError(_NOT_SCIPY)
        shapes = (frozen.dist.shapes or "").replace(",", " ").split()
        positional = dict(zip([*shapes, "loc", "scale"], frozen.args, strict=False))
        arguments = {"loc": 0, **positional, **frozen.kwds}
        if any(np.ndim(value) for value in arguments.values()) or not np.isfinite(frozen.median()):
            raise InputError(
                f"The instrument {name} needs one valid number for each of its parameters.\n"
                "For an instrument that changes from row to row, pass a fit of cadet()."
            )
        instrument = cls(name, {key: float(value) for key, value in arguments.items()})
        if instrument.measure.discrete and instrument.arguments["loc"] % 1 != 0:
            raise InputError("A discrete instrument needs a whole number for loc.")
        return instrument

    @property
    def measure(self) -> Measure:
        return Measure(step=1.0 if hasattr(_look_up(self.name), "pmf") else None)

    @property
    def label(self) -> str:
        shown = (f"{k}={v:g}" for k, v in self.arguments.items() if (k, v) != ("loc", 0))
        return f"{self.name}({', '.join(shown)})"

    def _freeze(self, loc: Vector) -> Any:
        return _look_up(self.name)(**{**self.arguments, "loc": loc})

    def distribution(self, frame: Frame) -> Distribution:
        loc = np.full((len(frame), 1), self.arguments["loc"])
        support = WHOLE if self.measure.discrete else REAL
        return Parametric(self._freeze, loc, self.measure, support.contains)


def _look_up(name: str) -> Any:
    """The distribution of this name. The name may come from a file, so nothing else is returned."""
    from scipy import stats

    found = vars(stats).get(name)
    if not isinstance(found, stats.rv_continuous | stats.rv_discrete):
        raise InputError(_NOT_SCIPY)
    return found
