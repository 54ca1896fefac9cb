"""The probabilities of classes: a factor's levels, or point masses against the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.learners.booster import Booster, cross_boost, quick_settings
from condens.learners.class_stacking import balancing_shifts, class_proportions, stack_classifiers
from condens.learners.custom_classifier import CustomClassifier
from condens.learners.losses import CrossEntropy
from condens.learners.network import Network
from condens.learners.network_training import NetworkSettings, fit_network
from condens.learners.ridge import basis_functions
from condens.learners.task import CrossFit, Task
from condens.state import stored

Classifier: TypeAlias = Network | Booster | CustomClassifier

ROWS_TO_LEARN = 16
BOOSTING_ROUNDS = 300
TREE_DEPTH = 4
NETWORK_SETTINGS = NetworkSettings(hidden=(32, 24), most_steps=1000)
# The network's inputs are scaled by this power of their relative importance to CatBoost.
RELEVANCE_POWER = 0.25
# The spline has a second set of basis functions, this many times as wide as the first.
WIDE_BASIS = 2
# No class's log probability is further than this below the likeliest's.
LARGEST_LOG_ODDS = 20.0


@stored("class_probabilities")
class ClassProbabilities:
    """Class log odds: an intercept, a weighted sum of classifiers' log odds, and a spline.

    The spline is in the predicted location of the response's continuous part, which foretells a
    point mass that comes from censoring. The location is kept from the classifiers: rows at a
    point mass had no part in fitting it, and a tree could tell them by that.

    Attributes
    ----------
    common_classes
        The classes that every fold's training rows have. The `learners` know only these.
    weights
        One for each of the `learners`, and then one for each given table of log probabilities.
    spline
        Basis functions by classes.
    floors
        Each class's least probability: its proportion over the number of rows, since rows that
        happen to be separated cannot show that the other class is impossible.
    """

    learners: tuple[Classifier, ...]
    common_classes: Vector
    weights: Vector
    intercepts: Vector
    spline: Matrix
    floors: Vector | float = 0.0

    @classmethod
    def fit(
        cls,
        x: Matrix,
        labels: Vector,
        classes: int,
        task: Task,
        custom: Any,
        location: Vector | None = None,
        given: Sequence[Matrix] = (),
    ) -> ClassProbabilities:
        """Stack the user's `custom` classifier, or else CatBoost and a network.

        Each of `given` is another model's held-out log probabilities, rows by classes.
        """
        common = _common_classes(labels, classes, task)
        fits = _cross_fit_classifiers(x, labels, common, task, custom)
        tables = [*(_for_every_class(fit.held_out, common, classes) for fit in fits), *given]
        log_odds = np.array(tables).reshape(len(tables), len(x), classes)
        basis = _spline_basis(location, len(x))
        stack = stack_classifiers(log_odds, basis, labels, task)
        if task.price_of_steps and fits and isinstance(fits[0].learner, Booster):
            smooth = stack_classifiers(log_odds[1:], basis, labels, task)
            gains = stack.log_probabilities(log_odds, basis)
            gains -= smooth.log_probabilities(log_odds[1:], basis)
            if not task.accepts_steps(gains[np.arange(len(x)), labels]):
                fits, stack = fits[1:], smooth

        used = [k for k in range(len(fits)) if stack.weights[k] > 0]
        weights = np.r_[stack.weights[used], stack.weights[len(fits) :]]
        learners = tuple(fits[k].learner for k in used)
        fitted = cls(learners, common, weights, stack.intercepts, stack.spline)
        # The average of the folds' learners does not keep the classes' totals, as each did.
        shifts = balancing_shifts(fitted.predict(x, location, given), labels, task)
        floors = class_proportions(labels, classes, task) / len(task)
        return replace(fitted, intercepts=stack.intercepts + shifts, floors=floors)

    @property
    def given_count(self) -> int:
        return len(self.weights) - len(self.learners)

    @property
    def label(self) -> str:
        names = [learner.label for learner in self.learners]
        return " and ".join(names) or "none improved on the instrument"

    def predict(
        self, x: Matrix, location: Vector | None = None, given: Sequence[Matrix] = ()
    ) -> Matrix:
        """Rows by classes. `location` and `given` are needed if the fit had them."""
        learner_weights, given_weights = np.split(self.weights, [len(self.learners)])
        logits = self.intercepts + _spline_basis(location, len(x)) @ self.spline
        for table, weight in zip(given, given_weights, strict=True):
            logits += weight * table
        for learner, weight in zip(self.learners, learner_weights, strict=True):
            output = _output(learner, x)
            logits += weight * _for_every_class(output, self.common_classes, len(self.intercepts))
        below_likeliest = logits - logits.max(axis=1, keepdims=True)
        probabilities = special.softmax(np.maximum(below_likeliest, -LARGEST_LOG_ODDS), axis=1)
        return self.floors + (1 - np.sum(self.floors)) * probabilities


def held_out_probabilities(x: Matrix, labels: Vector, classes: int, task: Task) -> Matrix:
    """Rows by classes, each row's from classifiers that did not see it."""
    common = _common_classes(labels, classes, task)
    fits = _cross_fit_classifiers(x, labels, common, task, custom=None)
    tables = [_for_every_class(fit.held_out, common, classes) for fit in fits]
    log_odds, basis = np.array(tables).reshape(len(fits), len(x), classes), np.empty((len(x), 0))
    stack = stack_classifiers(log_odds, basis, labels, task)
    return np.exp(stack.log_probabilities(log_odds, basis))


def _common_classes(labels: Vector, classes: int, task: Task) -> Vector:
    counts = [np.bincount(labels[fold.train], minlength=classes) for fold in task.folds]
    return np.flatnonzero(np.min(counts, axis=0) > 0)


def _spline_basis(location: Vector | None, rows: int) -> Matrix:
    if location is None:
        return np.empty((rows, 0))
    column = location[:, None]
    return np.column_stack([column, basis_functions(column), basis_functions(column / WIDE_BASIS)])


def _output(learner: Classifier, x: Matrix) -> Array:
    """Logits, rows by common classes; or, from CatBoost on two classes, the second's log odds."""
    if isinstance(learner, CustomClassifier):
        return learner.log_probabilities(x)
    return learner.predict(x)


def _for_every_class(output: Array, common: Vector, classes: int) -> Matrix:
    """A learner's logits, centred in each row, with 0 for the classes that it does not know."""
    if output.ndim == 1:
        output = np.column_stack([np.zeros(len(output)), output])
    logits = np.zeros((len(output), classes))
    logits[:, common] = output - output.mean(axis=1, keepdims=True)
    return logits


def _cross_fit_classifiers(
    x: Matrix, labels: Vector, common: Vector, task: Task, custom: Any
) -> list[CrossFit[Classifier]]:
    """Fit to the rows of the common classes, and give held-out outputs for all rows."""
    if not x.shape[1] or len(common) < 2 or len(x) < ROWS_TO_LEARN:
        return []
    is_common = np.isin(labels, common)
    codes = np.searchsorted(common, labels[is_common])
    common_task = task.take(is_common)
    fits: list[CrossFit[Classifier]] = []
    if custom is not None:
        fits.append(CustomClassifier.cross_fit(custom, x[is_common], codes, common_task))
    else:
        settings = quick_settings(x, BOOSTING_ROUNDS) | {
            "loss_function": "Logloss" if len(common) == 2 else "MultiClass",
            "depth": TREE_DEPTH,
        }
        boosted, importance = cross_boost(x[is_common], codes, common_task, settings)
        if boosted.learner.blobs:
            fits.append(boosted)
        fits.append(_fit_network(x[is_common], codes, common_task, importance))

    completed = []
    for fit in fits:
        # No fold saw a row of a rare class, so the plain prediction is held out for it.
        held_out = _output(fit.learner, x)
        held_out[is_common] = fit.held_out
        completed.append(CrossFit(fit.learner, held_out))
    return completed


def _fit_network(x: Matrix, labels: Vector, task: Task, importance: Vector) -> CrossFit[Network]:
    proportions = np.bincount(labels, task.weights) / task.weights.sum()
    loss = CrossEntropy(labels, np.log(proportions).astype(np.float32))
    relevance = (importance / importance.max()) ** RELEVANCE_POWER
    return fit_network(x, loss, task, relevance, NETWORK_SETTINGS)
