"""Conformal scores of a model on rows that it has not seen."""

from typing import Any

import numpy as np

from condens.distributions import regions
from condens.errors import InputError
from condens.evaluation.conformal import Conformal, conformity
from condens.models.model import Model
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.overlap import reused_rows


def conformalize(model: Model, data: Any, weights: Any) -> tuple[Conformal, ...]:
    """Return the scores that `Fit.conformalize` keeps, for each column of the response."""
    if data is None:
        raise InputError("conformalize() needs data: rows that were not used in fitting.")
    forecast = Forecast.to_judge(model, data, weights=weights)
    forecast = forecast.take(forecast.counted())
    if reused := reused_rows(model, forecast.frame):
        raise InputError(
            f"{reused:,} of these {len(forecast.frame):,} rows were used in fitting, so the "
            "regions would cover less than they claim.\n"
            "Set rows aside before fitting, and pass only those."
        )
    out = []
    for each in forecast.scalars():
        each.need_order("conformalize()")
        tails, entries = each.by_row(conformity, shape=(2,), points=regions.POINTS).T.copy()
        out.append(Conformal(tails, entries, np.array(each.frame.counts)))
    return tuple(out)
