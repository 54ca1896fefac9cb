"""A model's losses on rows with a known response."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_choice, warn
from condens.evaluation.censored import (
    censoring_of,
    check_followed,
    doubts_on_weights,
    follow_up_of,
    span,
)
from condens.evaluation.thresholds import default_thresholds, scored_levels
from condens.formula.tables import count_rows
from condens.metrics.conformal import Conformal
from condens.metrics.follow_up import FollowUp
from condens.metrics.scores import RULES
from condens.prediction.conformal import conformal_tails
from condens.prediction.points import check_level, evaluation_points, quantile_levels
from condens.prediction.predict import DEFAULT_LEVEL
from condens.prediction.predictions import Predictions


def rule_options(rule: str, at: Any = None, level: float | None = None) -> dict[str, Any]:
    """Check a rule's name and options, and fill in the defaults that need no rows."""
    check_choice("rule", rule, RULES)
    for name, value in {"at": at, "level": level}.items():
        if value is not None and name not in RULES[rule].options:
            owners = [f'rule="{key}"' for key, each in RULES.items() if name in each.options]
            raise InputError(f'rule="{rule}" does not take {name}=. {" or ".join(owners)} does.')
    if level is None:
        level = DEFAULT_LEVEL
    check_level(level)
    if RULES[rule].at == "levels":
        at = quantile_levels(at)
        if np.isin(at, (0, 1)).any():
            raise InputError("The pinball loss is undefined at the levels 0 and 1. Leave them out.")
    options = {"at": at, "level": level}
    return {name: options[name] for name in RULES[rule].options}


def options_for_rows(
    predictions: Predictions, rule: str, options: dict[str, Any]
) -> dict[str, Any]:
    """Complete `rule_options` for these rows: read values in `at`, and weight for censoring."""
    _check_response(predictions, rule)
    if RULES[rule].if_censored != "weighted":
        return options
    if predictions.measure.levels:
        return {"at": scored_levels(predictions, options["at"])}
    if predictions.measure.period and (RULES[rule].at == "thresholds" or options["at"] is not None):
        raise InputError('An angle is neither above nor below a threshold. Use rule="log".')
    follow_up = follow_up_of(predictions) if censoring_of(predictions) else None
    at: Any
    if options["at"] is not None:
        at = _given_values(predictions, rule, options["at"], follow_up)
    elif RULES[rule].at == "thresholds":
        at = default_thresholds(predictions, follow_up)
    else:
        at = None if follow_up is None else follow_up.horizon()
    if follow_up is not None:
        for doubt in doubts_on_weights(
            follow_up, [predictions.take(predictions.counted(quiet=True))]
        ):
            warn(doubt)
    return {"at": at, "follow_up": follow_up}


def _given_values(
    predictions: Predictions, rule: str, at: Any, follow_up: FollowUp | None
) -> Vector | float:
    if isinstance(at, str) and at == "observed":
        raise InputError(f'rule="{rule}" needs the same values for every row. Give at= numbers.')
    values, _ = evaluation_points(predictions, at)
    is_horizon = RULES[rule].at == "horizon"
    if is_horizon and (len(values) > 1 or np.isinf(values[0])):
        raise InputError(f'rule="{rule}" takes one finite number as at=, where its integral stops.')
    if follow_up is not None:
        check_followed(follow_up, values)
    return float(values[0]) if is_horizon else values


def losses(predictions: Predictions, rule: str, **options: Any) -> Vector:
    """Each row's loss, or NaN where the response is missing. See `options_for_rows`."""
    _check_response(predictions, rule)
    if RULES[rule].if_censored == "weighted" and censoring_of(predictions):
        assert options["follow_up"] is not None
    points = max(RULES[rule].points, predictions.measure.levels, np.size(options.get("at", ())))
    return predictions.by_row(partial(RULES[rule].loss, **options), points=points)


def score(
    predictions: Predictions,
    rule: str,
    options: dict[str, Any],
    *,
    per_row: bool,
    conformal: tuple[Conformal, ...] | None,
) -> float | pd.Series:
    """Compute `Fit.score`, with the `options` that `rule_options` gave."""
    chose_horizon = RULES[rule].at == "horizon" and options["at"] is None
    options = options_for_rows(predictions, rule, options)
    if chose_horizon and options["at"] is not None and np.isfinite(options["at"]):
        warn(
            "Censoring hides the rest, so this CRPS is taken "
            f"{span(options['follow_up'], options['at'])}. To compare it with one of other rows, "
            "give both the same horizon as at=."
        )
    compute = losses
    if conformal is not None and RULES[rule].takes_tail:
        compute = partial(_conformal_losses, conformal[predictions.margin or 0])
    if per_row:
        return predictions.series(compute(predictions, rule, **options), rule)
    predictions = predictions.take(predictions.counted())
    values = compute(predictions, rule, **options)
    if np.isinf(values).any():
        _warn_of_infinite_losses(values, predictions.frame.index, rule)
    return predictions.resampling.mean(values)


def _conformal_losses(
    conformal: Conformal, predictions: Predictions, rule: str, **options: Any
) -> Vector:
    """The losses of each row's conformal interval."""
    _check_response(predictions, rule)
    tails = conformal_tails(conformal, predictions, options["level"])
    values = np.empty(len(predictions))
    for tail, rows, part in predictions.by_value(tails):
        values[rows] = losses(part, rule, tail=tail, **options)
    return values


def _check_response(predictions: Predictions, rule: str) -> None:
    """Refuse a factor, a vector or censored rows, unless the rule can score them."""
    measure = predictions.measure
    refuses_factor = measure.levels and not RULES[rule].takes_factor
    refuses_vector = measure.margins and not RULES[rule].takes_vector
    if refuses_factor or refuses_vector:
        predictions.need_order(f'rule="{rule}"')
    censoring = censoring_of(predictions)
    if censoring == "interval" and RULES[rule].if_censored != "exact":
        raise InputError(
            f'rule="{rule}" cannot score interval-censored rows, since no rows with a known value '
            'can stand for them.\nUse rule="log".'
        )
    if censoring and RULES[rule].if_censored == "refused":
        raise InputError(
            f'rule="{rule}" needs the whole range of the response, which censoring or truncation '
            'hides in these rows.\nUse rule="log", rule="brier" or rule="crps".'
        )


def _warn_of_infinite_losses(values: Vector, index: pd.Index, rule: str) -> None:
    rows = count_rows(np.isinf(values), index)
    if RULES[rule].why_infinite and values.max() == np.inf:
        rows += f", {RULES[rule].why_infinite}"
    warn(f'The "{rule}" score is infinite in {rows}. per_row=True shows the others.')
