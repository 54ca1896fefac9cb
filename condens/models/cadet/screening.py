"""Which families ``"auto"`` fits by search. Each is costly, so a pilot tree's leaves pick a few."""

from collections.abc import Sequence

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.families import Family
from condens.families.linked import LinkedLikelihood, from_linked, has_links, largest_log_density
from condens.families.newton import maximise_jointly, shared_positions
from condens.families.search import first_estimates
from condens.models.cadet.criterion import NodeCriterion
from condens.models.cadet.pilot import Pilot
from condens.models.cadet.score_criterion import rough
from condens.observations import Observations

# Costs are found to within this many nats, in at most this many steps.
TOLERANCE, MOST_STEPS = 0.5, 12
# A family that is only a density must gain this many nats a row, and this many in all. Splits by
# scores are a little worse than by the likelihood, and a pilot's leaves still hold some signal.
LEAST_GAIN_A_ROW, LEAST_GAIN = 0.03, 4.0
# It must gain this much if a forest mixes its leaves, which gives shapes of its own; or if the
# response has more than so many rows to a value, since a sharp peak on ties is no real gain.
LARGE_GAIN_A_ROW, ROWS_A_COARSE_VALUE = 0.1, 20
# So many families compete for the leaves of a censored response, if within these nats of the best.
KEPT_IF_CENSORED, NEARLY_AS_GOOD = 2, 2.0


def best_for_censored(families: Sequence[Family], pilot: Pilot) -> list[Family]:
    costs = np.array([_half_bic(family, pilot) for family in families])
    best = np.argsort(costs, kind="stable")[:KEPT_IF_CENSORED]
    return [families[k] for k in best if costs[k] < costs.min() + NEARLY_AS_GOOD] or [families[0]]


def with_a_density(
    criterion: NodeCriterion,
    densities: Sequence[Family],
    pilot: Pilot,
    inflation: float,
    *,
    mixes: bool,
) -> list[Family]:
    """The criterion's families; or a density that is clearly better, and the likeliest of them."""
    observations, tree, x, _ = pilot
    refitted, sums = criterion.for_tree(observations, tree, x)
    nodes, is_leaf = refitted.leaves(sums), tree.is_leaf
    chosen, weights = nodes.chosen[is_leaf], sums[is_leaf, 0]
    n_shared = criterion.n_shared_by(np.unique(chosen).tolist())
    own = nodes.cost[is_leaf].sum() + _penalty(nodes.n_free[is_leaf], n_shared, weights)
    costs = [_half_bic(family, pilot) for family in densities]
    if own - min(costs) < gain_needed(observations, inflation, mixes=mixes):
        return list(criterion.families)
    use = np.bincount(chosen, weights, len(criterion.families))
    by_use = (criterion.families[k] for k in np.argsort(-use, kind="stable"))
    return [densities[int(np.argmin(costs))], *[each for each in by_use if has_links(each)][:1]]


def gain_needed(observations: Observations, inflation: float, *, mixes: bool) -> float:
    """The nats that a mere density must gain on these rows."""
    is_coarse = len(observations) > ROWS_A_COARSE_VALUE * len(observations.distinct)
    gain_a_row = LARGE_GAIN_A_ROW if mixes or is_coarse else LEAST_GAIN_A_ROW
    return max(gain_a_row * float(observations.weights.sum()), LEAST_GAIN * inflation)


def _half_bic(family: Family, pilot: Pilot) -> float:
    """The family's penalised cost when each leaf has its own parameters; infinite if it fails."""
    observations, tree, x, _ = pilot
    groups = np.unique(tree.route(x), return_inverse=True)[1]
    count = int(groups.max()) + 1
    likelihood = LinkedLikelihood(
        family, observations, groups, count, largest_log_density(observations)
    )
    try:
        start = first_estimates(family, observations).take(np.zeros(count, int))
    except InputError:
        return np.inf
    found, _ = rough(likelihood, start, np.ones(count))
    if not np.isfinite(found.cost).all():
        return np.inf
    held = likelihood.events < family.n_free
    found = maximise_jointly(
        likelihood, found, held, tolerance=TOLERANCE / count, most_steps=MOST_STEPS
    )
    if ends_too_soon(family, from_linked(family, found.linked)):
        return np.inf
    n_shared = len(shared_positions(family))
    return float(found.cost.sum() + _penalty(family.n_free, n_shared, likelihood.weights))


def ends_too_soon(family: Family, parameters: Matrix) -> bool:
    """Whether a fit has an upper end of its own, which gives a larger new value no probability."""
    if family.support.discrete or not family.support.contains(np.array(np.finfo(float).max)):
        return False
    return bool((family.distributions(parameters).ppf(1.0) < np.inf).any())


def _penalty(n_free: Vector | int, n_shared: int, weights: Vector) -> float:
    return (
        float((n_free * np.log(np.maximum(weights, 1))).sum() + n_shared * np.log(weights.sum()))
        / 2
    )
