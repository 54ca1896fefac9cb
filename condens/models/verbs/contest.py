"""The predictions that a comparison scores: on new rows, or by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError, warn
from condens.evaluation.folds import assign_folds
from condens.models.model import Model
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.overlap import reused_rows
from condens.parallel import run


def on_new_rows(
    models: Sequence[Model], newdata: Any, weights: Any, *, first: bool
) -> list[list[Forecast]]:
    """Return each model's forecast, as the only part of its predictions.

    Only the `first` call for these rows warns about them.
    """
    forecasts = [Forecast.to_judge(model, newdata, weights=weights) for model in models]
    if any(not np.array_equal(each.frame.counts, forecasts[0].frame.counts) for each in forecasts):
        raise InputError("The fits have different columns of weights. Choose one with weights=.")
    if any(not np.array_equal(each.answered, forecasts[0].answered) for each in forecasts):
        raise InputError("The fits' responses are missing in different rows. Drop those rows.")
    usable = forecasts[0].answered & (forecasts[0].frame.counts > 0)
    counted = forecasts[0].counted() if first else usable
    forecasts = [each.take(counted) for each in forecasts]
    if first and (reused := max(reused_rows(each.model, each.frame) for each in forecasts)):
        warn(
            f"{reused:,} of these {counted.sum():,} rows were used in fitting, which favours the "
            "model that overfits most. Pass other rows, or folds= instead."
        )
    return [[each] for each in forecasts]


def fold_numbers(models: Sequence[Model], folds: Any, seed: int) -> Vector:
    """Check that the models share their training rows, and number each row's fold."""
    first = models[0].rows
    for other in (model.rows for model in models[1:]):
        shared = [name for name in first.design.response.variables if name in other.table.columns]
        if not (
            other.table[shared].equals(first.table[shared])
            and np.array_equal(other.counts, first.counts)
        ):
            raise InputError(
                "Cross-validation needs fits of the same rows and weights, but these differ.\n"
                "Fit them to the same data, or pass newdata=."
            )
    labels = first.align(folds) if isinstance(folds, str) or np.ndim(folds) else folds
    return assign_folds(labels, len(first), seed)


def on_folds(
    models: Sequence[Model], folds: Vector, *, n_jobs: int | None, progress: bool | None
) -> list[list[Forecast]]:
    """Return each model's forecast of each fold, from a refit on the other folds."""
    n_folds = folds.max() + 1
    tasks = [(model, k) for model in models for k in range(n_folds)]
    parts = run(partial(_held_out, folds), tasks, n_jobs=n_jobs, progress=progress, label="Fits")
    forecasts = [
        # Each refit reads the response for itself, and may find other point masses.
        Forecast(replace(model, measure=part.measure), model.rows.take(folds == k), part)
        for (model, k), part in zip(tasks, parts, strict=True)
    ]
    return [forecasts[i : i + n_folds] for i in range(0, len(forecasts), n_folds)]


def _held_out(folds: Vector, task: tuple[Model, int]) -> Any:
    model, k = task
    refitted = model.refit(model.rows.take(folds != k), progress=False)
    return refitted.distribution(model.rows.take(folds == k))
