"""What the verbs need to know of censored rows: their kind, and the values that can be scored."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from condens.arrays import Vector
from condens.errors import InputError, warn
from condens.metrics.follow_up import FollowUp
from condens.notation import number, percent
from condens.prediction.predictions import Predictions

# A value that the user chose draws a warning if fewer than this fraction are followed to it.
BARELY_FOLLOWED = 0.05
# Censoring depends on the predictors if `FollowUp.imbalance`, in ranks of the predicted risk on a
# scale of 0 to 1, is above this size and this many standard errors.
LEAST_IMBALANCE = 0.03
IMBALANCE_ERRORS = 3.5


def censoring_of(*parts: Predictions) -> str:
    """The `Response.censoring` of some rows; empty if none of them is censored or truncated."""
    if any(part.observations.is_partial for part in parts):
        return parts[0].model.design.response.censoring
    return ""


def follow_up_of(predictions: Predictions) -> FollowUp:
    """The follow-up of the rows that count."""
    observations = predictions.observations.take(predictions.counted(quiet=True))
    return FollowUp.of([observations], observations.weights, censoring_of(predictions))


def check_followed(follow_up: FollowUp, at: Vector) -> None:
    """Refuse values of which the rows say nothing, and warn of those of which they say little."""
    outside = at[~follow_up.covers(at, followed=0)]
    if outside.size:
        raise InputError(
            f"at= has {outside[0]:g}, but these rows are followed only "
            f"{span(follow_up, follow_up.horizon(0))}.\n"
            "Give values in that range, or leave out at=."
        )
    far = at[~follow_up.covers(at, BARELY_FOLLOWED)]
    if far.size:
        warn(
            f"Under {percent(BARELY_FOLLOWED)} of the rows are followed as far as {far[0]:g}, so "
            f"the score rests on a few. More are followed {span(follow_up, follow_up.horizon())}."
        )


def span(follow_up: FollowUp, horizon: float) -> str:
    """The values that a score covers, as in "up to 5"."""
    ends = []
    if follow_up.start > -np.inf:
        ends.append(f"from {number(follow_up.start)}")
    if np.isfinite(horizon):
        ends.append(f"{'up' if follow_up.sign > 0 else 'down'} to {number(horizon)}")
    return " ".join(ends) or "over the whole range"


def crps_remarks(follow_up: FollowUp, *models: Sequence[Predictions]) -> list[str]:
    """What a report says of a CRPS to the default horizon, given each model's predictions."""
    remark = f"CRPS is taken {span(follow_up, follow_up.horizon())}, and weighted for censoring"
    if follow_up.start > -np.inf:
        remark += f" and truncation, given a value above {number(follow_up.start)}"
    doubts = (doubt for parts in models for doubt in doubts_on_weights(follow_up, parts))
    return [f"{remark}.", *dict.fromkeys(doubts)]


def doubts_on_weights(follow_up: FollowUp, parts: Sequence[Predictions]) -> list[str]:
    """A sentence, if the rows of high predicted risk are followed for more or less time."""
    middle = follow_up.sign * np.median(follow_up.spells.exit)
    risk = np.concatenate([part.collect(lambda each, _: each.cdf(middle)) for part in parts])
    size, errors = follow_up.imbalance(stats.rankdata(risk) / len(risk))
    if size < LEAST_IMBALANCE or errors < IMBALANCE_ERRORS:
        return []
    what = "Censoring" if follow_up.start == -np.inf else "Entry or censoring"
    return [
        f"{what} depends on the predictors here, which biases a score that is weighted for it. "
        "Judge by the log loss."
    ]


def check_same_censoring(predictions: Sequence[Predictions]) -> None:
    """Refuse models that read the same rows as censored or truncated in different ways.

    Their responses may be on different scales, if one is an increasing function of the other.
    """
    kinds = {censoring_of(each) for each in predictions}
    if kinds == {""}:
        return
    if len(kinds) > 1 or not all(_same_ends(predictions[0], each) for each in predictions[1:]):
        formulas = (each.model.design.formula for each in predictions)
        sides = dict.fromkeys(formula.partition("~")[0].strip() for formula in formulas)
        raise InputError(
            f"{' and '.join(sides)} do not censor and truncate the rows alike, so their scores do "
            "not compare.\nGive every fit the same Surv() on the left."
        )


def _same_ends(first: Predictions, second: Predictions) -> bool:
    ours, theirs = _ends(first), _ends(second)
    if np.array_equal(first.observed, second.observed):
        return np.array_equal(ours, theirs)
    same_rows = np.array_equal(first.observations.is_exact, second.observations.is_exact)
    in_our_order = theirs[np.lexsort([theirs, ours])]
    is_increasing = (in_our_order[1:] >= in_our_order[:-1]).all()
    return bool(same_rows and np.array_equal(np.isinf(ours), np.isinf(theirs)) and is_increasing)


def _ends(predictions: Predictions) -> Vector:
    """Every row's entry and bounds."""
    observations = predictions.observations
    entry = (
        np.full(len(observations), -np.inf) if observations.entry is None else observations.entry
    )
    return np.column_stack([entry, observations.limits]).ravel()
