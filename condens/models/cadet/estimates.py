"""The numbers that describe a tree's nodes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution, Parametric
from condens.families import Family
from condens.families.information import standard_errors
from condens.formula import Frame, Response

if TYPE_CHECKING:
    from condens.models.cadet.tree import Cadet

QUANTILES = {"5%": 0.05, "50%": 0.5, "95%": 0.95}


def features(predicted: Distribution, response: Response) -> pd.DataFrame:
    """The mean, sd and quantiles; for a vector each mean, and for a factor each probability."""
    if response.levels:
        table = predicted.pdf(np.arange(len(response.levels))[:, None]).T
        return pd.DataFrame(table, columns=list(response.levels))
    if predicted.measure.margins:
        return pd.DataFrame(predicted.mean(), columns=[f"mean[{name}]" for name in response.names])
    quantiles = predicted.ppf(np.array([*QUANTILES.values()])[:, None])
    moments = {"mean": predicted.mean(), "sd": np.sqrt(predicted.var())}
    return pd.DataFrame(moments | dict(zip(QUANTILES, quantiles, strict=True)))


def errors(model: Cadet, nodes: Vector) -> pd.DataFrame:
    """The standard errors of the nodes' parameters and means; no columns without training rows."""
    frame, leaves = model.training, model.leaves
    if frame is None:
        return pd.DataFrame(index=range(len(nodes)))
    rows, passed = model.tree.paths(model.route(frame))
    tables = []
    for family, at, values in leaves.groups(nodes):
        position = np.full(len(model.tree), -1)
        position[nodes[at]] = np.arange(len(at))
        own = position[passed] >= 0
        likelihood = partial(_likelihood, family, frame, rows[own], position[passed[own]])
        of_values, of_mean = standard_errors(family, values, leaves.n[nodes[at]], likelihood)
        table = pd.DataFrame(of_values, at, list(family.parameters))
        tables.append(
            table if "mean" in table or not model.measure.ordered else table.assign(mean=of_mean)
        )
    return pd.concat(tables).sort_index()


def _likelihood(
    family: Family, frame: Frame, rows: Vector, groups: Vector, values: Matrix
) -> Vector:
    values, weights = values[groups], frame.counts[rows]
    if frame.exposure is not None:
        values = family.exposed(values, frame.exposure[rows])
    logs = Parametric.of(family, values).logpdf(frame.observed[rows])
    return np.bincount(groups, weights * logs) / np.bincount(groups, weights)


def estimates(model: Cadet, nodes: Vector) -> pd.DataFrame:
    """The nodes' parameters, then those `features` of their MLEs that are not among them."""
    table = model.leaves.table(nodes)
    shown = features(model.leaves.fitted(nodes), model.design.response)
    # Under several families, "mean" is a parameter of some nodes and a feature of the others.
    return table.combine_first(shown)[
        [*table, *shown.columns.difference(table.columns, sort=False)]
    ]


def main_changes(model: Cadet, splits: Vector, values: pd.DataFrame, se: pd.DataFrame) -> list[str]:
    """For each split, the estimate that its children differ in most, in standard errors."""
    found = []
    for left in model.tree.left[splits]:
        pair = [left, left + 1]
        differences = values.loc[left, se.columns] - values.loc[left + 1, se.columns]
        with np.errstate(divide="ignore", invalid="ignore"):
            z = (
                differences.astype(float) ** 2 / (se.loc[pair] ** 2).sum().replace(0, np.nan)
            ).dropna()
        # A change in the mean moves other parameters with it, so it is named unless clearly beaten.
        near = z.index[z >= 0.7 * z.max()]
        if len(set(model.leaves.chosen[pair])) > 1 and model.measure.ordered:
            # Parameters of different families do not compare. Twice the gain is a chi-squared too.
            gain = model.grown.gain[model.kept[model.tree.parent[left]]]
            found.append("mean" if z.get("mean", 0) > gain else "spread or shape")
        elif near.isin(["mean", model.leaves.families[model.leaves.chosen[left]].like_mean]).any():
            found.append("mean")
        else:
            found.append(next(iter(near if model.measure.ordered else z.nlargest(1).index), ""))
    return found
