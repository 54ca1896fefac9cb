"""Phrases that the reports of trees and forests share."""

from __future__ import annotations

import numpy as np

from condens.arrays import Vector
from condens.distributions.leaves import Leaves
from condens.formula import Design


def family_name(leaves: Leaves, nodes: Vector) -> str:
    """The one family, with its shared parameters, or how the nodes divide among several."""
    if len(leaves.families) == 1:
        family = leaves.families[0]
        values = dict(zip(family.parameters, leaves.parameters[0], strict=True))
        given = family.options()
        shared = [
            f"{name} = {values[name]:.4g}" for name in family.fixed if given.get(name) is None
        ]
        return ", ".join([family.label, *shared])
    tally = np.bincount(leaves.chosen[nodes])
    order = np.argsort(-tally, kind="stable")[: np.count_nonzero(tally)]
    used = [f"{leaves.families[k].label} ({tally[k]:,})" for k in order[:5]]
    others = f" and {len(order) - 5} more" if len(order) > 5 else ""
    return f"{', '.join(used)}{others}, of {len(leaves.families)} offered"


def per_exposure(design: Design) -> str:
    return (
        f"Estimates are for an offset {design.offset} of 0: an exposure of 1."
        if design.offset
        else ""
    )
