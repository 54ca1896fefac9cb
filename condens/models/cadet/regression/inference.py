"""What some rows say of the regressions in a tree's fixed leaves."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.information import ROUNDING
from condens.families.newton import DIFFERENCE
from condens.formula import Frame
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.errors import standard_errors
from condens.models.cadet.regression.leaf_design import LeafDesign
from condens.models.cadet.regression.newton import Point
from condens.models.cadet.regression.plain_mle import PlainMle, plain_mle
from condens.models.cadet.regression.regressors import Regressors
from condens.resampling import Resampling


@dataclass(frozen=True)
class LeafEstimates:
    """Each field has a row for every node of the tree, which is blank unless the node got rows.

    Attributes
    ----------
    fitted
        The coefficients of the tree's own fit, in the user's units, with NaN for aliased columns.
    is_confounded
        Which of those have absorbed an aliased column that changes their meaning.
    coefficients, coefficient_errors
        Those of the plain MLE, with NaN for the aliased and the confounded.
    parameters, parameter_errors
        The family's, for a row at the MLE's mean linear predictor. The last error is the mean's.
    """

    fitted: Matrix
    is_confounded: Matrix
    coefficients: Matrix
    coefficient_errors: Matrix
    parameters: Matrix
    parameter_errors: Matrix


def leaf_estimates(
    criterion: RegressionCriterion,
    values: Matrix,
    frame: Frame,
    x: Matrix,
    nodes: Vector,
    absorbable: Matrix,
) -> LeafEstimates:
    """`values` are the tree's fit to every node; `x` and `nodes` are those of the frame's rows.

    `absorbable` is nodes by columns: those that, if aliased, leave the others their meaning.
    """
    regressors, values = _without_steps(criterion.regressors, values)
    design, leaves, order = _leaf_design(replace(criterion, regressors=regressors), frame, x, nodes)
    own, resampling = values[leaves], frame.resampling.take(order)
    mle = _mle(design, own, values[0], criterion.units)
    found = _Contrasts(design, mle, regressors.to_user_units, resampling)
    is_confounded = _is_confounded(design, regressors, absorbable[leaves])
    is_blank = design.aliased | is_confounded
    tables = [
        _without_aliased(design, regressors, own),
        is_confounded,
        *(np.where(is_blank, np.nan, table) for table in found.coefficients()),
        *found.parameters(),
    ]
    return LeafEstimates(*(_for_all_nodes(table, leaves, len(values)) for table in tables))


def errors_given_held(
    criterion: RegressionCriterion,
    values: Matrix,
    frame: Frame,
    x: Matrix,
    nodes: Vector,
    is_held: Matrix,
) -> tuple[Matrix, Matrix]:
    """The errors of `LeafEstimates`, if some of the nodes' fitted columns keep their `values`.

    A held column moves into the offset. What is left of it is 0, and so it is aliased.
    """
    regressors = criterion.regressors
    design, leaves, order = _leaf_design(criterion, frame, x, nodes)
    likelihood, own = design.likelihood, values[leaves]
    slopes = np.where(is_held[leaves], own[:, : regressors.n_columns], 0)
    effects = likelihood.predictors(slopes)
    # The intercept takes their mean, so that it still describes a leaf's typical row.
    means = likelihood.totals(effects) / likelihood.weights
    own[:, 0] += means
    likelihood = likelihood.shifted(effects - means[likelihood.groups])
    free_columns = likelihood.x * ~is_held[leaves][likelihood.groups]
    design = replace(design, likelihood=replace(likelihood, x=free_columns))

    mle = _mle(design, own, values[0], criterion.units)
    found = _Contrasts(design, mle, regressors.to_user_units, frame.resampling.take(order))
    of_coefficients, of_parameters = (
        _for_all_nodes(errors, leaves, len(values))
        for _, errors in (found.coefficients(), found.parameters())
    )
    return of_coefficients, of_parameters


def _mle(design: LeafDesign, own: Matrix, root: Vector, units: Vector) -> PlainMle:
    """Search from each leaf's `own` values, or from the root's."""
    likelihood, n_columns = design.likelihood, len(design.is_common)
    # A leaf's fit may be wild on new rows, or lie on a boundary.
    root = np.tile(root, (len(own), 1))
    is_better = (likelihood.cost(own) <= likelihood.cost(root)) & np.isfinite(own).all(axis=1)
    start = np.where(is_better[:, None], own, np.nan_to_num(root, posinf=0, neginf=0))
    start[:, :n_columns] = design.reduced(start[:, :n_columns])
    none_held = np.zeros(start.shape, bool)
    return plain_mle(design, Point(start, np.tile(units, (len(own), 1)), none_held))


def _is_confounded(design: LeafDesign, regressors: Regressors, absorbable: Matrix) -> Matrix:
    in_user_units = regressors.to_user_units
    contrasts = np.broadcast_to(in_user_units, (len(absorbable), *in_user_units.shape))
    is_estimable = design.is_estimable(contrasts, absorbable)
    return ~(is_estimable | design.aliased | design.is_underdetermined)


def fitted_coefficients(
    criterion: RegressionCriterion, values: Matrix, frame: Frame, x: Matrix, nodes: Vector
) -> Matrix:
    """`LeafEstimates.fitted` alone, which needs no search for an MLE."""
    regressors, values = _without_steps(criterion.regressors, values)
    design, leaves, _ = _leaf_design(replace(criterion, regressors=regressors), frame, x, nodes)
    return _for_all_nodes(_without_aliased(design, regressors, values[leaves]), leaves, len(values))


def confounded_coefficients(
    criterion: RegressionCriterion, frame: Frame, x: Matrix, nodes: Vector, absorbable: Matrix
) -> Matrix:
    """`LeafEstimates.is_confounded` alone."""
    regressors = _unstepped(criterion.regressors)
    design, leaves, _ = _leaf_design(replace(criterion, regressors=regressors), frame, x, nodes)
    is_confounded = _is_confounded(design, regressors, absorbable[leaves])
    return _for_all_nodes(is_confounded, leaves, len(absorbable))


def _leaf_design(
    criterion: RegressionCriterion, frame: Frame, x: Matrix, nodes: Vector
) -> tuple[LeafDesign, Vector, Vector]:
    """The design, the node of each of its leaves, and the row of each of its entries."""
    order = np.argsort(nodes, kind="stable")
    leaves, groups = np.unique(nodes[order], return_inverse=True)
    likelihood = criterion.likelihood(frame.observations, x).take(order, groups, len(leaves))
    n_local, counts_rows = criterion.regressors.n_local, frame.sampling.weight_type == "sampling"
    return LeafDesign(likelihood, n_local, likelihood.is_informative, counts_rows), leaves, order


def _for_all_nodes(table: Matrix, leaves: Vector, n_nodes: int) -> Matrix:
    every = np.full((n_nodes, table.shape[1]), False if table.dtype == bool else np.nan)
    every[leaves] = table
    return every


def _without_aliased(design: LeafDesign, regressors: Regressors, values: Matrix) -> Matrix:
    """The leaves' coefficients in the user's units. Earlier columns absorb an aliased one's.

    A ridge with too few rows keeps every coefficient, and so does a fit on a boundary.
    """
    coefficients = values[:, : regressors.n_columns]
    kept = design.is_underdetermined | ~np.isfinite(coefficients)
    reduced = design.reduced(np.where(kept, 0, coefficients)) + np.where(kept, coefficients, 0)
    return np.where(design.aliased & ~kept, np.nan, reduced @ regressors.to_user_units.T)


def _without_steps(regressors: Regressors, values: Matrix) -> tuple[Regressors, Matrix]:
    """Make each fitted column one of the user's, so that it is aliased if that is."""
    scales, values = np.diagonal(regressors.transform), values.copy()
    slopes = slice(1, regressors.n_columns)
    values[:, slopes] = values[:, slopes] @ regressors.transform.T / scales
    return _unstepped(regressors), values


def _unstepped(regressors: Regressors) -> Regressors:
    return replace(regressors, transform=np.diag(np.diagonal(regressors.transform)))


@dataclass(frozen=True)
class _Contrasts:
    """The MLE's tables of `LeafEstimates`. The `design` counts all the rows of its leaves."""

    design: LeafDesign
    mle: PlainMle
    to_user_units: Matrix
    resampling: Resampling

    @property
    def _n_columns(self) -> int:
        return len(self.to_user_units)

    def coefficients(self) -> tuple[Matrix, Matrix]:
        design, mle = self.design, self.mle
        count, width = mle.point.values.shape
        in_user_units = np.pad(self.to_user_units, ((0, 0), (0, width - self._n_columns)))
        contrasts = np.broadcast_to(in_user_units, (count, *in_user_units.shape))
        estimates = mle.point.values @ in_user_units.T
        errors = standard_errors(mle, contrasts, self.resampling)
        if mle.has_mle.any():
            errors[:, design.n_local :] = errors[mle.has_mle.argmax(), design.n_local :]
        is_known = self._is_estimable(contrasts) & ~design.is_underdetermined
        return np.where(is_known, estimates, np.nan), np.where(is_known, errors, np.nan)

    def _is_estimable(self, contrasts: Array) -> Matrix:
        return self.mle.design.is_estimable(contrasts[:, :, : self._n_columns], self.design.aliased)

    @np.errstate(all="ignore")
    def parameters(self) -> tuple[Matrix, Matrix]:
        """The errors come from the delta method, and take the regressors' means as given."""
        design, point, likelihood = self.design, self.mle.point, self.design.likelihood
        location, weights = likelihood.location, likelihood.observations.weights
        totals = np.array([weights[design.entries(k)] @ design.x(k) for k in design.leaves])
        means = totals / totals[:, :1]
        coefficients, others = np.hsplit(point.values, [self._n_columns])
        typical = np.column_stack([(means * coefficients).sum(axis=1), others])

        def parameters_and_mean(coordinates: Matrix) -> Matrix:
            table = location.table(coordinates)
            return np.column_stack([table, location.family.distributions(table).mean()])

        is_known = self.mle.has_mle & self._is_estimable(means[:, None])[:, 0]
        slopes = np.zeros((len(typical), len(location.family.parameters) + 1, typical.shape[1]))
        for c in range(typical.shape[1]) if is_known.any() else ():
            at = typical[is_known]
            step = np.maximum(DIFFERENCE * point.units[is_known, c], np.abs(at[:, c]) * ROUNDING)
            up, down = at.copy(), at.copy()
            up[:, c], down[:, c] = at[:, c] + step, at[:, c] - step
            rise = parameters_and_mean(up) - parameters_and_mean(down)
            slopes[is_known, :, c] = rise / (up - down)[:, [c]]
        contrasts = np.concatenate([slopes[:, :, :1] * means[:, None], slopes[:, :, 1:]], axis=2)
        errors = standard_errors(self.mle, contrasts, self.resampling)
        known = is_known[:, None]
        return np.where(known, location.table(typical), np.nan), np.where(known, errors, np.nan)
