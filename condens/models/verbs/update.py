"""A model fitted again with another formula, other rows or other options."""

from dataclasses import replace
from typing import Any

import pandas as pd

from condens.errors import InputError, suggestion
from condens.formula import Frame, caller_scope, model_frame, updated_formula
from condens.formula.checks import checked_weights
from condens.models.model import Model


def update(model: Model, formula: str | None, data: Any, changes: dict[str, Any]) -> Model:
    """Compute `Fit.update`."""
    known = [*model.options, "formula", "data", "weights"]
    for name in changes:
        if name not in known:
            raise InputError(
                f'This {model.title} has no option "{name}".{suggestion(name, known)}\n'
                f"update() takes {', '.join(known)}."
            )
    if formula is not None and not isinstance(formula, str):
        raise InputError(
            'The first argument is a formula such as ". ~ . - x". For rows, use data=.'
        )
    design = model.design
    # "." is written out, so that further columns of new data do not become predictors.
    text = design.formula if data is None else design.written_out(design.terms)
    text = text if formula is None else updated_formula(design, formula)
    options = {name: value for name, value in changes.items() if name != "weights"}
    if data is not None:
        frame = _new_rows(model, text, data, changes)
    elif "weights" in changes:
        frame = _reweighted(model.rows, changes["weights"]).with_formula(text, caller_scope())
    else:
        frame = model.rows if formula is None else model.rows.with_formula(text, caller_scope())
    return model.refit(frame, **options)


def _new_rows(model: Model, formula: str, data: Any, changes: dict[str, Any]) -> Frame:
    design, training = model.design, model.training
    weighted = training is not None and training.weights is not None
    if weighted and design.weights_column is None and "weights" not in changes:
        raise InputError(
            "This fit's weights were a vector, which belongs to its old rows.\n"
            "Pass weights= for the new data, or weights=None for none."
        )
    scope = {**caller_scope(), **design.bindings.constants, **design.bindings.functions}
    return model_frame(formula, data, changes.get("weights", design.weights_column), scope)


def _reweighted(frame: Frame, weights: Any) -> Frame:
    if len(frame.design.left_out) > frame.design.dropped:
        raise InputError("The fit did not keep its rows of weight 0. Pass data= with the weights.")
    column = weights if isinstance(weights, str) else None
    if weights is not None:
        weights = checked_weights(column or pd.array(frame.align(weights, "weights")), frame.table)
    return replace(frame, weights=weights, design=replace(frame.design, weights_column=column))
