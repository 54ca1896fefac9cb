"""The numbers that describe a tree's nodes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.families.information import sandwich_errors, standard_errors
from condens.families.likelihood import Likelihood
from condens.formula import Frame, Response
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.leaves import Leaves
from condens.models.cadet.refit import refitted
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.subtree import Subtree, is_event

QUANTILES = {"5%": 0.05, "50%": 0.5, "95%": 0.95}
# A change in the mean moves other parameters with it. So the mean is named as what a split changes
# if its Wald statistic is at least this fraction of the largest.
NEARLY_LARGEST = 0.7
# From fewer of a sample's rows than this, a node's standard errors would be too rough to show.
FEWEST_SAMPLED_ROWS = 100


def features(predicted: Distribution, response: Response) -> pd.DataFrame:
    """The mean, sd and quantiles; for a vector each mean, and for a factor each probability."""
    if response.levels:
        table = predicted.pdf(np.arange(len(response.levels))[:, None]).T
        return pd.DataFrame(table, columns=list(response.levels))
    if predicted.measure.margins:
        return pd.DataFrame(predicted.mean(), columns=[f"mean[{name}]" for name in response.names])
    if response.trials:
        return pd.DataFrame({"mean": predicted.mean()})  # of one trial
    quantiles = predicted.ppf(np.array([*QUANTILES.values()])[:, None])
    moments = {"mean": predicted.mean(), "sd": np.sqrt(predicted.var())}
    return pd.DataFrame(moments | dict(zip(QUANTILES, quantiles, strict=True)))


def node_estimates(subtree: Subtree, nodes: Vector) -> pd.DataFrame:
    """The nodes' parameters, then those `features` of their MLEs that are not among them."""
    parameters = subtree.leaves.table(nodes)
    derived = features(subtree.leaves.fitted(nodes), subtree.design.response)
    order = [*parameters, *derived.columns.difference(parameters.columns, sort=False)]
    # Under several families, "mean" is a parameter of some nodes and a feature of the others.
    return parameters.combine_first(derived)[order]


def node_errors(subtree: Subtree, nodes: Vector, *, robust: bool = True) -> pd.DataFrame:
    """The standard errors of the nodes' parameters and means; no columns without training rows.

    Unless `robust` is false and the leaves are constant, they allow for any groups, times and
    sampling weights.
    """
    frame, leaves = subtree.training, subtree.leaves
    if frame is None:
        return pd.DataFrame(index=range(len(nodes)))
    if subtree.is_sampled:
        return _errors_from_a_sample(subtree, frame, nodes, robust)
    if isinstance(leaves, RegressionLeaves):
        return _error_table(leaves, _regression_errors(subtree, frame, nodes))
    rows, passed = subtree.tree.paths(subtree.route(frame))
    tables = []
    for family, at, values in leaves.groups(nodes):
        group_of_node = np.full(len(subtree.tree), -1)
        group_of_node[nodes[at]] = np.arange(len(at))
        groups = group_of_node[passed]
        observations = frame.observations.take(rows[groups >= 0])
        likelihood = Likelihood(family, observations, groups[groups >= 0])
        if robust and frame.sampling.needs_robust_errors:
            resampling = frame.resampling.take(rows[groups >= 0])
            of_parameters, of_mean = sandwich_errors(likelihood, values, resampling)
        else:
            of_parameters, of_mean = standard_errors(likelihood, values, leaves.n[nodes[at]])
        table = pd.DataFrame(of_parameters, at, list(family.parameters))
        if leaves.measure.ordered and "mean" not in table:
            table["mean"] = of_mean
        tables.append(table)
    return pd.concat(tables).sort_index()


def _errors_from_a_sample(
    subtree: Subtree, sample: Frame, nodes: Vector, robust: bool
) -> pd.DataFrame:
    """The errors of the sample's own MLEs, scaled to each node's size. Clusters do not scale so."""
    criterion, leaves = subtree.criterion, subtree.leaves
    assert isinstance(criterion, Criterion)
    errors = pd.DataFrame(np.nan, range(len(nodes)), _error_names(subtree))
    if sample.sampling.is_dependent:
        return errors.iloc[:, :0]
    rows, passed = subtree.tree.paths(subtree.route(sample))
    sums = criterion.combine(criterion.statistics(sample.observations), passed, rows, len(leaves.n))
    has_enough = np.bincount(passed, minlength=len(sums)) >= FEWEST_SAMPLED_ROWS
    sums[~has_enough] = sums[0]
    for family, at, _ in leaves.groups(nodes):
        own, at = replace(criterion, families=(family,)).leaves(sums), at[has_enough[nodes[at]]]
        if len(at):
            of_sample = replace(subtree, leaves=own, is_sampled=False)
            found = node_errors(of_sample, nodes[at], robust=robust).set_axis(at)
            errors.update(found.mul(np.sqrt(own.n / leaves.n)[nodes[at]], axis=0))
    return errors


def _regression_errors(subtree: Subtree, frame: Frame, nodes: Vector) -> Matrix:
    """An inner node has those that it would have as a leaf of the tree cut at its depth."""
    assert subtree.training_estimates is not None
    errors = subtree.training_estimates.parameter_errors.copy()
    for splits, shorter in subtree.shortened():
        if np.isin(splits, nodes).any():
            errors[splits] = subtree.estimates(frame, shorter).parameter_errors[splits]
    return errors[nodes]


def _error_table(leaves: Leaves, errors: Matrix) -> pd.DataFrame:
    """Name the columns of `LeafEstimates.parameter_errors`."""
    table = pd.DataFrame(errors[:, :-1], columns=list(leaves.families[0].parameters))
    if leaves.measure.ordered and "mean" not in table:
        table["mean"] = errors[:, -1]
    return table


def leaf_table(subtree: Subtree, frame: Frame | None = None) -> pd.DataFrame:
    """Compute `TreeFit.leaves`, from the training rows or from a frame of new ones."""
    nodes, rules = subtree.leaf_order, subtree.rules(most_levels=None)
    own = pd.DataFrame({"rule": map(rules.rule, nodes)})
    own = own.assign(**{name: each[nodes] for name, each in _counts(subtree, frame).items()})
    if frame is None:
        values, errors = node_estimates(subtree, nodes), node_errors(subtree, nodes)
    elif subtree.design.regression is None:
        values, errors = _constants_again(subtree, frame)
    else:
        values, errors = _regressions_again(subtree, frame)
    # A response may have a level called "n".
    values = values.rename(columns={name: f"P({name})" for name in own})
    table = pd.concat([own, values, errors.add_suffix("_se")], axis=1)
    return table.set_axis(pd.Index(subtree.tree.ids[nodes], name="node"))


def _counts(subtree: Subtree, frame: Frame | None) -> dict[str, Vector]:
    """Each node's size, and any totals of events and of exposure."""
    design, counts = subtree.design, {"n": subtree.leaves.n, "events": subtree.events}
    if frame is not None:
        counts["n"] = subtree.totals(frame, np.ones(len(frame)))
        if design.response.censoring:
            counts["events"] = subtree.totals(frame, is_event(frame))
    rows = subtree.training if frame is None else frame
    if rows is not None and _shows_exposure(subtree):
        counts["exposure"] = subtree.totals(rows, rows.observations.exposure)
        if subtree.leaves.measure.discrete and not design.response.censoring:
            counts["events"] = subtree.totals(rows, rows.observations.y)
    return {name: each for name, each in counts.items() if each is not None}


def _shows_exposure(subtree: Subtree) -> bool:
    """An offset that is added to a mean or to a logit is not the log of an exposure."""
    leaves = subtree.leaves
    if not subtree.design.offset or not isinstance(leaves, RegressionLeaves):
        return False
    return leaves.location.scale == "log" or not leaves.adds_offset


def _constants_again(subtree: Subtree, frame: Frame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The leaves' estimates and standard errors from other rows."""
    nodes, again = (
        subtree.leaf_order,
        replace(subtree, training=frame, leaves=refitted(subtree, frame), is_sampled=False),
    )
    has_mle = ~again.leaves.shrunk[nodes]
    values = _only(has_mle, node_estimates(again, nodes))
    errors = pd.DataFrame(np.nan, values.index, _error_names(again))
    if has_mle.any():
        found = node_errors(again, nodes[has_mle]).set_axis(np.flatnonzero(has_mle))
        errors = found.reindex_like(errors)
        # A parameter that no row bears on, such as a hurdle's mean in a leaf of zeros, has no peak.
        of_model = node_errors(again, nodes[has_mle], robust=False).set_axis(found.index)
        for family, at, _ in again.leaves.groups(nodes[has_mle]):
            cells = (
                found.index[at],
                [name for name in family.parameters if name not in family.fixed],
            )
            is_known = of_model.loc[cells].notna() | values.loc[cells].isin([0, 1])
            values.loc[cells] = values.loc[cells].where(is_known)
    return values, errors


def _error_names(subtree: Subtree) -> list[str]:
    """The columns that `node_errors` gives for the leaves."""
    mean = ("mean",) if subtree.leaves.measure.ordered else ()
    groups = subtree.leaves.groups(subtree.leaf_order)
    return list(dict.fromkeys(name for each, _, _ in groups for name in (*each.parameters, *mean)))


def _regressions_again(subtree: Subtree, frame: Frame) -> tuple[pd.DataFrame, pd.DataFrame]:
    nodes, leaves, found = subtree.leaf_order, subtree.leaves, subtree.estimates(frame)
    has_mle = ~np.isnan(found.parameters[:, 0])
    parameters = np.where(has_mle[:, None], found.parameters, leaves.parameters)
    values = node_estimates(replace(subtree, leaves=replace(leaves, parameters=parameters)), nodes)
    return _only(has_mle[nodes], values), _error_table(leaves, found.parameter_errors[nodes])


def _only(rows: Vector, values: pd.DataFrame) -> pd.DataFrame:
    """The table with NaN for the numbers of the other rows."""
    kept = values.copy()
    kept.loc[~rows, values.select_dtypes("number").columns] = np.nan
    return kept


def main_change(subtree: Subtree, node: int, values: pd.DataFrame, se: pd.DataFrame) -> str:
    """The estimate that a node's children differ in most, by Wald statistics.

    `values` and `se` have a row for every node.
    """
    leaves, left = subtree.leaves, subtree.tree.left[node]
    children = [left, left + 1]
    differences = (values.loc[left, se.columns] - values.loc[left + 1, se.columns]).astype(float)
    variances = (se.loc[children] ** 2).sum().replace(0, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        wald = (differences**2 / variances).dropna()

    if leaves.measure.ordered and len(set(leaves.chosen[children])) > 1:
        # Parameters of different families do not compare. Twice the gain is a chi-squared too.
        return "mean" if wald.get("mean", 0) > subtree.gain[node] else "spread or shape"
    if wald.empty:
        return ""
    leading = wald.index[wald >= NEARLY_LARGEST * wald.max()]
    if leading.isin(["mean", leaves.families[leaves.chosen[left]].like_mean]).any():
        return "mean"
    return leading[0] if leaves.measure.ordered else wald.idxmax()
