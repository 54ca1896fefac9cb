"""The regressions fitted to the nodes of trees, and the distributions that they give to rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Distribution
from condens.distributions.mixture import Mixture
from condens.families.location import Location
from condens.models.cadet.leaves import Leaves, RowLeaves
from condens.models.cadet.regression.monotone import MeanScale
from condens.models.cadet.regression.regressors import Regressors

PAIRS_AT_ONCE = 1_000_000
# On a log or logit scale, a leaf's linear predictor goes at most this far beyond those of its own
# rows; otherwise, as far as those of all leaves span. A slope from a leaf that lacks a regressor's
# large values could else explode at them.
BEYOND_ITS_ROWS = 1.5
# No log is beyond this, so that a mean and a variance stay within the range of floats.
LARGEST_LOG = 300.0


@dataclass(frozen=True)
class RegressionLeaves(Leaves):
    """`parameters` are those of a row at the node's mean linear predictor.

    Attributes
    ----------
    values
        Nodes by their coefficients, of the fitted columns, and their other parameters, linked.
    estimator
        Each node's `Estimator`.
    effective_parameters
        The number of parameters that each node estimates for itself, less what a ridge takes.
    seen
        Nodes by the least and the greatest linear predictor of their own rows.
    adds_offset
        Whether an offset is added to the location, as in R's glm. If not, the family applies it.
    shift
        What a forest adds to every row's coordinates. It moves only the spread.
    mean_scale
        As in `Fitter`.
    """

    location: Location = field(kw_only=True)
    regressors: Regressors = field(kw_only=True)
    values: Matrix = field(kw_only=True)
    estimator: Vector = field(kw_only=True)
    effective_parameters: Vector = field(kw_only=True)
    seen: Matrix = field(kw_only=True)
    adds_offset: bool = field(kw_only=True)
    shift: Vector = field(kw_only=True)
    mean_scale: MeanScale | None = field(kw_only=True)

    @property
    def n_free(self) -> Vector:
        return self.effective_parameters

    @property
    def coefficients(self) -> Matrix:
        """Nodes by the intercept and the columns of the user's model matrix."""
        regressors = self.regressors
        return self.values[:, : regressors.n_columns] @ regressors.to_user_units.T

    def levels(self, x: Matrix, rows: Vector, nodes: Vector) -> Matrix:
        """The coordinates of each of `rows` of a routing matrix in its node, with no offset.

        If the mean is held monotone, the first is the level, which a forest can average.
        """
        from condens.trees.linear import linear_predictors

        fitted = self.regressors.matrix(x)
        coefficients, others = np.hsplit(self.values, [self.regressors.n_columns])
        location = linear_predictors(fitted, rows, nodes, coefficients)
        # Only the part within the range of all training rows is limited. A trend goes on.
        inside = linear_predictors(np.clip(fitted, *self.regressors.box), rows, nodes, coefficients)
        location += np.clip(inside, *self.reach[nodes].T) - inside
        return np.column_stack([location + self.excess[nodes], others[nodes]])

    @cached_property
    def excess(self) -> Vector:
        if self.mean_scale is None:
            return np.zeros(len(self.n))
        return self.mean_scale.excess(self.values[:, self.regressors.n_columns :])

    @cached_property
    def reach(self) -> Matrix:
        """Nodes by the limits of their linear predictors. The root of all rows has none."""
        margin = np.ptp(self.seen) if self.location.scale == "identity" else BEYOND_ITS_ROWS
        reach = self.seen + margin * np.array([-1, 1])
        if self.regressors.is_monotone:
            # Limits that differed between leaves could put them out of order.
            levels = reach + self.excess[:, None]
            reach = [levels.min(), levels.max()] - self.excess[:, None]
        reach[0] = -np.inf, np.inf
        return reach

    def at_levels(self, levels: Matrix, exposure: Vector | None) -> RowLeaves:
        """A distribution for each row of `levels`."""
        coordinates = levels + self.shift
        if self.mean_scale is not None:
            excess = self.mean_scale.excess(coordinates[:, 1:])
            # A shift that would make a row's mean infinite is not made.
            if (no_mean := ~np.isfinite(excess)).any():
                coordinates[no_mean] = levels[no_mean]
                excess[no_mean] = self.mean_scale.excess(levels[no_mean, 1:])
            coordinates[:, 0] -= excess
        if self.adds_offset and exposure is not None:
            coordinates[:, 0] += np.log(exposure)
            exposure = None
        if self.location.scale != "identity":
            coordinates[:, 0] = np.clip(coordinates[:, 0], -LARGEST_LOG, LARGEST_LOG)
        count = len(levels)
        of_rows = _OfRows(
            families=self.families,
            measure=self.measure,
            chosen=np.zeros(count, int),
            parameters=self.location.table(coordinates),
            n=np.ones(count),
            cost=np.zeros(count),
            tied=np.zeros(count, bool),
            shrunk=np.zeros(count, bool),
        )
        return RowLeaves(of_rows, np.arange(count), exposure)

    def for_rows(
        self, x: Matrix, rows: Vector, nodes: Vector, exposure: Vector | None
    ) -> RowLeaves:
        return self.at_levels(self.levels(x, rows, nodes), exposure)

    def averaged(self, x: Matrix, nodes: Matrix, votes: Matrix) -> Matrix:
        """For each row, the mean `levels` of the nodes that have a vote.

        Rates, means and probabilities are averaged off their links, so that totals are kept.
        """
        others = [link if link == "logit" else "identity" for link in self.location.others.values()]
        parts, links = [], [self.location.link, *others]
        for block in blocks(len(x), max(PAIRS_AT_ONCE // nodes.shape[1], 1)):
            counts = votes[block].sum(axis=1)
            rows = np.repeat(np.arange(len(counts)), counts)
            levels = self.levels(x[block], rows, nodes[block][votes[block]])
            pairs = zip(levels.T, links, strict=True)
            parts.append(np.column_stack([_means(own, link, counts) for own, link in pairs]))
        return np.vstack([np.empty((0, len(self.shift))), *parts])

    def mixture(
        self, x: Matrix, nodes: Matrix, weights: Matrix, exposure: Vector | None
    ) -> Distribution:
        rows = np.repeat(np.arange(len(x)), nodes.shape[1])
        own = self.for_rows(x, rows, nodes.ravel(), None if exposure is None else exposure[rows])
        return Mixture(own.predict(), own.nodes.reshape(nodes.shape), weights)

    @property
    def root_weight(self) -> Vector:
        return np.zeros(len(self.n))


def _means(linked: Vector, link: str, counts: Vector) -> Vector:
    """The link of the mean, off that link, of each run of so many values."""
    starts = counts.cumsum() - counts
    if link == "identity":
        return np.add.reduceat(linked, starts) / counts
    if link == "log":
        return np.logaddexp.reduceat(linked, starts) - np.log(counts)
    of_one, of_zero = (_means(special.log_expit(each), "log", counts) for each in (linked, -linked))
    return of_one - of_zero


class _OfRows(Leaves):
    """One entry for each row. None is a root, and none needs a pseudo-row from one."""

    @property
    def root_weight(self) -> Vector:
        return np.zeros(len(self.n))
