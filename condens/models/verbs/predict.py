"""Every type of prediction, written once on top of a model's distributions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array
from condens.distributions import Distribution, regions
from condens.errors import InputError, check_choice
from condens.evaluation.conformal import Conformal
from condens.models.model import Model
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.points import check_level, grid, quantile_levels

DEFAULT_LEVEL = 0.9
FROM_R = {
    "response": 'type="mean"',
    "class": 'type="mode"',
    "prob": 'type="density"',
    "sd": 'the square root of type="variance"',
}


@dataclass(frozen=True)
class Request:
    """What `predict` was asked for."""

    type: str
    at: Any
    level: float
    conformal: Conformal | None

    @property
    def observed(self) -> bool:
        return isinstance(self.at, str) and self.at == "observed"


def predict(
    model: Model,
    newdata: Any,
    type: str,
    *,
    at: Any,
    level: float,
    margin: str | int | None,
    out_of_sample: bool,
    conformal: tuple[Conformal, ...] | None,
) -> Any:
    """Check the arguments of `Fit.predict`, and compute the type that it asks for."""
    if isinstance(type, str) and type in FROM_R:
        raise InputError(f'type="{type}" is not known. Use {FROM_R[type]}.')
    check_choice("type", type, TYPES)
    check_level(level)
    if level != DEFAULT_LEVEL and type not in ("interval", "hdr"):
        hint = " Give the levels as at=." if type == "quantile" else ""
        raise InputError(f'type="{type}" does not take level=.{hint}')
    if at is not None and type not in TYPES_WITH_POINTS:
        hint = " Set its probability with level=." if type in ("interval", "hdr") else ""
        raise InputError(f'type="{type}" does not take at=.{hint}')
    if type in ("parameters", "node") and (out_of_sample or margin is not None):
        raise InputError(
            f'type="{type}" describes the fitted model itself.\n'
            "Leave out margin= and out_of_sample=."
        )
    forecast = Forecast.of(
        model,
        newdata,
        response=type != "quantile" and isinstance(at, str) and at == "observed",
        out_of_sample=out_of_sample,
        margin=margin,
    )
    scores = None if conformal is None else conformal[forecast.margin or 0]
    return TYPES[type](forecast, Request(type, at, float(level), scores))


def _at_points(method: str, forecast: Forecast, request: Request) -> pd.DataFrame | pd.Series:
    if method == "cdf":
        forecast.need_order('type="cdf"')
    if request.observed:
        values = forecast.by_row(lambda part, y: getattr(part, method)(y))
        return forecast.series(values, request.type)
    points, labels = grid(forecast, request.at)
    return forecast.table(_on_grid(forecast, method, points), labels)


def _on_grid(forecast: Forecast, method: str, points: Array) -> Array:
    return forecast.collect(lambda part, _: getattr(part, method)(points[:, None]).T, len(points))


def _quantile(forecast: Forecast, request: Request) -> pd.DataFrame:
    forecast.need_order('type="quantile"')
    levels = quantile_levels(request.at)
    return forecast.table(_on_grid(forecast, "ppf", levels), levels)


def _median(forecast: Forecast, request: Request) -> pd.Series:
    forecast.need_order('type="median"')
    return forecast.series(forecast.collect(lambda part, _: part.ppf(0.5)), "median")


def _interval(forecast: Forecast, request: Request) -> pd.DataFrame:
    forecast.need_order('type="interval"')
    conformal, level = request.conformal, request.level
    tail = (1 - level) / 2 if conformal is None else conformal.tail(level)
    ends = _on_grid(forecast, "ppf", np.array([tail, 1 - tail]))
    if tail == 0:
        # The model's support is no bound: rows may lie outside it.
        ends[:] = -np.inf, np.inf
    return forecast.table(ends, ["lower", "upper"])


def _hdr(forecast: Forecast, request: Request) -> pd.Series:
    forecast.need_order('type="hdr"')
    conformal, level = request.conformal, request.level
    if conformal is not None:
        level = conformal.region_level(level)
    found = []
    for _, part in forecast.chunks(regions.POINTS):
        found += regions.highest_density(part, level)
    return pd.Series(found, index=forecast.frame.index, name="hdr", dtype=object)


def _moment(method: str, forecast: Forecast, request: Request) -> pd.DataFrame | pd.Series:
    def values(part: Distribution, rows: slice) -> Array:
        return getattr(part, method)()

    if forecast.measure.margins:
        return forecast.table(forecast.collect(values, len(forecast.names)), forecast.names)
    forecast.need_order(f'type="{request.type}"')
    return forecast.series(forecast.collect(values), request.type)


def _mode(forecast: Forecast, request: Request) -> pd.Series:
    if not forecast.measure.levels:
        forecast.need_order('type="mode"')
    modes = forecast.collect(lambda part, _: regions.mode(part), points=regions.POINTS)
    return forecast.series(forecast.decode(modes), "mode")


def _parameters(forecast: Forecast, request: Request) -> pd.DataFrame:
    return forecast.model.parameters(forecast.frame).set_axis(forecast.frame.index)


def _node(forecast: Forecast, request: Request) -> pd.Series:
    return forecast.series(forecast.model.nodes(forecast.frame), "node")


TYPES: dict[str, Callable[[Forecast, Request], Any]] = {
    "density": partial(_at_points, "pdf"),
    "log_density": partial(_at_points, "logpdf"),
    "cdf": partial(_at_points, "cdf"),
    "quantile": _quantile,
    "interval": _interval,
    "hdr": _hdr,
    "mean": partial(_moment, "mean"),
    "variance": partial(_moment, "var"),
    "median": _median,
    "mode": _mode,
    "parameters": _parameters,
    "node": _node,
    "distribution": lambda forecast, request: forecast.distribution(),
}
TYPES_WITH_POINTS = ("density", "log_density", "cdf", "quantile")
