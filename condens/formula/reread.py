"""A fit's formula and row arguments read again: on its own rows, or on other data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, warn
from condens.formula.design import Design
from condens.formula.frame import Frame
from condens.formula.given_folds import are_pairs, roles_of_pairs
from condens.formula.roles import RowArguments, is_splitter
from condens.formula.rows import KeptRows
from condens.formula.subset import in_subset
from condens.formula.training import frame_of_rows, model_frame
from condens.resampling.folds import ListedFolds


def on_other_data(
    design: Design,
    formula: str,
    data: Any,
    changes: Mapping[str, Any],
    scope: Mapping[str, Any],
    trials: bool = False,
) -> Frame:
    """Read a formula on new training rows, with the design's row arguments unless changed."""
    roles = design.roles
    arguments: dict[str, Any] = {**roles.texts, "weight_type": roles.asked_weight_type}
    for name in (each for each in roles.vectors if each not in changes):
        if name != "folds":
            were = "was" if name in ("time", "subset") else "were"
            raise InputError(
                f"This fit's {name} {were} a vector, which belongs to its old rows.\n"
                f"Pass {name}= for the new data, or {name}=None for none."
            )
        if roles.splitter is None:
            warn(
                "This fit's folds belong to its old rows, so the new ones get folds of their own. "
                "Pass folds= to choose them."
            )
        arguments["folds"] = roles.splitter
    return model_frame(
        formula, data, RowArguments(**{**arguments, **changes}), _known(design, scope), trials
    )


def on_own_rows(
    rows: Frame,
    formula: str,
    changes: Mapping[str, Any],
    scope: Mapping[str, Any],
    trials: bool = False,
) -> Frame:
    """Read a formula and changed row arguments on a fit's rows, less any that they leave out."""
    old, scope = rows.design, _known(rows.design, scope)
    _check_nothing_is_lost(old, changes)
    arguments = own_arguments(rows, {**old.roles.texts, **changes})
    kept = np.ones(len(rows), bool)
    if changes.get("subset") is not None:
        kept = in_subset(arguments.subset, rows.table, scope)
    frame = frame_of_rows(formula, KeptRows(rows.table, kept), arguments, scope, trials)

    # Count the rows left out from the user's table, and not from what the old fit kept of it.
    design, roles = frame.design, frame.design.roles
    outside_subset = old.roles.counts["subset"] + roles.counts["subset"]
    roles = replace(roles, counts=roles.counts | {"subset": outside_subset})
    if "folds" not in changes:
        roles = replace(roles, splitter=old.roles.splitter)
    positions = np.delete(np.arange(old.source_rows), old.left_out)
    design = replace(
        design,
        training_columns=design.training_columns.with_precision_of(old.training_columns),
        roles=roles,
        dropped=old.dropped + design.dropped,
        source_rows=old.source_rows,
        left_out=np.union1d(old.left_out, positions[design.left_out]),
    )
    return replace(frame, design=design)


def own_arguments(rows: Frame, changes: Mapping[str, Any]) -> RowArguments:
    """The row arguments that give a fit's rows their `Sampling`, with some changed."""
    roles, sampling = rows.design.roles, rows.sampling
    folds: Any = sampling.folds
    if folds is not None and folds.ndim == 2:
        folds = _pairs(folds)
    arguments = {
        "weights": sampling.raw_weights,
        "groups": sampling.groups,
        "time": sampling.times,
        "folds": folds,
        "subset": np.ones(len(rows), bool) if roles.has("subset") else None,
        "weight_type": roles.asked_weight_type,
    }
    aligned = {name: _aligned(rows, name, value) for name, value in changes.items()}
    return RowArguments(**arguments | aligned)


def _aligned(rows: Frame, name: str, value: Any) -> Any:
    """Cut an argument that was given for the user's whole table down to a fit's rows."""
    if value is None or isinstance(value, str) or is_splitter(value) or name == "weight_type":
        return value
    if name == "folds" and are_pairs(value):
        roles = roles_of_pairs(value, rows.design.source_rows)
        return _pairs(np.delete(roles, rows.design.left_out, axis=0))
    dtype = value.dtype if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype) else None
    return pd.array(rows.align(value, name), dtype=dtype)


def _pairs(roles: np.ndarray) -> list[tuple[Any, Any]]:
    return [(fold.train, fold.test) for fold in ListedFolds.of(roles)]


def _check_nothing_is_lost(design: Design, changes: Mapping[str, Any]) -> None:
    """Refuse a change that could bring back rows which the fit did not keep."""
    if "weights" in changes and design.weightless:
        raise InputError("The fit did not keep its rows of weight 0. Pass data= with the weights.")
    if "subset" in changes and design.roles.counts["subset"]:
        raise InputError("The fit did not keep the rows outside its subset. Pass data= as well.")


def _known(design: Design, scope: Mapping[str, Any]) -> dict[str, Any]:
    return {**scope, **design.bindings.constants, **design.bindings.functions}
