"""Classifiers of real rows against rows whose response was drawn from the instrument."""

from __future__ import annotations

import copy
import inspect
from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.state import stored

# No estimated probability is taken as nearer to 0 or 1 than this.
SUREST = 1e-6


@stored("ocde.custom")
class Custom:
    """The average log probabilities of fitted copies of a user's classifier."""

    classifiers: tuple[Any, ...]
    classes: int
    offset: float = 0.0  # the log of the number of draws to a real row

    @classmethod
    def fit(cls, classifier: Any, x: Matrix, labels: Vector, weights: Vector, seed: int) -> Custom:
        """Fit one copy. Every label from 0 to the largest must occur."""
        fitted = copy.deepcopy(classifier)
        if hasattr(fitted, "get_params") and hasattr(fitted, "set_params"):
            # Left at None, scikit-learn would draw from NumPy's global state.
            unset = (name for name, value in fitted.get_params().items() if value is None)
            fitted.set_params(**{name: seed for name in unset if name.endswith("random_state")})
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
    def joined(cls, parts: list[Custom]) -> Custom:
        return replace(parts[0], classifiers=tuple(part.classifiers[0] for part in parts))

    @property
    def label(self) -> str:
        return type(self.classifiers[0]).__name__

    def log_chances(self, x: Matrix) -> Matrix:
        total = np.zeros((len(x), self.classes))
        for classifier in self.classifiers:
            chances = np.asarray(classifier.predict_proba(x), float)
            if chances.shape != total.shape or not ((chances >= 0) & (chances <= 1 + 1e-6)).all():
                raise InputError(
                    f"{type(classifier).__name__}.predict_proba must give a probability for each "
                    f"of {self.classes} classes in each row.\nUse a probabilistic classifier."
                )
            total += np.log(np.maximum(chances, SUREST))
        return total / len(self.classifiers)

    def predict(self, x: Matrix) -> Vector:
        """The log odds of class 1."""
        return np.diff(self.log_chances(x), axis=1)[:, 0] + self.offset


def stratified(rows: int, draws: int, rng: np.random.Generator) -> Matrix:
    """For each row, one uniform draw from each of `draws` equal parts of (0, 1)."""
    return (np.arange(draws) + rng.random((rows, draws))) / draws


def paired(x: Matrix, *columns: Matrix) -> Matrix:
    """Each row of `x` once for each of its candidates, which `columns` describe."""
    rows, candidates = columns[0].shape
    out = np.empty((rows * candidates, x.shape[1] + len(columns)), np.float32, order="F")
    for k, column in enumerate(x.T):
        out[:, k] = np.repeat(column, candidates)
    for k, column in enumerate(columns, x.shape[1]):
        out[:, k] = column.ravel()
    return out
