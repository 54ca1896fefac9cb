"""The three models as scikit-learn estimators. Needs the extra ``condens[sklearn]``."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from condens.api import cadet, cadet_forest, ocde
from condens.errors import InputError
from condens.fit import Fit
from condens.formula.syntax import column_node
from condens.formula.tables import as_table

__all__ = ["CadetForestRegressor", "CadetRegressor", "OcdeRegressor"]

# Other types become the first. Narrow floats are kept, to be read as the decimals that they print.
FLOATS = (np.float64, np.float32, np.float16)
# The parameters that the wrappers have beside their models'.
OWN = ("regression", "rule")


def _by_position(values: Any) -> Any:
    """A vector without its index. An ordered factor stays one."""
    return values.array if isinstance(values, pd.Series) else np.asarray(values)


def _right_side(regression: Any) -> str:
    if not isinstance(regression, bool | np.bool_):
        raise InputError(
            f"regression must be True or False, not {regression!r}.\n"
            "To choose the terms, write a formula with bars for cadet() or cadet_forest()."
        )
    return ". | ." if regression else "."


class _Wrapper(RegressorMixin, BaseEstimator):
    """Fits ``y ~ .`` to the columns of X. Every parameter but `OWN` goes to the model."""

    _function: ClassVar[Callable[..., Fit]]
    rule: str

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        subset: Any = None,
    ) -> Self:
        """Fit to a table or array `X`, and keep the condens fit as `fit_`.

        `groups`, `time` and `subset` are vectors, matched by position. The parameters of those
        names give columns of `X` instead.
        """
        table = self._table(X, reset=True)
        responses = self._responses(y, table)
        left = " + ".join(column_node(name).text for name in responses)
        parameters = self.get_params(deep=False)
        options = {name: value for name, value in parameters.items() if name not in OWN}
        right = _right_side(parameters.get("regression", False))
        vectors = {"weights": sample_weight, "groups": groups, "time": time, "subset": subset}
        options |= {name: _by_position(v) for name, v in vectors.items() if v is not None}
        data = pd.concat([table, responses], axis=1)
        self.fit_ = type(self)._function(f"{left} ~ {right}", data, **options)
        return self

    def predict(self, X: Any, type: str = "mean", **options: Any) -> Any:
        """Return each row's mean, or another `type` of `Fit.predict`, as an array."""
        check_is_fitted(self)
        result = self.fit_.predict(self._table(X), type, **options)
        return result.to_numpy(copy=True) if hasattr(result, "to_numpy") else result

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean loss under `rule`, so that higher is better. It is not R²."""
        check_is_fitted(self)
        table = self._table(X)
        data = pd.concat([table, self._responses(y, table)], axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        return -self.fit_.score(data, self.rule, weights=weights)

    def _table(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """Keep a data frame's factors and dates, and match everything by position."""
        is_frame = hasattr(X, "columns")
        X = validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_frame,
            dtype=FLOATS,
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if reset else 1,
        )
        table = as_table(X).reset_index(drop=True) if is_frame else pd.DataFrame(X)
        unnamed = [f"x{j}" for j in range(self.n_features_in_)]
        return table.set_axis(list(getattr(self, "feature_names_in_", unnamed)), axis=1)

    def _responses(self, y: Any, table: pd.DataFrame) -> pd.DataFrame:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = check_array(y, ensure_2d=False, dtype=FLOATS, input_name="y")
        check_consistent_length(table, y)
        several = y.ndim == 2 and y.shape[1] > 1
        names = [f"y{j}" for j in range(y.shape[1])] if several else ["y"]
        while table.columns.isin(names).any():
            names = [f"{name}_" for name in names]
        return pd.DataFrame(y, columns=names)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = True  # the checks' threshold is one for R²
        return tags


class CadetRegressor(_Wrapper):
    """`condens.cadet` as an estimator. `score` is minus the mean loss under `rule`.

    With ``regression=True`` it fits ``y ~ . | .``: a regression on every column in each leaf. For
    `monotone`, the columns of an array are called x0, x1, ...

    Examples
    --------
    >>> X = np.arange(200.0)[:, None]
    >>> y = np.random.default_rng(1).normal(0, np.where(X[:, 0] < 100, 1, 9))
    >>> CadetRegressor().fit(X, y).predict([[0], [199]], "variance").round(-2)
    array([  0., 100.])
    """

    _function = cadet

    def __init__(
        self,
        family: Any = "gaussian",
        *,
        min_leaf: float = 20,
        max_depth: int | None = None,
        prune: str | float | None = "cv",
        regression: bool = False,
        shrink: bool = True,
        monotone: Mapping[str, int] | None = None,
        folds: Any = 10,
        groups: str | None = None,
        time: str | None = None,
        weight_type: str = "auto",
        subset: str | None = None,
        response: str = "auto",
        seed: int = 0,
        n_jobs: int | None = None,
        rule: str = "log",
    ) -> None:
        self.family, self.min_leaf, self.max_depth = family, min_leaf, max_depth
        self.prune = prune
        self.regression, self.shrink, self.monotone = regression, shrink, monotone
        self.folds, self.groups, self.time = folds, groups, time
        self.weight_type, self.subset = weight_type, subset
        self.response, self.seed, self.n_jobs, self.rule = response, seed, n_jobs, rule


class CadetForestRegressor(_Wrapper):
    """`condens.cadet_forest` as an estimator. `regression` and `rule` are as for a tree."""

    _function = cadet_forest

    def __init__(
        self,
        family: Any = "gaussian",
        *,
        n_trees: int = 200,
        mtry: int | None = None,
        min_leaf: float | None = None,
        max_depth: int | None = None,
        combine: str = "pooled",
        regression: bool = False,
        shrink: bool = True,
        monotone: Mapping[str, int] | None = None,
        folds: Any = None,
        groups: str | None = None,
        time: str | None = None,
        weight_type: str = "auto",
        subset: str | None = None,
        response: str = "auto",
        seed: int = 0,
        n_jobs: int | None = None,
        rule: str = "log",
    ) -> None:
        self.family, self.min_leaf, self.max_depth = family, min_leaf, max_depth
        self.n_trees, self.mtry, self.combine = n_trees, mtry, combine
        self.regression, self.shrink, self.monotone = regression, shrink, monotone
        self.folds, self.groups, self.time = folds, groups, time
        self.weight_type, self.subset = weight_type, subset
        self.response, self.seed, self.n_jobs, self.rule = response, seed, n_jobs, rule


class OcdeRegressor(_Wrapper):
    """`condens.ocde` as an estimator. `score` is minus the mean loss under `rule`."""

    _function = ocde

    def __init__(
        self,
        *,
        method: str = "conditional",
        instrument: Any = None,
        classifier: Any = None,
        atoms: Any = "auto",
        support: Any = None,
        debias: bool = False,
        smooth: bool = False,
        folds: Any = None,
        groups: str | None = None,
        time: str | None = None,
        weight_type: str = "auto",
        subset: str | None = None,
        response: str = "auto",
        seed: int = 0,
        n_jobs: int | None = None,
        rule: str = "log",
    ) -> None:
        self.method, self.instrument, self.classifier = method, instrument, classifier
        self.atoms, self.support, self.debias, self.smooth = atoms, support, debias, smooth
        self.folds, self.groups, self.time = folds, groups, time
        self.weight_type, self.subset = weight_type, subset
        self.response, self.seed, self.n_jobs, self.rule = response, seed, n_jobs, rule
