"""CatBoost models, held as bytes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.learners.task import CrossFit, Task
from condens.learners.work import Work, draw_seed
from condens.state import stored

# A table gets at most this many rounds of boosting, and one more for every two rows.
BASE_ROUNDS = 40
# Smaller steps, or more patience, gain nothing once the trees are stacked with other learners.
LEARNING_RATE = 0.12
PATIENCE = 15
ROWS_FOR_DEEP_TREES = 1500
SHALLOW_DEPTH = 4
DEEP_DEPTH = 6
# The candidate cuts are divided among the columns, within these limits for each.
BORDERS_IN_ALL = 512
BORDER_LIMITS = (48, 254)
# A split tries about this many columns, and at least this fraction of them.
COLUMNS_A_SPLIT = 6
LEAST_COLUMN_FRACTION = 0.3
# Every predictor starts with this importance, so that their sum is never 0.
LEAST_IMPORTANCE = 1e-9


@stored("booster")
class Booster:
    """The average raw output of some CatBoost models. With none it is 0."""

    blobs: tuple[bytes, ...]

    label: ClassVar[str] = "CatBoost"

    @classmethod
    def of(cls, models: Sequence[Any]) -> Booster:
        """Keep these fitted models, whose metadata are cleared on the way."""
        for model in models:
            # The metadata hold a time, an id and the thread count, none of which should be saved.
            metadata = model.get_metadata()
            for key in set(metadata.keys()) - {"class_params"}:
                del metadata[key]
        return cls(tuple(model_bytes(model) for model in models))

    @classmethod
    def average(cls, parts: Sequence[Booster]) -> Booster:
        return cls(tuple(blob for part in parts for blob in part.blobs))

    @cached_property
    def _models(self) -> list[Any]:
        from catboost import CatBoost

        return [CatBoost().load_model(blob=blob) for blob in self.blobs]

    def predict(self, x: Matrix) -> Array:
        if not self.blobs:
            return np.zeros(len(x))
        pool = as_pool(x)
        return np.mean([_raw_output(model, pool) for model in self._models], axis=0)


def model_bytes(model: Any) -> bytes:
    """A fitted model in CatBoost's binary format.

    The method is private to CatBoost. Its public `save_model` writes only to a file, and a fit
    must not need a disk.
    """
    return model._serialize_model()


def as_pool(
    x: Matrix,
    target: Vector | None = None,
    weights: Vector | None = None,
    baseline: Vector | None = None,
) -> Any:
    """CatBoost's form of a table. Boosting starts from `baseline`, as from an offset."""
    from catboost import Pool

    columns = np.asfortranarray(x, np.float32)
    return Pool(columns, target, weight=weights, baseline=baseline, thread_count=1)


def _raw_output(model: Any, pool: Any) -> Array:
    return model.predict(pool, prediction_type="RawFormulaVal", thread_count=1)


def boost(train: Any, validation: Any, work: Work, index: int, settings: dict[str, Any]) -> Any:
    """Fit one model on a pool, stopping early on another. `index` picks its random stream."""
    from catboost import CatBoost

    running = {
        "allow_writing_files": False,
        "logging_level": "Silent",
        "thread_count": work.threads,
        "random_seed": draw_seed(work.rng("catboost", index)),
    }
    return CatBoost(running | settings).fit(train, eval_set=validation)


def quick_settings(x: Matrix, most_rounds: int) -> dict[str, Any]:
    """CatBoost's settings for a table of this size: few borders, and some columns a split."""
    rows, columns = x.shape
    return {
        "learning_rate": LEARNING_RATE,
        "early_stopping_rounds": PATIENCE,
        "iterations": min(most_rounds, BASE_ROUNDS + rows // 2),
        "depth": DEEP_DEPTH if rows >= ROWS_FOR_DEEP_TREES else SHALLOW_DEPTH,
        "border_count": int(np.clip(BORDERS_IN_ALL // columns, *BORDER_LIMITS)),
        "rsm": min(1, max(LEAST_COLUMN_FRACTION, COLUMNS_A_SPLIT / columns)),
        "bootstrap_type": "No",
    }


def can_learn(x: Matrix, target: Vector) -> bool:
    """CatBoost refuses a constant target, and predictors that are all constant."""
    return bool(len(x) > 1 and np.ptp(target) > 0 and np.ptp(x.astype(np.float32), axis=0).any())


def cross_boost(
    x: Matrix, target: Vector, task: Task, settings: dict[str, Any]
) -> tuple[CrossFit[Booster], Vector]:
    """Fit a model without each fold. Also return each predictor's relative importance."""
    if not all(can_learn(x[fold.train], target[fold.train]) for fold in task.folds):
        return CrossFit(Booster(()), np.zeros(len(x))), np.ones(x.shape[1])

    def pool_of(rows: Vector) -> Any:
        return as_pool(x[rows], target[rows], task.weights[rows])

    models = []
    outputs = []
    importance = np.full(x.shape[1], LEAST_IMPORTANCE)
    for index, fold in enumerate(task.folds):
        validation = pool_of(fold.test)
        model = boost(pool_of(fold.train), validation, task.work, index, settings)
        models.append(model)
        outputs.append(_raw_output(model, validation))
        importance += np.nan_to_num(model.get_feature_importance(thread_count=1))
    tested = np.concatenate([fold.test for fold in task.folds])
    held_out = np.concatenate(outputs)[np.argsort(tested)]
    return CrossFit(Booster.of(models), held_out), importance / importance.sum()
