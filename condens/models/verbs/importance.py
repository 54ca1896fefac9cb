"""Permutation importance: how much worse the predictions get when one predictor is shuffled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_count, warn
from condens.evaluation.means import mean_and_error
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.models.model import Model
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.score import losses, rule_options
from condens.parallel import run
from condens.seeds import stream


def importance(
    model: Model,
    newdata: Any = None,
    rule: str = "log",
    *,
    repeats: int = 3,
    margin: str | int | None = None,
    weights: Any = None,
    seed: int = 0,
    quiet: bool = False,
) -> pd.DataFrame:
    """Compute `Fit.importance`. With `quiet`, the caller reports rows of infinite loss."""
    options = rule_options(rule)
    check_count("repeats", repeats, 1)
    check_count("seed", seed, 0)
    forecast = Forecast.to_judge(
        model, newdata, out_of_sample=False, margin=margin, weights=weights
    )
    if newdata is not None:
        forecast = forecast.take(forecast.counted())
    frame = forecast.frame
    if len(frame) < 2:
        raise InputError("Importance shuffles a predictor among the rows. Pass many rows.")

    def losses_of(changed: Frame) -> Vector:
        held_out = model.held_out_distribution(changed) if newdata is None else None
        return losses(replace(forecast, frame=changed, held_out=held_out), rule, **options)

    before = losses_of(frame)
    finite = np.isfinite(before)
    if not finite.all() and not quiet:
        warn(f"The loss is infinite in {count_rows(~finite, frame.index)}, left out here.")

    def rise(j: int) -> tuple[float, float]:
        total = np.zeros(finite.sum())
        for repeat in range(repeats):
            after = losses_of(_shuffled(frame, j, stream(seed, "importance", j, repeat)))
            total += after[finite] - before[finite]
        return mean_and_error(total / repeats, frame.counts[finite])

    names = pd.Index([each.name for each in model.design.predictors], name="predictor")
    progress = model.options["progress"]
    rises = run(rise, range(len(names)), n_jobs=None, progress=progress, label="Predictors")
    table = pd.DataFrame(rises, index=names, columns=["importance", "se"], dtype=float)
    return table.sort_values("importance", ascending=False, kind="stable")


def _shuffled(frame: Frame, j: int, rng: np.random.Generator) -> Frame:
    n, counts = len(frame), frame.counts
    # A row of weight 10 stands for ten rows, so it lends its value ten times as often.
    donors = rng.choice(n, n, p=counts / counts.sum()) if np.ptp(counts) else rng.permutation(n)
    columns = tuple(each[donors] if k == j else each for k, each in enumerate(frame.columns))
    table, name = frame.table, frame.design.predictors[j].name
    if name in table.columns:
        # A model nested in this one reads the table through its own formula.
        table = table.copy(deep=False)
        table[name] = table[name].array.take(donors)
    return replace(frame, columns=columns, table=table)
