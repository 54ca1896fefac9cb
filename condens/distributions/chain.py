"""The joint distribution of a vector, one column at a time by the chain rule."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution, Forwarding, Measure
from condens.distributions.mixture import Mixture

# link(rows, earlier) is the law of the next column, for these rows and values of those before it.
Link = Callable[[Vector, Matrix], Distribution]

AT_ONCE = 8192
SECOND_LEVELS = special.ndtr(np.linspace(-3.9, 3.9, 40))[:, None]
LATER_POINTS = 128
MOST_COMPONENTS = 2**15


class Chain(Distribution):
    """`rows` are the numbers by which `link` knows these rows.

    The first margin is exact. A later one mixes its column's law over fixed points of the columns
    before it, and so agrees with the joint density as closely as that quadrature allows.
    """

    def __init__(self, link: Link, rows: Vector, measure: Measure) -> None:
        self.link, self.rows, self.measure = link, rows, measure

    def __len__(self) -> int:
        return len(self.rows)

    def _take(self, rows: Vector) -> Chain:
        return Chain(self.link, self.rows[rows], self.measure)

    def _apply(self, method: str, earlier: Array, points: Array) -> Array:
        """Call the next column's `method` at m by n points, predicting each distinct case once."""
        rows = np.broadcast_to(self.rows, points.shape).ravel()
        cases = np.column_stack([rows, earlier.reshape(len(rows), earlier.shape[-1])])
        order = np.lexsort(cases.T)
        cases, flat, out = cases[order], points.ravel(), np.empty(len(rows))
        new = np.r_[True, (cases[1:] != cases[:-1]).any(axis=1)]
        distinct, case = cases[new], np.cumsum(new) - 1
        for first in range(0, len(distinct), AT_ONCE):
            some = distinct[first : first + AT_ONCE]
            law = self.link(some[:, 0].astype(int), some[:, 1:])
            start, stop = np.searchsorted(case, [first, first + AT_ONCE])
            for low in range(start, stop, AT_ONCE):
                at = slice(low, min(low + AT_ONCE, stop))
                out[order[at]] = getattr(law._take(case[at] - first), method)(flat[order[at]])
        return out.reshape(points.shape)

    def _logpdf(self, y: Array) -> Array:
        y = np.broadcast_to(y, (len(y), len(self), y.shape[-1]))
        return sum(self._apply("logpdf", y[..., :j], y[..., j]) for j in range(y.shape[-1]))  # type: ignore[return-value]

    def _quantiles(self, levels: Array) -> Array:
        """Map levels, m by n by columns, to points: each column's quantile given those before."""
        points = np.empty(levels.shape)
        for j in range(levels.shape[-1]):
            points[..., j] = self._apply("ppf", points[..., :j], levels[..., j])
        return points

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        shape = size, len(self), len(self.measure.margins)
        return self._quantiles(rng.uniform(np.finfo(float).tiny, 1, shape))

    def margin(self, column: int) -> Distribution:
        if column == 0:
            return self.link(self.rows, np.empty((len(self), 0)))
        return Margin(self, column)

    def mixture(self, column: int) -> Mixture:
        """A later column's margin, with all its components at hand."""
        if column == 1:
            first = self.margin(0)
            points = first.ppf(SECOND_LEVELS)
            # Each point stands for all that is nearest to it, which is exact for a discrete law.
            below = first.cdf((points[1:] + points[:-1]) / 2)
            weights, points = np.diff(below, axis=0, prepend=0, append=1).clip(0), points[..., None]
        else:
            from scipy.stats import qmc

            levels = qmc.Sobol(column, scramble=False).random(LATER_POINTS) + 0.5 / LATER_POINTS
            points = self._quantiles(np.repeat(levels[:, None], len(self), axis=1))
            weights = np.full(points.shape[:2], 1 / LATER_POINTS)
        earlier = points.swapaxes(0, 1).reshape(-1, column)
        components = self.link(np.repeat(self.rows, len(points)), earlier)
        return Mixture(components, np.arange(len(earlier)).reshape(len(self), -1), weights.T)

    def mean(self) -> Array:
        return np.column_stack([self.margin(j).mean() for j in range(len(self.measure.margins))])

    def var(self) -> Array:
        return np.column_stack([self.margin(j).var() for j in range(len(self.measure.margins))])


class Margin(Forwarding):
    """A later column of a chain. Its components are kept if few, and else predicted in blocks."""

    def __init__(self, chain: Chain, column: int, whole: Mixture | None = None) -> None:
        self.chain, self.column, self.whole = chain, column, whole
        self.measure = chain.measure.margins[column]
        self.block = MOST_COMPONENTS // (len(SECOND_LEVELS) if column == 1 else LATER_POINTS)

    def _keep(self) -> None:
        if self.whole is None and 0 < len(self) <= self.block:
            self.whole = self.chain.mixture(self.column)

    def __len__(self) -> int:
        return len(self.chain)

    def _take(self, rows: Vector) -> Margin:
        if 8 * len(rows) >= len(self):
            self._keep()  # a caller that takes many of the rows will be back for them
        whole = None if self.whole is None else self.whole._take(rows)
        return Margin(self.chain._take(rows), self.column, whole)

    def _each(self, values: Callable[[Mixture, slice], Array]) -> Array:
        self._keep()
        if self.whole is not None:
            return values(self.whole, slice(None))
        blocks = [slice(start, start + self.block) for start in range(0, len(self), self.block)]
        parts = [
            values(self.chain._take(np.arange(len(self))[rows]).mixture(self.column), rows)
            for rows in blocks
        ]
        return np.concatenate(parts or [np.empty(0)], axis=-1)

    def _at(self, method: str, points: Array) -> Array:
        shared = points.shape[1] == 1
        return self._each(
            lambda part, rows: getattr(part, method)(points if shared else points[:, rows])
        )

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return self.chain._rvs(size, rng)[..., self.column]

    def mean(self) -> Array:
        return self._each(lambda part, _: part.mean())

    def var(self) -> Array:
        return self._each(lambda part, _: part.var())
