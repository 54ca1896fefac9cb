"""The part of a family that every family has: a density, with a link for each parameter."""

from __future__ import annotations

from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Parametric
from condens.distributions.base import THIN_TAIL
from condens.distributions.parametric import ScipyFrozen
from condens.families.support import REAL


class Density:
    """A parametric density. `Family` describes its attributes."""

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    takes_exposure: ClassVar[bool] = False
    takes_trials: ClassVar[bool] = False
    # Typed as Any because a family may also define them as properties.
    parameters: Any = ()
    links: Any = ()
    support: Any = REAL
    fixed: Any = ()
    like_mean: Any = None
    ranges: Any = MappingProxyType({})

    def __init_subclass__(cls) -> None:
        """A class that changes the distribution does not inherit the formulas of the old one."""
        super().__init_subclass__()
        if hasattr(cls, "quantile") and hasattr(cls, "moments"):
            return  # a `ClosedForm` builds its distribution from the formulas
        for formula in ("log_density", "log_survival"):
            related = {formula, "distribution", "distributions"}
            latest = next(vars(each) for each in cls.__mro__ if related & vars(each).keys())
            if formula not in latest and getattr(cls, formula) is not getattr(Density, formula):
                setattr(cls, formula, getattr(Density, formula))

    def distribution(self, *parameters: Any, **named: Any) -> ScipyFrozen:
        """A frozen scipy distribution with these parameters, which are arrays."""
        raise NotImplementedError(f"{type(self).__name__} must define distribution().")

    def distributions(self, parameters: Matrix) -> Distribution:
        """One distribution for each row of parameters, as every model and score takes them."""
        support = self.support
        return Parametric(self.distribution, parameters, support.measure, support.contains)

    def log_density(self, y: Vector, *parameters: Any, **named: Any) -> Vector:
        """The log density at points of the support. Each parameter has one value, or one a point.

        A tree without sufficient statistics spends its time here and in `log_survival`, so a
        formula in NumPy can make it several times as fast as `distribution` does.
        """
        return self._at(y, parameters).logpdf(y)

    def log_survival(self, y: Vector, *parameters: Any, **named: Any) -> Vector:
        """log P(Y > y) at any finite points, with its digits both near 0 and far below."""
        distribution = self._at(y, parameters)
        above = distribution.sf(y)
        logs, low = np.log(above), np.flatnonzero(above > 1 - THIN_TAIL)
        if len(low):
            logs[low] = np.log1p(-distribution[low].cdf(y[low]))
        return logs

    def _at(self, y: Vector, parameters: tuple[Vector, ...]) -> Distribution:
        return self.distributions(np.column_stack(np.broadcast_arrays(y, *parameters)[1:]))

    def start(self, y: Vector) -> Vector | None:
        """Parameters from which to search for the MLE, given recorded values in the support."""
        return None

    @property
    def given(self) -> dict[str, float]:
        """The `fixed` parameters that an option gives."""
        options = self.options()
        return {name: options[name] for name in self.fixed if options.get(name) is not None}

    @property
    def shared_parameters(self) -> tuple[str, ...]:
        """The other `fixed` parameters, of which all leaves share one estimate."""
        given = self.given
        return tuple(name for name in self.fixed if name not in given)

    def on_boundary(self, parameters: Matrix) -> Array | bool:
        """Which rows of parameters give density 0 to a response that the family allows."""
        return False

    def exposed(self, parameters: Matrix, exposure: Vector) -> Matrix:
        """The parameters of rows with this exposure, from those for an exposure of 1."""
        return parameters * exposure[:, None]

    def standard_errors(self, parameters: Matrix, n: Vector) -> Matrix | None:
        """Standard errors in closed form, where the likelihood's curvature does not give them."""
        return None

    def influences(self, y: Array) -> Matrix | None:
        """Rows by parameters, if the MLE is their weighted mean and the curvature is of no use."""
        return None

    def options(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def n_free(self) -> int:
        """The number of parameters that a leaf estimates."""
        return len(self.parameters) - len(self.fixed)

    @property
    def label(self) -> str:
        """The name in reports, with any option that is a number."""
        numbers = [f"{k}={v:g}" for k, v in self.options().items() if isinstance(v, float)]
        return f"{self.name}({', '.join(numbers)})" if numbers else self.name

    def __repr__(self) -> str:
        options = self.options().items()
        given = (f"{k}={v!r}" for k, v in options if v is not False and v not in (None, ()))
        return f"{type(self).__name__}({', '.join(given)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)
