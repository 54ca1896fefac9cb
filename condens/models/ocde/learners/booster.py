"""CatBoost models, held as bytes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.models.ocde.learners.task import Task
from condens.models.ocde.work import Work
from condens.state import stored


@stored("ocde.booster")
class Booster:
    """The average raw output of some CatBoost models. With none it is 0."""

    blobs: tuple[bytes, ...]

    @classmethod
    def of(cls, models: Sequence[Any]) -> Booster:
        for model in models:
            # The metadata hold a time, an id and the thread count, none of which should be saved.
            metadata = model.get_metadata()
            for key in set(metadata.keys()) - {"class_params"}:
                del metadata[key]
        return cls(tuple(model._serialize_model() for model in models))

    @cached_property
    def _models(self) -> list[Any]:
        from catboost import CatBoost

        return [CatBoost().load_model(blob=blob) for blob in self.blobs]

    def predict(self, x: Matrix) -> Array:
        if not self.blobs:
            return np.zeros(len(x))
        pool = as_pool(x)
        return np.mean([raw_output(model, pool) for model in self._models], axis=0)


def as_pool(x: Matrix, *labels: Any, **more: Any) -> Any:
    from catboost import Pool

    return Pool(np.asfortranarray(x, np.float32), *labels, thread_count=1, **more)


def raw_output(model: Any, pool: Any) -> Array:
    return model.predict(pool, prediction_type="RawFormulaVal", thread_count=1)


def boost(train: Any, check: Any, work: Work, index: int, **settings: Any) -> Any:
    """Fit one model on a pool, stopping early on another if there is one."""
    from catboost import CatBoost

    quiet = {"allow_writing_files": False, "logging_level": "Silent", "thread_count": work.threads}
    seed = int(work.rng("catboost", index).integers(2**31))
    return CatBoost({**quiet, "random_seed": seed, **settings}).fit(train, eval_set=check)


def quick_settings(x: Matrix, rounds: int) -> dict[str, Any]:
    """CatBoost's settings for a table of this size: few borders, and some columns a split."""
    rows, columns = x.shape
    return {
        "iterations": int(min(rounds, 40 + rows / 2)),
        "learning_rate": 0.1 if rows >= 500 else 0.15,
        "depth": 6 if rows >= 1500 else 4,
        "border_count": int(np.clip(512 // columns, 48, 254)),
        "rsm": min(1, max(0.3, 6 / columns)),
        "bootstrap_type": "No",
        "early_stopping_rounds": 25 if rows >= 500 else 12,
    }


def can_learn(x: Matrix, target: Vector) -> bool:
    """CatBoost refuses a constant target, and predictors that are all constant."""
    return bool(len(x) > 1 and np.ptp(target) > 0 and np.ptp(x.astype(np.float32), axis=0).any())


def cross_boost(
    x: Matrix, target: Vector, task: Task, **settings: Any
) -> tuple[Booster, Array, Vector]:
    """Fit a model without each fold.

    Returns their average, each row's output from the model that did not see it, and each
    predictor's share of the importance.
    """
    splits = [(task.folds != fold, task.folds == fold) for fold in np.unique(task.folds)]
    if not all(can_learn(x[train], target[train]) for train, _ in splits):
        return Booster(()), np.zeros(len(x)), np.ones(x.shape[1])
    models, outputs, importance = [], [], np.full(x.shape[1], 1e-9)
    for index, split in enumerate(splits):
        train, check = (as_pool(x[rows], target[rows], weight=task.weights[rows]) for rows in split)
        models.append(boost(train, check, task.work, index, **settings))
        outputs.append(raw_output(models[-1], check))
        importance += np.nan_to_num(models[-1].get_feature_importance(thread_count=1))
    held = np.concatenate([np.flatnonzero(check) for _, check in splits])
    out_of_fold = np.concatenate(outputs)[np.argsort(held)]
    return Booster.of(models), out_of_fold, importance / importance.sum()
