"""What reports say of a regression's link, and of how its coefficients were estimated."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.location import (
    Location,
    LogHazard,
    LogitMeanOfABeta,
    LogMeanOfAGeometric,
    LogMeanOfARate,
)
from condens.families.ordinal import Ordinal
from condens.formula import Design
from condens.formula.text import listed
from condens.models.cadet.leading_terms import regression_leaves, term_names
from condens.models.cadet.regression.estimators import Estimator
from condens.models.cadet.regression.fitting import EVENTS_A_SLOPE
from condens.models.cadet.subtree import Subtree
from condens.models.cadet.wording import kind_of_errors

Fields = tuple[tuple[str, str], ...]


def linear_predictor(location: Location, design: Design) -> str:
    """What the terms add up to, such as "log(mean)"."""
    family, response = location.family, design.response
    if isinstance(family, Ordinal):
        return f"logit P({response.label} > {family.levels[0]})"
    if response.levels:
        return f"logit P({response.label} = {response.levels[1]})"
    if isinstance(location, LogHazard):
        return "log(hazard) in the first piece"
    if isinstance(location, LogMeanOfARate | LogMeanOfAGeometric | LogitMeanOfABeta):
        name = "mean"
    else:
        name = next(each for each in family.parameters if each not in location.others)
    link = location.scale if name == "mean" else location.link
    text = f"the {name}" if link == "identity" else f"{link}({name})"
    if location.hurdles:
        return (
            f"{text} of the values other than {' and '.join(map('{:g}'.format, location.hurdles))}"
        )
    return text


def link_field(location: Location, design: Design) -> Fields:
    if design.regression is None:
        return ()
    return (
        ("Link", f"{location.scale}; the terms add up to {linear_predictor(location, design)}"),
    )


def monotone_field(monotone: Mapping[str, int] | None) -> Fields:
    clauses = []
    for sign, verb in ((1, "falls"), (-1, "rises")):
        if names := [name for name, each in (monotone or {}).items() if each == sign]:
            clauses.append(f"never {verb} with {' or '.join(names)}")
    return (("Monotone", f"the mean {', and '.join(clauses)}"),) if clauses else ()


def ratio_name(subtree: Subtree) -> str:
    """What the exponential of a coefficient is called; empty if it means nothing."""
    ratio = regression_leaves(subtree).location.ratio
    is_duration = subtree.design.response.censoring in ("right", "interval")
    return "time ratio" if ratio == "ratio" and is_duration else ratio


def intercept_remark(subtree: Subtree) -> str:
    """Say which row an intercept describes, since that is seldom a typical one."""
    design, zeros = subtree.design, []
    if design.regressors:
        zeros.append("every regressor at 0 or its reference level")
    if design.offset:
        zeros.append("an offset of 0")
    total = linear_predictor(regression_leaves(subtree).location, design)
    return f"The intercept is {total}" + (f" with {', and '.join(zeros)}." if zeros else ".")


def estimation_remarks(subtree: Subtree, nodes: Vector) -> list[str]:
    """Say how the root, and these leaves, differ from plain maximum likelihood."""
    leaves, remarks = regression_leaves(subtree), []
    estimators, children = leaves.estimator, nodes[nodes > 0]
    whose = "The root's slopes" if len(children) else "The slopes"
    if leaves.regressors.n_columns > 1 and estimators[0] == Estimator.FEW_ROWS:
        remarks.append(
            f"{whose} are shrunk toward 0 by a ridge, since there are too few rows: an MLE needs "
            f"about {EVENTS_A_SLOPE:g} rows or events for each."
        )
    if leaves.regressors.n_columns > 1 and estimators[0] == Estimator.NO_MLE:
        remarks.append(
            f"{whose} are shrunk toward 0 by a ridge, since they have no MLE. That is separation, "
            "as when a level has no events, or only events."
        )
    if (estimators[children] == Estimator.SHRUNK).any():
        remarks.append("Each node's estimates are shrunk toward its parent's.")
    if len(lacking := children[estimators[children] == Estimator.NO_MLE]):
        ids = listed([str(each) for each in subtree.tree.ids[lacking]])
        which = f"Leaf {ids} has" if len(lacking) == 1 else f"Leaves {ids} have"
        remarks.append(f"{which} no MLE, so the estimates are shrunk toward the parent's.")
    return remarks + _aliasing_remarks(subtree, nodes) + _constraint_remarks(subtree, nodes)


def _aliasing_remarks(subtree: Subtree, nodes: Vector) -> list[str]:
    if subtree.design.regression is None or subtree.training_estimates is None:
        return []
    estimates, remarks = subtree.training_estimates, []
    if aliased := _terms_in_leaves(subtree, nodes, np.isnan(estimates.fitted[nodes])):
        remarks.append(f"Blank, as constant or aliased with earlier columns: {aliased}.")
    if confounded := _terms_in_leaves(subtree, nodes, estimates.is_confounded[nodes]):
        remarks.append(
            "Not estimable apart from a blank column, as where no row has the reference level: "
            f"{confounded}."
        )
    return remarks


def _terms_in_leaves(subtree: Subtree, nodes: Vector, is_marked: Matrix) -> str:
    """List the terms that are marked in any of these leaves, and say where if not in all."""
    names, found = term_names(subtree), []
    for term in np.flatnonzero(is_marked.any(axis=0)):
        ids = subtree.tree.ids[nodes[is_marked[:, term]]]
        where = f" (in leaf {ids[0]})" if len(ids) == 1 else f" (in {len(ids):,} leaves)"
        found.append(names[term] + ("" if len(ids) == len(nodes) else where))
    return listed(found) if found else ""


def _constraint_remarks(subtree: Subtree, nodes: Vector) -> list[str]:
    """Say which slopes ``monotone=`` set."""
    leaves, names = regression_leaves(subtree), term_names(subtree)
    regressors, remarks = leaves.regressors, []
    is_zero = (leaves.values[nodes, : regressors.n_columns] == 0) & (regressors.signs != 0)
    if len(held := np.flatnonzero(is_zero.any(axis=0))):
        where = "" if is_zero[:, held].all() else " in some leaves"
        remarks.append(
            f"monotone= allows no change with {listed([names[j] for j in held])}{where}."
        )
    split_on = subtree.tree.feature[~subtree.tree.is_leaf]
    if regressors.n_local > 1 and regressors.directions[split_on].any():
        remarks.append("Below a split on a monotone predictor, leaves share the other slopes.")
    return remarks


def error_remarks(subtree: Subtree) -> list[str]:
    """What the standard errors of the coefficients are."""
    if subtree.training is None:
        remarks = ["Standard errors need the training rows, which were not saved."]
        if subtree.design.regressors:
            remarks.append("Without them, an aliased column has the coefficient of predict().")
        return remarks
    leaves, remarks = regression_leaves(subtree), []
    is_shrunk = (leaves.estimator[subtree.leaf_order] != Estimator.MLE).any()
    if subtree.is_held[subtree.leaf_order].any():
        remarks.append(
            "A slope that monotone= holds has no standard error. The others have those of the MLE "
            "that takes it as known."
        )
    elif is_shrunk or leaves.regressors.is_monotone:
        remarks.append("Standard errors are those of the plain MLE, where there is one.")
    if subtree.n_leaves > 1:
        which = "They" if remarks else "Standard errors"
        remarks.append(f"{which} take the tree as given, so they are too small.")
        remarks.append("For honest ones, pass new rows to coefficients().")
    return [*remarks, kind_of_errors(subtree.design)]
