"""What a tree prints."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.formula import Frame, Predictor
from condens.formula.text import listed
from condens.models.cadet import wording
from condens.models.cadet.estimates import (
    features,
    main_change,
    node_errors,
    node_estimates,
)
from condens.models.cadet.leading_terms import main_changes, regression_leaves
from condens.models.cadet.node_columns import (
    centre_column,
    centre_remark,
    id_column,
    number_columns,
    other_columns,
    size_columns,
)
from condens.models.cadet.options import PruningRule
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.regression_report import (
    MOST_BRIEF_LINES,
    MOST_LINES,
    RegressionTables,
    total_columns,
)
from condens.models.cadet.regression_wording import Fields, estimation_remarks, link_field
from condens.models.cadet.subtree import Subtree
from condens.notation import count, fixed, number
from condens.reports.content import Column, Content, Table

TITLE = "CADET tree"
ON_ITS_FOLDS = (
    "The cross-validated figures come from the folds that chose the tree's size, so they are "
    "slightly optimistic."
)


def size_phrase(kept: int, grown: int, prune: PruningRule, n_folds: int) -> str:
    """Say how many leaves were kept of those grown, and by what rule."""
    if grown == 1:
        return "1"
    if prune is None:
        return f"{kept:,} (not pruned)"
    if prune == "cv":
        how = f"by {n_folds}-fold cross-validation"
    elif isinstance(prune, str):
        how = f"by {prune.upper()}"
    else:
        how = f"at cp = {prune:.4g}"
    return f"{kept:,} (of {grown:,}, {how})"


def likelihood_phrase(loglik: float, n_parameters: float) -> str:
    """A count that is not whole comes from a ridge, under which a coefficient counts as less."""
    if math.isclose(n_parameters, round(n_parameters)):
        noun = "parameter" if round(n_parameters) == 1 else "parameters"
    else:
        noun = "effective parameters"
    return f"{fixed(loglik, 2)} with {count(n_parameters)} {noun}"


def brief(subtree: Subtree, nobs: int, size: str, fields: Fields) -> Content:
    """`fields` are any further lines of the heading."""
    family, nodes = _family(subtree), subtree.node_order
    if not _has_bars(subtree):
        numbers = number_columns(subtree, nodes, node_estimates(subtree, nodes))
        tables = [_tree_table(subtree, numbers, _footnote(subtree, subtree.leaf_order))]
    elif subtree.n_leaves > 1:
        tables = _regression_tree(subtree)
    else:
        for other in other_columns(subtree, nodes):
            family += f", {other.heading} = {number(other.values[0])}"
        _, *totals = size_columns(subtree, nodes) + total_columns(subtree, nodes)
        fields += tuple((each.heading.capitalize(), count(each.values[0])) for each in totals)
        tables = [RegressionTables(subtree).of_root("")]
    head = (("Family", family), ("Rows", f"{nobs:,}"), *_size(subtree, size), *_link(subtree))
    return Content(f"{TITLE}: {subtree.design.formula}", head + fields, tuple(tables))


def _tree_table(subtree: Subtree, numbers: list[Column], remarks: str) -> Table:
    rules, nodes, is_leaf = subtree.rules(), subtree.node_order, subtree.tree.is_leaf
    lines = [rules.branches(n) + rules.step(n) + (" *" if is_leaf[n] else "") for n in nodes]
    columns = (id_column(subtree, nodes), Column("split", lines, "branches"), *numbers)
    if not _splits_one_complete_number(subtree):
        remarks = wording.joined([remarks, rules.steps_footnote()])
    return Table("tree", "", columns, f"* leaf. {remarks}" if remarks else "* leaf")


def _splits_one_complete_number(subtree: Subtree) -> bool:
    """A row that lacks it has no predictor at all, so only the summary says where that goes."""
    predictors, tree = subtree.design.predictors, subtree.tree
    is_one_number = len(predictors) == 1 and not predictors[0].levels
    return is_one_number and not tree.saw_missing[~tree.is_leaf].any()


def _regression_tree(subtree: Subtree) -> list[Table]:
    tables, nodes = RegressionTables(subtree), subtree.node_order
    numbers = size_columns(subtree, nodes) + total_columns(subtree, nodes)
    remarks = tables.slope_remarks()
    if not tables.shows_every_slope:
        numbers.append(centre_column(subtree, node_estimates(subtree, nodes)))
        remarks.append(centre_remark(subtree, numbers[-1]))
    equation = tables.slope_columns(nodes) + other_columns(subtree, nodes)
    remarks += estimation_remarks(subtree, subtree.leaf_order)
    tree = _tree_table(subtree, numbers + equation, wording.joined(remarks))
    tree = replace(tree, terms_from=len(tree.columns) - len(equation))
    return [tree, *tables.of_common_terms(MOST_BRIEF_LINES)]


def describe(subtree: Subtree, size: str, fields: Fields, cross_validated: bool) -> Content:
    notes: list[str] = []
    if isinstance(subtree.leaves, RegressionLeaves):
        tables = _regression_summary(subtree)
    else:
        tables, notes = _constant_summary(subtree)
    notes += wording.shape_notes(subtree.leaves)
    if subtree.n_leaves > 1 and cross_validated:
        notes.append(ON_ITS_FOLDS)
    return Content(
        f"{TITLE} for {subtree.design.response.label}",
        (("Family", _family(subtree)), *_link(subtree), *_size(subtree, size), *fields),
        tuple(tables),
        tuple(notes),
    )


def _constant_summary(subtree: Subtree) -> tuple[list[Table], list[str]]:
    nodes, leaves, splits = np.arange(len(subtree.tree)), subtree.leaf_order, _split_order(subtree)
    values, se = node_estimates(subtree, nodes), node_errors(subtree, nodes)
    tables = [_constant_leaves(subtree, values.iloc[leaves], se.iloc[leaves])]
    if len(splits):
        changes = [main_change(subtree, node, values, se) for node in splits]
        tables.append(_splits(subtree, changes))
    robust = subtree.training is not None and subtree.training.sampling.needs_robust_errors
    return tables, _floor_notes(
        subtree, node_errors(subtree, nodes, robust=False) if robust else se
    )


def _regression_summary(subtree: Subtree) -> list[Table]:
    """For a formula with bars, or a monotone mean."""
    nodes, splits = subtree.leaf_order, _split_order(subtree)
    values, se = node_estimates(subtree, nodes), node_errors(subtree, nodes)
    regressions = RegressionTables(subtree)
    if not _has_bars(subtree):
        tables = [_constant_leaves(subtree, values, se)]
    elif len(splits):
        tables = [_regression_leaves(subtree, values, se), regressions.of_leaves()]
        tables += regressions.of_common_terms(MOST_LINES)
    else:
        tables = [_regression_leaves(subtree, values, se), regressions.of_root("Coefficients")]
    if len(splits):
        # The search's gains allow for overfitting, and give only the competitor's share of each.
        gain, searched = subtree.tree.gains(subtree.leaves.cost), subtree.gain
        shares = subtree.competitor_gain / np.where(searched != 0, searched, np.nan)
        real = replace(subtree, gain=gain, competitor_gain=shares * gain)
        table = _splits(real, main_changes(subtree, splits))
        has_competitors = (subtree.competitor[splits] >= 0).any()
        footnote = "The next best's gain is approximate." if has_competitors else ""
        tables.append(replace(table, footnote=footnote))
    return tables


def _constant_leaves(subtree: Subtree, values: pd.DataFrame, se: pd.DataFrame) -> Table:
    """`values` and `se` have a row for each leaf."""
    caveats, leaves = [], subtree.leaf_order
    if len(leaves) > 1 and se.size:
        caveats.append("Standard errors take the tree as given, so they are too small.")
    if se.size:
        caveats.append(wording.kind_of_errors(subtree.design))
    footnote = _footnote(subtree, leaves, wording.joined(caveats))
    return _leaf_table(subtree, number_columns(subtree, leaves, values, se), footnote)


def _regression_leaves(subtree: Subtree, values: pd.DataFrame, se: pd.DataFrame) -> Table:
    """As `_constant_leaves`, with what the coefficients do not say."""
    nodes, centre = subtree.leaf_order, centre_column(subtree, values)
    numbers = [*size_columns(subtree, nodes), *total_columns(subtree, nodes), centre]
    for column in other_columns(subtree, nodes):
        has_errors = column.heading in se and se[column.heading].notna().any()
        numbers.append(replace(column, errors=se[column.heading].tolist() if has_errors else None))
    return _leaf_table(subtree, numbers, centre_remark(subtree, centre))


def _leaf_table(subtree: Subtree, numbers: list[Column], footnote: str) -> Table:
    leaves, rules = subtree.leaf_order, subtree.rules()
    named = (
        id_column(subtree, leaves),
        Column("rule", [rules.rule(leaf) for leaf in leaves], "text"),
    )
    footnote = wording.joined([footnote, rules.rules_footnote()])
    return Table("leaves", "Leaves", (*named, *numbers), footnote)


def explanation(subtree: Subtree, frame: Frame) -> Content:
    """The path of a frame's one row."""
    tree, rules = subtree.tree, subtree.rules()
    _, upwards = tree.paths(subtree.route(frame))
    nodes = upwards[::-1]
    own_values = [
        _value_label(subtree.design.predictors[j], float(frame.columns[j][0]))
        for j in tree.feature[nodes[:-1]]
    ]
    columns = (
        id_column(subtree, nodes),
        Column("split", [rules.step(node) for node in nodes], "text"),
        Column("this row", ["", *own_values], "text"),
    )
    if _has_bars(subtree):
        numbers = number_columns(subtree, nodes, _row_estimates(subtree, frame, nodes))
        remarks = ["Each line is this row's distribution under that node's regression."]
        if subtree.design.response.trials:
            remarks.append(wording.per_exposure(subtree.design, subtree.leaves))
        tables = [
            Table("path", "", (*columns, *numbers), wording.joined(remarks)),
            RegressionTables(subtree).of_row(frame, nodes[-1]),
        ]
    else:
        numbers = number_columns(subtree, nodes, node_estimates(subtree, nodes))
        tables = [Table("path", "", (*columns, *numbers), _footnote(subtree, nodes[-1:]))]
    rule = ("Rule", rules.rule(nodes[-1]))
    return Content(f"The path to leaf {tree.ids[nodes[-1]]}", (rule,), tuple(tables))


def _row_estimates(subtree: Subtree, frame: Frame, nodes: Vector) -> pd.DataFrame:
    """As `node_estimates`, at the regressors and the offset of a frame's one row."""
    repeated = frame.take(np.zeros(len(nodes), int))
    if subtree.design.response.trials:
        repeated = repeated.with_exposure(None)
    rows = subtree.for_rows(repeated, nodes)
    return rows.table().combine_first(features(rows.predict(), subtree.design.response))


def _has_bars(subtree: Subtree) -> bool:
    return subtree.design.regression is not None


def _size(subtree: Subtree, size: str) -> Fields:
    is_glm = _has_bars(subtree) and subtree.design.n_split == 0
    return () if is_glm else (("Leaves", size),)


def _link(subtree: Subtree) -> Fields:
    if not _has_bars(subtree):
        return ()
    return link_field(regression_leaves(subtree).location, subtree.design)


def _value_label(predictor: Predictor, value: float) -> str:
    if np.isnan(value):
        return "missing"
    return predictor.level_at(value) if predictor.levels else predictor.label(value)


def _family(subtree: Subtree) -> str:
    return wording.family_name(subtree.leaves, subtree.leaf_order)


def _footnote(subtree: Subtree, nodes: Vector, first: str = "") -> str:
    remarks = [first, wording.per_exposure(subtree.design, subtree.leaves)]
    if subtree.leaves.root_weight[nodes].any():
        remarks.append(
            "Where a leaf's estimate rules out some response, predict() mixes in one row's weight "
            "of the root."
        )
    if isinstance(subtree.leaves, RegressionLeaves):
        remarks += estimation_remarks(subtree, nodes)
    elif subtree.leaves.shrunk[nodes].any():
        ids = listed([str(each) for each in subtree.tree.ids[nodes[subtree.leaves.shrunk[nodes]]]])
        remarks.append(
            f"In node {ids} the search for an MLE did not converge, or had too few events, so the "
            "estimates are drawn toward the parent's."
        )
    if subtree.events is not None:
        remarks.append("Quantiles beyond the events rest on the family alone.")
    return wording.joined(remarks)


def _floor_notes(subtree: Subtree, se: pd.DataFrame) -> list[str]:
    """Name the leaves with a parameter that is not at a peak of the likelihood."""
    # In a sample, a leaf also lacks errors if it has too few of the rows.
    if not se.size or subtree.is_sampled:
        return []
    leaves, ids = subtree.leaf_order, []
    for family, at, values in subtree.leaves.groups(leaves):
        free = [name for name in family.parameters if name not in family.fixed]
        lacks_error = se.loc[leaves[at], free].isna().any(axis=1).to_numpy()
        floored = (
            lacks_error
            & ~subtree.leaves.shrunk[leaves[at]]
            & np.logical_not(family.on_boundary(values))
        )
        ids += subtree.tree.ids[leaves[at][floored]].tolist()
    if not ids:
        return []
    which = f"leaf {ids[0]}" if len(ids) == 1 else f"{len(ids):,} leaves, such as {min(ids)},"
    return [
        f"The responses in {which} barely vary, so the spread shown is a floor, not an estimate."
    ]


def _split_order(subtree: Subtree) -> Vector:
    order = subtree.node_order
    return order[~subtree.tree.is_leaf[order]]


def _splits(subtree: Subtree, changes: list[str]) -> Table:
    splits, names = _split_order(subtree), [each.name for each in subtree.design.predictors]
    columns = [
        id_column(subtree, splits),
        Column("predictor", [names[j] for j in subtree.tree.feature[splits]], "text"),
        Column("log-lik gain", subtree.gain[splits].tolist()),
        Column("mostly changes", changes, "text"),
    ]
    competitors = subtree.competitor[splits]
    if (competitors >= 0).any():
        gains = np.where(competitors >= 0, subtree.competitor_gain[splits], np.nan)
        columns += [
            Column("next best", [names[j] if j >= 0 else "" for j in competitors], "text"),
            Column("its gain", gains.tolist()),
        ]
    return Table("splits", "Splits", tuple(columns))
