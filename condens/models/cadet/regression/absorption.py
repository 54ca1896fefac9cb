"""Which aliased columns a leaf's other coefficients may absorb, and still mean what they say.

There are two kinds. One is aliased in all the training rows, so the model never had it. The other
reads a predictor that is constant in the leaf, whose regression is then the one at that value. Any
other changes a meaning: where no row has level a, "gb" would become b - c.
"""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.formula import Regression


def reads_a_constant(
    regression: Regression, predictors: Matrix, nodes: Vector, n_nodes: int
) -> Matrix:
    """Nodes by the intercept and the model matrix's columns. `nodes` has each row's leaf."""
    predictors = np.where(np.isnan(predictors), np.inf, predictors)
    leaves, first, groups = np.unique(nodes, return_index=True, return_inverse=True)
    varies = np.zeros((n_nodes, predictors.shape[1]), bool)
    rows, positions = np.nonzero(predictors != predictors[first[groups]])
    varies[leaves[groups[rows]], positions] = True

    found: list[Vector] = [np.zeros(n_nodes, bool)]
    for column in regression.local + regression.common:
        found.append(~np.all(varies[:, list(column.predictors)], axis=1))
    table, common = np.column_stack(found), slice(1 + len(regression.local), None)
    table[:, common] = table[:, common].all(axis=0)
    return table
