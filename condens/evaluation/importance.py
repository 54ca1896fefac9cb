"""Permutation importance: how much worse the predictions get when one predictor is shuffled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_count, warn
from condens.evaluation.score import losses, options_for_rows, rule_options
from condens.formula import Design, Frame
from condens.formula.tables import count_rows
from condens.limits import MOST_REPEATS, check_at_most
from condens.models.base import Model
from condens.models.cadet.forest import Forest
from condens.models.cadet.leading_terms import term_of
from condens.models.cadet.tree import Cadet
from condens.parallel import run
from condens.prediction.predictions import Predictions
from condens.seeds import stream

DRAWS_TO_SHUFFLE = 1000
MOST_EXTRA_SHUFFLES = 50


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
    check_at_most("repeats", repeats, MOST_REPEATS)
    check_count("seed", seed, 0)
    predictions = Predictions.to_judge(
        model, newdata, out_of_sample=False, margin=margin, weights=weights
    )
    if newdata is not None:
        predictions = predictions.take(predictions.counted())
    frame = predictions.frame
    judged = model.is_held_out if newdata is None else np.ones(len(frame), bool)
    # A table of counts has few rows to shuffle, which stand for many draws.
    draws = min(frame.resampling.draws.sum(), DRAWS_TO_SHUFFLE)
    repeats *= int(np.clip(draws // len(frame), 1, MOST_EXTRA_SHUFFLES))
    if len(frame) < 2:
        raise InputError("Importance shuffles a predictor among the rows. Pass many rows.")
    options = options_for_rows(predictions.take(judged), rule, options)

    def losses_of(changed: Frame) -> Vector:
        held_out = model.held_out_distribution(changed) if newdata is None else None
        return losses(replace(predictions, frame=changed, held_out=held_out), rule, **options)

    before = losses_of(frame)
    finite = np.isfinite(before) & judged
    if (finite != judged).any() and not quiet:
        warn(f"The loss is infinite in {count_rows(finite != judged, frame.index)}, left out here.")

    sets = _shuffled_together(model.design)
    used = _used_predictors(model, held_out=newdata is None)

    def rise(j: int) -> tuple[float, float]:
        """The mean rise in loss when set j is shuffled, and its standard error."""
        if used.isdisjoint(sets[j][1]):
            return 0.0, 0.0
        total = np.zeros(finite.sum())
        for repeat in range(repeats):
            after = losses_of(_shuffled(frame, *sets[j], stream(seed, "importance", j, repeat)))
            total += after[finite] - before[finite]
        return frame.resampling.take(finite).mean_and_error(total / repeats)

    names = pd.Index([name for name, _ in sets], name="predictor")
    progress = model.options.progress
    rises = run(rise, range(len(names)), n_jobs=None, progress=progress, label="Predictors")
    table = pd.DataFrame(rises, index=names, columns=["importance", "se"], dtype=float)
    return table.sort_values("importance", ascending=False, kind="stable")


def _used_predictors(model: Model, *, held_out: bool) -> set[int]:
    """The positions of those that can change a prediction, or else a `held_out_distribution`."""
    design = model.design
    if not isinstance(model, Cadet | Forest):
        return set(range(len(design.predictors)))
    if isinstance(model, Forest) and (not held_out or model.held_out_label == "out of bag"):
        trees = list(model.ensemble.trees)
    elif isinstance(model, Cadet) and not held_out:
        trees = [model.subtree.tree]
    elif isinstance(model, Cadet) and not design.roles.has("time"):
        paths = [replace(path, inflation=model.inflation) for path in model.fold_trees.paths]
        trees = [path.grown.tree.cut(path.splits(model.rule))[0] for path in paths]
    else:
        return {j for fit, _ in model.fold_fits for j in _used_predictors(fit, held_out=False)}
    regressors = {j for j, each in enumerate(design.predictors) if each.name in design.regressors}
    return regressors.union(*(tree.feature[~tree.is_leaf].tolist() for tree in trees))


def _shuffled_together(design: Design) -> list[tuple[str, list[int]]]:
    """A name for each set of predictors that are shuffled as one, and their positions.

    With bars, those that read the same columns are a set. A regression on x and I(x^2) could
    predict anything for a row that had another's x and its own square.
    """
    if design.regression is None:
        return [(each.name, [j]) for j, each in enumerate(design.predictors)]
    sets: dict[tuple[str, ...], list[int]] = {}
    for j, predictor in enumerate(design.predictors):
        term = term_of(design, predictor)
        sets.setdefault(tuple(sorted(design.bindings.columns([term]))), []).append(j)
    return [
        (", ".join(columns) if len(own) > 1 else design.predictors[own[0]].name, own)
        for columns, own in sets.items()
    ]


def _shuffled(frame: Frame, name: str, positions: list[int], rng: np.random.Generator) -> Frame:
    """The frame in which each row has another row's values of some predictors."""
    n = len(frame)
    weights = frame.observations.weights
    if np.ptp(weights) > 0:
        # A row of weight 10 stands for ten rows, so it lends its value ten times as often.
        donors = rng.choice(n, n, p=weights / weights.sum())
    else:
        donors = rng.permutation(n)
    columns = list(frame.columns)
    for j in positions:
        columns[j] = columns[j][donors]
    table = frame.table
    if name in table.columns:
        # A model nested in this one reads the table through its own formula.
        table = table.copy(deep=False)
        table[name] = table[name].array.take(donors)
    return replace(frame, columns=tuple(columns), table=table)
