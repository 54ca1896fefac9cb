"""The model frame: a table's rows as the numbers that a model sees."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Rows, Vector
from condens.errors import InputError, warn
from condens.formula.design import Design
from condens.formula.evaluate import Evaluator
from condens.formula.level_matching import Unseen
from condens.formula.reading import read_table
from condens.formula.rows import weighted
from condens.formula.tables import as_table, per_row, require_columns
from condens.formula.text import listed
from condens.observations import Observations
from condens.resampling import Fold, Resampling, Sampling
from condens.state import stored


@stored("frame")
class Frame:
    """Rows of a table, encoded by a `Design`.

    Attributes
    ----------
    columns
        One float64 vector for each of ``design.predictors``: a number, a level's position or
        days since 1970, and NaN for a missing value or an unseen level. It may be a read-only
        view of a column of `table`.
    observations
        The rows' responses, weights and exposures. A response that was not asked for is missing.
    table
        The same rows, with the user's index and all their columns. Those that the formula uses
        have been through `read_column`.
    sampling
        Which of them are independent.
    """

    design: Design
    columns: tuple[Vector, ...]
    observations: Observations
    table: pd.DataFrame
    sampling: Sampling

    @classmethod
    def of(cls, design: Design, newdata: Any, *, response: bool = False) -> Frame:
        """Encode every row of new data as the training rows were, and its response if asked."""
        frame, unseen = cls.with_unseen_levels(design, newdata, response=response)
        if unseen:
            warn(unseen_levels_message(design, unseen))
        return frame

    @classmethod
    def with_unseen_levels(
        cls, design: Design, newdata: Any, *, response: bool
    ) -> tuple[Frame, Unseen]:
        """As `of`, but return the levels that training never had, and do not warn of them."""
        table = read_table(as_table(newdata), design.training_columns.types)
        require_columns(table, design.variables, "The model")
        evaluator = Evaluator(design.bindings)
        unseen: Unseen = {}
        if response:
            require_columns(table, design.response.variables, "To use the observed response, this")
            observations = design.left.observations(design.response, table, evaluator, unseen)
        else:
            unknown = design.response.unknown(len(table))
            observations = design.response.observations(unknown, None, None)
        columns = _encode_predictors(design, table, evaluator, unseen)
        observations = replace(observations, given_exposure=design.exposure(table))
        return cls(design, columns, observations, table, Sampling()), unseen

    def __len__(self) -> int:
        return len(self.table)

    @property
    def index(self) -> pd.Index:
        return self.table.index

    @property
    def resampling(self) -> Resampling:
        return Resampling(self.observations.weights, self.sampling, self._divisible())

    def _divisible(self) -> Vector | None:
        """The rows whose frequency weight counts independent draws, and not copies of one draw.

        Those are the rows at a value that independent draws would repeat: any of a discrete
        response or of a table of counts, a continuous one's 0, and one at which it was censored.
        """
        if self.sampling.weight_type != "frequency" or self.sampling.counts_draws is False:
            return None
        at_zero = (np.column_stack([self.observations.y]) == 0).all(axis=1)
        every_row = self.sampling.discrete or bool(self.sampling.counts_draws)
        return at_zero | ~self.observations.is_exact | every_row

    @property
    def has_every_training_row(self) -> bool:
        """Whether these are as many rows as the design kept, and so not a subset of them."""
        return len(self) + len(self.design.left_out) == self.design.source_rows

    def matrix(self) -> Matrix:
        """Copy the predictors into a matrix of rows by predictors."""
        return np.column_stack(self.columns) if self.columns else np.empty((len(self), 0))

    def take(self, rows: Rows) -> Frame:
        columns = tuple(column[rows] for column in self.columns)
        observations, sampling = self.observations.take(rows), self.sampling.take(rows)
        return Frame(self.design, columns, observations, self.table.iloc[rows], sampling)

    def training_part(self, fold: Fold) -> Frame:
        """The rows that a fold fits on, with as much of their weight as it takes."""
        part = self.take(fold.train)
        if fold.train_fractions is None:
            return part
        return part.with_weights(part.observations.weights * fold.train_fractions)

    def with_sampling(self, sampling: Sampling) -> Frame:
        return replace(self, observations=weighted(self.observations, sampling), sampling=sampling)

    def read_as(self, *, discrete: bool) -> Frame:
        """The same rows under a model that does, or need not, take the response to be discrete."""
        discrete = discrete or self.observations.is_discrete
        return replace(self, sampling=replace(self.sampling, discrete=discrete))

    def with_weights(self, weights: Vector | None) -> Frame:
        return replace(self, observations=replace(self.observations, given_weights=weights))

    def with_exposure(self, exposure: Vector | None) -> Frame:
        return replace(self, observations=replace(self.observations, given_exposure=exposure))

    def without_predictors(self) -> Frame:
        """The frame of ``y ~ 1``, keeping any offset."""
        return replace(self, design=self.design.without_predictors(), columns=())

    def align(self, labels: Any, argument: str) -> Vector:
        """Cut a column, or a vector given for the user's table, down to these rows."""
        values = per_row(labels, self.table, argument).to_numpy(copy=True)
        if len(values) == len(self):
            return values
        if self.has_every_training_row and len(values) == self.design.source_rows:
            return np.delete(values, self.design.left_out)
        raise InputError(
            f"{argument} has {len(values):,} values for {self.design.source_rows:,} rows. "
            "Give one for every row."
        )


def _encode_predictors(
    design: Design, table: pd.DataFrame, evaluator: Evaluator, unseen: Unseen
) -> tuple[Vector, ...]:
    columns = [column for term in design.term_nodes for column in evaluator.columns(term, table)]
    if len(columns) != len(design.predictors):
        raise InputError(
            f"The formula gives {len(columns)} predictors on these rows, but it gave "
            f"{len(design.predictors)} in training.\nUse the same functions as in training."
        )
    pairs = zip(design.predictors, columns, strict=True)
    return tuple(predictor.encode(column, unseen) for predictor, column in pairs)


def unseen_levels_message(design: Design, unseen: Unseen) -> str:
    found = "; ".join(
        f'"{name}" has ' + listed([f'"{level}"' for level in levels])
        for name, levels in unseen.items()
    )
    effects = []
    if unseen.keys() - set(design.response.names):
        effects.append("In a predictor they count as missing.")
        if not unseen.keys().isdisjoint(design.regressors):
            effects.append("A regression gives them the training rows' mix of levels.")
    if unseen.keys() & set(design.response.names):
        effects.append("In the response they have probability 0.")
    return f"The new data have levels that training never had: {found}. {' '.join(effects)}"
