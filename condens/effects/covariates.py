"""The other predictors as numbers, and each row's probability of being in each arm given them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.formula import Frame
from condens.learners.blas import one_blas_thread
from condens.learners.class_probabilities import held_out_probabilities
from condens.learners.encoding import Encoder
from condens.learners.inputs import Inputs
from condens.learners.task import Task, as_columns
from condens.learners.work import Work
from condens.resampling import Resampling

# A factor with many levels is coded by how they share out at most this many arms.
MOST_ARM_EFFECTS = 4
N_COSINES = 5
# Curves and products are scaled down beside the lines, so that one ridge penalty shrinks them more.
COSINE_SCALE = PRODUCT_SCALE = 0.7
# Beyond so many products, or so many values of them, interactions are left to the two models.
MOST_PRODUCTS, MOST_CELLS = 300, 20_000_000


@dataclass(frozen=True)
class Covariates:
    """What the arms are made alike in.

    Attributes
    ----------
    basis
        Rows by functions of the covariates, whose means are to be the same in every arm.
    propensities
        Rows by arms, each row's from classifiers that did not see it.
    """

    basis: Matrix
    propensities: Matrix

    @classmethod
    def of(
        cls,
        frames: Sequence[Frame],
        resampling: Resampling,
        arms: Vector,
        subgroups: Vector,
        seed: int,
    ) -> Covariates:
        """`frames` are the rows with the treatment set to each value.

        `arms` and `subgroups` number the rows' own from 0. The last arm may be all other values.
        """
        columns, levels = _columns(frames)
        columns.append(subgroups.astype(float))
        levels.append(subgroups.max() + 1)
        # The learners count rows, so a table of counts must be expanded for them.
        draws, rows = resampling.one_row_a_draw()
        task = Task.of(draws, Work(seed))
        commonest = np.argsort(-np.bincount(arms), kind="stable")[:MOST_ARM_EFFECTS]
        targets = (arms[rows, None] == commonest).astype(float)
        with one_blas_thread():
            _, inputs = Encoder.fit([column[rows] for column in columns], levels, targets, task)
            propensities = held_out_probabilities(inputs.x, arms[rows], arms.max() + 1, task)
        first = np.searchsorted(rows, np.arange(len(arms)))
        counts = np.bincount(rows)[:, None]
        return cls(_basis(inputs.take(first)), np.add.reduceat(propensities, first) / counts)


def _basis(inputs: Inputs) -> Matrix:
    """The covariates, cosines of their ranks, and their squares and products unless too many."""
    x = inputs.x - inputs.x.mean(axis=0)
    ranks = [pd.Series(each).rank(pct=True) for each in x.T if len(np.unique(each)) > 2]
    cosines = [np.cos(np.pi * k * rank) / k for rank in ranks for k in range(1, N_COSINES + 1)]
    parts = [inputs.both, COSINE_SCALE * as_columns(cosines, len(x))]
    first, second = np.triu_indices(x.shape[1])
    if 0 < len(first) <= min(MOST_PRODUCTS, MOST_CELLS / len(x)):
        parts.append(PRODUCT_SCALE / np.sqrt(x.shape[1]) * x[:, first] * x[:, second])
    return np.hstack(parts)


def _columns(frames: Sequence[Frame]) -> tuple[list[Vector], list[int]]:
    """The exposure and the predictors, none of which shows a row's own arm, and their levels.

    A term of the treatment and another column, such as I(arm * age), still shows the other column.
    """
    columns, levels = [frames[0].observations.exposure], [0]
    for j, predictor in enumerate(frames[0].design.predictors):
        first, last = frames[0].columns[j], frames[-1].columns[j]
        for column in [first] if np.array_equal(first, last, equal_nan=True) else [first, last]:
            columns.append(column)
            levels.append(len(predictor.levels) if predictor.kind == "factor" else 0)
    return columns, levels
