"""A vector of distributions, one for each row of a table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Array, Rows, Vector
from condens.errors import InputError
from condens.seeds import stream
from condens.state import stored


@stored("measure")
class Measure:
    """What a density is taken with respect to. Log densities compare only on equal measures.

    Attributes
    ----------
    step, origin
        With a step, the response is discrete on ``origin + k * step`` and every density is a
        probability. Without one, a density is per unit of length.
    atoms
        The points of an otherwise continuous response whose density is a probability.
    period
        The length of the circle, for an angle.
    levels
        The number of levels of a factor, which are coded 0, 1, ... with a step of 1.
    margins
        The measure of each column of a vector response.
    simplex
        Whether the columns sum to 1, so that the density is that of all but the last.
    """

    step: float | None = None
    origin: float = 0.0
    atoms: tuple[float, ...] = ()
    period: float | None = None
    levels: int = 0
    margins: tuple[Measure, ...] = ()
    simplex: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    @property
    def discrete(self) -> bool:
        return self.step is not None

    @property
    def ordered(self) -> bool:
        """Whether the response is one number, so that it has a CDF and quantiles."""
        return not (self.levels or self.margins)


class Distribution(ABC):
    """A vector of n distributions, with the methods of a frozen scipy distribution.

    As in scipy, an argument broadcasts against the n rows along its last axis: a number gives n
    values, n numbers pair with the rows, and a column of m gives m by n. For a vector response a
    point adds one more axis, last, for its coordinates. ``d[rows]`` selects rows.

    A subclass implements the underscored methods on arrays of m by n, or of m by 1 when all rows
    share their points; they may hold infinities but no NaN, and the result is m by n.
    """

    measure: Measure

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _take(self, rows: Vector) -> Distribution: ...

    @abstractmethod
    def _logpdf(self, y: Array) -> Array: ...

    @abstractmethod
    def mean(self) -> Array:
        """Each row's mean; rows by responses for a vector response."""

    @abstractmethod
    def var(self) -> Array:
        """Each row's variance; rows by responses for a vector response."""

    def _cdf(self, y: Array) -> Array:
        raise NotImplementedError

    def _ppf(self, p: Array) -> Array:
        raise NotImplementedError

    def _sf(self, y: Array) -> Array:
        return 1 - self._cdf(y)

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return self._ppf(rng.uniform(np.finfo(float).tiny, 1, (size, len(self))))

    def margin(self, column: int) -> Distribution:
        """The distribution of one column of a vector response, by position."""
        raise InputError("Only a vector response has margins. Leave out margin=.")

    def _wrap(self, y: Vector) -> Vector:
        """Each row's observation as its CDF counts it: for an angle, in the turn about the mean."""
        if not (period := self.measure.period):
            return y
        return y - period * np.round((y - self.mean()) / period)

    def __getitem__(self, rows: Rows | int) -> Distribution:
        return self._take(np.atleast_1d(np.arange(len(self))[rows]))

    def __repr__(self) -> str:
        return f"<{len(self):,} predicted distributions>"

    def logpdf(self, y: ArrayLike) -> Array:
        """The log density, or the log probability at a point mass or of a discrete response."""
        return self._evaluate(self._logpdf, y)

    def pdf(self, y: ArrayLike) -> Array:
        """The density, or the probability at a point mass or of a discrete response."""
        return np.exp(self.logpdf(y))

    def cdf(self, y: ArrayLike) -> Array:
        """P(Y <= y)."""
        self._need_order()
        return np.clip(self._evaluate(self._cdf, y), 0, 1)

    def sf(self, y: ArrayLike) -> Array:
        """P(Y > y), accurate where the CDF rounds to 1."""
        self._need_order()
        return np.clip(self._evaluate(self._sf, y), 0, 1)

    def ppf(self, p: ArrayLike) -> Array:
        """The smallest y with P(Y <= y) >= p. At 0 and 1, the ends of the support."""
        self._need_order()
        p = np.asarray(p, float)
        return self._evaluate(self._ppf, np.where((p >= 0) & (p <= 1), p, np.nan))

    def mass(self, y: ArrayLike) -> Array:
        """P(Y = y), which is 0 wherever the distribution is continuous."""
        self._need_order()
        y = np.asarray(y, float)
        has_mass = self.measure.discrete | np.isin(y, self.measure.atoms)
        if not has_mass.any():
            return np.zeros(np.broadcast_shapes(y.shape, (len(self),)))
        return np.where(has_mass, self.pdf(y), 0.0)

    def rvs(self, size: int | None = None, random_state: int | np.random.Generator = 0) -> Array:
        """One draw for each row, or `size` by n draws. A factor's are its levels' positions."""
        given = random_state
        rng = given if isinstance(given, np.random.Generator) else stream(given, "draws")
        return self._rvs(1, rng)[0] if size is None else self._rvs(size, rng)

    def _need_order(self) -> None:
        if self.measure.margins:
            raise InputError("A vector response has no order. Choose one column with margin=.")
        if self.measure.levels:
            raise InputError('A factor has no order. Use type="density" for its probabilities.')

    def _evaluate(self, method: Any, points: ArrayLike) -> Array:
        """Call an underscored method on points of any shape, and keep NaN as NaN."""
        width = len(self.measure.margins)
        tail = (width,) if width else ()
        points = np.asarray(points, float)
        lead = points.shape[: points.ndim - len(tail)] or (1,)
        if points.shape[points.ndim - len(tail) :] != tail:
            raise InputError(f"A point needs {width} coordinates, one for each response.")
        if len(self) != 1 and lead[-1] not in (1, len(self)):
            raise InputError(
                f"{lead[-1]:,} points do not pair with {len(self):,} distributions.\n"
                "For every point under every distribution, pass a column: points[:, None]."
            )
        shape = np.broadcast_shapes(lead, (len(self),))
        if 0 in shape:
            return np.empty(shape)
        points = points.reshape(-1, 1 if len(self) == 1 else lead[-1], *tail)
        missing = np.isnan(points)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            values = method(np.where(missing, 0.5, points))
        return np.where(missing.any(-1) if width else missing, np.nan, values).reshape(shape)


class Forwarding(Distribution):
    """A distribution that hands every evaluation at points to others, in one way."""

    @abstractmethod
    def _at(self, method: str, points: Array) -> Array:
        """Call the underscored method of this name on the distributions that hold the rows."""

    def _logpdf(self, y: Array) -> Array:
        return self._at("_logpdf", y)

    def _cdf(self, y: Array) -> Array:
        return self._at("_cdf", y)

    def _sf(self, y: Array) -> Array:
        return self._at("_sf", y)

    def _ppf(self, p: Array) -> Array:
        return self._at("_ppf", p)
