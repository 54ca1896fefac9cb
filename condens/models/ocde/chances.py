"""The probabilities of classes: a factor's levels, or point masses against the rest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, special

from condens.arrays import Array, Matrix, Vector
from condens.models.ocde.draws import Custom
from condens.models.ocde.learners.booster import Booster, cross_boost, quick_settings
from condens.models.ocde.learners.network import Choice, Network
from condens.models.ocde.learners.ridge import bends
from condens.models.ocde.learners.task import FOLDS, Task
from condens.state import stored

ROWS_TO_LEARN = 16
PENALTY = 0.5
# Added to each class's count, so that a level that a fold lacks is still possible.
PRIOR_COUNT = 0.25
LARGEST = 20.0


@stored("ocde.chances")
class Chances:
    """Log odds that are `intercepts`, plus `shares` of each learner's, plus a curve in a hint.

    The hint is the location of the response's continuous part, which foretells a point mass that
    comes from censoring. It is kept from the learners: rows at a point mass had no part in
    fitting it, and a tree could tell them by that.
    """

    learners: tuple[Network | Booster | Custom, ...]
    common: Vector
    shares: Vector
    intercepts: Vector
    curve: Matrix

    @classmethod
    def learn(
        cls,
        x: Matrix,
        hint: Matrix,
        labels: Vector,
        classes: int,
        task: Task,
        custom: Any,
        known: Sequence[Matrix] = (),
    ) -> Chances:
        """`hint` has one column or none. `known` are another model's log probabilities."""
        seen = np.array(
            [np.bincount(labels[task.folds != k], minlength=classes) for k in range(FOLDS)]
        )
        # The learners know only classes that every fold's training rows have.
        common = np.flatnonzero(seen.min(axis=0) > 0)
        fits = []
        if x.shape[1] and len(common) > 1 and len(x) >= ROWS_TO_LEARN:
            fits = _learners(x, labels, common, task, custom)
        tables = np.array([*(_widened(fit[1], common, classes) for fit in fits), *known])
        tables = tables.reshape(len(tables), len(x), classes)
        shares, intercepts, curve = _stack(tables, _curve(hint), labels, classes, task)
        kept = (shares > 0) | (np.arange(len(shares)) >= len(fits))
        learners = tuple(fit[0] for fit, keep in zip(fits, kept, strict=False) if keep)
        return cls(learners, common, shares[kept], intercepts, curve)

    @property
    def label(self) -> str:
        names = {Network: "network", Booster: "CatBoost"}
        found = [
            each.label if isinstance(each, Custom) else names[type(each)] for each in self.learners
        ]
        return " and ".join(found) or "none improved on the instrument"

    def predict(self, x: Matrix, hint: Matrix, known: Sequence[Matrix] = ()) -> Matrix:
        logs = self.intercepts + _curve(hint) @ self.curve
        for table, share in zip(known, self.shares[len(self.learners) :], strict=True):
            logs += share * table
        for learner, share in zip(self.learners, self.shares, strict=False):
            output = learner.log_chances(x) if isinstance(learner, Custom) else learner.predict(x)
            logs += share * _widened(output, self.common, len(self.intercepts))
        return special.softmax(np.maximum(logs - logs.max(axis=1, keepdims=True), -LARGEST), axis=1)


def _curve(hint: Matrix) -> Matrix:
    return np.column_stack([hint, bends(hint), bends(hint / 2)])


def _widened(output: Array, common: Vector, classes: int) -> Matrix:
    """A learner's log odds, centred, with a column for every class."""
    output = np.column_stack([np.zeros(len(output)), output]) if output.ndim == 1 else output
    out = np.zeros((len(output), classes))
    out[:, common] = output - output.mean(axis=1, keepdims=True)
    return out


def _learners(
    x: Matrix, labels: Vector, common: Vector, task: Task, custom: Any
) -> list[tuple[Any, Array]]:
    """Each learner, with its out-of-fold outputs for the common classes."""
    known = np.isin(labels, common)
    part, codes = task.take(known), np.searchsorted(common, labels[known])
    fits: list[tuple[Any, Array]] = []
    if custom is not None:
        parts, output = [], np.empty((len(codes), len(common)))
        for fold in np.unique(part.folds):
            rest, seed = part.folds != fold, int(task.work.rng("custom", fold).integers(2**31))
            parts.append(Custom.fit(custom, x[known][rest], codes[rest], part.weights[rest], seed))
            output[~rest] = parts[-1].log_chances(x[known][~rest])
        fits.append((Custom.joined(parts), output))
    else:
        loss = "Logloss" if len(common) == 2 else "MultiClass"
        settings = {**quick_settings(x, 300), "loss_function": loss, "depth": 4}
        booster, output, importance = cross_boost(x[known], codes, part, **settings)
        fits += [(booster, output)] * bool(booster.blobs)
        shares = np.bincount(codes, part.weights) / part.weights.sum()
        choice = Choice(codes, np.log(shares).astype("f4"))
        relevance = (importance / importance.max()) ** 0.25
        fits.append(Network.learn(x[known], choice, part, relevance, hidden=(32, 24), steps=1000))
    wholes = []
    for learner, output in fits:
        whole = learner.log_chances(x) if custom is not None else learner.predict(x)
        whole[known] = output
        wholes.append((learner, whole))
    return wholes


def _stack(
    tables: Array, curve: Matrix, labels: Vector, classes: int, task: Task
) -> tuple[Vector, Vector, Matrix]:
    """Multinomial regression on the learners' tables and the curve, lightly penalised."""
    counts = np.bincount(labels, task.weights, classes) + PRIOR_COUNT
    targets = task.weights[:, None] * np.eye(classes)[labels] + PRIOR_COUNT / len(labels)
    totals, count = targets.sum(axis=1, keepdims=True), len(tables)

    def split(theta: Vector) -> tuple[Vector, Vector, Matrix]:
        return (
            theta[:count],
            theta[count : count + classes],
            theta[count + classes :].reshape(-1, classes),
        )

    def cost(theta: Vector) -> tuple[float, Vector]:
        shares, intercepts, slopes = split(theta)
        logs = special.log_softmax(intercepts + np.tensordot(shares, tables, 1) + curve @ slopes, 1)
        error = totals * np.exp(logs) - targets
        value = PENALTY * (shares @ shares + 4 * (slopes**2).sum()) / 2 - (targets * logs).sum()
        by_share = np.tensordot(tables, error, 2) + PENALTY * shares
        by_slope = curve.T @ error + 4 * PENALTY * slopes
        return value, np.r_[by_share, error.sum(axis=0), by_slope.ravel()]

    start = np.r_[
        np.zeros(count), np.log(counts / counts.sum()), np.zeros(curve.shape[1] * classes)
    ]
    bounds = [(0, None)] * count + [(None, None)] * (len(start) - count)
    options = {"maxiter": 150}
    return split(
        optimize.minimize(
            cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    )
