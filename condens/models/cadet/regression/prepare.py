"""Settling the one family of a tree with regressions, and what its leaves share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from condens.errors import InputError
from condens.families import Family, candidates
from condens.families.location import has_location, location_of
from condens.families.ordinal import Ordinal
from condens.formula import Frame
from condens.formula.monotone import directions
from condens.models.cadet.options import CadetOptions
from condens.models.cadet.pilot import SEARCHED_ROWS, Pilot, root_pilot
from condens.models.cadet.prepare import PILOT_ROUNDS, Preparation
from condens.models.cadet.pruning import penalty_inflation
from condens.models.cadet.regression.choice import FamilyTrial
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.estimators import Estimator
from condens.models.cadet.regression.problem import ROUGH, RegressionProblem
from condens.models.cadet.regression.regressors import Regressors
from condens.models.cadet.screening import gain_needed
from condens.observations import Observations

# Families are tried on this fraction of the rows, but on at least so many.
TRIAL_FRACTION, LEAST_TRIAL_ROWS = 0.2, 2000


def preparation_for(frame: Frame, options: CadetOptions) -> type[Preparation]:
    is_plain = frame.design.regression is None and not options.monotone
    return Preparation if is_plain else RegressionPreparation


@dataclass(frozen=True)
class RegressionPreparation(Preparation):
    """For a formula with bars, or a monotone mean."""

    @property
    def _has_bars(self) -> bool:
        return self.frame.design.regression is not None

    @cached_property
    def _regressors(self) -> Regressors:
        design, weights = self.frame.design, self.frame.observations.weights
        return Regressors.of(design, self._x, weights, directions(design, self.options.monotone))

    @property
    def _without_offset(self) -> Observations:
        """The rows as a family sees them. With bars, an offset is a part of any one's location."""
        if not self._has_bars or self.frame.design.response.trials:
            return self.frame.observations
        return replace(self.frame.observations, given_exposure=None)

    @property
    def _offset_is_an_exposure(self) -> bool:
        return any(each.calls("log") for each in self.frame.design.offset_nodes)

    def _candidates(self) -> Sequence[Family]:
        observations, response = self.frame.observations, self.options.response
        if not isinstance(self.options.family, str):
            return self.options.family
        if observations.is_vector:
            raise InputError(
                "A regression or monotone= needs a response of one number.\n"
                "Model each column alone, or leave out the bars and monotone=."
            )
        if not self._offset_is_an_exposure:
            observations = self._without_offset
        if self.frame.design.response.order and len(observations.distinct) > 2:
            return [Ordinal()]
        if observations.is_censored:
            return candidates.automatic_censored(observations, response)
        groups = candidates.automatic(observations, response)
        hurdles = candidates.challengers(groups[0], observations, is_ordered=False)
        groups = [_located(each) for each in (hurdles or groups[0], *groups[1:])]
        densities = _located(candidates.densities(groups[-1][0], observations))
        if len(groups) == len(groups[0]) == 1 and not densities:
            return groups[0]
        groups = [self._at_root.contenders(each) for each in groups]
        trial = self._trial_of(groups[-1])
        needed = gain_needed(trial.pilot.observations, trial.inflation, mixes=self._mixes)
        last = trial.challenged(trial.best(groups[-1]), densities, needed)
        if len(groups) == 1:
            return [last]
        # Whole numbers stay discrete unless a density does better by a standard error.
        discrete = trial.best(groups[0])
        gains = trial.cell_log_probabilities(last) - trial.cell_log_probabilities(discrete)
        resampling = self.frame.resampling.take(trial.pilot.rows)
        return [last if resampling.is_significant(gains, errors=1) else discrete]

    def _checked(self, families: Sequence[Family]) -> list[Family]:
        frame = self.frame
        checked = candidates.checked(families, self._without_offset, frame, self.options.response)
        for family in checked:
            location_of(family)
        return checked

    def _criterion(self, family: Family) -> RegressionCriterion:
        return RegressionCriterion.of(
            family,
            self.frame.observations,
            self._regressors,
            counts_rows=not self._weights_count,
            shrink=self.options.shrink,
            has_bars=self._has_bars,
        )

    def _bare_problem(self, criterion: RegressionCriterion) -> RegressionProblem:
        limits = self.min_leaf, self.max_depth
        return RegressionProblem(criterion, self.frame.observations, self._bins, *limits, self._x)

    @property
    def _trial_rows(self) -> int:
        return int(np.clip(TRIAL_FRACTION * len(self.frame), LEAST_TRIAL_ROWS, SEARCHED_ROWS))

    @cached_property
    def _at_root(self) -> FamilyTrial:
        frame, seed = self.frame, self.options.seed
        root = root_pilot(frame.observations, self._x, frame.resampling, seed, self._trial_rows)
        return FamilyTrial(root, self._criterion, penalty_inflation(frame.resampling))

    def _trial_of(self, families: Sequence[Family]) -> FamilyTrial:
        """A trial in a pilot tree of the simple family that fits the root best."""
        at_root = self._at_root
        if not self.frame.design.n_split:
            return at_root
        simple = [each for each in families if each.has_statistics and not each.fixed]
        problem = self._with_shared(at_root.best(simple or families), rounds=0)
        pilot = self._pilot(problem, self._trial_rows)
        if len(pilot.tree) == 1:
            return at_root
        return FamilyTrial(pilot, self._criterion, at_root.inflation)

    def _problem_for(
        self, families: Sequence[Family], observations: Observations
    ) -> RegressionProblem:
        family = families[0] if len(families) == 1 else self._trial_of(families).best(families)
        problem = self._with_shared(family, PILOT_ROUNDS if self.frame.design.n_split else 0)
        self._check_root(problem)
        return problem

    def _with_shared(self, family: Family, rounds: int) -> RegressionProblem:
        """The problem, with what its leaves share estimated at the root and then in pilot trees."""
        problem = self._bare_problem(self._criterion(family))
        if problem.criterion.fitter.shared:
            problem = self._bare_problem(_given(problem, self._at_root.pilot))
        has_common = self._regressors.n_columns > self._regressors.n_local
        for _ in range(rounds if problem.criterion.has_shared else 0):
            pilot = self._pilot(problem, len(self.frame) if has_common else SEARCHED_ROWS)
            if len(pilot.tree) == 1:
                break
            criterion = replace(_given(problem, pilot), pilot=pilot.tree if has_common else None)
            problem = self._bare_problem(criterion)
        return problem

    def _check_root(self, problem: RegressionProblem) -> None:
        root, name = problem.criterion.leaves(problem.root), self.frame.design.response.label
        if not np.isfinite(root.cost[0]):
            raise InputError(
                f'family "{root.families[0].label}" gives some rows of {name} no probability at '
                'all.\nRescale the response, or use family="auto".'
            )
        if self.options.shrink or self._regressors.n_columns == 1:
            return
        if root.estimator[0] == Estimator.FEW_ROWS:
            raise InputError(
                f"The regression has {self._regressors.n_columns:,} coefficients, too many for "
                f"{root.n[0]:,g} rows to give an MLE.\nUse shrink=True, or fewer terms."
            )
        if root.estimator[0] == Estimator.NO_MLE:
            raise InputError(
                f"The regression of {name} has no MLE that a search can find.\n"
                "The usual cause is separation, as when a level has no events, or only events.\n"
                "Use shrink=True, or merge such levels."
            )


def _located(families: list[Family]) -> list[Family]:
    """Those that a regression can move. If there are none, the refusal comes later."""
    return [each for each in families if has_location(each)] or families


def _given(problem: RegressionProblem, pilot: Pilot) -> RegressionCriterion:
    return problem.criterion.fitted(pilot.observations, pilot.tree, pilot.x, ROUGH)[0]
