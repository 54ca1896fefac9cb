"""Which terms of a tree's regressions matter most, and which one each split changes most."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.formula import Design, Predictor
from condens.formula.syntax import Node
from condens.formula.variables import is_term_of
from condens.models.cadet.estimates import NEARLY_LARGEST
from condens.models.cadet.problem import routing_matrix
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.subtree import Subtree
from condens.observations import Observations
from condens.seeds import stream

INTERCEPT = "(Intercept)"
# What a split changes is judged by at most this many of its rows.
ROWS_A_SPLIT = 2000


def regression_leaves(subtree: Subtree) -> RegressionLeaves:
    assert isinstance(subtree.leaves, RegressionLeaves)
    return subtree.leaves


def term_names(subtree: Subtree) -> list[str]:
    """The intercept, and then the local and the common columns of the model matrix."""
    regression = subtree.design.regression
    columns = () if regression is None else regression.local + regression.common
    return [INTERCEPT, *(column.name for column in columns)]


def term_of(design: Design, predictor: Predictor) -> Node:
    """The expression that gives a predictor."""
    return next(term for term in design.term_nodes if is_term_of(term, predictor))


def strengths(subtree: Subtree) -> Vector:
    """For each of `term_names`, how far it moves the location and how much the leaves differ in it.

    That is the root mean square over the leaves, plus the standard deviation, of the coefficient
    of the standardised column. The intercept's is 0.
    """
    leaves, nodes = regression_leaves(subtree), subtree.leaf_order
    regressors, shares = leaves.regressors, leaves.n[nodes] / leaves.n[nodes].sum()
    # A 0/1 column is fitted in units of 1/2, which would make a rare level loom.
    units, means = 1 / np.diagonal(regressors.transform), regressors.centre
    is_indicator = (units == 0.5) & (means > 0) & (means < 1)
    units[is_indicator] = np.sqrt(means[is_indicator] * (1 - means[is_indicator]))
    slopes = leaves.coefficients[nodes, 1:] * units
    spread = np.sqrt(shares @ (slopes - shares @ slopes) ** 2)
    return np.append(0, np.sqrt(shares @ slopes**2) + spread)


def strongest(subtree: Subtree, columns: range, most: int) -> list[int]:
    """At most so many of these positions in `term_names`, in the formula's order."""
    ranked = np.argsort(-strengths(subtree)[columns], kind="stable")
    return [columns[k] for k in np.sort(ranked[:most])]


def main_changes(subtree: Subtree, splits: Vector) -> list[str]:
    """The coefficient or the other parameter that each split changes most; blank without rows."""
    frame = subtree.training
    if frame is None:
        return [""] * len(splits)
    x = routing_matrix(frame, subtree.level_bins)
    rows, nodes = subtree.tree.paths(subtree.tree.route(x))
    parents, changes = subtree.tree.parent[nodes], []
    for split in splits:
        entries = stream(0, "changes").permutation(np.flatnonzero(parents == split))[:ROWS_A_SPLIT]
        own = x[rows[entries]], frame.observations.take(rows[entries]), nodes[entries]
        changes.append(_other_parameter(subtree, *own) or _coefficient(subtree, split, *own[:2]))
    return changes


@np.errstate(all="ignore")
def _other_parameter(
    subtree: Subtree, x: Matrix, observations: Observations, children: Vector
) -> str:
    """The parameter whose change from the parent's gains most, unless the location's rivals it."""
    leaves, rows = regression_leaves(subtree), np.arange(len(x))
    if not leaves.location.free:
        return ""
    own = leaves.levels(x, rows, children)
    inherited = leaves.levels(x, rows, subtree.tree.parent[children])

    def log_likelihood(levels: Matrix) -> float:
        predicted = leaves.at_levels(levels, observations.given_exposure).predict()
        return float(observations.weights @ predicted.log_likelihood(observations))

    coordinates = [0, *(1 + j for j in leaves.location.free)]
    undone = [np.where(np.arange(own.shape[1]) == j, inherited, own) for j in coordinates]
    of_location, *of_others = log_likelihood(own) - np.array([*map(log_likelihood, undone)])
    if not NEARLY_LARGEST * max(of_others) > max(of_location, 0):
        return ""
    if leaves.location.ratio == "hazard ratio":
        return "baseline hazard"
    return list(leaves.location.others)[leaves.location.free[int(np.argmax(of_others))]]


def _coefficient(subtree: Subtree, split: int, x: Matrix, observations: Observations) -> str:
    """The term that accounts for most of the gap between the two children's linear predictors."""
    if subtree.design.regression is None:
        return "mean"
    leaves, left = regression_leaves(subtree), subtree.tree.left[split]
    gaps = leaves.coefficients[left] - leaves.coefficients[left + 1]
    matrix, shares = x[:, subtree.design.n_split :], observations.weights
    means = np.average(matrix, axis=0, weights=shares)
    spreads = np.sqrt(np.average((matrix - means) ** 2, axis=0, weights=shares))
    # Lines that cross, at 0 or at the mean of the regressors, differ in their slopes alone.
    of_intercept = min(abs(gaps[0]), abs(gaps[0] + means @ gaps[1:]))
    return term_names(subtree)[int(np.argmax([of_intercept, *(np.abs(gaps[1:]) * spreads)]))]
