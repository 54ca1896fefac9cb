"""Models refitted on common folds of their training rows, for a comparison."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.distributions import Distribution
from condens.errors import InputError, check_count
from condens.evaluation.held_out import ByFold, all_equal, same_weights
from condens.formula import Frame, RowArguments, caller_scope
from condens.formula.reading import column_types, read_table
from condens.formula.repeats import with_copies
from condens.formula.reread import own_arguments
from condens.formula.roles import count_and_folds
from condens.formula.rows import KeptRows, check_can_be_split
from condens.formula.subset import in_subset
from condens.limits import check_fold_count
from condens.models.base import Model
from condens.models.folds import reporting_folds
from condens.parallel import run
from condens.prediction.predictions import Predictions
from condens.resampling import Fold, Resampling

DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class OnFolds:
    """Predictions of each fold of the training rows, by a refit on the other folds.

    The folds only judge. Inside a refit a model keeps its own groups, times and folds, so that it
    is the model which the user holds.
    """

    rows: Frame
    folds: list[Fold]
    n_jobs: int | None
    progress: bool | None

    @classmethod
    def of(
        cls,
        models: Sequence[Model],
        given: RowArguments,
        seed: int,
        n_jobs: int | None,
        progress: bool | None,
    ) -> OnFolds:
        """By default the rows are read as the fits read them."""
        _check_same_rows(models)
        count, own_folds = count_and_folds(given.folds)
        if count is not None:
            check_count("folds", count, 2)
            check_fold_count(count, models[0].nobs)
        rows = _sampled_rows(models, replace(given, folds=own_folds), inherit_folds=count is None)
        folds = list(reporting_folds(rows, count or DEFAULT_FOLDS, seed))
        if given.subset is not None:
            subset = own_arguments(rows, {"subset": given.subset}).subset
            folds = _testing_only(folds, in_subset(subset, rows.table, caller_scope()))
        return cls(rows, folds, n_jobs, progress)

    @property
    def label(self) -> str:
        sampling = self.rows.sampling
        if sampling.times is not None:
            return f"{len(self.folds)} blocks of time, each predicted from earlier ones"
        by_group = " by group" if sampling.groups is not None else ""
        return f"{len(self.folds)}-fold cross-validation{by_group}"

    @property
    def n_rows(self) -> int:
        return len(np.unique(np.concatenate([fold.test for fold in self.folds])))

    def resampling(self, models: Sequence[ByFold]) -> Resampling:
        return self.rows.resampling.of_tests(self.folds)

    def predict(self, models: Sequence[Model]) -> list[ByFold]:
        tasks = [(model, fold) for model in models for fold in self.folds]
        predicted = iter(
            run(_refit, tasks, n_jobs=self.n_jobs, progress=self.progress, label="Fits")
        )
        return [
            [_of_fold(model, fold.test, next(predicted)) for fold in self.folds] for model in models
        ]

    def predict_baseline(self, model: Model) -> ByFold:
        return self.predict([model])[0]


def _refit(task: tuple[Model, Fold]) -> Distribution:
    """Fit a model without a fold, and predict that fold."""
    model, fold = task
    refitted = model.refit(model.rows.training_part(fold), progress=False)
    return refitted.distribution(model.rows.take(fold.test))


def _check_same_rows(models: Sequence[Model]) -> None:
    first = models[0].rows
    for model in models[1:]:
        other = model.rows
        columns = [name for name in first.design.response.variables if name in other.table.columns]
        same_responses = _values(other.table[columns]).equals(_values(first.table[columns]))
        if not (same_responses and same_weights([first, other])):
            raise InputError(
                "Cross-validation needs fits of the same rows and weights, but these differ.\n"
                "Fit them to the same data, or pass newdata=."
            )


def _sampled_rows(models: Sequence[Model], given: RowArguments, inherit_folds: bool) -> Frame:
    """The fits' rows with the groups, times and folds that are given, or else that any fit has."""
    frames = [model.rows for model in models]
    # A loaded fit has only the columns that it reads.
    table = pd.concat([frame.table.reset_index(drop=True) for frame in frames], axis=1)
    table = table.loc[:, ~table.columns.duplicated()].set_axis(frames[0].index)
    rows = replace(frames[0], table=table)

    changes = {name: value for name, value in given.given().items() if name != "subset"}
    samplings = [frame.sampling for frame in frames]
    groups = times = folds = None
    if "groups" not in changes:
        groups = _common([each.groups for each in samplings], "groups")
    if "time" not in changes:
        times = _common([each.times for each in samplings], "time")
    if inherit_folds and not changes:
        folds = _common([each.folds for each in samplings], "folds")
    rows = replace(rows, sampling=replace(rows.sampling, groups=groups, times=times, folds=folds))
    weight_type = given.weight_type
    if weight_type == "auto":
        as_frequencies = all(frame.sampling.weight_type == "frequency" for frame in frames)
        weight_type = "frequency" if as_frequencies else "sampling"
    arguments = own_arguments(rows, changes | {"weight_type": weight_type})
    sampling = KeptRows(table, np.ones(len(table), bool)).sampling(arguments, rows.observations)
    check_can_be_split(sampling)
    discrete = all(each.discrete for each in samplings)
    widest = max(frames, key=lambda frame: len(frame.columns))
    sampling = replace(sampling, discrete=discrete, counts_draws=widest.sampling.counts_draws)
    return rows.with_sampling(with_copies(sampling, widest.columns, rows.observations))


def _common(of_fits: list[Array | None], argument: str) -> Array | None:
    """What the fits that were given an argument have in common; None if none was."""
    given = [values for values in of_fits if values is not None]
    if not all_equal(given):
        raise InputError(
            f"The fits were given different labels as {argument}=. Choose with {argument}=."
        )
    return given[0] if given else None


def _testing_only(folds: list[Fold], wanted: Vector) -> list[Fold]:
    """The same folds, less the test rows that are not wanted."""
    narrowed = []
    for fold in folds:
        kept = wanted[fold.test]
        fractions = None if fold.test_fractions is None else fold.test_fractions[kept]
        if kept.any():
            narrowed.append(replace(fold, test=fold.test[kept], test_fractions=fractions))
    if not narrowed:
        raise InputError("No row of the subset is ever held out. Give another subset=.")
    return narrowed


def _of_fold(model: Model, rows: Vector, predicted: Distribution) -> Predictions:
    # Each refit reads the response for itself, and may find other point masses.
    return Predictions(replace(model, measure=predicted.measure), model.rows.take(rows), predicted)


def _values(table: pd.DataFrame) -> pd.DataFrame:
    """A table's index and values without their types, which depend on the version of pandas."""
    table = read_table(table, column_types(table, table.columns))
    return table.reset_index(names=list(range(table.index.nlevels))).astype(object)
