"""Settling a tree's or a forest's families, and the parameters that their leaves share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.errors import warn
from condens.families import Family, candidates
from condens.families.support import BINARY
from condens.formula import Frame
from condens.formula.checks import warn_of_the_event
from condens.models.cadet.criterion import Criterion, NodeCriterion
from condens.models.cadet.options import CadetOptions, ForestOptions
from condens.models.cadet.pilot import SEARCHED_ROWS, Pilot, pilot_of
from condens.models.cadet.problem import Problem, SumsProblem, bins_of, routing_matrix
from condens.models.cadet.pruning import penalty_inflation
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.problem import RegressionProblem
from condens.models.cadet.score_criterion import ScoreCriterion
from condens.models.cadet.score_problem import ScoreProblem
from condens.models.cadet.screening import best_for_censored, with_a_density
from condens.observations import Observations
from condens.resampling import Resampling

if TYPE_CHECKING:
    from condens.trees.binning import Bins  # which loads numba

P = TypeVar("P", bound=Problem)

# Shared parameters are estimated within the leaves of a pilot tree, which is grown this many times.
PILOT_ROUNDS = 2
# In choosing between probabilities and a density, no one row may count as less likely than this.
LEAST_CELL_PROBABILITY = 1e-12
# The hurdles must gain this many nats a row. They gain less on Poisson counts, from the few rows
# that an inexact cut puts in the wrong leaf.
LEAST_HURDLE_GAIN = 0.01

# Predicts each row out of sample, by a quick version of the model, given the routing matrix.
Trial = Callable[[Problem, Matrix], Distribution]


@dataclass(frozen=True)
class Preparation:
    """The steps from a frame and a ``family=`` argument to a `Problem`."""

    frame: Frame
    options: CadetOptions
    min_leaf: float
    max_depth: int | None
    trial: Trial
    _problems: dict[Any, Problem] = field(default_factory=dict, init=False)
    _trials: dict[Any, Distribution] = field(default_factory=dict, init=False)

    def problem(self) -> Problem:
        observations = self.frame.observations
        total = observations.weights.sum()
        if (
            self.frame.design.n_split
            and total < 2 * self.min_leaf <= len(self.frame)
            and self._weights_count
        ):
            warn(
                f"The weights sum to {total:.3g}, too little to split with min_leaf="
                f"{self.min_leaf:g}. Frequency weights count rows: use "
                'weight_type="sampling", or lower min_leaf.'
            )
        families = self._checked(self._candidates())
        if (
            any(family.support is BINARY for family in families)
            and self.frame.has_every_training_row
        ):
            warn_of_the_event(self.frame.design, self.frame.table)
        return self._problem_for(families, observations)

    def _checked(self, families: Sequence[Family]) -> list[Family]:
        frame = self.frame
        return candidates.checked(families, frame.observations, frame, self.options.response)

    @property
    def _mixes(self) -> bool:
        return isinstance(self.options, ForestOptions) and self.options.combine == "mixture"

    @property
    def _weights_count(self) -> bool:
        return self.frame.sampling.weight_type != "sampling"

    @cached_property
    def _bins(self) -> Bins:
        return bins_of(self.frame, self.options.n_jobs)

    @cached_property
    def _x(self) -> Matrix:
        return routing_matrix(self.frame, self._bins.level_bins)

    def _candidates(self) -> Sequence[Family]:
        observations = self.frame.observations
        if not isinstance(self.options.family, str):
            return self.options.family
        if observations.is_composition:
            return candidates.automatic_composition(observations)
        if observations.is_vector:
            by_column = [self._automatic(column) for column in observations.columns]
            return candidates.automatic_vector(observations, by_column)
        if observations.is_censored:
            return self._automatic_censored(observations)
        return self._screened(self._automatic(observations), observations)

    def _automatic_censored(self, observations: Observations) -> list[Family]:
        families = candidates.automatic_censored(observations, self.options.response)
        pilot = self._pilot(self._problem_for(families[:1], observations))
        return best_for_censored(families, pilot)

    def _screened(self, families: list[Family], observations: Observations) -> list[Family]:
        """These families, unless one that is only a density is clearly better."""
        densities = candidates.densities(families[0], observations)
        if not densities or not all(each.has_statistics for each in families):
            return families
        problem = self._problem_for(families, observations)
        inflation = penalty_inflation(self.frame.resampling)
        return with_a_density(
            problem.criterion, densities, self._pilot(problem), inflation, mixes=self._mixes
        )

    def _automatic(self, column: Observations) -> list[Family]:
        """Whole numbers stay discrete unless a density does better by a standard error."""
        groups = candidates.automatic(column, self.options.response)
        groups[0] = self._challenged(groups[0], column)
        if len(groups) == 1:
            return groups[0]

        def cell_log_probabilities(families: list[Family]) -> Vector:
            logs = self._out_of_sample(families, column).log_likelihood(column.rounded(step=1))
            return np.maximum(logs, np.log(LEAST_CELL_PROBABILITY))

        discrete, continuous = groups
        gains = cell_log_probabilities(continuous) - cell_log_probabilities(discrete)
        return continuous if self.frame.resampling.is_significant(gains, errors=1) else discrete

    def _challenged(self, families: list[Family], column: Observations) -> list[Family]:
        """Hurdles, or proportional odds, if they gain out of sample."""
        others = candidates.challengers(families, column, bool(self.frame.design.response.order))
        if not others:
            return families
        old, new = (
            self._out_of_sample(each, column).log_likelihood(column) for each in (families, others)
        )
        least = np.log(LEAST_CELL_PROBABILITY)
        gains = np.maximum(new, least) - np.maximum(old, least)
        if not column.levels:
            gains -= LEAST_HURDLE_GAIN
        return others if self.frame.resampling.is_significant(gains, errors=1) else families

    def _out_of_sample(self, families: Sequence[Family], column: Observations) -> Distribution:
        """The `trial` of these families. The winner of one comparison goes on to the next."""
        key = tuple(families), column.names
        if key not in self._trials:
            self._trials[key] = self.trial(self._problem_for(families, column), self._x)
        return self._trials[key]

    def _problem_for(self, families: Sequence[Family], observations: Observations) -> Problem:
        key = tuple(families), observations.names
        if key not in self._problems:
            self._problems[key] = self._new_problem(families, observations)
        return self._problems[key]

    def _new_problem(self, families: Sequence[Family], observations: Observations) -> Problem:
        has_statistics = all(family.has_statistics_for(observations) for family in families)
        kind = Criterion if has_statistics else ScoreCriterion
        criterion: NodeCriterion = kind.of(
            families, observations, counts_rows=not self._weights_count
        )
        problem = problem_of(
            criterion, self.frame, observations, self._bins, self.min_leaf, self.max_depth
        )
        if criterion.has_shared and self.frame.columns:
            most_rows = len(observations) if has_statistics else SEARCHED_ROWS
            resampling, seed = self.frame.resampling, self.options.seed
            problem = with_shared_parameters(problem, self._x, resampling, seed, most_rows)
        return problem

    def _pilot(self, problem: Problem, most_rows: int = SEARCHED_ROWS) -> Pilot:
        return pilot_of(problem, self._x, self.frame.resampling, self.options.seed, most_rows)


def with_shared_parameters(
    problem: P, x: Matrix, resampling: Resampling, seed: int, most_rows: int
) -> P:
    """Estimate them within the leaves of a pilot, where signal does not pass for spread."""
    for _ in range(PILOT_ROUNDS):
        pilot = pilot_of(problem, x, resampling, seed, most_rows)
        criterion, _ = problem.criterion.for_tree(pilot.observations, pilot.tree, pilot.x)
        problem = replace(problem, criterion=criterion)
    return problem


def problem_of(
    criterion: NodeCriterion,
    frame: Frame,
    observations: Observations,
    bins: Bins,
    min_leaf: float,
    max_depth: int | None,
) -> Problem:
    if isinstance(criterion, RegressionCriterion):
        x = routing_matrix(frame, bins.level_bins)
        return RegressionProblem(criterion, observations, bins, min_leaf, max_depth, x)
    if isinstance(criterion, ScoreCriterion):
        return ScoreProblem(criterion, observations, bins, min_leaf, max_depth)
    assert isinstance(criterion, Criterion)
    return SumsProblem(criterion, observations, bins, min_leaf, max_depth)
