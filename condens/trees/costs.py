"""The cost of a leaf, and its parameters, from its row of sums."""

import math
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.intrinsics import call_fit
from condens.trees.jit import inner
from condens.trees.objective import IN_COLUMNS, IN_CONSTANTS, IN_PARAMETERS, TIE, Objective
from condens.trees.sums import WEIGHT


class LeafFits(NamedTuple):
    """What `fit_leaves` writes for each row of sums.

    Attributes
    ----------
    cost, chosen
        The -log likelihood under the best alternative, and which alternative that is.
    parameters
        The MLEs of all terms, end to end; NaN for a term with no weight.
    term_cost
        Terms by rows: each term's -log likelihood.
    means, weighted
        Scratch space for one term: the rows' mean statistics, and the rows that give it weight.
    """

    cost: Vector
    chosen: Vector
    parameters: Matrix
    term_cost: Matrix
    means: Matrix
    weighted: Vector


def new_leaf_fits(objective: Objective, n_rows: int) -> LeafFits:
    """Room for the fits of `n_rows` rows of sums."""
    return LeafFits(
        cost=np.empty(n_rows),
        chosen=np.empty(n_rows, np.int64),
        parameters=np.full((n_rows, objective.offsets[-1, IN_PARAMETERS]), np.nan),
        term_cost=np.empty((len(objective.addresses), n_rows)),
        means=np.empty((n_rows, np.diff(objective.offsets[:, IN_COLUMNS]).max())),
        weighted=np.empty(n_rows, np.uint32),
    )


@inner
def fit_leaves(
    objective: Objective, sums: Matrix, which: Vector, min_term_weight: float, out: LeafFits
) -> None:
    """Fit every term to the rows `which` of `sums`, and choose each row's alternative.

    A term with weight w and mean statistics m costs ``w * fit(m)``, and an alternative costs the
    sum over its terms. The one chosen has the least ``cost + penalty * log(weight)``, as in BIC.
    """
    offsets = objective.offsets
    for term in range(len(objective.addresses)):
        address = objective.addresses[term]
        first_column = offsets[term, IN_COLUMNS]
        n_means = offsets[term + 1, IN_COLUMNS] - first_column
        constants = objective.constants[
            offsets[term, IN_CONSTANTS] : offsets[term + 1, IN_CONSTANTS]
        ]
        start, stop = offsets[term, IN_PARAMETERS], offsets[term + 1, IN_PARAMETERS]
        weight_column = np.uint64(objective.weight_column[term])
        n_weighted = 0
        for i in which:
            weight = sums[i, weight_column]
            if weight == 0:
                out.term_cost[term, i] = 0.0
                continue
            if weight_column != WEIGHT and weight < min_term_weight:
                out.term_cost[term, i] = np.inf
                continue
            per_weight = 1 / weight
            for j in range(n_means):
                column = objective.columns[np.uint64(first_column + j)]
                scale = per_weight if column < objective.n_summed else 1.0
                out.means[i, j] = sums[i, np.uint64(column)] * scale
            out.term_cost[term, i] = np.nan  # which stays if a user's fit raises an error
            out.weighted[np.uint64(n_weighted)] = i
            n_weighted += 1
        rows, costs = out.weighted[:n_weighted], out.term_cost[term]
        call_fit(address, (rows, out.means, n_means, constants, out.parameters, start, stop, costs))
        for i in rows:
            costs[i] *= sums[i, weight_column]

    if len(objective.addresses) == 1:
        for i in which:
            out.cost[i] = out.term_cost[0, i]
            out.chosen[i] = 0
        return
    for i in which:
        log_weight = max(math.log(sums[i, WEIGHT]), 0.0)
        least = np.inf
        out.cost[i] = np.inf
        out.chosen[i] = 0
        for alternative in range(len(objective.members)):
            cost = 0.0
            for j in range(objective.members.shape[1]):
                member = objective.members[alternative, j]
                if member >= 0:
                    cost += out.term_cost[member, i]
            penalised = cost + objective.penalties[alternative] * log_weight
            if penalised < least - TIE * sums[i, WEIGHT]:
                least = penalised
                out.cost[i] = cost
                out.chosen[i] = alternative
