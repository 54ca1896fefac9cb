"""A family whose location is a regression in every node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families import Family
from condens.families.categorical import Categorical
from condens.families.linked import from_linked, largest_log_density
from condens.families.location import Location, location_of
from condens.families.scalar import LEAST_CV
from condens.families.search import first_estimates, searched
from condens.models.cadet.criterion import NodeCriterion, SumsLayout
from condens.models.cadet.regression.estimators import Estimator, NodeFits
from condens.models.cadet.regression.fitting import Fitter
from condens.models.cadet.regression.isotonic import isotonic
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.regression.monotone import Constraints, MeanScale
from condens.models.cadet.regression.newton import Point
from condens.models.cadet.regression.regressors import Regressors
from condens.models.cadet.regression.tree_rows import TreeRows
from condens.observations import Observations
from condens.state import stored
from condens.trees.nodes import Tree

# The columns of a node's row of sums. Its values come last.
WEIGHT, ROWS, COST, COEFFICIENTS, ESTIMATOR, MEAN, LOWEST, HIGHEST, FIRST_VALUE = range(9)
# An estimate that is reported is within this many nats of its peak before its last step.
EXACT = 1e-7
# The leaves, and what they share, are estimated in turn this many times; if roughly, once.
JOINT_ROUNDS = 2
# A response is taken to be rounded if this fraction of its rows repeat an earlier value. If it is
# not, a regression's errors may be far smaller than the gaps between values: by this factor.
REPEATS_IF_ROUNDED, FINER_THAN_THE_GAPS = 0.1, 1e6


@stored("regression_criterion")
class RegressionCriterion(NodeCriterion):
    """One family, whose nodes' rows of sums hold their fits.

    Attributes
    ----------
    start, units
        The coordinates of all rows with no regressors, but with the shared parameters as last
        estimated; and their units.
    pilot
        The tree within whose leaves the search estimates the common coefficients, or None.
    ceiling
        As in `Search`.
    adds_offset, shift
        As in `RegressionLeaves`.
    """

    regressors: Regressors
    shrink: bool
    start: Vector
    units: Vector
    pilot: Tree | None
    ceiling: float
    adds_offset: bool
    shift: Vector

    @classmethod
    def of(
        cls,
        family: Family,
        sample: Observations,
        regressors: Regressors,
        *,
        counts_rows: bool,
        shrink: bool,
        has_bars: bool,
    ) -> RegressionCriterion:
        location = location_of(family)
        adds_offset = has_bars and not family.takes_trials
        start, units = _start(location, sample, adds_offset)
        is_rounded = len(sample.distinct) <= (1 - REPEATS_IF_ROUNDED) * len(sample)
        finer = 1.0 if is_rounded or regressors.n_columns == 1 else FINER_THAN_THE_GAPS
        if location.scale != "identity":
            # Below this relative spread, the densities lose their accuracy.
            finer = float(np.clip(sample.least_sd / (LEAST_CV * sample.centre or 1), 1, finer))
        return cls(
            families=(family,),
            measure=replace(family.support.measure, levels=len(sample.levels)),
            counts_rows=counts_rows,
            regressors=regressors,
            shrink=shrink and has_bars,
            start=start,
            units=units,
            pilot=None,
            ceiling=largest_log_density(sample) + float(np.log(finer)),
            adds_offset=adds_offset,
            shift=np.zeros(len(start)),
        )

    @cached_property
    def location(self) -> Location:
        return location_of(self.families[0])

    @cached_property
    def fitter(self) -> Fitter:
        location, scale = self.location, MeanScale(self.location, self.start)
        free, shared, mean_scale = location.free, location.shared, None
        if self.regressors.directions.any() and free:
            if scale.has_levels:
                mean_scale = scale
            else:
                free, shared = [], sorted(free + shared)
        constraints = Constraints(self.regressors, scale.sign)
        return Fitter(
            location, constraints, free, shared, mean_scale, self.shrink, EXACT, self.ceiling
        )

    @cached_property
    def layout(self) -> SumsLayout:
        width = FIRST_VALUE + self.regressors.n_columns + len(self.location.others)
        return SumsLayout(int(self.counts_rows), [WEIGHT], [list(range(COST, width))], width, width)

    def n_shared_by(self, families: Sequence[int]) -> int:
        return len(self.fitter.shared) + self.regressors.n_columns - self.regressors.n_local

    def needs_rows(self) -> bool:
        return True

    def likelihood(self, sample: Observations, x: Matrix) -> NodeLikelihood:
        """That of one node with all the rows of a routing matrix."""
        offset, count = np.zeros(len(sample)), len(sample)
        if self.adds_offset:
            offset, sample = np.log(sample.exposure), replace(sample, given_exposure=None)
        fitted, one_node = self.regressors.matrix(x), np.zeros(count, np.int64)
        return NodeLikelihood(self.location, fitted, np.arange(count), sample, offset, one_node, 1)

    def starts(self, count: int) -> Point:
        """Where the search of a root begins."""
        values = np.insert(self.start, 1, np.zeros(self.regressors.n_columns - 1))
        own = values, self.units, np.zeros(len(values), bool)
        return Point(*(np.tile(each, (count, 1)) for each in own))

    def sums(self, likelihood: NodeLikelihood, fits: NodeFits) -> Matrix:
        values, regressors = fits.point.values, self.regressors
        # A root's count includes the common coefficients, which are counted once for the tree.
        n_coefficients = np.minimum(fits.n_coefficients, regressors.n_local)
        whole = likelihood.predictors(values[:, : regressors.n_columns])
        columns = {
            WEIGHT: likelihood.weights,
            ROWS: np.diff(likelihood.starts),
            COST: fits.cost,
            COEFFICIENTS: n_coefficients,
            ESTIMATOR: fits.estimator,
            MEAN: likelihood.totals(whole) / likelihood.weights,
            LOWEST: -likelihood.largest(-whole),
            HIGHEST: likelihood.largest(whole),
        }
        return np.column_stack([*(columns[k] for k in range(FIRST_VALUE)), values])

    def leaves(self, sums: Matrix, tied: Vector | None = None) -> RegressionLeaves:
        values, estimator = sums[:, FIRST_VALUE:], sums[:, ESTIMATOR].astype(int)
        typical = np.column_stack([sums[:, MEAN], values[:, self.regressors.n_columns :]])
        return RegressionLeaves(
            families=self.families,
            measure=self.measure,
            chosen=np.zeros(len(sums), int),
            parameters=self.location.table(typical),
            n=sums[:, self.layout.size_column],
            cost=sums[:, COST],
            tied=np.zeros(len(sums), bool),
            shrunk=estimator == Estimator.NO_MLE,
            location=self.location,
            regressors=self.regressors,
            values=values,
            estimator=estimator,
            effective_parameters=sums[:, COEFFICIENTS] + len(self.fitter.free),
            seen=sums[:, [LOWEST, HIGHEST]],
            adds_offset=self.adds_offset,
            shift=self.shift,
            mean_scale=self.fitter.mean_scale,
        )

    def for_tree(
        self, sample: Observations, tree: Tree, x: Matrix
    ) -> tuple[RegressionCriterion, Matrix]:
        return self.fitted(sample, tree, x)[:2]

    def fitted(
        self, sample: Observations, tree: Tree, x: Matrix, tolerance: float = EXACT
    ) -> tuple[RegressionCriterion, Matrix, NodeFits]:
        """As `for_tree`, and also the fit of every node."""
        fitter, whole = replace(self.fitter, tolerance=tolerance), self.likelihood(sample, x)
        n_columns = fitter.n_columns
        nodes, is_leaf = TreeRows.of(whole, tree, tree.route(x)), tree.is_leaf

        first = fitter.roots(whole, self.starts(1), n_columns, fitter.free + fitter.shared)
        fits = nodes.top_down(fitter, first)
        rounds = JOINT_ROUNDS if tolerance == EXACT else 1
        for _ in range(rounds if self.has_shared and len(tree) > 1 else 0):
            values = fitter.jointly(nodes.likelihood(is_leaf), fits.take(is_leaf), first)
            fits = nodes.top_down(fitter, fitter.root_given(whole, first, values[None]))
        if self.regressors.directions.any() and tolerance == EXACT:
            fits = fits.put(
                is_leaf, isotonic(fitter, nodes.likelihood(is_leaf), fits.take(is_leaf))
            )
        sums = np.empty((len(tree), self.layout.width))
        for level in nodes.levels:
            sums[level] = self.sums(nodes.likelihood(level), fits.take(level))

        values, start = fits.point.values[0], self.start.copy()
        shared = np.array(fitter.shared, int)
        start[1 + shared] = values[n_columns + shared]
        return replace(self, start=start), sums, fits


def _start(location: Location, sample: Observations, adds_offset: bool) -> tuple[Vector, Vector]:
    """The coordinates of all rows together, and their units."""
    family, offset = location.family, 0.0
    if isinstance(family, Categorical):
        counts = [sample.weights[sample.y == value].sum() + 0.5 for value in family.values]
        return location.coordinates(np.array(counts)), np.ones(1)
    if adds_offset:
        offset = float(np.average(np.log(sample.exposure), weights=sample.weights))
        sample = replace(sample, given_exposure=None)
    first = first_estimates(family, sample)
    # A support that its parameters bound must hold every row, and not only those of a first guess.
    if np.any(family.on_boundary(from_linked(family, first.linked))):
        first = searched(family, sample)
    start = location.coordinates(from_linked(family, first.linked[0]))
    start[~np.isfinite(start)] = 0  # a probability of 0 or 1 has no link
    start[0] -= offset
    units = np.ones(len(start))
    units[0] = first.units[0, 0] if location.scale == "identity" else 1.0
    return start, units
