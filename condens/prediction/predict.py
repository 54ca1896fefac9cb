"""Every type of prediction, written once on top of a model's distributions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix
from condens.distributions import Distribution, regions
from condens.distributions.distinct import in_distinct_rows
from condens.errors import InputError, check_choice, warn
from condens.formula.evaluate import evaluate
from condens.formula.level_matching import level_positions
from condens.metrics.conformal import Conformal
from condens.models.base import Model
from condens.prediction.conformal import conformal_levels, conformal_tails
from condens.prediction.default_grid import warn_if_unresolved
from condens.prediction.hazard import hazard
from condens.prediction.partial_means import limited_mean, tail_mean
from condens.prediction.points import (
    cdf_points,
    cdf_positions,
    check_level,
    evaluation_points,
    quantile_levels,
)
from condens.prediction.predictions import Predictions
from condens.prediction.shared_rows import AtPoints, once_for_each_leaf
from condens.prediction.unseen import Unseen

DEFAULT_LEVEL = 0.9
# Types that a user of R may try, with what to write instead.
FROM_R = {
    "response": 'type="mean"',
    "class": 'type="mode"',
    "prob": 'type="density"',
    "sd": 'the square root of type="variance"',
    "surv": 'type="survival"',
    "cumhaz": 'minus the log of type="survival"',
    "rmst": 'type="limited_mean"',
    "lev": 'type="limited_mean"',
    "tvar": 'type="tail_mean"',
    "cte": 'type="tail_mean"',
}


@dataclass(frozen=True)
class Request:
    """What `predict` was asked for. `conformal` belongs to the chosen margin."""

    type: str
    at: Any
    level: float
    conformal: Conformal | None


@dataclass(frozen=True)
class PredictionType:
    """How a type of prediction is computed, and which arguments it takes.

    Attributes
    ----------
    at
        What ``at=`` gives it, if it takes that: "points" of the response or quantile "levels".
    describes_model
        Whether it comes from the fitted model itself, and not from the rows' distributions.
    """

    compute: Callable[[Predictions, Request], Any]
    at: Literal["points", "levels"] | None = None
    takes_level: bool = False
    describes_model: bool = False


def predict(model: Model, newdata: Any, type: str, **options: Any) -> Any:
    """Compute `Fit.predict`. The `options` are those of `checked_request`."""
    return answer(*checked_request(model, newdata, type, **options))


def checked_request(
    model: Model,
    newdata: Any,
    type: str,
    *,
    at: Any,
    level: float,
    margin: str | int | None,
    out_of_sample: bool,
    conformal: tuple[Conformal, ...] | None,
) -> tuple[Predictions, Request]:
    """Check the arguments of `Fit.predict`, and read its rows."""
    chosen = checked_type(type, at, level)
    if chosen.describes_model and (out_of_sample or margin is not None):
        raise InputError(
            f'type="{type}" describes the fitted model itself.\n'
            "Leave out margin= and out_of_sample=."
        )
    predictions = Predictions.of(
        model,
        newdata,
        response=chosen.at == "points" and _is_observed(at),
        out_of_sample=out_of_sample,
        margin=margin,
    )
    if not chosen.describes_model:
        predictions.warn_of_unknown_trials()
    scores = None if conformal is None else conformal[predictions.margin or 0]
    return predictions, Request(type, at, float(level), scores)


def answer(predictions: Predictions, request: Request) -> Any:
    result = TYPES[request.type].compute(predictions, request)
    seen_range = predictions.model.seen_range
    if seen_range is not None and len(predictions):
        _warn_if_unseen(Unseen(predictions, seen_range), request, result)
    return result


def _warn_if_unseen(unseen: Unseen, request: Request, result: Any) -> None:
    """Warn if a censored fit's result rests on where the response was not seen."""
    type, predictions = request.type, unseen.predictions
    if TYPES[type].describes_model or type == "distribution":
        return
    if type == "hdr":
        ends = [
            (each[0][0], each[-1][1]) if np.ndim(each) > 1 else (np.nan,) * 2 for each in result
        ]
        figures = np.array(ends)
    else:
        figures = result.to_numpy().reshape(len(result), -1)
    if TYPES[type].at == "points":
        if _is_observed(request.at):
            points = predictions.observed[:, None]
        else:
            points = evaluation_points(predictions, request.at)[0][None]
        is_mean = type == "limited_mean"
        found = unseen.in_limited_mean(points, figures) if is_mean else unseen.at_points(points)
    elif type == "mean":
        found = unseen.in_mean(figures)
    elif type == "variance":
        found = unseen.in_variance(figures)
    elif type == "tail_mean":
        found = unseen.in_tail_mean(quantile_levels(request.at), figures)
    else:
        found = unseen.in_values(figures)
    unseen.warn(type, found)


def checked_type(type: str, at: Any, level: float) -> PredictionType:
    if isinstance(type, str) and type in FROM_R:
        raise InputError(f'type="{type}" is not known. Use {FROM_R[type]}.')
    check_choice("type", type, TYPES)
    check_level(level)
    chosen = TYPES[type]
    if level != DEFAULT_LEVEL and not chosen.takes_level:
        hint = " Give the levels as at=." if chosen.at == "levels" else ""
        raise InputError(f'type="{type}" does not take level=.{hint}')
    if at is not None and chosen.at is None:
        hint = " Set its probability with level=." if chosen.takes_level else ""
        raise InputError(f'type="{type}" does not take at=.{hint}')
    return chosen


def takes_default_grid(type: Any, at: Any) -> bool:
    return at is None and isinstance(type, str) and type in TYPES and TYPES[type].at == "points"


def _is_observed(at: Any) -> bool:
    return isinstance(at, str) and at == "observed"


def _at_points(method: str, predictions: Predictions, request: Request) -> pd.DataFrame | pd.Series:
    if _is_observed(request.at):
        _warn_if_no_likelihood(predictions, request)
        values = predictions.by_row(lambda part, observed: getattr(part, method)(observed.y))
        return predictions.series(values, request.type)
    points, labels = evaluation_points(predictions, request.at)
    values = _on_grid(predictions, method, points)
    if request.at is None:
        warn_if_unresolved(predictions, points, values, method)
    return predictions.table(values, labels)


def _warn_if_no_likelihood(predictions: Predictions, request: Request) -> None:
    """The density at a row's recorded value is its likelihood, unless it is censored."""
    observations = predictions.observations
    is_density = request.type in ("density", "log_density")
    if is_density and observations.is_partial:
        warn(
            'at="observed" gives the density at the recorded value, which is not the likelihood '
            "of a censored or truncated row. For minus its log, use score(per_row=True)."
        )


def _cdf(predictions: Predictions, request: Request) -> pd.DataFrame | pd.Series:
    if predictions.model.design.response.order:
        return _cdf_of_levels(predictions, request)
    predictions.need_order('type="cdf"')
    return _at_points("cdf", predictions, request)


def _curve(
    function: AtPoints, predictions: Predictions, request: Request
) -> pd.DataFrame | pd.Series:
    """A function of an ordered response, at the points of `at`."""
    predictions.need_order(f'type="{request.type}"')
    if _is_observed(request.at):
        values = predictions.by_row(
            lambda part, observed: once_for_each_leaf(function, part, observed.y[None])[0]
        )
        return predictions.series(values, request.type)
    points, labels = evaluation_points(predictions, request.at)
    return predictions.table(_by_leaf(predictions, function, points), labels)


def _survival(distribution: Distribution, points: Matrix) -> Matrix:
    return distribution.sf(points)


def _tail_mean(predictions: Predictions, request: Request) -> pd.DataFrame:
    predictions.need_order('type="tail_mean"')
    levels = quantile_levels(request.at)
    return predictions.table(_by_leaf(predictions, tail_mean, levels), levels)


def _by_leaf(predictions: Predictions, function: AtPoints, points: Array) -> Array:
    """As `_on_grid`, for a function that is no method of `Distribution`."""
    return predictions.collect(
        lambda part, _: once_for_each_leaf(function, part, points[:, None]).T, len(points)
    )


def _cdf_of_levels(predictions: Predictions, request: Request) -> pd.DataFrame | pd.Series:
    """An ordered factor's."""
    design = predictions.model.design
    order = design.response.order
    if not _is_observed(request.at):
        points, labels = cdf_points(predictions, request.at)
        return predictions.table(_on_grid(predictions, "cdf", points), labels)
    column = evaluate(design.left_side[0], predictions.frame.table, design.bindings)[0]
    ranks = np.nan_to_num(level_positions(column, order, unseen={}), nan=-1).astype(int)
    points = np.append(cdf_positions(design.response), np.nan)[ranks]
    return predictions.series(predictions.collect(lambda part, rows: part.cdf(points[rows])), "cdf")


def _on_grid(predictions: Predictions, method: str, points: Array) -> Array:
    """Rows by points: a method of `Distribution`, at points that all the rows have in common."""
    return predictions.collect(
        lambda part, _: getattr(part, method)(points[:, None]).T, len(points)
    )


def _quantile(predictions: Predictions, request: Request) -> pd.DataFrame:
    predictions.need_cdf('type="quantile"')
    levels = quantile_levels(request.at)
    return predictions.quantile_table(_on_grid(predictions, "ppf", levels), levels)


def _median(predictions: Predictions, request: Request) -> pd.Series:
    predictions.need_cdf('type="median"')
    medians = predictions.collect(lambda part, _: part.ppf(0.5))
    return predictions.series(predictions.decode_quantiles(medians), "median")


def _interval(predictions: Predictions, request: Request) -> pd.DataFrame:
    predictions.need_cdf('type="interval"')
    if request.conformal is None:
        tails = np.full(len(predictions), (1 - request.level) / 2)
    else:
        tails = conformal_tails(request.conformal, predictions, request.level)
    ends = np.empty((len(predictions), 2))
    for tail, rows, part in predictions.by_value(tails):
        # The model's support is no bound for the whole line: rows may lie outside it.
        whole_line = (-np.inf, np.inf)
        ends[rows] = _on_grid(part, "ppf", np.array([tail, 1 - tail])) if tail else whole_line
    return predictions.quantile_table(ends, ["lower", "upper"])


def _hdr(predictions: Predictions, request: Request) -> pd.Series:
    predictions.need_order('type="hdr"')
    if request.conformal is None:
        levels = np.full(len(predictions), request.level)
    else:
        levels = conformal_levels(request.conformal, predictions, request.level)
    found = np.full(len(predictions), np.nan, object)
    for level, rows, part in predictions.by_value(levels):
        chunks = (in_distinct_rows(partial(_regions, level), each) for _, each in part.chunks())
        # The rows of a leaf each get a list of their own.
        found[rows] = np.fromiter((list(region) for chunk in chunks for region in chunk), object)
    if predictions.unpredicted is not None:
        found[predictions.unpredicted] = np.nan
    return pd.Series(found, index=predictions.frame.index, name="hdr", dtype=object)


def _regions(level: float, distribution: Distribution) -> Array:
    return np.fromiter(regions.highest_density(distribution, level), object)


def _moment(method: str, predictions: Predictions, request: Request) -> pd.DataFrame | pd.Series:
    def values(part: Distribution, rows: slice) -> Array:
        return getattr(part, method)()

    if predictions.measure.margins:
        names = predictions.names
        return predictions.table(predictions.collect(values, len(names)), names)
    predictions.need_order(f'type="{request.type}"')
    return predictions.series(predictions.collect(values), request.type)


def _mode(predictions: Predictions, request: Request) -> pd.Series:
    if not predictions.measure.levels:
        predictions.need_order('type="mode"')
    modes = predictions.collect(lambda part, _: in_distinct_rows(regions.mode, part))
    return predictions.series(predictions.decode(modes), "mode")


def _parameters(predictions: Predictions, request: Request) -> pd.DataFrame:
    return predictions.model.parameters(predictions.frame).set_axis(predictions.frame.index)


def _node(predictions: Predictions, request: Request) -> pd.Series:
    return predictions.series(predictions.model.nodes(predictions.frame), "node")


def _distribution(predictions: Predictions, request: Request) -> Distribution:
    if predictions.unpredicted is not None:
        raise InputError(
            f"{predictions.unpredicted.sum():,} training rows are never held out, so they have no "
            'distribution out of sample.\nUse type="quantile", which gives NaN for them.'
        )
    margin = () if predictions.margin is None else (predictions.margin,)
    return predictions.distribution().keyed(predictions.model.stream_key, *margin)


TYPES = {
    "density": PredictionType(partial(_at_points, "pdf"), at="points"),
    "log_density": PredictionType(partial(_at_points, "logpdf"), at="points"),
    "cdf": PredictionType(_cdf, at="points"),
    "survival": PredictionType(partial(_curve, _survival), at="points"),
    "hazard": PredictionType(partial(_curve, hazard), at="points"),
    "limited_mean": PredictionType(partial(_curve, limited_mean), at="points"),
    "tail_mean": PredictionType(_tail_mean, at="levels"),
    "quantile": PredictionType(_quantile, at="levels"),
    "interval": PredictionType(_interval, takes_level=True),
    "hdr": PredictionType(_hdr, takes_level=True),
    "mean": PredictionType(partial(_moment, "mean")),
    "variance": PredictionType(partial(_moment, "var")),
    "median": PredictionType(_median),
    "mode": PredictionType(_mode),
    "parameters": PredictionType(_parameters, describes_model=True),
    "node": PredictionType(_node, describes_model=True),
    "distribution": PredictionType(_distribution),
}
