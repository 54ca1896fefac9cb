"""Phrases that the reports of trees and forests share."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from condens.arrays import Vector
from condens.families.density import Density
from condens.formula import Design
from condens.formula.text import listed
from condens.models.cadet.leaves import Leaves
from condens.models.cadet.regression.leaves import RegressionLeaves

MOST_FAMILIES_NAMED = 5
# An estimate this close to a limit, in proportion, differs from it only by its link's rounding.
AT_AN_END = 1e-6


def family_name(leaves: Leaves, nodes: Vector) -> str:
    """The one family, with its shared parameters, or how the nodes divide among several."""
    if len(leaves.families) == 1:
        family = leaves.families[0]
        values = dict(zip(family.parameters, leaves.parameters[0], strict=True))
        shared = [f"{name} = {values[name]:.4g}" for name in family.shared_parameters]
        return ", ".join([family.label, *shared])
    tally = np.bincount(leaves.chosen[nodes])
    order = np.argsort(-tally, kind="stable")[: np.count_nonzero(tally)]
    used = [f"{leaves.families[k].label} ({tally[k]:,})" for k in order[:MOST_FAMILIES_NAMED]]
    others = f" and {len(order) - len(used)} more" if len(order) > len(used) else ""
    return f"{', '.join(used)}{others}, of {len(leaves.families)} offered"


def shape_notes(leaves: Leaves) -> tuple[str, ...]:
    """Name the shared shapes whose likelihood has no peak within their range."""
    at_an_end = [
        f"{name} = {value:.4g}"
        for family, _, values in leaves.groups(np.arange(len(leaves.n)))
        if isinstance(family, Density)
        for name, value in zip(family.parameters, values[0], strict=True)
        if name in family.shared_parameters
        if np.isclose(value, family.ranges.get(name, np.nan), rtol=AT_AN_END, atol=0).any()
    ]
    if not at_an_end:
        return ()
    return (
        f"The search for the shape ended at a limit of its range, {listed(at_an_end)}, so these "
        "rows do not settle it.\nDo not rely on the far tails, or use a family with fewer "
        "parameters.",
    )


def joined(remarks: Iterable[str]) -> str:
    """Sentences, of which some may be empty."""
    return " ".join(filter(None, remarks))


def per_exposure(design: Design, leaves: Leaves) -> str:
    if design.response.trials:
        return "Estimates are for one trial, and n counts rows."
    if not design.offset:
        return ""
    if isinstance(leaves, RegressionLeaves) and leaves.location.scale != "log":
        return f"Estimates are for an offset {design.offset} of 0."
    return f"Estimates are for an offset {design.offset} of 0: an exposure of 1."


def kind_of_errors(design: Design) -> str:
    """What the standard errors allow for, if they are not the likelihood's own."""
    if design.roles.has("groups"):
        return "Errors are clustered by group."
    if design.roles.has("time"):
        return "Errors are clustered by blocks of time."
    return "Errors are robust, for the weights." if design.roles.weight_type == "sampling" else ""
