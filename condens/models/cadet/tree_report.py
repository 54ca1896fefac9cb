"""What a tree prints."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.formula import Frame
from condens.models.cadet import estimates, wording
from condens.models.cadet.rules import Rules
from condens.reports.content import Column, Content, Table

if TYPE_CHECKING:
    from condens.models.cadet.tree import Cadet

MOST_COLUMNS = 6
MOST_LEVELS = 20  # in a report; leaves() lists them all


def rules_of(model: Cadet, most_levels: int | None = MOST_LEVELS) -> Rules:
    return Rules(model.tree, model.design.predictors, model.level_bins, most_levels)


def leaf_order(model: Cadet) -> Vector:
    order = np.array(model.tree.depth_first())
    return order[model.tree.is_leaf[order]]


def _family(model: Cadet) -> str:
    return wording.family_name(model.leaves, leaf_order(model))


def _size(model: Cadet) -> str:
    prune, folds = model.options["prune"], model.options["folds"]
    kept, grown = model.tree.is_leaf.sum(), model.grown.tree.is_leaf.sum()
    if prune is None or grown == 1:
        return f"{kept:,}" + (" (not pruned)" if grown > 1 else "")
    if prune == "cv":
        count = folds.max() + 1 if np.ndim(folds) else min(folds, model.nobs)
        return f"{kept:,} (of {grown:,}, by {count}-fold cross-validation)"
    how = f"by {prune.upper()}" if isinstance(prune, str) else f"at cp = {prune:.4g}"
    return f"{kept:,} (of {grown:,}, {how})"


def _headline(model: Cadet) -> list[str]:
    """The estimates that say most about a node, quantiles apart."""
    families, response = model.leaves.families, model.design.response
    if response.levels:
        return list(response.levels)
    if model.measure.margins:
        return [f"mean[{name}]" for name in response.names]
    if len(families) > 1 or len(families[0].parameters) > 3:
        return ["mean", "sd"]
    left_out = ("mean", families[0].like_mean, *families[0].fixed)
    return ["mean", *(name for name in families[0].parameters if name not in left_out)]


def _columns(
    model: Cadet, nodes: Vector, values: pd.DataFrame, se: pd.DataFrame | None = None
) -> list[Column]:
    """The columns of numbers for some nodes: with standard errors, or else with quantiles."""
    columns = [Column("n", model.leaves.n[nodes].tolist(), "count")]
    if len(model.leaves.families) > 1:
        labels = [model.leaves.families[k].label for k in model.leaves.chosen[nodes]]
        columns.insert(0, Column("family", labels, "text"))
    names, levels = _headline(model), model.design.response.levels
    if len(levels) > MOST_COLUMNS:
        likeliest = Column("likeliest", values.idxmax(axis=1).tolist(), "text")
        return [*columns, likeliest, Column("probability", values.max(axis=1).tolist(), "percent")]
    spare = {}
    if se is None and model.measure.ordered:
        spare = {"50%": 3, "5%": 1, "95%": 1} | dict.fromkeys(names[1:], 2)
        names += estimates.QUANTILES
    for name in names:
        known = se is not None and name in se and se[name].notna().any()
        errors = se[name].tolist() if se is not None and known else None
        column = Column(name, values[name].tolist(), "percent" if levels else "number", errors)
        columns.append(replace(column, spare=spare.get(name, 0)))
    return columns


def _footnote(model: Cadet, nodes: Vector, first: str = "") -> str:
    remarks = [first, wording.per_exposure(model.design)]
    if model.leaves.root_share[nodes].any():
        remarks.append(
            "Where a leaf's estimate rules out some response, predict() mixes in one row's weight "
            "of the root."
        )
    return " ".join(filter(None, remarks))


def _ids(model: Cadet, nodes: Vector) -> Column:
    return Column("node", [str(each) for each in model.tree.ids[nodes]], "text")


def brief(model: Cadet) -> Content:
    rules, nodes = rules_of(model), np.array(model.tree.depth_first())
    lines = [rules.branches(n) + rules.step(n) + " *" * bool(model.tree.left[n] < 0) for n in nodes]
    numbers = _columns(model, nodes, estimates.estimates(model, nodes))
    columns = (_ids(model, nodes), Column("split", lines, "branches"), *numbers)
    remarks = _footnote(model, leaf_order(model))
    footnote = f"* leaf. {remarks}" if remarks else "* leaf"
    return Content(
        f"{model.title}: {model.design.formula}",
        (("Family", _family(model)), ("Rows", f"{model.nobs:,}"), ("Leaves", _size(model))),
        (Table("tree", "", columns, footnote),),
    )


def describe(model: Cadet) -> Content:
    everyone, leaves, rules = np.arange(len(model.tree)), leaf_order(model), rules_of(model)
    values, se = estimates.estimates(model, everyone), estimates.errors(model, everyone)
    caveat = "Standard errors take the tree as given, so they are too small."
    footnote = _footnote(model, leaves, caveat * (len(leaves) > 1 and se.size > 0))
    columns = (
        _ids(model, leaves),
        Column("rule", [rules.rule(leaf) for leaf in leaves], "text"),
        *_columns(model, leaves, values.iloc[leaves], se.iloc[leaves]),
    )
    tables = [Table("leaves", "Leaves", columns, footnote)]
    notes = _floored(model, leaves, se)
    if len(leaves) > 1:
        tables.append(_splits(model, values, se))
        if model.options["prune"] == "cv":
            notes.append(
                "The cross-validated figures come from the folds that chose the tree's size, so "
                "they are slightly optimistic."
            )
    return Content(
        f"{model.title} for {model.design.response.label}",
        (("Family", _family(model)), ("Leaves", _size(model))),
        tuple(tables),
        tuple(notes),
    )


def _floored(model: Cadet, leaves: Vector, se: pd.DataFrame) -> list[str]:
    """Name the leaves with a parameter that is not at a peak of the likelihood."""
    ids = []
    for family, at, values in model.leaves.groups(leaves) if se.size else ():
        free = [name for name in family.parameters if name not in family.fixed]
        held = se.loc[leaves[at], free].isna().any(axis=1).to_numpy()
        ids += model.tree.ids[
            leaves[at][held & np.logical_not(family.on_boundary(values))]
        ].tolist()
    if not ids:
        return []
    which = f"leaf {ids[0]}" if len(ids) == 1 else f"{len(ids):,} leaves, such as {min(ids)},"
    return [
        f"The responses in {which} barely vary, so the spread shown is a floor, not an estimate."
    ]


def _splits(model: Cadet, values: pd.DataFrame, se: pd.DataFrame) -> Table:
    tree = model.tree
    splits = np.array([node for node in tree.depth_first() if tree.left[node] >= 0])
    names = [predictor.name for predictor in model.design.predictors]
    rivals, grown = model.grown.rival[model.kept[splits]], model.kept[splits]
    columns = (
        _ids(model, splits),
        Column("predictor", [names[j] for j in tree.feature[splits]], "text"),
        Column("log-lik gain", model.grown.gain[grown].tolist()),
        Column("mostly changes", estimates.main_changes(model, splits, values, se), "text"),
        Column("next best", [names[j] if j >= 0 else "" for j in rivals], "text"),
        Column("its gain", np.where(rivals >= 0, model.grown.rival_gain[grown], np.nan).tolist()),
    )
    return Table("splits", "Splits", columns if (rivals >= 0).any() else columns[:-2])


def explanation(model: Cadet, frame: Frame) -> Content:
    """The path of a frame's one row."""
    tree, rules = model.tree, rules_of(model)
    nodes = tree.paths(model.route(frame))[1][::-1]
    own = [""]
    for j in tree.feature[nodes[:-1]]:
        predictor, value = model.design.predictors[j], float(frame.columns[j][0])
        if np.isnan(value):
            own.append("missing")
        else:
            own.append(predictor.levels[int(value)] if predictor.levels else predictor.label(value))
    columns = (
        _ids(model, nodes),
        Column("split", [rules.step(node) for node in nodes], "text"),
        Column("this row", own, "text"),
        *_columns(model, nodes, estimates.estimates(model, nodes)),
    )
    return Content(
        f"The path to leaf {tree.ids[nodes[-1]]}",
        (("Rule", rules.rule(nodes[-1])),),
        (Table("path", "", columns, _footnote(model, nodes[-1:])),),
    )
