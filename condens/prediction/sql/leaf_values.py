"""What each leaf predicts, in SQL: a constant, or a formula in a row's regressors and exposure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.errors import InputError
from condens.formula import Frame
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.tree import Cadet
from condens.prediction.predict import TYPES, Request, answer
from condens.prediction.predictions import Predictions
from condens.prediction.sql import text
from condens.prediction.sql.closed_forms import NEAR, NEAR_TOLERANCE, LinearPredictor, closed_form
from condens.prediction.sql.regression import linear_predictor
from condens.prediction.sql.terms import Exposure, Terms
from condens.resampling import Sampling

# A prediction that is in proportion to the number of trials at these is taken to be so at all.
SOME_TRIALS = np.array([1.0, 2.0, 7.0, 1000.0])
# Other types can keep to a formula for any number of trials that is tried, and then leave it.
TYPES_FOR_TRIALS = ("mean", "variance")


@dataclass(frozen=True)
class LeafValues:
    """`margin` is a position, as in `Predictions`."""

    model: Cadet
    terms: Terms
    request: Request
    margin: int | None

    def of_leaves(self) -> dict[int, str]:
        subtree = self.model.subtree
        nodes = subtree.leaf_order
        # A typical row of each leaf draws the errors and the warnings that `predict` would give.
        typical = self._predictions(subtree.leaves.predict(nodes))
        column = _only_column(answer(typical, self.request), self.request)
        if (is_infinite := column.isin([-np.inf, np.inf]).to_numpy()).any():
            raise InputError(
                f'type="{self.request.type}" is infinite in leaf '
                f"{subtree.tree.ids[nodes[is_infinite][0]]}, and SQL has no such number.\n"
                'Ask for a finite one, such as type="median".'
            )
        if not self.model.design.regressors and self._exposure is None:
            formulas = [text.string(v) if isinstance(v, str) else text.number(v) for v in column]
        elif self.request.type == "density" and self.model.design.response.order:
            formulas = [self._of_ordered_level(node, str(column.name)) for node in nodes]
        else:
            formulas = [self._formula(node) for node in nodes]
        return dict(zip(nodes.tolist(), formulas, strict=True))

    @cached_property
    def _exposure(self) -> Exposure | None:
        return self.terms.exposure()

    def _of_ordered_level(self, node: int, level: str) -> str:
        """Its probability is the step in the CDF from the level below."""
        order = self.model.design.response.order
        cdfs = [
            replace(self, request=replace(self.request, type="cdf", at=each))._formula(node)
            for each in order[: order.index(level) + 1][-2:]
        ]
        return " - ".join(reversed(cdfs))

    def _formula(self, node: int) -> str:
        if self.request.type == "mode":
            self._refuse()  # `predict` finds it by a search
        if self.model.design.response.trials and self.request.type not in TYPES_FOR_TRIALS:
            self._refuse()
        leaves = self.model.subtree.leaves
        if isinstance(leaves, RegressionLeaves) and self.model.design.regression is not None:
            return self._of_regression(leaves, node)
        return self._of_exposure(node)

    def _of_exposure(self, node: int) -> str:
        """A leaf whose rows differ only in their exposure, or their number of trials."""
        assert self._exposure is not None

        def exposures(z: Vector) -> Vector:
            if self.model.design.response.trials:
                return np.rint(np.exp(z)).clip(1)
            return np.exp(z)

        def predict(z: Vector) -> Vector:
            leaves = self.model.subtree.leaves
            return self._values(leaves.predict(np.full(len(z), node), exposures(z)))

        form = closed_form(predict, lambda steps: np.log(exposures(steps))) or self._refuse()
        return form.sql(LinearPredictor("", *self._exposure))

    def _of_regression(self, leaves: RegressionLeaves, node: int) -> str:
        exposure, regression = self._exposure, linear_predictor(self.terms, leaves, node)
        others = leaves.values[node, leaves.regressors.n_columns :]

        def predict(z: Vector, trials: float = 1) -> Vector:
            levels = np.column_stack([z + leaves.excess[node], np.tile(others, (len(z), 1))])
            given = None if exposure is None else np.full(len(z), trials)
            return self._values(leaves.at_levels(levels, given).predict())

        centre, step = leaves.seen[node].mean(), 1.0
        if leaves.location.scale == "identity":
            step = max(np.ptp(leaves.seen), abs(centre)) or 1.0
        sizes = np.exp(others[[link == "log" for link in leaves.location.others.values()]])
        form = closed_form(predict, lambda steps: centre + step * steps, sizes) or self._refuse()
        if exposure is None or leaves.adds_offset:
            return form.sql(LinearPredictor(regression, *(exposure or ())))
        per_trial = [predict(centre + NEAR, n) / n for n in SOME_TRIALS]
        if not np.allclose(per_trial, per_trial[0], NEAR_TOLERANCE, 0):
            self._refuse()
        return text.product([exposure.value, form.sql(LinearPredictor(regression))])

    def _values(self, distributions: Distribution) -> Vector:
        result = TYPES[self.request.type].compute(self._predictions(distributions), self.request)
        column = _only_column(result, self.request)
        if column.dtype.kind != "f":
            self._refuse()
        return column.to_numpy()

    def _predictions(self, distributions: Distribution) -> Predictions:
        """Those of rows that have nothing but these distributions."""
        design, count = self.model.design, len(distributions)
        observations = design.response.observations(design.response.unknown(count), None, None)
        frame = Frame(design, (), observations, pd.DataFrame(index=range(count)), Sampling())
        return Predictions(self.model, frame, distributions, self.margin)

    def _refuse(self) -> NoReturn:
        raise InputError(
            f'to_sql() cannot write type="{self.request.type}" for this tree: it varies within a '
            "leaf, by a function that SQL lacks.\n"
            'Use predict(), or write type="node" and compute the rest from leaves() and '
            "coefficients()."
        )


def _only_column(result: pd.DataFrame | pd.Series, request: Request) -> pd.Series:
    table = pd.DataFrame(result)
    if table.shape[1] > 1:
        argument = "at=" if TYPES[request.type].at else "margin="
        raise InputError(
            f'An SQL expression has one value, but type="{request.type}" gives {table.shape[1]:,}.'
            f"\nChoose one with {argument}, and call to_sql() for each."
        )
    return table.iloc[:, 0]
