"""Constant leaves seen as regressions on an intercept alone."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.families.location import has_location, location_of
from condens.models.cadet.leaves import Leaves
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.regressors import Regressors


def as_regressions(
    leaves: Leaves, nodes: Vector, n_split: int
) -> tuple[RegressionCriterion, Matrix]:
    """A criterion and the values of `nodes`. The other nodes take those of the largest."""
    (family, _, parameters), *others = leaves.groups(nodes)
    if others:
        raise InputError(
            "The leaves have different families, so their intercepts are on no one scale.\n"
            f'Use leaves(), or fit one family with fit.update(family="{family.name}").'
        )
    if not has_location(family):
        raise InputError(
            f'family "{family.label}" has no location, and so no coefficients.\n'
            "Use leaves() for its parameters."
        )
    location, largest = location_of(family), leaves.n[nodes].argmax()
    with np.errstate(divide="ignore", invalid="ignore"):
        own = np.array([location.coordinates(each) for each in parameters])
    values = np.tile(own[largest], (len(leaves.n), 1))
    values[nodes] = own

    units = np.ones(values.shape[1])
    if location.scale == "identity":
        units[0] = np.diff(leaves.fitted(nodes[[largest]]).ppf(np.array([[0.25], [0.75]]))[:, 0])[0]
    regressors = Regressors(
        centre=np.empty(0),
        transform=np.empty((0, 0)),
        box=np.ones((2, 1)),
        n_split=n_split,
        n_local=1,
        own_columns=np.full(n_split, -1),
        signs=np.zeros(1, int),
        directions=np.zeros(n_split, int),
    )
    criterion = RegressionCriterion(
        families=(family,),
        measure=leaves.measure,
        counts_rows=False,
        regressors=regressors,
        shrink=False,
        start=own[largest],
        units=units,
        pilot=None,
        ceiling=np.inf,
        adds_offset=False,
        shift=np.zeros(len(units)),
    )
    return criterion, values
