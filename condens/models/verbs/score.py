"""A model's losses on rows with a known response."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_choice, warn
from condens.evaluation.conformal import Conformal
from condens.evaluation.means import mean
from condens.evaluation.scores import RULES
from condens.formula.tables import count_rows
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.points import check_level, quantile_levels


def rule_options(rule: str, at: Any = None, level: float | None = None) -> dict[str, Any]:
    """Check a rule's name and options, and fill in their defaults."""
    check_choice("rule", rule, RULES)
    for name, value in {"at": at, "level": level}.items():
        if value is not None and name not in RULES[rule].options:
            owner = next(key for key, each in RULES.items() if name in each.options)
            raise InputError(f'rule="{rule}" does not take {name}=. rule="{owner}" does.')
    options: dict[str, Any] = {"at": quantile_levels(at), "level": 0.9 if level is None else level}
    check_level(options["level"])
    if np.isin(options["at"], (0, 1)).any():
        raise InputError("The pinball loss is undefined at the levels 0 and 1. Leave them out.")
    return {name: options[name] for name in RULES[rule].options}


def losses(forecast: Forecast, rule: str, **options: Any) -> Vector:
    """Each row's loss, or NaN where the response is missing."""
    chosen, measure = RULES[rule], forecast.measure
    if (measure.levels and not chosen.takes_factor) or (
        measure.margins and not chosen.takes_vector
    ):
        forecast.need_order(f'rule="{rule}"')
    points = max(chosen.points, measure.levels, len(options.get("at", ())))
    return forecast.by_row(partial(chosen.loss, **options), points=points)


def score(
    forecast: Forecast,
    rule: str,
    options: dict[str, Any],
    *,
    per_row: bool,
    conformal: tuple[Conformal, ...] | None,
) -> float | pd.Series:
    if conformal is not None and rule == "interval":
        forecast.need_order('rule="interval"')
        options = {**options, "tail": conformal[forecast.margin or 0].tail(options["level"])}
    if per_row:
        return forecast.series(losses(forecast, rule, **options), rule)
    forecast = forecast.take(forecast.counted())
    values = losses(forecast, rule, **options)
    if (infinite := np.isinf(values)).any():
        cause = (
            ", to which the model gives density 0"
            if rule == "log" and values.max() == np.inf
            else ""
        )
        warn(
            f'The "{rule}" score is infinite in {count_rows(infinite, forecast.frame.index)}'
            f"{cause}. per_row=True shows the others."
        )
    return mean(values, forecast.frame.counts)
