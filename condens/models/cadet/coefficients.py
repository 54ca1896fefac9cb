"""The coefficients of a tree's nodes in the user's units, with NaN for aliased columns."""

from __future__ import annotations

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.formula import Frame
from condens.models.cadet.leading_terms import regression_leaves, term_names
from condens.models.cadet.problem import routing_matrix
from condens.models.cadet.regression.inference import confounded_coefficients, fitted_coefficients
from condens.models.cadet.subtree import Subtree


def leaf_coefficients(subtree: Subtree, frame: Frame | None = None) -> tuple[Matrix, Matrix]:
    """Estimates and standard errors, from the training rows or from a frame of new ones.

    Each is nodes by `term_names`, and is NaN for the inner nodes.
    """
    criterion, values = subtree.regressions
    regressors, leaves = criterion.regressors, subtree.leaf_order
    if frame is not None:
        found = subtree.estimates(frame)
        estimates, errors = found.coefficients, found.coefficient_errors
    elif (of_training := subtree.training_estimates) is not None:
        estimates, errors = of_training.fitted, of_training.coefficient_errors
    else:
        estimates = values[:, : regressors.n_columns] @ regressors.to_user_units.T
        errors = np.full(estimates.shape, np.nan)

    def of_leaves(table: Matrix) -> Matrix:
        kept, common = np.full(table.shape, np.nan), slice(regressors.n_local, None)
        kept[leaves] = table[leaves]
        # The leaves that have rows agree on the common ones.
        kept[leaves, common] = np.fmax.reduce(table[leaves, common], axis=0)
        return kept

    return of_leaves(estimates), of_leaves(errors)


def node_coefficients(subtree: Subtree) -> Matrix:
    """Every node's estimates. An inner node has those of a leaf of the tree cut at its depth."""
    frame, leaves = subtree.training, subtree.leaf_order
    as_fitted = regression_leaves(subtree).coefficients
    estimates, _ = leaf_coefficients(subtree)
    # A column that is aliased in a node is so in all the leaves below it.
    if frame is None or not np.isnan(estimates[leaves]).any():
        return as_fitted

    is_common = np.arange(estimates.shape[1]) >= regression_leaves(subtree).regressors.n_local
    is_absorbed = is_common & np.isnan(estimates[leaves[0]])
    absorbs = ~np.isclose(estimates[leaves], as_fitted[leaves], atol=0).all(axis=0)
    x = routing_matrix(frame, subtree.level_bins)
    for splits, shorter in subtree.shortened():
        own = fitted_coefficients(*subtree.regressions, frame, x, shorter.route(x))[splits]
        # Only deeper splits alias this common term, so it has a coefficient here that is not shown.
        if not np.isnan(own[:, is_absorbed]).all():
            own[:, absorbs] = np.nan
        estimates[splits] = own
    return estimates


def confounded_slopes(subtree: Subtree) -> Matrix:
    """Nodes by terms: the slopes that are not the contrasts which their names say."""
    frame, of_leaves = subtree.training, subtree.training_estimates
    if frame is None or of_leaves is None:
        return np.zeros((len(subtree.tree), len(term_names(subtree))), bool)
    is_confounded = of_leaves.is_confounded.copy()
    if np.isnan(of_leaves.fitted[subtree.leaf_order]).any():
        criterion, x = subtree.regressions[0], routing_matrix(frame, subtree.level_bins)
        for splits, shorter in subtree.shortened():
            rows = frame, x, shorter.route(x)
            found = confounded_coefficients(criterion, *rows, subtree.absorbable(frame, shorter))
            is_confounded[splits] = found[splits]
    is_confounded[:, 0] = False
    return is_confounded


def coefficient_table(subtree: Subtree, frame: Frame | None = None) -> pd.DataFrame:
    """Compute `TreeFit.coefficients`, from the training rows or from a frame of new ones."""
    estimates, errors = leaf_coefficients(subtree, frame)
    nodes, names = subtree.leaf_order, term_names(subtree)
    n_local = subtree.regressions[0].regressors.n_local
    local, common = names[:n_local], names[n_local:]

    def in_order(table: Matrix) -> Vector:
        return np.append(table[nodes, :n_local], table[nodes[0], n_local:])

    ids = subtree.tree.ids[nodes].repeat(n_local)
    return pd.DataFrame(
        {
            "node": np.append(ids, np.zeros(len(common), int)),
            "term": local * len(nodes) + common,
            "estimate": in_order(estimates),
            "se": in_order(errors),
        }
    )
