"""The words that say which rows a plot shows."""

from typing import Any

import numpy as np
import pandas as pd

from condens.formula import Design, Frame
from condens.formula.columns import level_label
from condens.models.base import Model

MOST_NAMED = 8


def value_label(value: Any) -> str:
    """A value of a user's column, for a label."""
    if pd.isna(value):
        return "missing"
    if isinstance(value, float | np.floating) and value % 1:
        return f"{value:.4g}" if abs(float(value)) < 1000 else f"{value:,.0f}"
    return level_label(value)


def held_note(table: pd.DataFrame) -> str:
    """Say what the columns hold in the first row."""
    named = [f"{name} = {value_label(table[name].iloc[0])}" for name in table.columns[:MOST_NAMED]]
    if not named:
        return ""
    rest = table.shape[1] - len(named)
    more = f", and {rest} more columns" if rest else ""
    return f"Held at {', '.join(named)}{more}."


def trials_note(design: Design, table: pd.DataFrame) -> str:
    """Say how many trials a plot gives to a binomial's rows that lack them."""
    return median_trials_note(design) if design.lacks_trials(table).any() else ""


def median_trials_note(design: Design) -> str:
    return f"The fit is for the median number of trials, {design.response.trials:,}."


def own_exposures_note(design: Design, training: Frame | None) -> str:
    """Say that the training rows behind a curve need not share its exposure, or its trials."""
    if training is None or training.observations.given_exposure is None:
        return ""
    sizes = "exposures" if design.offset else "numbers of trials"
    return f"The training rows have their own {sizes}."


def judged_on_note(model: Model, newdata: Any) -> str:
    """Say which rows judge the fit."""
    if newdata is not None:
        return "On new rows."
    sample = f", on {model.sample_label}" if model.is_sampled else ""
    return f"Out of sample ({model.held_out_label}){sample}."
