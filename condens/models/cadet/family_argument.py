"""A fit's families, in the form that ``family=`` takes."""

import numpy as np

from condens.families import Family
from condens.families.registry import find
from condens.models.base import Model
from condens.models.cadet.forest import Forest
from condens.models.cadet.tree import Cadet


def family_argument(model: Model) -> str | Family | list[str | Family] | None:
    """Compute `Fit.family`."""
    if not isinstance(model, Cadet | Forest):
        return None
    asked = model.options.family
    if isinstance(asked, str):  # "auto"
        # What a chosen family learned from the rows, such as their levels, it would learn again.
        found = [each.name if each.label == each.name else each for each in _chosen(model)]
    else:
        found = [each.name if _is_default(each) else each for each in asked]
    return found[0] if len(found) == 1 else found


def _chosen(model: Cadet | Forest) -> list[Family]:
    """The families that the leaves have, the commonest first."""
    if isinstance(model, Cadet):
        leaves = model.subtree.leaves
        chosen = leaves.chosen[model.subtree.leaf_order]
    else:
        leaves = model.ensemble.leaves
        chosen = leaves.chosen[1:]  # after the root
    tally = np.bincount(chosen)
    return [leaves.families[k] for k in np.argsort(-tally, kind="stable") if tally[k]]


def _is_default(family: Family) -> bool:
    """Whether the family's name alone would give it, options included."""
    if find(family.name) is not type(family):
        return False
    try:
        return family == type(family)()
    except (TypeError, ValueError):  # it cannot do without options
        return False
