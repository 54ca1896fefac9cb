"""Format 1 to format 2: what a row is, and what trees keep of weights and ties.

Format 1 took every weight as a frequency, and knew no groups, times or copies.
"""

from typing import Any

import numpy as np

from condens.storage.records import Record


def migrate_rows(record: Record) -> None:
    """Add the new fields to a record that still has its tag of format 1, and the rest migrated."""
    fields = record.fields
    match record.tag:
        case "design":
            fields["roles"] = _roles(fields.pop("weights_column"))
        case "frame":
            fields["sampling"] = _sampling(fields)
        case "cadet":
            _migrate_tree(fields)
        case "forest" | "ocde":
            fields["options"].fields["folds"] = None
        case "criterion":
            fields["counts_rows"] = False
        case "grown" | "ensemble":
            fields["tied"] = np.zeros(len(fields["sums"]), bool)
        case "conformal":
            weights = fields["weights"]
            fields |= {"weights_column": None, "new_weight": float(weights.max())}
            fields |= {"unit": "rows", "n_units": len(weights), "by": None}


def _roles(weights_column: str | None) -> Record:
    fields = {
        "texts": {} if weights_column is None else {"weights": weights_column},
        "vectors": (),
        "asked_weight_type": "auto",
        "weight_type": None if weights_column is None else "frequency",
        "counts": {"subset": 0, "groups": 0, "time": 0, "copies": 0},
    }
    return Record("roles", fields)


def _sampling(frame: dict[str, Any]) -> Record:
    weights = frame["observations"].fields["given_weights"]
    roles = frame["design"].fields["roles"].fields
    if weights is not None and roles["weight_type"] is None:
        roles |= {"weight_type": "frequency", "vectors": ("weights",)}
    fields = {"weight_type": roles["weight_type"], "raw_weights": weights, "discrete": False}
    fields["counts_draws"] = False
    return Record("sampling", fields | dict.fromkeys(["groups", "times", "folds", "copies"]))


def _migrate_tree(fields: dict[str, Any]) -> None:
    """A tree's options held either the number of folds or each row's label."""
    options = fields["options"].fields
    folds = options["folds"]
    if np.ndim(folds) == 0:
        n_folds = min(int(folds), fields["nobs"])
    else:
        n_folds = options["folds"] = int(folds.max()) + 1
        fields["design"].fields["roles"].fields["vectors"] += ("folds",)
        if fields["training"] is not None:
            fields["training"].fields["sampling"].fields["folds"] = folds
    if fields["curve"] is not None:
        fields["curve"].fields["n_folds"] = n_folds
    fields["inflation"] = 1.0
