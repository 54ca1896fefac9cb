"""The last step of a monotone tree: moving its faces to where its leaves fit best.

A face is first put midway between two children, before their own splits are known. The leaves that
it then holds back can be too high or too low on the whole. This is an isotonic regression of the
leaves' intercepts, under the order that the faces define.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.cadet.regression.estimators import Estimators, NodeFits
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.regression.monotone import LOWER, UPPER
from condens.models.cadet.regression.newton import Quadratic

# The time grows as the cube of the leaves. A tree with more keeps its faces where they are.
MOST_LEAVES = 400
MOST_STEPS, MOST_HALVINGS, NNLS_STEPS_A_PAIR = 8, 5, 50
# A solution that is out of order by more than this many units is not taken.
ROUNDING = 1e-11
# No leaf counts for less than this fraction of the one that has the most information.
LEAST_INFORMATION = 1e-6


def isotonic(rules: Estimators, likelihood: NodeLikelihood, leaves: NodeFits) -> NodeFits:
    """The leaves of one tree, with the intercepts that have the least penalised cost."""
    if likelihood.n_groups > MOST_LEAVES:
        return leaves
    below, above, room = _pairs(rules, leaves)
    if not len(room):
        return leaves
    search, start, prior = rules.search(1, []), leaves.point, leaves.prior
    local = np.arange(rules.n_local)

    def moved(change: Vector) -> Matrix:
        return start.values + change[:, None] * np.eye(start.values.shape[1])[0]

    def cost(change: Vector) -> float:
        return float((likelihood.cost(moved(change)) + prior.cost(moved(change), local)).sum())

    change, binding = np.zeros(likelihood.n_groups), np.zeros(len(room), bool)
    least = cost(change)
    for _ in range(MOST_STEPS):
        _, score, information = Quadratic.at(
            likelihood, replace(start, values=moved(change)), search
        )
        pull, stiffness = prior.terms(moved(change), local)
        weights = information[:, 0, 0] + stiffness[:, 0, 0]
        weights = np.maximum(weights, LEAST_INFORMATION * weights.max())
        wanted = change + (score[:, 0] + pull[:, 0]) / weights
        nearest, binding = _nearest_in_order(wanted, weights, (below, above, room), binding)
        if not (nearest[below] - nearest[above] - room).max() < ROUNDING * start.units[:, 0].min():
            break
        step = nearest - change
        tries = (change + step / 2**k for k in range(MOST_HALVINGS))
        better = next((each for each in tries if cost(each) < least - rules.tolerance), None)
        if better is None:
            break
        change, least = better, cost(better)
    values = moved(change)
    return replace(leaves, point=replace(start, values=values), cost=likelihood.cost(values))


def _pairs(rules: Estimators, leaves: NodeFits) -> tuple[Vector, Vector, Vector]:
    """The leaves on either side of each face, and by how much the second lies above the first."""
    values, faces = leaves.point.values, leaves.faces
    levels = rules.constraints.levels_at(faces, values, rules.excess(values))
    # One face is the upper bound of some leaves and the lower bound of others.
    below, above, predictor = np.nonzero(
        faces.bounds[:, None, :, UPPER] == faces.bounds[None, :, :, LOWER]
    )
    room = levels[above, predictor, LOWER] - levels[below, predictor, UPPER]
    differ = below != above
    return below[differ], above[differ], np.maximum(room[differ], 0)


def _nearest_in_order(
    wanted: Vector, weights: Vector, pairs: tuple[Vector, Vector, Vector], used: Vector
) -> tuple[Vector, Vector]:
    """The d nearest to `wanted`, by weighted least squares, with ``d[below] - d[above] <= room``.

    Its dual is a non-negative least squares problem (Lawson and Hanson's least distance), which
    takes in, round by round, each leaf's worst pair among those out of order. It begins with the
    pairs that are `used`, and also returns those that bind.
    """
    from scipy.optimize import nnls

    (below, above, room), used = pairs, used.copy()
    binding = np.zeros_like(used)
    slack = room - wanted[below] + wanted[above]
    scales = np.sqrt(weights.mean() / weights)
    size = np.hypot.reduce(wanted / scales)
    found, excess = wanted, -slack
    while True:
        order = np.argsort(-excess)[: np.count_nonzero(excess > 0)]
        if not len(order):
            return found, binding
        for side in (below, above):
            used[order[np.unique(side[order], return_index=True)[1]]] = True
        columns = np.arange(used.sum())
        matrix = np.zeros((len(wanted) + 1, len(columns)))
        matrix[below[used], columns] = -scales[below[used]]
        matrix[above[used], columns] = scales[above[used]]
        matrix[-1] = -slack[used] / size
        target = np.eye(len(matrix))[-1]
        multipliers, _ = nnls(matrix, target, maxiter=NNLS_STEPS_A_PAIR * len(columns))
        binding[used], residual = multipliers > 0, matrix @ multipliers - target
        found = wanted - size * scales * residual[:-1] / residual[-1]
        excess = np.where(used, 0, found[below] - found[above] - room)
