"""Moving fitted children until their means are monotone across every split above them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.cadet.regression.derivatives import LOCATION
from condens.models.cadet.regression.estimators import Estimators, NodeFits
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.regression.monotone import Cuts, Faces
from condens.models.cadet.regression.newton import maximise

# A constraint that moves an intercept by less than this many units has not moved it.
ROUNDING = 1e-9


def within_faces(
    rules: Estimators, likelihood: NodeLikelihood, fits: NodeFits, parents: NodeFits, cuts: Cuts
) -> NodeFits:
    """Bring children within their parents' faces and their own, and refit their spreads."""
    constraints, n_local = rules.constraints, rules.n_local
    moments, held = likelihood.moments(n_local), fits.point.held
    moments[:, 0, 0] = np.maximum(moments[:, 0, 0], np.finfo(float).tiny)

    def within(faces: Faces, values: Matrix) -> tuple[Matrix, Vector]:
        values, excess = values.copy(), rules.excess(values)
        if (has_no_mean := ~np.isfinite(excess)).any():
            values[has_no_mean, n_local:] = parents.point.values[has_no_mean, n_local:]
            excess = rules.excess(values)
        local = constraints.projected(values[:, :n_local], excess, faces, held, moments)
        return np.hstack([local, values[:, n_local:]]), excess

    values, excess = within(parents.faces, fits.point.values)
    faces = constraints.with_cuts(parents.faces, cuts, values[:, :n_local], excess)
    values, _ = within(faces, values)
    moved = np.abs(values - fits.point.values)[:, 0] > ROUNDING * fits.point.units[:, LOCATION]
    if rules.free and moved.any():
        own = replace(fits.point, values=values).take(moved)
        prior = rules.prior_on_others(parents.take(moved))
        again, _ = maximise(likelihood.only(moved), own, prior, rules.search(0, rules.free))
        values[moved] = again.values
        values, _ = within(faces, values)
    cost = likelihood.cost(values)
    # A bounded support that is moved may leave rows out. The parent's holds them all.
    lost = np.isinf(cost.reshape(-1, 2)).any(axis=1).repeat(2)
    if lost.any():
        values[lost] = parents.point.values[lost]
        excess, cost = rules.excess(values), likelihood.cost(values)
        own_faces = constraints.with_cuts(parents.faces, cuts, values[:, :n_local], excess)
        faces = faces.put(lost, own_faces.take(lost))
    point = replace(fits.point, values=values)
    return replace(fits, point=point, faces=faces, cost=cost)
