"""The joint distribution of a vector, one column at a time by the chain rule."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector, blocks
from condens.distributions.base import Distribution, Forwarding
from condens.distributions.joint import Joint
from condens.distributions.measure import Measure
from condens.distributions.mixture import Mixture

# next_column(rows, earlier) is its distribution in these rows, given the columns before it.
NextColumn = Callable[[Vector, Matrix], Distribution]

CASES_AT_ONCE = 8192
# The second margin mixes over these quantiles of the first column, and later margins over this many
# quasi-random points of the columns before them.
SECOND_LEVELS = special.ndtr(np.linspace(-3.9, 3.9, 40))[:, None]
LATER_POINTS = 128
# A margin keeps its components up to this number, and otherwise predicts them again in blocks.
COMPONENTS_AT_ONCE = 2**15
# Selecting this fraction of a margin's rows makes it keep the components of all.
MANY_ROWS = 1 / 8


class Chain(Joint):
    """`rows` are the numbers by which `next_column` knows these rows.

    The first margin is exact. A later one mixes its column's distribution over fixed points of the
    columns before it, and so agrees with the joint density as closely as that quadrature allows.
    """

    def __init__(self, next_column: NextColumn, rows: Vector, measure: Measure) -> None:
        self.next_column, self.rows, self.measure = next_column, rows, measure

    def __len__(self) -> int:
        return len(self.rows)

    def _take(self, rows: Vector) -> Chain:
        return Chain(self.next_column, self.rows[rows], self.measure)

    def _apply(self, method: str, earlier: Array, points: Array) -> Array:
        """Call the next column's `method` at m by n points, predicting each distinct case once."""
        rows = np.broadcast_to(self.rows, points.shape).ravel()
        # A case is a row with values of the earlier columns. Sorting brings equal ones together.
        cases = np.column_stack([rows, earlier.reshape(len(rows), earlier.shape[-1])])
        order = np.lexsort(cases.T)
        cases, sorted_points = cases[order], points.ravel()[order]
        is_new = np.r_[True, (cases[1:] != cases[:-1]).any(axis=1)]
        distinct, case_of_point = cases[is_new], np.cumsum(is_new) - 1

        out = np.empty(len(rows))
        for block in blocks(len(distinct), CASES_AT_ONCE):
            predicted = self.next_column(distinct[block, 0].astype(int), distinct[block, 1:])
            own = np.arange(*np.searchsorted(case_of_point, [block.start, block.stop]))
            for some in blocks(len(own), CASES_AT_ONCE):
                paired = predicted._take(case_of_point[own[some]] - block.start)
                out[order[own[some]]] = getattr(paired, method)(sorted_points[own[some]])
        return out.reshape(points.shape)

    def _logpdf(self, y: Array) -> Array:
        y = np.broadcast_to(y, (len(y), len(self), y.shape[-1]))
        total = np.zeros(y.shape[:2])
        for j in range(y.shape[-1]):
            total += self._apply("logpdf", y[..., :j], y[..., j])
        return total

    def _quantiles(self, levels: Array) -> Array:
        """Map levels, m by n by columns, to points: each column's quantile given those before."""
        points = np.empty(levels.shape)
        for j in range(levels.shape[-1]):
            points[..., j] = self._apply("ppf", points[..., :j], levels[..., j])
        return points

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        shape = size, len(self), len(self.measure.margins)
        return self._quantiles(rng.uniform(np.finfo(float).tiny, 1, shape))

    def _margin(self, column: int) -> Distribution:
        if column == 0:
            return self.next_column(self.rows, np.empty((len(self), 0)))
        return ChainMargin(self, column)

    def mixture(self, column: int) -> Mixture:
        """A later column's margin, with all its components at hand."""
        if column == 1:
            first = self.margin(0)
            points = first.ppf(SECOND_LEVELS)
            # Each point stands for all that is nearest to it, which is exact on a lattice.
            below = first.cdf((points[1:] + points[:-1]) / 2)
            weights, points = np.diff(below, axis=0, prepend=0, append=1).clip(0), points[..., None]
        else:
            from scipy.stats import qmc

            levels = qmc.Sobol(column, scramble=False).random(LATER_POINTS) + 0.5 / LATER_POINTS
            points = self._quantiles(np.repeat(levels[:, None], len(self), axis=1))
            weights = np.full(points.shape[:2], 1 / LATER_POINTS)
        earlier = points.swapaxes(0, 1).reshape(-1, column)
        components = self.next_column(np.repeat(self.rows, len(points)), earlier)
        return Mixture(components, np.arange(len(earlier)).reshape(len(self), -1), weights.T)


class ChainMargin(Forwarding):
    """A later column of a chain. Its components are kept if few, and else predicted in blocks."""

    def __init__(self, chain: Chain, column: int, known: Mixture | None = None) -> None:
        self.chain, self.column, self.known = chain, column, known
        self.measure = chain.measure.margins[column]
        self.most_rows = COMPONENTS_AT_ONCE // (len(SECOND_LEVELS) if column == 1 else LATER_POINTS)

    @cached_property
    def _whole(self) -> Mixture | None:
        if self.known is None and 0 < len(self) <= self.most_rows:
            return self.chain.mixture(self.column)
        return self.known

    def __len__(self) -> int:
        return len(self.chain)

    def _take(self, rows: Vector) -> ChainMargin:
        # A caller that takes many of the rows will be back for the others.
        worth_keeping = len(rows) >= MANY_ROWS * len(self) or "_whole" in vars(self)
        whole = self._whole if worth_keeping else self.known
        part = None if whole is None else whole._take(rows)
        return ChainMargin(self.chain._take(rows), self.column, part)

    def each(self, values: Callable[[Mixture, slice], Array]) -> Array:
        """Join ``values(mixture, rows)`` over blocks of rows, along the last axis."""
        if self._whole is not None:
            return values(self._whole, slice(None))
        parts = [
            values(self.chain._take(np.arange(len(self))[rows]).mixture(self.column), rows)
            for rows in blocks(len(self), self.most_rows)
        ]
        return np.concatenate(parts or [np.empty(0)], axis=-1)

    def _at(self, method: str, points: Array) -> Array:
        shared = points.shape[1] == 1
        return self.each(
            lambda part, rows: getattr(part, method)(points if shared else points[:, rows])
        )

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return self.chain._rvs(size, rng)[..., self.column]

    def mean(self) -> Array:
        return self.each(lambda part, _: part.mean())

    def var(self) -> Array:
        return self.each(lambda part, _: part.var())
