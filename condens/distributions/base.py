"""A vector of distributions, one for each row of a table."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Array, Matrix, Rows, Vector, blocks
from condens.distributions.measure import Measure
from condens.distributions.tails import Tails, between, log_between
from condens.errors import InputError, check_count
from condens.limits import MOST_VALUES, check_draws, check_length, check_result_size
from condens.observations import Observations
from condens.seeds import stream

# Below this, 1 - p has lost too many digits to stand for an upper tail.
THIN_TAIL = 1e-6
# Halvings of the bracket of a far quantile, which leave it about 13 digits.
BISECTIONS = 45
# The values computed in one step, and the points for each row, which a mixture multiplies by its
# components. They keep the working memory to a fraction of a large result's.
VALUES_AT_ONCE, POINTS_AT_ONCE = 2**22, 2**13


class Distribution(ABC):
    """A vector of n distributions, with the methods of a frozen scipy distribution.

    ``fit.predict(newdata, "distribution")`` gives one, with a distribution for each row.

    As in scipy, an argument broadcasts against the n rows along its last axis: a number gives n
    values, n numbers pair with the rows, and a column of m gives m by n. For a vector response a
    point adds one more axis, last, for its coordinates. ``d[rows]`` selects rows.

    See Also
    --------
    condens.Fit.predict : The same quantities as data frames.

    Examples
    --------
    >>> from condens import cadet
    >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
    >>> len(rows)
    2
    >>> rows.cdf([[0], [1], [2]]).shape
    (3, 2)
    """

    # A subclass implements the underscored methods on arrays of m by n, or of m by 1 when all rows
    # share their points; they may hold infinities but no NaN, and the result is m by n.

    measure: Measure
    # With a seed, it picks the stream of `rvs`. Predictions of different fits differ in it.
    stream_key: tuple[int, ...] = ()

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _take(self, rows: Vector) -> Distribution: ...

    @abstractmethod
    def _logpdf(self, y: Array) -> Array: ...

    @abstractmethod
    def mean(self) -> Array:
        """Each row's mean; rows by responses for a vector response.

        Returns
        -------
        ndarray
            It is infinite where the mean does not exist.

        See Also
        --------
        var : The variances.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.mean()
        array([2., 2.])
        """

    @abstractmethod
    def var(self) -> Array:
        """Each row's variance; rows by responses for a vector response.

        Returns
        -------
        ndarray
            It is infinite where the variance does not exist.

        See Also
        --------
        mean : The means.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.var()
        array([2., 2.])
        """

    def _cdf(self, y: Array) -> Array:
        raise NotImplementedError

    def _ppf(self, p: Array) -> Array:
        raise NotImplementedError

    def _sf(self, y: Array) -> Array:
        return 1 - self._cdf(y)

    def _tails(self, y: Array) -> Tails:
        return self.cdf(y), self.sf(y)

    def _invert(self, below: Array, above: Array) -> Array:
        """The quantile at a level that is given from both sides."""
        y = self.ppf(np.where(above > 0, np.minimum(below, 1 - THIN_TAIL), 1))
        above = np.broadcast_to(above, y.shape)
        far = (above > 0) & (above < THIN_TAIL)
        if not far.any():
            return y
        y[far] = _far_quantile(self[np.nonzero(far)[1]], y[far], above[far])
        return np.minimum(y, self.ppf(1.0))

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return self._ppf(rng.uniform(np.finfo(float).tiny, 1, (size, len(self))))

    def _margin(self, column: int) -> Distribution:
        raise InputError("Only a vector response has margins. Use this distribution as it is.")

    def margin(self, column: int) -> Distribution:
        """The distribution of one column of a vector response, by position.

        Parameters
        ----------
        column : int
            The position of the column, from 0.

        Returns
        -------
        Distribution
            That column's marginal distribution in each row.

        See Also
        --------
        condens.Fit.predict : Its ``margin=`` takes the column's name.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("cbind(a, b) ~ 1", {"a": [1.0, 2.0, 6.0], "b": [4.0, 9.0, 5.0]})
        >>> fit.predict(type="distribution").margin(1).mean().round(1)
        array([6., 6., 6.])
        """
        margin = self._margin(column)
        if not self.stream_key:
            return margin
        return margin.keyed(*self.stream_key, column % len(self.measure.margins))

    def keyed(self, *stream_key: int) -> Self:
        """The same distributions, whose draws are independent of those under any other key."""
        if stream_key == self.stream_key:
            return self
        twin = copy.copy(self)
        twin.stream_key = stream_key
        return twin

    def __getitem__(self, rows: Rows | int) -> Distribution:
        return self._take(np.atleast_1d(np.arange(len(self))[rows])).keyed(*self.stream_key)

    def __repr__(self) -> str:
        return f"<{len(self):,} predicted distributions>"

    def logpdf(self, y: ArrayLike) -> Array:
        """The log density, or the log probability at a point mass or of a discrete response.

        Parameters
        ----------
        y : float or array-like
            The points, which broadcast against the rows.

        Returns
        -------
        ndarray
            One value for each pair of a point and a row.

        See Also
        --------
        pdf : The density itself.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.logpdf(0)
        array([-2., -2.])
        """
        return self._evaluate(self._logpdf, y)

    def pdf(self, y: ArrayLike) -> Array:
        """The density, or the probability at a point mass or of a discrete response.

        Parameters
        ----------
        y : float or array-like
            The points, which broadcast against the rows.

        Returns
        -------
        ndarray
            One value for each pair of a point and a row.

        See Also
        --------
        logpdf : Its log, which does not underflow.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.pdf([0, 1]).round(3)
        array([0.135, 0.271])
        """
        return np.exp(self.logpdf(y))

    def cdf(self, y: ArrayLike) -> Array:
        """P(Y <= y).

        Parameters
        ----------
        y : float or array-like
            The points, which broadcast against the rows.

        Returns
        -------
        ndarray
            One value for each pair of a point and a row.

        See Also
        --------
        sf : Its complement.
        ppf : Its inverse.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.cdf([0, 1]).round(3)
        array([0.135, 0.406])
        """
        self._need_order()
        return np.clip(self._evaluate(self._cdf, y), 0, 1)

    def sf(self, y: ArrayLike) -> Array:
        """P(Y > y), accurate where the CDF rounds to 1.

        Parameters
        ----------
        y : float or array-like
            The points, which broadcast against the rows.

        Returns
        -------
        ndarray
            One value for each pair of a point and a row.

        See Also
        --------
        cdf : Its complement.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.sf([0, 1]).round(3)
        array([0.865, 0.594])
        """
        self._need_order()
        return np.clip(self._evaluate(self._sf, y), 0, 1)

    def ppf(self, p: ArrayLike) -> Array:
        """The smallest y with P(Y <= y) >= p. At 0 and 1, the ends of the support.

        Parameters
        ----------
        p : float or array-like
            The levels, which broadcast against the rows.

        Returns
        -------
        ndarray
            One quantile for each pair of a level and a row. It is NaN for a level outside 0 to 1.

        See Also
        --------
        cdf : Its inverse.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.ppf([0.5, 0.9])
        array([2., 4.])
        """
        self._need_order()
        p = self._points(p)
        return self._evaluate(self._ppf, np.where((p >= 0) & (p <= 1), p, np.nan))

    def mass(self, y: ArrayLike) -> Array:
        """P(Y = y), which is 0 wherever the distribution is continuous.

        Parameters
        ----------
        y : float or array-like
            The points, which broadcast against the rows.

        Returns
        -------
        ndarray
            One value for each pair of a point and a row.

        See Also
        --------
        pdf : The density where there is no point mass.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.mass([1, 1.5]).round(3)
        array([0.271, 0.   ])
        """
        self._need_order()
        y = self._points(y)
        has_mass = self.has_mass(y)
        if not has_mass.any():
            return np.zeros(np.broadcast_shapes(y.shape, (len(self),)))
        return np.where(has_mass, self.pdf(y), 0.0)

    def has_mass(self, y: Array) -> Array:
        """Whether the density at each point is a probability."""
        found = self.measure.has_mass(y)
        for atom in self.own_atoms():
            found = found | (y == atom)
        return found

    def own_atoms(self) -> Matrix:
        """The point masses that are not the measure's, as points by rows; NaN for none."""
        return np.empty((0, len(self)))

    def atoms(self) -> Matrix:
        """The measure's point masses, and under them the `own_atoms`."""
        shared = np.array(self.measure.atoms)[:, None].repeat(len(self), axis=1)
        return np.vstack([shared, self.own_atoms()])

    def rvs(self, size: int | None = None, random_state: int | np.random.Generator = 0) -> Array:
        """One draw for each row, or `size` by n draws. A factor's are its levels' positions.

        The same seed gives the same draws from one fit, and independent draws from another.

        Parameters
        ----------
        size : int, optional
            The number of draws for each row.
        random_state : int or numpy.random.Generator
            The seed, or the generator to draw from.

        Returns
        -------
        ndarray
            The draws. A vector response adds a last axis for its columns.

        See Also
        --------
        condens.Fit.simulate : Draws as a data frame.

        Examples
        --------
        >>> from condens import cadet
        >>> rows = cadet("y ~ 1", {"y": [1, 3]}, "poisson").predict(type="distribution")
        >>> rows.rvs(5).shape
        (5, 2)
        """
        if isinstance(random_state, np.random.Generator):
            rng = random_state
        else:
            rng = stream(random_state, "draws", *self.stream_key)
        if size is None:
            return self._rvs(1, rng)[0]
        check_count("size", size, 0)
        check_draws("size", size, len(self), len(self.measure.columns))
        each_draw = max(len(self), 1) * len(self.measure.columns)
        at_once = max(VALUES_AT_ONCE // each_draw, 1)
        if size <= at_once:
            return self._rvs(size, rng)
        width = len(self.measure.margins)
        draws = np.empty((size, len(self), width) if width else (size, len(self)))
        for block in blocks(size, at_once):
            draws[block] = self._rvs(len(draws[block]), rng)
        return draws

    def log_likelihood(self, observations: Observations) -> Vector:
        """Each row's log density, or its log probability of lying within its bounds.

        Either is conditional on exceeding the row's entry, if it has one.
        """
        exact = observations.is_exact
        if exact.all():
            logs = self.logpdf(observations.y)
        else:
            start, end = self._untruncated_pit_bounds(observations)
            width = np.ptp(observations.limits, axis=1)
            logs = log_between(start, end, width, lambda: self.logpdf(observations.y))
            if exact.any():
                logs = np.where(exact, self.logpdf(observations.y), logs)
        if observations.entry is None:
            return logs
        seen = self.sf(observations.entry)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(seen == 0, -np.inf, logs - np.log(seen))

    def pit_bounds(self, observations: Observations) -> tuple[Tails, Tails]:
        """The least and the greatest probability integral transform (PIT) that each row can have.

        They are P(Y < y) and P(Y <= y), or the CDF at the row's bounds; each with its complement.
        Under truncation they are conditional on exceeding the row's entry.
        """
        start, end = self._untruncated_pit_bounds(observations)
        if observations.entry is None:
            return start, end
        entry = self.cdf(observations.entry), self.sf(observations.entry)

        def given_entry(tails: Tails) -> Tails:
            seen = np.maximum(entry[1], np.finfo(float).tiny)
            below = np.where(entry[1] > 0, np.minimum(between(entry, tails) / seen, 1), 1)
            return below, np.minimum(tails[1] / seen, 1)

        return given_entry(start), given_entry(end)

    def _untruncated_pit_bounds(self, observations: Observations) -> tuple[Tails, Tails]:
        self._need_order()
        ends = observations.y[None] if observations.bounds is None else observations.bounds.T
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            below, above = np.clip(self._tails(ends), 0, 1)
        exact = observations.is_exact
        mass = np.where(exact, self.mass(observations.y), 0) if exact.any() else 0
        return (np.maximum(below[0] - mass, 0), above[0] + mass), (below[-1], above[-1])

    def pit(self, observations: Observations, uniforms: Vector) -> Tails:
        """The randomised PIT, which lies `uniforms` of the way from its least to its greatest."""
        least, greatest = self.pit_bounds(observations)
        below = (1 - uniforms) * least[0] + uniforms * greatest[0]
        above = (1 - uniforms) * least[1] + uniforms * greatest[1]
        return below, above

    def _need_order(self) -> None:
        if self.measure.margins:
            raise InputError("A vector response has no order. Choose one column, as in .margin(0).")
        if self.measure.levels:
            raise InputError(
                'A factor has no order. Its probabilities are fit.predict(type="density").'
            )

    def _points(self, points: ArrayLike) -> Array:
        """The points as floats, if they pair with the rows and the result is within the limit."""
        if isinstance(points, range):
            check_length("points", points, MOST_VALUES)
        points = np.asarray(points)
        width = len(self.measure.margins)
        if width and points.shape[-1:] != (width,):
            raise InputError(f"A point needs {width} coordinates, one for each response.")
        leading = (points.shape[:-1] if width else points.shape) or (1,)
        if len(self) != 1 and leading[-1] not in (1, len(self)):
            raise InputError(
                f"{leading[-1]:,} points do not pair with {len(self):,} distributions.\n"
                "For every point under every distribution, pass a column: points[:, None]."
            )
        check_result_size(len(self), math.prod(leading if len(self) == 1 else leading[:-1]))
        return np.asarray(points, float)

    def _evaluate(self, method: Any, points: ArrayLike) -> Array:
        """Call an underscored method on points of any shape, and keep NaN as NaN."""
        points = self._points(points)
        width = len(self.measure.margins)
        coordinates = (width,) if width else ()
        leading = points.shape[: points.ndim - len(coordinates)] or (1,)
        shape = np.broadcast_shapes(leading, (len(self),))
        if 0 in shape:
            return np.empty(shape)
        points = points.reshape(-1, 1 if len(self) == 1 else leading[-1], *coordinates)
        out = np.empty((len(points), len(self)))
        for block in blocks(len(points), min(max(VALUES_AT_ONCE // len(self), 1), POINTS_AT_ONCE)):
            missing = np.isnan(points[block])
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                values = method(np.where(missing, 0.5, points[block]))
            out[block] = np.where(missing.any(-1) if width else missing, np.nan, values)
        return out.reshape(shape)


def _far_quantile(distribution: Distribution, start: Array, above: Array) -> Array:
    """Solve sf(y) = above upwards of `start`, by doubling and then bisection."""
    step = distribution.measure.step or 0
    reach = np.maximum(start - distribution.ppf(0.5), step or np.spacing(np.abs(start)))
    low = start - step
    while (short := (distribution.sf(low + reach) > above) & (reach < 1e300)).any():
        low, reach = np.where(short, low + reach, low), np.where(short, 2 * reach, reach)
    high = low + reach
    for _ in range(BISECTIONS):
        half = (high - low) / 2
        middle = low + (np.ceil(half / step) * step if step else half)
        short = distribution.sf(middle) > above
        low, high = np.where(short, middle, low), np.where(short, high, middle)
        if (high - low <= step).all():
            break
    return high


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
