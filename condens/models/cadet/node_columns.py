"""The columns of numbers that describe a tree's nodes in its reports."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from condens.arrays import Vector
from condens.models.cadet.estimates import QUANTILES
from condens.models.cadet.regression_report import other_parameters
from condens.models.cadet.subtree import Subtree
from condens.reports.content import Column

# A factor with more levels than this shows only each node's likeliest.
MOST_LEVEL_COLUMNS = 6
# A family with more parameters than this shows a mean and an sd instead.
MOST_PARAMETER_COLUMNS = 3
# On a narrow page, columns are left out in falling order of these.
SPARE_MEDIAN, SPARE_PARAMETER, SPARE_TAIL = 3, 2, 1


def id_column(subtree: Subtree, nodes: Vector) -> Column:
    return Column("node", [str(each) for each in subtree.tree.ids[nodes]], "text")


def _headline(subtree: Subtree) -> list[str]:
    """The estimates that say most about a node, quantiles apart."""
    families, response = subtree.leaves.families, subtree.design.response
    if response.levels:
        return list(response.levels)
    if response.trials:
        return list(families[0].parameters) if len(families) == 1 else ["prob"]
    if subtree.leaves.measure.margins:
        return [f"mean[{name}]" for name in response.names]
    if response.censoring:
        # A mean depends on what was never seen, so the parameters stand beside the median.
        free = [name for name in families[0].parameters if name not in families[0].fixed]
        return free if len(families) == 1 and len(free) <= MOST_PARAMETER_COLUMNS else []
    if len(families) > 1 or len(families[0].parameters) > MOST_PARAMETER_COLUMNS:
        return ["mean", "sd"]
    left_out = ("mean", families[0].like_mean, *families[0].fixed)
    return ["mean", *(name for name in families[0].parameters if name not in left_out)]


def size_columns(subtree: Subtree, nodes: Vector) -> list[Column]:
    columns = [Column("n", subtree.leaves.n[nodes].tolist(), "count")]
    if subtree.events is not None:
        columns.append(Column("events", subtree.events[nodes].tolist(), "count"))
    return columns


def number_columns(
    subtree: Subtree, nodes: Vector, values: pd.DataFrame, se: pd.DataFrame | None = None
) -> list[Column]:
    """The columns of numbers for some nodes: with standard errors, or else with quantiles."""
    leaves, levels = subtree.leaves, subtree.design.response.levels
    columns = size_columns(subtree, nodes)
    if len(leaves.families) > 1:
        labels = [leaves.families[k].label for k in leaves.chosen[nodes]]
        columns.insert(0, Column("family", labels, "text"))
    if len(levels) > MOST_LEVEL_COLUMNS:
        values = values[list(levels)]
        likeliest = Column("likeliest", values.idxmax(axis=1).tolist(), "text")
        return [*columns, likeliest, Column("probability", values.max(axis=1).tolist(), "percent")]

    names, spare = _headline(subtree), {}
    if se is None and leaves.measure.ordered and not subtree.design.response.trials:
        spare = dict.fromkeys(names if subtree.events is not None else names[1:], SPARE_PARAMETER)
        spare |= {"5%": SPARE_TAIL, "50%": SPARE_MEDIAN, "95%": SPARE_TAIL}
        if subtree.events is not None:
            spare |= {"50%": 0, "95%": SPARE_MEDIAN}
        names += QUANTILES
    elif subtree.events is not None:
        names.append("50%")
    for name in names:
        column = Column(name, values[name].tolist(), "percent" if levels else "number")
        if se is not None and name in se and se[name].notna().any():
            column = replace(column, errors=se[name].tolist())
        columns.append(replace(column, spare=spare.get(name, 0)))
    return columns


def other_columns(subtree: Subtree, nodes: Vector) -> list[Column]:
    """The parameters beside a regression, if they are few."""
    others = other_parameters(subtree, nodes)
    if others.shape[1] > MOST_PARAMETER_COLUMNS:
        return []
    return [Column(name, others[name].tolist()) for name in others]


def centre_column(subtree: Subtree, values: pd.DataFrame) -> Column:
    """Where each node's responses lie."""
    response = subtree.design.response
    if len(response.levels) == 2:
        return Column(f"P({response.levels[1]})", values[response.levels[1]].tolist(), "percent")
    if response.levels:
        return Column("likeliest", values[list(response.levels)].idxmax(axis=1).tolist(), "text")
    if response.censoring:
        return Column("median", values["50%"].tolist())
    return Column("prob" if response.trials else "mean", values["mean"].tolist())


def centre_remark(subtree: Subtree, centre: Column) -> str:
    conditions = []
    if subtree.design.regressors:
        conditions.append("the node's mean regressors")
    if subtree.design.offset:
        conditions.append("an offset of 0")
    return f'"{centre.heading}" is at {" and ".join(conditions)}.' if conditions else ""
