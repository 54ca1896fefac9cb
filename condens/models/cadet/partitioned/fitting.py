"""The steps from a Dask DataFrame to a tree or a forest."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_count, warn
from condens.families import Family
from condens.families.advice import checking_a_pair
from condens.families.candidates import asks_for_trials
from condens.formula import Frame, RowArguments, model_frame
from condens.formula.repeats import LEAST_MEAN_COUNT
from condens.formula.rows import KeptRows
from condens.models.base import common_fields
from condens.models.cadet.ensemble import BAG_FRACTION, STRIDE, Ensemble
from condens.models.cadet.forest import Forest, mtry_of
from condens.models.cadet.loss_limits import LossLimits
from condens.models.cadet.options import (
    DEFAULT_FOLDS,
    CadetOptions,
    ForestOptions,
    TreeOptions,
)
from condens.models.cadet.partitioned.blocks import BinnedTable, binned_table
from condens.models.cadet.partitioned.census import MOST_LOTS, Census
from condens.models.cadet.partitioned.constants import with_exact_constants
from condens.models.cadet.partitioned.curve import curve_of
from condens.models.cadet.partitioned.growth import grow_trees
from condens.models.cadet.partitioned.models import PartitionedCadet, PartitionedForest
from condens.models.cadet.partitioned.passes import Passes, passes_of_a_fit
from condens.models.cadet.partitioned.reading import (
    NO_RESPONSE,
    OUTSIDE_SUBSET,
    WEIGHTLESS,
    Reader,
    errors_about,
    refuse,
)
from condens.models.cadet.pilot import PILOT_LEAF
from condens.models.cadet.prepare import Preparation
from condens.models.cadet.problem import SumsProblem
from condens.models.cadet.pruning import penalty_inflation
from condens.models.cadet.tree import trial_of_a_tree
from condens.observations import Observations
from condens.parallel import check_workers
from condens.resampling import Resampling, layout
from condens.seeds import stream

# The client holds every node of every tree. With room for this many leaves, that is about 200 MB.
MOST_LEAVES = 2_000_000
# The depth of a tree that has none given, and would have room for more leaves than that.
DEFAULT_DEPTH = 10
# Folds that do not choose the tree's size only judge it. These cost as much as one more tree.
JUDGING_FOLDS = 2
# A forest's min_leaf is chosen by this many trees on the rows of the census.
TRIAL_TREES = 20
FEWEST_COPIES = 10  # to warn of


class _SumsPreparation(Preparation):
    """One in which "auto" keeps to the families that have sufficient statistics."""

    def _screened(self, families: list[Family], observations: Observations) -> list[Family]:
        return families

    def _challenged(self, families: list[Family], column: Observations) -> list[Family]:
        return families if column.levels else super()._challenged(families, column)


@dataclass(frozen=True)
class _Start:
    """A fit after its first pass. `frame` has the rows of the census, and the table's counts."""

    partitions: Sequence[Any]
    reader: Reader
    census: Census
    frame: Frame
    passes: Passes

    @property
    def size(self) -> float:
        """Of the whole table, in what `min_leaf` counts."""
        is_frequency = self.frame.sampling.weight_type == "frequency"
        return self.census.weight if is_frequency else self.census.n_rows

    def most_leaves(self, problem: SumsProblem, min_leaf: float, max_depth: int | None) -> float:
        """How many leaves a tree of all the rows could have."""
        cells = math.prod(int(size) + 1 for size in problem.bins.sizes)
        by_depth = math.inf if max_depth is None else 2 ** min(max_depth, 64)
        return max(min(self.size / min_leaf, self.census.n_rows, cells, by_depth), 1)

    def problem(self, options: TreeOptions) -> SumsProblem:
        """Settle the families, their constants and the bins."""
        frame, min_leaf = self.frame, options.min_leaf
        min_leaf = max(min_leaf * frame.resampling.n / self.size, min(min_leaf, PILOT_LEAF))
        trial = trial_of_a_tree(frame, replace(options, progress=False))
        with errors_about(_rows_of(self.census)), checking_a_pair(frame, options.family):
            problem = _SumsPreparation(frame, options, min_leaf, options.max_depth, trial).problem()
        assert isinstance(problem, SumsProblem)
        return problem

    def binned(
        self, problem: SumsProblem, seed: int, min_leaf: float, max_depth: int | None
    ) -> BinnedTable:
        inputs = self.partitions, self.reader, self.census, self.frame.design
        table = binned_table(*inputs, problem, seed, self.passes)
        if len(self.census.rows) == table.n_rows and min_leaf == problem.min_leaf:
            return table
        return with_exact_constants(table, self.frame, min_leaf, max_depth, seed)

    def fields(self, table: BinnedTable, options: CadetOptions) -> dict[str, Any]:
        """Those of any `TreeModel`, with the sample as its training rows."""
        design, scheme, read = self.frame.design, table.scheme, self.frame.sampling
        sample, _ = Frame.with_unseen_levels(design, table.sample, response=True)
        every = KeptRows(sample.table, np.ones(len(sample), bool))
        sampling = replace(
            every.sampling(self.reader.rows, sample.observations),
            weight_type=read.weight_type,
            discrete=read.discrete,
            counts_draws=read.counts_draws,
        )
        return common_fields(self.frame, options, scheme.criterion.measure) | {
            "training": sample.with_sampling(sampling),
            "nobs": self.census.n_rows,
            "criterion": scheme.criterion,
            "level_bins": scheme.bins.level_bins[: design.n_split],
        }


def _rows_of(census: Census) -> str:
    return "all" if len(census.rows) == census.n_rows else "a sample, with the extremes,"


@contextmanager
def _started(
    formula: str, data: Any, rows: RowArguments, scope: Mapping[str, Any], options: dict[str, Any]
) -> Iterator[_Start]:
    from dask.dataframe.utils import make_meta

    reader = Reader.of(formula, make_meta(data), rows, scope, options)
    check_count("seed", options["seed"], 0)
    check_workers(options["n_jobs"], options["progress"])
    if len(reader.columns) < len(data.columns):
        # Selecting columns first lets Dask read only those from Parquet.
        data = data[[name for name in data.columns if str(name) in reader.columns]]
    partitions = data.to_delayed()
    with passes_of_a_fit(options["progress"]) as passes:
        census = Census.of(partitions, reader, options["seed"], passes)
        if not census.n_rows:
            raise InputError(
                "No row of the data is in the subset and has a response and a weight.\n"
                "Check the filter or the files that gave them."
            )
        with errors_about(_rows_of(census)):
            frame = model_frame(
                formula, census.rows, rows, scope, asks_for_trials(options["family"])
            )
        if frame.design.left.trials != reader.left.trials:
            refuse("two yes-or-no columns as trials", "Convert them to numbers.")
        _warn_of_whole_rows(frame)
        yield _Start(partitions, reader, census, _with_counts(frame, census), passes)


def _warn_of_whole_rows(frame: Frame) -> None:
    """In memory, folds and bags would keep a row's copies together, and share out a count."""
    if frame.sampling.is_dependent:
        return
    has_counts = frame.resampling.draws.mean() > LEAST_MEAN_COUNT
    copies = frame.design.roles.counts["copies"]
    # Where most rows with the same predictors differ in their response, the rest tie by chance.
    if copies >= FEWEST_COPIES and 2 * copies > pd.DataFrame(frame.matrix()).duplicated().sum() > 0:
        warn(
            "Some rows are exact copies of others. Folds and bags of a Dask DataFrame part them, "
            "which favours a model that overfits. Drop them, or name what they share in groups=."
        )
    elif has_counts and layout.lists_cells(frame.columns, frame.observations):
        warn(
            "This looks like a table of counts. Folds and bags of a Dask DataFrame hold out whole "
            "counts, which hides its signal. Pass data.compute()."
        )


def _with_counts(frame: Frame, census: Census) -> Frame:
    design, left_out = frame.design, census.left_out.tolist()
    counts = design.roles.counts | {
        "subset": left_out[OUTSIDE_SUBSET],
        "weightless": left_out[WEIGHTLESS],
        "groups": census.n_groups,
        "groups are estimated": int(len(census.groups) > MOST_LOTS),
        "copies": 0,
    }
    roles = replace(design.roles, counts=counts)
    return replace(frame, design=replace(design, roles=roles, dropped=left_out[NO_RESPONSE]))


def fit_tree(
    formula: str, data: Any, rows: RowArguments, scope: Mapping[str, Any], arguments: dict[str, Any]
) -> PartitionedCadet:
    """Compute `cadet` for a Dask DataFrame. `arguments` are those of `TreeOptions`."""
    with _started(formula, data, rows, scope, arguments) as start:
        options = TreeOptions.of(start.frame, **arguments)
        start = replace(start, frame=start.frame.read_as(discrete=options.asks_for_discrete))
        problem, census, seed = start.problem(options), start.census, options.seed
        n_folds = options.folds or DEFAULT_FOLDS
        # On a small table, trees of half the rows would be worse, and more of them cost little.
        if options.prune != "cv" and len(census.rows) < census.n_rows:
            n_folds = JUDGING_FOLDS
        folds = Resampling(np.ones(census.n_lots)).folds(n_folds, stream(seed, "folds"))
        options = _within_limit(start, problem, options, len(folds))

        limits: dict[str, Any] = {"min_leaf": options.min_leaf, "max_depth": options.max_depth}
        table = start.binned(problem, seed, **limits)
        lots = [np.ones(census.n_lots, bool), *(folds.labels != k for k in folds.numbers)]
        grown, *without_folds = grow_trees(table, lots, seed, **limits)
        counts_rows = problem.criterion.counts_rows
        model = PartitionedCadet(
            **start.fields(table, options),
            grown=grown,
            rule=None,
            inflation=penalty_inflation(start.frame.resampling) if counts_rows else 1.0,
            events=None,
            curve=None,
            subtree_criterion=table.scheme.criterion,
            subtree_sums=grown.sums,
            without_folds=tuple(without_folds),
            sample_folds=folds.labels[table.sample_lots],
        )
        if options.prune == "cv":
            model = _with_curve(model, table, folds.labels)
    return model.pruned(options.prune)


def _within_limit(
    start: _Start, problem: SumsProblem, options: TreeOptions, n_folds: int
) -> TreeOptions:
    """Give a depth to a tree that would be too large without one, and refuse one too deep."""
    room = MOST_LEAVES // (1 + n_folds)
    if start.most_leaves(problem, options.min_leaf, options.max_depth) <= room:
        return options
    deepest = int(math.log2(max(room, 1)))
    too_large = f"A tree of {start.census.n_rows:,} rows could have more than {room:,} leaves"
    remedy = f"a max_depth of at most {deepest}, or min_leaf={math.ceil(start.size / max(room, 1))}"
    if options.max_depth is not None:
        raise InputError(f"{too_large}, the limit for a Dask DataFrame.\nGive {remedy}.")
    depth = min(DEFAULT_DEPTH, deepest)
    warn(f"{too_large}, so it is grown with max_depth={depth}. To choose, give {remedy}.")
    return replace(options, max_depth=depth)


def _with_curve(
    model: PartitionedCadet, table: BinnedTable, fold_of_lot: Vector
) -> PartitionedCadet:
    sample = model.rows
    at_root = model.fold_trees.predict(model.matrix(sample), sample.observations, math.inf, 1.0)
    limits = LossLimits.of(-at_root.log_likelihood(sample.observations))
    # As in `Resampling.capped`, unless a weight counts independent draws.
    heaviest = table.root[0, 0] / math.sqrt(model.nobs)
    if sample.resampling.draws.max() > 1:
        heaviest = math.inf
    rng = stream(model.options.seed, "batches")
    curve = curve_of(table, model.paths, fold_of_lot, model.path.penalties, limits, heaviest, rng)
    return replace(model, curve=curve)


def fit_forest(
    formula: str, data: Any, rows: RowArguments, scope: Mapping[str, Any], arguments: dict[str, Any]
) -> PartitionedForest:
    """Compute `cadet_forest` for a Dask DataFrame. `arguments` are those of `ForestOptions`."""
    if arguments["folds"] is not None:
        refuse("folds= for a forest", "Leave it out, for figures out of bag.")
    with _started(formula, data, rows, scope, arguments) as start:
        options = ForestOptions.of(start.frame, **arguments)
        start = replace(start, frame=start.frame.read_as(discrete=options.asks_for_discrete))
        of_a_tree = options.of_a_tree(min_leaf=PILOT_LEAF, max_depth=options.max_depth)
        problem, seed = start.problem(of_a_tree), options.seed
        mtry, min_leaf = mtry_of(start.frame, options), _min_leaf(start, problem, options)

        limits: dict[str, Any] = {"min_leaf": min_leaf, "max_depth": options.max_depth}
        table = start.binned(problem, seed, **limits)
        every = Resampling(np.ones(start.census.n_lots))
        bags = [np.ones(len(every), bool) for _ in range(options.n_trees)]
        for number, bag in enumerate(bags):
            bag[every.bag(BAG_FRACTION, stream(seed, "forest", number)).test] = False
        grown = grow_trees(table, bags, seed, mtry=mtry, stride=STRIDE, **limits)
    ensemble = Ensemble(
        table.scheme.criterion,
        trees=tuple(each.tree for each in grown),
        sums=np.vstack([table.root, *(each.sums[each.tree.is_leaf] for each in grown)]),
        tied=np.concatenate([[False], *(each.tied[each.tree.is_leaf] for each in grown)]),
        in_bag=np.array([np.packbits(bag[table.sample_lots]) for bag in bags]),
    )
    return PartitionedForest(
        **start.fields(table, options), ensemble=ensemble, mtry=mtry, min_leaf=min_leaf
    )


def _min_leaf(start: _Start, problem: SumsProblem, options: ForestOptions) -> float:
    """The user's, if the client has room; or what suits the census, or the least with room."""
    room = max(MOST_LEAVES / options.n_trees / BAG_FRACTION, 1)
    least, min_leaf = math.ceil(start.size / room), options.min_leaf
    if min_leaf is None:
        n_trees, families = min(options.n_trees, TRIAL_TREES), problem.criterion.families
        trial = replace(options, n_trees=n_trees, family=families, progress=False)
        min_leaf = Forest.fit(start.frame, trial).min_leaf
    if start.most_leaves(problem, min_leaf, options.max_depth) <= room:
        return min_leaf
    if options.min_leaf is not None:
        raise InputError(
            f"{options.n_trees:,} trees of {start.census.n_rows:,} rows could have more than "
            f"{MOST_LEAVES:,} leaves, the limit for a Dask DataFrame.\n"
            f"Give min_leaf={least}, or max_depth={int(math.log2(room))}, or fewer trees."
        )
    return least
