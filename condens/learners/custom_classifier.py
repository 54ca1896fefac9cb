"""A user's own classifier: any object with `fit` and `predict_proba`."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.learners.task import CrossFit, Task
from condens.learners.work import draw_seed
from condens.state import frozen

# A smaller probability is raised to this, so that its log is finite.
LEAST_PROBABILITY = 1e-6
# How far above 1 a classifier's rounding may put a probability.
PROBABILITY_TOLERANCE = 1e-6


@frozen
class CustomClassifier:
    """The average log probabilities of fitted copies of a user's classifier.

    `offset` is added to the log odds. It undoes an imbalance that the training classes had by
    design, as when each real row comes with several draws.
    """

    classifiers: tuple[Any, ...]
    classes: int
    offset: float = 0.0

    @classmethod
    def fit(
        cls, classifier: Any, x: Matrix, labels: Vector, weights: Vector, seed: int
    ) -> CustomClassifier:
        """Fit one copy. Every label from 0 to the largest must occur."""
        fitted = _seeded_copy(classifier, seed)
        if np.ptp(weights) == 0:
            fitted.fit(x, labels)
        elif "sample_weight" in inspect.signature(fitted.fit).parameters:
            fitted.fit(x, labels, sample_weight=weights)
        else:
            raise InputError(
                f"The rows have weights, but {type(classifier).__name__}.fit takes no "
                "sample_weight.\nUse a classifier that does, or leave out weights=."
            )
        return cls((fitted,), int(labels.max()) + 1)

    @classmethod
    def cross_fit(
        cls, classifier: Any, x: Matrix, labels: Vector, task: Task
    ) -> CrossFit[CustomClassifier]:
        """Fit a copy without each fold. The held-out outputs are log probabilities."""
        copies = []
        held_out = np.empty((len(labels), labels.max() + 1))
        for fold in task.folds:
            train = fold.train
            seed = draw_seed(task.work.rng("custom", fold.number))
            fitted = cls.fit(classifier, x[train], labels[train], task.weights[train], seed)
            held_out[fold.test] = fitted.log_probabilities(x[fold.test])
            copies.append(fitted)
        return CrossFit(cls.average(copies), held_out)

    @classmethod
    def average(cls, parts: Sequence[CustomClassifier]) -> CustomClassifier:
        classifiers = tuple(each for part in parts for each in part.classifiers)
        return replace(parts[0], classifiers=classifiers)

    @property
    def label(self) -> str:
        return type(self.classifiers[0]).__name__

    def log_probabilities(self, x: Matrix) -> Matrix:
        """Rows by classes."""
        total = np.zeros((len(x), self.classes))
        for classifier in self.classifiers:
            probabilities = np.asarray(classifier.predict_proba(x), float)
            in_range = (probabilities >= 0) & (probabilities <= 1 + PROBABILITY_TOLERANCE)
            if probabilities.shape != total.shape or not in_range.all():
                raise InputError(
                    f"{type(classifier).__name__}.predict_proba must give a probability for each "
                    f"of {self.classes} classes in each row.\nUse a probabilistic classifier."
                )
            total += np.log(np.maximum(probabilities, LEAST_PROBABILITY))
        return total / len(self.classifiers)

    def predict(self, x: Matrix) -> Vector:
        """The log odds of class 1 against class 0."""
        logs = self.log_probabilities(x)
        return logs[:, 1] - logs[:, 0] + self.offset


def _seeded_copy(classifier: Any, seed: int) -> Any:
    duplicate = copy.deepcopy(classifier)
    if hasattr(duplicate, "get_params") and hasattr(duplicate, "set_params"):
        # Left at None, scikit-learn would draw from NumPy's global state.
        unset = [name for name, value in duplicate.get_params().items() if value is None]
        duplicate.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    return duplicate
