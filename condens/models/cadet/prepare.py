"""Settling a tree's or a forest's families, and the parameters that their leaves share."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import check_count, check_positive, warn
from condens.evaluation.folds import assign_folds
from condens.families import Family, offers
from condens.families.sample import Sample
from condens.formula import Frame
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.problem import Problem, bins_of, routing_matrix, sample_of
from condens.models.cadet.sizing import Subtrees
from condens.parallel import check_run_options

PILOT_LEAF = 20
PILOT_FOLDS = 5
PILOT_ROUNDS = 2
LEAST_CELL_PROBABILITY = 1e-9


def set_up(frame: Frame, options: dict[str, Any]) -> Problem:
    """Check the options that trees and forests share, put `family` in its stored form, and
    prepare the rows.
    """
    family, response, seed = options["family"], options["response"], options["seed"]
    min_leaf, max_depth = options["min_leaf"], options["max_depth"]
    check_run_options(response, seed, options["n_jobs"], options["progress"])
    check_positive("min_leaf", min_leaf)
    if max_depth is not None:
        check_count("max_depth", max_depth, 0)
    sample, offset = sample_of(frame), frame.exposure is not None
    auto = offers.is_auto(family)
    families = [] if auto else offers.named(family, sample, frame.index, response, offset)
    if not auto:
        # As instances they can be saved, and a later edit of the user's list changes nothing.
        options["family"] = offers.resolved(family)
    if frame.columns and sample.weights.sum() < 2 * min_leaf <= len(frame):
        warn(
            f"The weights sum to {sample.weights.sum():.3g}, too little to split with min_leaf="
            f"{min_leaf:g}. Weights count rows: rescale them to a mean of 1, or lower min_leaf."
        )
    bins = bins_of(frame)
    x = cache(lambda: routing_matrix(frame.columns, bins.level_bins, len(frame)))

    def pilot(families: list[Family], sample: Sample) -> Problem:
        criterion = Criterion.of(families, sample)
        return _refined(Problem(criterion, sample, bins, max(min_leaf, PILOT_LEAF), max_depth), x)

    def best_group(sample: Sample) -> list[Family]:
        groups = offers.automatic(sample, response, offset)
        if len(groups) == 1:
            return groups[0]
        discrete, continuous = (_cell_losses(pilot(g, sample), x(), seed) for g in groups)
        # Whole numbers stay discrete unless a density does better by a standard error.
        gain = sample.weights * (discrete - continuous)
        return groups[int(gain.sum() > gain.std() * np.sqrt(len(gain)))]

    if auto and sample.is_vector:
        columns = () if sample.is_composition else sample.columns
        families = offers.automatic_vector(sample, [best_group(column) for column in columns])
        families = offers.named(families, sample, frame.index, response, offset)
    elif auto:
        families = best_group(sample)
    return Problem(pilot(families, sample).criterion, sample, bins, min_leaf, max_depth)


def _pilot_leaves(
    problem: Problem, x: Matrix, rows: Vector | None = None
) -> tuple[Subtrees, Vector]:
    """A tree pruned by BIC, and each row's node in it."""
    subtrees = Subtrees(problem.criterion, problem.grow(rows))
    # Heavy rows would make noise look like signal.
    return subtrees, subtrees.route(x, "bic", caution=max(problem.sample.weights.mean(), 1))


def _refined(problem: Problem, x: Callable[[], Matrix]) -> Problem:
    """Estimate the shared parameters within leaves, where the signal does not pass for spread."""
    for _ in range(PILOT_ROUNDS if any(problem.criterion.n_shared) else 0):
        _, leaves = _pilot_leaves(problem, x())
        problem = problem.with_criterion(problem.criterion.given_leaves(problem.sample, leaves))
    return problem


def _cell_losses(problem: Problem, x: Matrix, seed: int) -> Vector:
    """Each row's cross-validated -log probability of rounding to its whole number."""
    folds, losses = assign_folds(PILOT_FOLDS, len(x), seed), np.empty(len(x))
    for fold in range(folds.max() + 1):
        held = folds == fold
        subtrees, nodes = _pilot_leaves(problem, x[held], np.flatnonzero(~held))
        predicted, y = subtrees.leaves.predict(nodes), problem.sample.y[held]
        cell = predicted.cdf(y + 0.5) - predicted.cdf(y - 0.5)
        losses[held] = -np.log(np.maximum(cell, LEAST_CELL_PROBABILITY))
    return losses
