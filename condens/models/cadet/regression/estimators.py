"""The two estimates of a node's regression: the MLE, and a ridge toward some other values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.location import Location
from condens.models.cadet.regression.derivatives import LOCATION
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.regression.monotone import Constraints, Faces, MeanScale
from condens.models.cadet.regression.newton import ByNode, Point, Prior, Quadratic, Search, maximise
from condens.models.cadet.regression.shrinkage import degrees_of_freedom, ridge

# A shrunk child's other parameters are pulled toward its parent's, as if by so many events.
PRIOR_EVENTS = 8.0

# A child's rows also chose its cut and its ridge, so each coefficient counts as this many.
CHILD_OPTIMISM = 1.5
# No row's mean leverage is taken to exceed this.
MOST_LEVERAGE = 0.99


class Estimator(IntEnum):
    """How a node was fitted. All but the first have a ridge, for the reason named."""

    MLE, SHRUNK, FEW_ROWS, NO_MLE = range(4)


@dataclass(frozen=True)
class NodeFits(ByNode):
    """Some fitted nodes.

    Attributes
    ----------
    point, prior, faces
        The estimates; what they were pulled toward; and the bounds that monotone splits set.
    cost, optimism
        The -log likelihood; and what it would rise by without each row's pull on a ridge estimate.
    n_coefficients
        Their effective number.
    events_a_row, variance_of_an_event
        The proportion of `NodeLikelihood.events`, and the inverse of one's information.
    """

    point: Point
    prior: Prior
    faces: Faces
    estimator: Vector
    cost: Vector
    optimism: Vector
    n_coefficients: Vector
    events_a_row: Vector
    variance_of_an_event: Vector


@dataclass(frozen=True)
class Estimators:
    """The rules by which nodes are fitted.

    Attributes
    ----------
    free, shared
        The positions among the other parameters of those that each leaf estimates, and of those
        that have one estimate for all.
    mean_scale
        If the free ones move a mean that is held monotone, how they do.
    tolerance, ceiling
        As in `Search`.
    """

    location: Location
    constraints: Constraints
    free: list[int]
    shared: list[int]
    mean_scale: MeanScale | None
    shrink: bool
    tolerance: float
    ceiling: float

    @cached_property
    def n_columns(self) -> int:
        return self.constraints.regressors.n_columns

    @cached_property
    def n_local(self) -> int:
        return self.constraints.regressors.n_local

    def search(self, width: int, others: list[int]) -> Search:
        return Search(width, others, self.tolerance, self.ceiling)

    def prior_on_others(self, parents: NodeFits) -> Prior:
        prior = Prior.flat(parents.point.values)
        rows = PRIOR_EVENTS / np.minimum(parents.events_a_row, 1)
        prior.precision[:, self.n_columns :] = rows[:, None] / parents.point.units[:, 1:] ** 2
        return prior

    def signed(
        self,
        likelihood: NodeLikelihood,
        start: Point,
        prior: Prior,
        search: Search,
        known: Quadratic | None = None,
    ) -> tuple[Point, Vector]:
        """`maximise`, setting to 0 one at a time the slopes that have the wrong sign."""
        found, converged = maximise(likelihood, start, prior, search, known)
        signs = self.constraints.signs[: search.width]
        while (wrong := (signed := found.values[:, : search.width] * signs).min(axis=1) < 0).any():
            nodes, columns = np.flatnonzero(wrong), signed[wrong].argmin(axis=1)
            found.values[nodes, columns], found.held[nodes, columns] = 0, True
            own = likelihood.only(wrong), found.take(wrong), prior.take(wrong), search
            again, converged[wrong] = maximise(*own)
            found = found.put(wrong, again)
        return found, converged

    def mle(
        self,
        likelihood: NodeLikelihood,
        fits: NodeFits,
        start: Point,
        search: Search,
        prior: Prior | None = None,
    ) -> tuple[NodeFits, Vector]:
        """The fits with their MLEs, and which of those exist. A `prior` is on other parameters."""
        prior = prior or Prior.flat(start.values)
        found, exists = self.signed(likelihood, start, prior, search)
        cost = likelihood.cost(found.values)
        fits = replace(
            fits,
            point=replace(found, held=start.held),
            prior=prior,
            estimator=np.full(len(cost), Estimator.MLE),
            cost=cost,
            optimism=np.zeros(len(cost)),
            n_coefficients=(~found.held[:, : search.width]).sum(axis=1) * 1.0,
        )
        return fits, exists & np.isfinite(cost)

    def shrunk(
        self, likelihood: NodeLikelihood, fits: NodeFits, search: Search, *, is_root: bool
    ) -> NodeFits:
        """Choose a ridge toward the prior's mean, and fit the coefficients and then the others."""
        point, prior, width = fits.point, fits.prior.take(slice(None)), search.width
        of_location = replace(search, others=[])
        _, score, information = known = Quadratic.at(likelihood, point, of_location)
        score = score + np.einsum("nij,nj->ni", information, (point.values - prior.mean)[:, :width])
        precision, contrast = ridge(
            information, score, point.held[:, :width], fits.variance_of_an_event
        )
        prior.precision[:, :width] = precision
        prior.contrast[:, :width] = 0 if is_root else contrast
        found, _ = self.signed(likelihood, point, prior, of_location, known)
        n_coefficients = degrees_of_freedom(
            information, precision, prior.contrast[:, :width], found.held[:, :width]
        )
        found = replace(found, held=point.held)
        fits = replace(fits, point=found, prior=prior, n_coefficients=n_coefficients)
        return self.left_out(likelihood, fits, search.others, 1.0 if is_root else CHILD_OPTIMISM)

    def left_out(
        self, likelihood: NodeLikelihood, fits: NodeFits, others: list[int], inflation: float = 1.0
    ) -> NodeFits:
        """Fit the other parameters to each row's error as it would be without that row.

        As in generalised cross-validation, every row is given its node's mean leverage h. Leaving
        a row out then moves its linear predictor by ``h / (1 - h)`` times its working residual.
        """
        point = fits.point
        rows = likelihood.derivatives(point.values, point.units, [LOCATION])
        size = likelihood.totals(likelihood.is_informative * 1.0)
        information = likelihood.totals(np.maximum(rows.curvatures[0, 0], 0))
        leverage = np.minimum(inflation * fits.n_coefficients / np.maximum(size, 1), MOST_LEVERAGE)
        with np.errstate(divide="ignore", invalid="ignore"):
            pull = np.where(information > 0, leverage / (1 - leverage) * size / information, 0)
        left_out = likelihood.shifted(-pull[likelihood.groups] * rows.scores[0])
        # A row could be moved out of a bounded support.
        if self.may_end(point.values):
            pull[np.isinf(left_out.cost(point.values))] = 0
            left_out = likelihood.shifted(-pull[likelihood.groups] * rows.scores[0])
        if others:
            point, _ = maximise(left_out, point, fits.prior, self.search(0, others))
        cost = likelihood.cost(point.values)
        if (outside := np.isinf(cost)).any():
            point = point.put(outside, fits.point.take(outside))
            cost = likelihood.cost(point.values)
        with np.errstate(invalid="ignore"):
            rise = left_out.cost(point.values) - cost
        optimism = np.where(np.isfinite(rise), rise, fits.n_coefficients)
        return replace(fits, point=point, cost=cost, optimism=optimism)

    def may_end(self, values: Matrix) -> bool:
        """Whether some node's parameters bound its support."""
        coordinates = np.delete(values, slice(1, self.n_columns), axis=1)
        return bool(np.any(self.location.family.on_boundary(self.location.table(coordinates))))

    def excess(self, values: Matrix) -> Vector:
        """What the other parameters add to each node's level."""
        if self.mean_scale is None:
            return np.zeros(len(values))
        return self.mean_scale.excess(values[:, self.n_columns :])
