"""Settling a tree's or a forest's families, and the parameters that their leaves share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.errors import check_count, check_positive, warn
from condens.families import Family, offers
from condens.families.sample import Sample
from condens.formula import Frame
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.problem import Problem, bins_of, routing_matrix, sample_of
from condens.models.cadet.sizing import Subtrees
from condens.parallel import check_run_options

PILOT_LEAF = 20
PILOT_ROUNDS = 2
LEAST_CELL_PROBABILITY = 1e-12

# Predicts each row out of sample, by a quick version of the model, given the routing matrix.
Trial = Callable[[Problem, Matrix], Distribution]


def set_up(frame: Frame, options: dict[str, Any], min_leaf: float, trial: Trial) -> Problem:
    """Check the options that trees and forests share, and prepare the rows.

    It also replaces the names in ``options["family"]`` by instances, which can be saved.
    """
    family, response, max_depth = options["family"], options["response"], options["max_depth"]
    check_run_options(response, options["seed"], options["n_jobs"], options["progress"])
    check_positive("min_leaf", min_leaf)
    if max_depth is not None:
        check_count("max_depth", max_depth, 0)
    sample, offset = sample_of(frame), frame.exposure is not None
    if frame.columns and sample.weights.sum() < 2 * min_leaf <= len(frame):
        warn(
            f"The weights sum to {sample.weights.sum():.3g}, too little to split with min_leaf="
            f"{min_leaf:g}. Weights count rows: rescale them to a mean of 1, or lower min_leaf."
        )
    bins = bins_of(frame)
    x = cache(lambda: routing_matrix(frame.columns, bins.level_bins, len(frame)))

    def problem(families: list[Family], sample: Sample) -> Problem:
        return _refined(
            Problem(Criterion.of(families, sample), sample, bins, min_leaf, max_depth), x
        )

    def best_kind(sample: Sample) -> list[Family]:
        kinds = offers.automatic(sample, response, offset)
        if len(kinds) == 1:
            return kinds[0]
        discrete, continuous = (
            _cell_losses(trial(problem(k, sample), x()), sample.y) for k in kinds
        )
        # Whole numbers stay discrete unless a density does better by a standard error.
        gain = sample.weights * (discrete - continuous)
        return kinds[int(gain.sum() > gain.std() * np.sqrt(len(gain)))]

    if not offers.is_auto(family):
        family = options["family"] = offers.resolved(family)
    elif sample.is_vector:
        columns = () if sample.is_composition else sample.columns
        family = offers.automatic_vector(sample, [best_kind(column) for column in columns])
    else:
        family = best_kind(sample)
    return problem(offers.named(family, sample, frame.index, response, offset), sample)


def _refined(problem: Problem, x: Callable[[], Matrix]) -> Problem:
    """Estimate the shared parameters within leaves, where the signal does not pass for spread."""
    for _ in range(PILOT_ROUNDS if any(problem.criterion.n_shared) else 0):
        pilot = replace(problem, min_leaf=max(problem.min_leaf, PILOT_LEAF)).grow()
        # Heavy rows would make noise look like signal.
        caution = max(problem.sample.weights.mean(), 1)
        leaves = Subtrees(problem.criterion, pilot).route(x(), "bic", caution)
        problem = replace(problem, criterion=problem.criterion.given_leaves(problem.sample, leaves))
    return problem


def _cell_losses(predicted: Distribution, y: Vector) -> Vector:
    """Each row's -log probability of rounding to its whole number."""
    cell = predicted.cdf(y + 0.5) - predicted.cdf(y - 0.5)
    return -np.log(np.maximum(cell, LEAST_CELL_PROBABILITY))
