"""The kinds of folds: which rows each one fits on, and which it holds out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from condens.arrays import Array, Matrix, Rows, Vector

NO_FOLD = -1
# What a row is to one of `ListedFolds`.
UNUSED, TRAIN, TEST = 0, 1, 2


@dataclass(frozen=True)
class Fold:
    """The positions of the rows to fit on, and of those to predict, each in increasing order.

    Attributes
    ----------
    train_fractions, test_fractions
        How much of each of those rows' weight the fold takes; None if it takes all.
    """

    number: int
    train: Vector
    test: Vector
    train_fractions: Vector | None = None
    test_fractions: Vector | None = None


@dataclass(frozen=True)
class Folds:
    """Folds that each hold out the rows with one label, and fit on all the others.

    In every kind of folds, a row's label is the number of the fold that predicts it, or `NO_FOLD`.
    """

    labels: Vector

    @cached_property
    def numbers(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.labels[self.labels != NO_FOLD])).tolist()

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Fold]:
        return (self[number] for number in self.numbers)

    def __getitem__(self, number: int) -> Fold:
        held_out = self.labels == number
        return Fold(number, np.flatnonzero(~held_out), np.flatnonzero(held_out))

    def predicted_by(self, number: int) -> Vector:
        """The positions of the rows whose prediction out of sample comes from this fold."""
        return np.flatnonzero(self.labels == number)

    def take(self, rows: Rows) -> Folds:
        """Plain folds among fewer rows. A fold keeps its number, and an empty one is gone."""
        return Folds(self.labels[rows])


class ForwardFolds(Folds):
    """Blocks of time, each predicted from the earlier ones. The first has the label `NO_FOLD`."""

    def __getitem__(self, number: int) -> Fold:
        return Fold(number, np.flatnonzero(self.labels < number), self.predicted_by(number))


@dataclass(frozen=True)
class ListedFolds(Folds):
    """Any pairs of training and test rows. `roles` is rows by folds.

    A row that several folds test is predicted by the first. In a mean over the folds, its weight
    is divided among them.
    """

    roles: Matrix

    @classmethod
    def of(cls, roles: Matrix) -> ListedFolds:
        """Leave out any fold that has no rows to fit on, or none to test."""
        roles = roles[:, (roles == TRAIN).any(axis=0) & (roles == TEST).any(axis=0)]
        labels = np.full(len(roles), NO_FOLD)
        for number in reversed(range(roles.shape[1])):
            labels[roles[:, number] == TEST] = number
        return cls(labels, roles)

    @cached_property
    def numbers(self) -> list[int]:
        return list(range(self.roles.shape[1]))

    def __getitem__(self, number: int) -> Fold:
        train, test = (np.flatnonzero(self.roles[:, number] == role) for role in (TRAIN, TEST))
        times_tested = (self.roles[test] == TEST).sum(axis=1)
        return Fold(number, train, test, test_fractions=1 / times_tested)


@dataclass(frozen=True)
class SharedFolds(Folds):
    """Folds of the draws that frequency weights count. `counts` is rows by folds.

    A row is predicted by the fold of its first draw, which is as likely to be any of them.
    """

    counts: Matrix

    @cached_property
    def numbers(self) -> list[int]:
        return np.flatnonzero(self.counts.any(axis=0)).tolist()

    def __getitem__(self, number: int) -> Fold:
        held_out = self.counts[:, number] / self.counts.sum(axis=1)
        train, test = np.flatnonzero(held_out < 1), np.flatnonzero(held_out > 0)
        return Fold(number, train, test, 1 - held_out[train], held_out[test])


def labels_of(given: Array) -> Vector:
    """The fold that predicts each row, from a user's labels or the roles of `ListedFolds`."""
    return given if given.ndim == 1 else ListedFolds.of(given).labels
