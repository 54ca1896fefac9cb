"""Fitting the regressions of roots, and of children given their parents'."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.newton import LARGEST_UNIT, WIDENINGS
from condens.models.cadet.regression.derivatives import LOCATION
from condens.models.cadet.regression.estimators import Estimator, Estimators, NodeFits
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.regression.monotone import Cuts, Faces
from condens.models.cadet.regression.newton import Point, Prior
from condens.models.cadet.regression.within_faces import within_faces

# A root with fewer events than this for each slope gets a ridge: the usual rule of thumb.
EVENTS_A_SLOPE = 10
# A ridge and the other parameters are estimated in turn this many times; in a child, once.
ROUNDS_AT_A_ROOT = 6

# If a column's variance in a child, given the earlier ones, is above 0 but below this fraction of
# that in all rows, the child has no MLE that a new row could trust.
LEAST_VARIANCE_IN_A_LEAF = 1e-6


class Fitter(Estimators):
    """Which estimate each node gets."""

    def roots(
        self, likelihood: NodeLikelihood, start: Point, width: int, others: list[int]
    ) -> NodeFits:
        """Estimate `width` coefficients and these other parameters, by MLE if that will do."""
        count, search = likelihood.n_groups, self.search(width, others)
        start = self._covering(likelihood, start)
        fits = self._unfitted(likelihood, start)
        aliased = self._aliased(likelihood, start, width)
        n_slopes = (~aliased[:, 1:width]).sum(axis=1)
        is_few = self.shrink & (likelihood.events < EVENTS_A_SLOPE * n_slopes)
        is_few |= self._is_saturated(likelihood, n_slopes + 1, others) & (n_slopes > 0)
        estimator = np.where(is_few, Estimator.FEW_ROWS, Estimator.NO_MLE)

        has_mle = np.zeros(count, bool)
        if (tried := ~is_few).any():
            from_start = replace(start, held=aliased).take(tried)
            own = replace(search, needs_a_peak=[LOCATION])
            mle, has_mle[tried] = self.mle(
                likelihood.only(tried), fits.take(tried), from_start, own
            )
            fits = fits.put(tried, mle)
        if (rest := ~has_mle).any():
            own_likelihood = likelihood.only(rest)
            found = self._unfitted(own_likelihood, start.take(rest))
            for _ in range(ROUNDS_AT_A_ROOT):
                found = self.shrunk(own_likelihood, found, search, is_root=True)
                found = self._measured(own_likelihood, found)
            fits = fits.put(rest, replace(found, estimator=estimator[rest]))
        return self._measured(likelihood, fits)

    def root_given(self, likelihood: NodeLikelihood, roots: NodeFits, values: Matrix) -> NodeFits:
        """The roots' own parameters again, at the shared ones of these values."""
        search = self.search(self.n_local, self.free)
        start = self._covering(likelihood, replace(roots.point, values=values))
        is_ridge = roots.estimator != Estimator.MLE
        found, _ = self.signed(likelihood, start, roots.prior, replace(search, others=[]))
        found = replace(found, held=roots.point.held)
        if self.free and not is_ridge.all():
            mle, _ = self.signed(likelihood, found, roots.prior, search)
            found = replace(mle, held=found.held).put(is_ridge, found.take(is_ridge))
        return replace(roots, point=found, cost=likelihood.cost(found.values))

    def predictive(self, likelihood: NodeLikelihood, roots: NodeFits) -> NodeFits:
        """Roots as they compare with shrunk children: with the spread of a new row's error."""
        if not self.shrink:
            return roots
        return self.left_out(likelihood, roots, self.free)

    def children(self, likelihood: NodeLikelihood, parents: NodeFits, cuts: Cuts) -> NodeFits:
        """`parents` has a row for each child, and siblings are neighbours."""
        held = parents.point.held.copy()
        held[:, : self.n_local] |= self.constraints.frozen(cuts)
        tied_spreads = self._tied_spreads(likelihood)
        start, is_tied = (
            replace(parents.point, held=held | tied_spreads),
            tied_spreads.sum(axis=1) > 0,
        )
        fits = replace(parents, point=start, prior=self.prior_on_others(parents))
        search = self.search(self.n_local, self.free)

        has_mle = np.zeros(likelihood.n_groups, bool)
        if not self.shrink:
            fits, has_mle = self._unshrunk(likelihood, fits, is_tied)
        if (rest := ~has_mle).any():
            found, own_likelihood = fits.take(rest), likelihood.only(rest)
            found = self.shrunk(own_likelihood, found, search, is_root=False)
            found.estimator[:] = Estimator.SHRUNK if self.shrink else Estimator.NO_MLE
            fits = fits.put(rest, found)
        fits = replace(fits, point=replace(fits.point, held=start.held))
        if self.constraints.directions.any():
            fits = within_faces(self, likelihood, fits, parents, cuts)
        return self._measured(likelihood, replace(fits, point=replace(fits.point, held=held)))

    def _unshrunk(
        self, likelihood: NodeLikelihood, fits: NodeFits, is_tied: Vector
    ) -> tuple[NodeFits, Vector]:
        """Children's MLEs, and which have one of their coefficients. The others keep their fits.

        Where only another parameter has none, that alone is pulled toward the parent's.
        """
        held = self._aliased(likelihood, fits.point, self.n_local)
        start, search = replace(fits.point, held=held), self.search(self.n_local, self.free)
        n_coefficients = (~held[:, : self.n_local]).sum(axis=1)
        has_rows = ~self._is_saturated(likelihood, n_coefficients + 1, self.free)
        all_but = self._aliased(likelihood, fits.point, self.n_local, LEAST_VARIANCE_IN_A_LEAF)
        has_rows &= (all_but == held).all(axis=1)
        mle, exists = self.mle(
            likelihood, fits, start, replace(search, needs_a_peak=search.coordinates)
        )
        exists &= has_rows & ~is_tied
        fits = fits.put(exists, mle.take(exists))
        if self.free and (rest := has_rows & ~exists).any():
            own = likelihood.only(rest), fits.take(rest), start.take(rest)
            partly, exists[rest] = self.mle(
                *own, replace(search, needs_a_peak=[LOCATION]), fits.prior.take(rest)
            )
            partly.estimator[:] = Estimator.NO_MLE
            fits = fits.put(rest & exists, partly.take(exists[rest]))
        return fits, exists

    def jointly(self, likelihood: NodeLikelihood, leaves: NodeFits, root: NodeFits) -> Vector:
        """The root's values, with those that all leaves share estimated in one fit to them all."""
        common = [*range(self.n_local, self.n_columns), *(self.n_columns + j for j in self.shared)]
        held, precision = leaves.point.held.copy(), leaves.prior.precision.copy()
        free = [self.n_columns + j for j in self.free]
        held[:, free] |= (leaves.estimator != Estimator.MLE)[:, None]
        held |= self._aliased(likelihood, leaves.point, self.n_local, LEAST_VARIANCE_IN_A_LEAF)
        held[:, : self.n_local] |= (self.constraints.signs != 0)[: self.n_local]
        precision[:, common] = root.prior.precision[:, common] / likelihood.n_groups
        mean = leaves.prior.mean.copy()
        mean[:, common] = root.prior.mean[:, common]
        search = replace(self.search(self.n_columns, self.free + self.shared), common=common)
        prior = Prior(mean, precision, leaves.prior.contrast)
        found, _ = self.signed(likelihood, replace(leaves.point, held=held), prior, search)
        values = root.point.values[0].copy()
        values[common] = found.values[0, common]
        return values

    def _covering(self, likelihood: NodeLikelihood, start: Point) -> Point:
        """The start, with its scale raised wherever a support that it bounds leaves out a row."""
        values, spread = start.values.copy(), self.location.spread
        scale = LOCATION if spread is None else self.n_columns + spread
        for widening in WIDENINGS if self.may_end(values) else ():
            if not (short := np.isinf(likelihood.cost(values))).any():
                break
            values[short, scale] += widening
        return replace(start, values=values)

    def _unfitted(self, likelihood: NodeLikelihood, start: Point) -> NodeFits:
        count = likelihood.n_groups
        faces = Faces.none(count, self.constraints.regressors)
        fits = NodeFits(start, Prior.flat(start.values), faces, *np.zeros((6, count)))
        return self._measured(likelihood, fits)

    def _measured(self, likelihood: NodeLikelihood, fits: NodeFits) -> NodeFits:
        """With what a prior needs to know of the node's events."""
        events_a_row = np.maximum(likelihood.events, 1) / likelihood.weights
        variance = fits.point.units[:, LOCATION] ** 2 * events_a_row
        if self.location.scale != "identity":
            # The unit of a node with rare events is capped, and each event's variance is near 1.
            is_capped = fits.point.units[:, LOCATION] >= LARGEST_UNIT
            variance = np.where(is_capped, np.maximum(variance, 1), variance)
        return replace(fits, events_a_row=events_a_row, variance_of_an_event=variance)

    def _aliased(
        self, likelihood: NodeLikelihood, start: Point, width: int, least_variance: float = 0.0
    ) -> Matrix:
        """The values that are held, with the coefficients whose columns add next to nothing."""
        from condens.trees.linear import solved

        free, held = ~start.held[:, :width], start.held.copy()
        moments = likelihood.moments(width) * free[:, :, None] * free[:, None, :]
        slopes = np.arange(1, width)
        moments[:, slopes, slopes] -= least_variance * moments[:, :1, 0]
        held[:, 1:width] = solved(moments, np.empty((len(free), 0, width)))[1][:, 1:]
        return held

    def _is_saturated(
        self, likelihood: NodeLikelihood, needed: Vector, others: list[int]
    ) -> Vector:
        """Whether a node has too few rows to estimate a spread beside so many coefficients."""
        return bool(others) & (likelihood.totals(likelihood.is_informative * 1.0) <= needed)

    def _tied_spreads(self, likelihood: NodeLikelihood) -> Matrix:
        """Nodes by values: the spreads of nodes whose responses are nearly all the same."""
        from condens.trees.ties import tied_nodes

        observations, starts = likelihood.observations, likelihood.starts
        is_a_spread = [False] * self.n_columns + [
            link == "log" for link in self.location.others.values()
        ]
        responses = np.where(likelihood.has_density, observations.y, np.nan)[None]
        spans = np.column_stack([starts[:-1], starts[1:]]).astype(np.int32)
        tied = tied_nodes(responses, observations.weights, np.arange(len(observations)), spans)
        return tied[:, None] & np.array(is_a_spread)
