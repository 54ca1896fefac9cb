"""A model fitted again with another formula, other rows or other options."""

from typing import Any

from condens.arguments import check_arguments
from condens.errors import InputError
from condens.families.advice import checking_a_pair
from condens.families.candidates import asks_for_trials
from condens.formula import caller_scope, updated_formula
from condens.formula.reread import on_other_data, on_own_rows
from condens.formula.roles import ROW_ARGUMENTS, count_and_folds
from condens.models.base import Model


def update(model: Model, formula: str | None, data: Any, changes: dict[str, Any]) -> Model:
    """Compute `Fit.update`."""
    known = list(dict.fromkeys([*model.options.arguments(), "formula", "data", *ROW_ARGUMENTS]))
    check_arguments(changes, known, f"This {model.title}", "update")
    if formula is not None and not isinstance(formula, str):
        raise InputError(
            'The first argument is a formula such as ". ~ . - x". For rows, use data=.'
        )
    design = model.design
    if formula is not None:
        text = updated_formula(design, formula)
    elif data is not None:
        # "." is written out, so that further columns of new data do not become predictors.
        text = design.written_out()
    else:
        text = design.formula

    options = {name: value for name, value in changes.items() if name not in ROW_ARGUMENTS}
    rows = {name: value for name, value in changes.items() if name in ROW_ARGUMENTS}
    if "folds" in changes:
        options["folds"], rows["folds"] = count_and_folds(changes["folds"])
    had_trials = bool(design.response.trials)
    trials = asks_for_trials(changes["family"]) if "family" in changes else had_trials
    if data is not None:
        frame = on_other_data(design, text, data, rows, caller_scope(), trials)
    elif formula is not None or rows or (trials != had_trials and len(design.left.parts) == 2):
        frame = on_own_rows(model.rows, text, rows, caller_scope(), trials)
    else:
        frame = model.rows
    if "family" not in changes:
        return model.refit(frame, **options)
    with checking_a_pair(frame, changes["family"]):
        return model.refit(frame, **options)
