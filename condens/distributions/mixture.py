"""Each row a weighted mixture of components that the rows share."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse, special

from condens.arrays import Array, Matrix, Vector, blocks
from condens.distributions.base import Distribution
from condens.roots import invert_continuous, invert_discrete

VALUES_AT_ONCE = 500_000
# A search for quantiles copies its rows' components, this many at a time.
COMPONENTS_AT_ONCE = 2**24
# A density whose log is beyond this, either way, is near the end of the range of floats.
LARGEST_LOG = 690


def _chunks(length: int, values_each: int) -> list[slice]:
    return blocks(length, max(VALUES_AT_ONCE // max(values_each, 1), 1))


class Mixture(Distribution):
    """Row i mixes the components ``index[i]`` with ``weights[i]``, which sum to 1."""

    def __init__(self, components: Distribution, index: Matrix, weights: Matrix) -> None:
        self.components, self.index, self.weights = components, index, weights
        self.measure = components.measure

    def __len__(self) -> int:
        return len(self.index)

    def _take(self, rows: Vector) -> Mixture:
        return Mixture(self.components, self.index[rows], self.weights[rows])

    def _need_order(self) -> None:
        self.components._need_order()

    def in_use(self) -> tuple[Distribution, Matrix]:
        """The components that these rows use, and `index` as positions among them."""
        used = np.zeros(len(self.components), bool)
        used[self.index] = True
        return self.components._take(np.flatnonzero(used)), (np.cumsum(used) - 1)[self.index]

    def _each(self, method: str, points: Array) -> Iterator[tuple[slice, Array]]:
        """Yield some rows, and their components' values: points by rows by components."""
        width = self.index.shape[1]
        for rows in _chunks(len(self), len(points) * width):
            parts = self.components._take(self.index[rows].ravel())
            at = points if points.shape[1] == 1 else np.repeat(points[:, rows], width, 1)
            yield rows, getattr(parts, method)(at).reshape(len(points), -1, width)

    def _from_table(self, method: str, points: Array) -> Array | None:
        """Evaluate every row at each distinct count, if rows share enough to make that quicker."""
        if not self.measure.discrete:
            return None
        distinct, position = np.unique(points, return_inverse=True)
        # A product in the table costs about a hundredth of evaluating a component.
        each_point = len(self.in_use()[0]) + self.index.size / 100
        if len(distinct) * each_point > len(points) * self.index.size:
            return None
        table = getattr(self, method)(distinct[:, None])
        return table[position.reshape(points.shape), np.arange(len(self))]

    def _average(self, method: str, points: Array) -> Array:
        out = np.empty((len(points), len(self)))
        if points.shape[1] > 1:
            looked_up = self._from_table(method, points)
            if looked_up is not None:
                return looked_up
            for rows, values in self._each(method, points):
                out[:, rows] = np.einsum("mnc,nc->mn", values, self.weights[rows])
            return out
        parts, index = self.in_use()
        starts = np.arange(len(self) + 1) * index.shape[1]
        weights = sparse.csr_array((self.weights.ravel(), index.ravel(), starts))
        for some in _chunks(len(points), len(parts)):
            out[some] = (weights @ getattr(parts, method)(points[some]).T).T
        return out

    def _cdf(self, y: Array) -> Array:
        return self._average("_cdf", y)

    def _sf(self, y: Array) -> Array:
        return self._average("_sf", y)

    def _logpdf(self, y: Array) -> Array:
        if y.shape[1] > 1 or len(self) == 1:
            looked_up = self._from_table("_logpdf", y) if len(self) > 1 else None
            return self._log_sum(y) if looked_up is None else looked_up
        out = np.log(self._average("pdf", y))
        # Only where densities leave the range of floats is it worth going row by row in logs.
        lost = np.abs(out) > LARGEST_LOG
        points, rows = np.flatnonzero(lost.any(1)), np.flatnonzero(lost.any(0))
        if len(points):
            out[np.ix_(points, rows)] = self._take(rows)._log_sum(y[points])
        return out

    def _log_sum(self, y: Array) -> Array:
        out = np.empty((len(y), len(self)))
        for rows, values in self._each("_logpdf", y):
            out[:, rows] = special.logsumexp(values + np.log(self.weights[rows]), -1)
        return out

    def _ppf(self, p: Array) -> Array:
        # A mixture's quantile lies between those of its components.
        low, high = np.empty((2, len(p), len(self)))
        if p.shape[1] == 1:
            parts, index = self.in_use()
            for i in range(len(p)):
                values = parts._ppf(p[[i]])[0][index]
                low[i], high[i] = values.min(1), values.max(1)
        else:
            for rows, values in self._each("_ppf", p):
                low[:, rows], high[:, rows] = values.min(-1), values.max(-1)
        p = np.broadcast_to(p, low.shape)
        out = np.where(p == 1, high, low)
        unsettled = (p > 0) & (p < 1) & (low < high)
        for atom in self.measure.atoms:
            # A search would end beside the CDF's jump, and not on it.
            top = self.cdf(atom)
            at_atom = unsettled & (p <= top) & (p > top - self.mass(atom))
            out[at_atom], unsettled = atom, unsettled & ~at_atom
        row = np.nonzero(unsettled)[1]

        def cdf(y: Vector, which: Vector) -> Vector:
            values = np.empty(len(y))
            for some in blocks(len(y), max(COMPONENTS_AT_ONCE // self.index.shape[1], 1)):
                values[some] = self._take(row[which[some]])._cdf(y[None, some])[0]
            return values

        p, low, high = p[unsettled], low[unsettled], high[unsettled]
        step, origin = self.measure.step, self.measure.origin
        if step is None:
            out[unsettled] = invert_continuous(cdf, p, low, high)
            return out
        first, last = np.rint(self.measure.steps(low)), np.rint(self.measure.steps(high))
        steps = invert_discrete(lambda k, which: cdf(origin + step * k, which), p, first, last)
        out[unsettled] = origin + step * steps
        return out

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        picks = np.empty((size, len(self)), int)
        below = np.cumsum(self.weights, 1)[:, :-1]
        for draws in _chunks(size, self.index.size):
            column = (rng.random((*picks[draws].shape, 1)) >= below).sum(-1)
            picks[draws] = self.index[np.arange(len(self)), column]
        drawn = self.components._take(picks.ravel())._rvs(1, rng)[0]
        return drawn.reshape(*picks.shape, *drawn.shape[1:])

    def weigh(self, values: Array) -> Array:
        """Each row's average of values that are rows by components."""
        weights = self.weights.reshape(self.weights.shape + (1,) * (values.ndim - 2))
        return (weights * np.where(weights > 0, values, 0)).sum(1)

    def component_means(self) -> Array:
        parts, index = self.in_use()
        return parts.mean()[index]

    def mean(self) -> Array:
        return self.weigh(self.component_means())

    def var(self) -> Array:
        parts, index = self.in_use()
        means = parts.mean()[index]
        mean = self.weigh(means)
        with np.errstate(invalid="ignore"):
            spread = self.weigh(parts.var()[index] + (means - mean[:, None]) ** 2)
        return np.where(np.isinf(mean), np.inf, spread)

    def _margin(self, column: int) -> Mixture:
        return Mixture(self.components.margin(column), self.index, self.weights)
