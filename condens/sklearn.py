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
        """Fit the model, and keep the condens fit as ``fit_``.

        The vectors are matched with the rows of X by position. To name columns of X instead, use
        the estimator's parameters `groups`, `time` and `subset`.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors. A data frame keeps its factors, dates and missing values.
        y : array-like
            The response: numbers, in one column or several.
        sample_weight : array-like, optional
            Each row's weight.
        groups : array-like, optional
            Each row's subject, site or the like.
        time : array-like, optional
            Each row's time.
        subset : array-like of bool, optional
            Which rows to use.

        Returns
        -------
        self
            The fitted estimator.

        See Also
        --------
        condens.Fit : What ``fit_`` can do.

        Examples
        --------
        >>> model = CadetRegressor().fit([[0], [1], [2]], [1.0, 2.0, 6.0])
        >>> model.fit_.nobs
        3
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
        """Predict each row's mean, or anything else that `condens.Fit.predict` gives.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors. A data frame keeps its factors, dates and missing values.
        type : str
            What to predict, such as "mean", "quantile" or "interval".
        **options : dict
            Other arguments of `condens.Fit.predict`, such as ``at=`` and ``level=``.

        Returns
        -------
        ndarray
            One row for each row of X. The type "distribution" gives that object instead.

        See Also
        --------
        condens.Fit.predict : Every type of prediction.

        Examples
        --------
        >>> model = CadetRegressor().fit([[0], [1], [2]], [1.0, 2.0, 6.0])
        >>> model.predict([[1]], "quantile", at=[0.5, 0.9]).round(1)
        array([[3. , 5.8]])
        """
        check_is_fitted(self)
        result = self.fit_.predict(self._table(X), type, **options)
        return result.to_numpy(copy=True) if hasattr(result, "to_numpy") else result

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean loss under the estimator's `rule`. It is not R².

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors. A data frame keeps its factors, dates and missing values.
        y : array-like
            The response: numbers, in one column or several.
        sample_weight : array-like, optional
            Each row's weight.

        Returns
        -------
        float
            Higher is better. By default it is the mean log density.

        See Also
        --------
        condens.Fit.score : The losses.

        Examples
        --------
        >>> model = CadetRegressor().fit([[0], [1], [2]], [1.0, 2.0, 6.0])
        >>> round(model.score([[1]], [3.0]), 2)
        -1.69
        """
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
    """`condens.cadet` as a scikit-learn estimator, which fits ``y ~ .`` to the columns of X.

    Parameters
    ----------
    family : str, Family or list
        The distribution in the leaves, or several to choose among, or "auto".
    min_leaf : float
        The fewest rows in a leaf.
    max_depth : int, optional
        The most splits above a leaf.
    prune : str, float or None
        How the size is chosen: "cv", "aic", "bic", a penalty for each split, or None.
    regression : bool
        Whether to fit ``y ~ . | .``, which has a regression on every column in each leaf.
    shrink : bool
        With `regression`, whether a child's coefficients are pulled toward its parent's.
    monotone : dict, optional
        The columns with which the mean must rise (1) or fall (-1). The columns of an array are
        called x0, x1, ...
    folds : int, str, array-like or splitter
        The folds of the fit's own cross-validation.
    groups : str, optional
        The column of X that gives each row's group.
    time : str, optional
        The column of X that gives each row's time.
    weight_type : {"auto", "frequency", "sampling"}
        How ``sample_weight`` is read.
    subset : str, optional
        A condition on the columns of X that picks the rows to fit.
    response : {"auto", "continuous", "discrete"}
        Whether to predict densities or probabilities.
    seed : int
        Fixes the fit.
    n_jobs : int, optional
        The number of threads; -1 for all cores.
    rule : str
        The loss that ``score`` uses, such as "log" or "crps". See `condens.Fit.score`.

    Attributes
    ----------
    fit_ : condens.Fit
        The condens fit, with its summary and plots.

    See Also
    --------
    condens.cadet : The model, with a fuller account of its arguments.

    Examples
    --------
    >>> import numpy as np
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
    """`condens.cadet_forest` as a scikit-learn estimator, which fits ``y ~ .`` to the columns of X.

    Parameters
    ----------
    family : str, Family or list
        The distribution in the leaves, or several to choose among, or "auto".
    n_trees : int
        The number of trees.
    mtry : int, optional
        The number of columns drawn for each split; by default three quarters of them.
    min_leaf : float, optional
        The fewest rows in a leaf. By default it is chosen out of bag.
    max_depth : int, optional
        The most splits above a leaf.
    combine : {"pooled", "mixture"}
        Whether to fit one distribution to a row's leaves, or to average their densities.
    regression : bool
        Whether to fit ``y ~ . | .``, which has a regression on every column in each leaf.
    shrink : bool
        With `regression`, whether a child's coefficients are pulled toward its parent's.
    monotone : dict, optional
        The columns with which the mean must rise (1) or fall (-1). The columns of an array are
        called x0, x1, ...
    folds : int, str, array-like or splitter
        The folds of the fit's own cross-validation.
    groups : str, optional
        The column of X that gives each row's group.
    time : str, optional
        The column of X that gives each row's time.
    weight_type : {"auto", "frequency", "sampling"}
        How ``sample_weight`` is read.
    subset : str, optional
        A condition on the columns of X that picks the rows to fit.
    response : {"auto", "continuous", "discrete"}
        Whether to predict densities or probabilities.
    seed : int
        Fixes the fit.
    n_jobs : int, optional
        The number of threads; -1 for all cores.
    rule : str
        The loss that ``score`` uses, such as "log" or "crps". See `condens.Fit.score`.

    Attributes
    ----------
    fit_ : condens.Fit
        The condens fit, with its summary and plots.

    See Also
    --------
    condens.cadet_forest : The model, with a fuller account of its arguments.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(200.0)[:, None]
    >>> y = np.random.default_rng(1).normal(np.where(X[:, 0] < 100, 0, 50))
    >>> forest = CadetForestRegressor(n_trees=10).fit(X, y)
    >>> forest.predict([[150]]).round(-1)
    array([50.])
    """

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
    """`condens.ocde` as a scikit-learn estimator, which fits ``y ~ .`` to the columns of X.

    Parameters
    ----------
    method : {"conditional", "published"}
        The default method, or the recipe of the paper.
    instrument : str, Family, frozen distribution or Fit, optional
        A distribution to use in place of the learned instrument.
    classifier : object, optional
        A probabilistic classifier to use in place of the built-in ones.
    atoms : "auto", list of float or None
        The values at which the response has a point mass.
    support : pair of float or str, optional
        The response's lower and upper bound.
    debias : bool
        For the published method, whether to model the residuals of a regression.
    smooth : bool
        For the published method, whether to smooth by a Fourier series.
    folds : int, str, array-like or splitter
        The folds of the fit's own cross-validation.
    groups : str, optional
        The column of X that gives each row's group.
    time : str, optional
        The column of X that gives each row's time.
    weight_type : {"auto", "frequency", "sampling"}
        How ``sample_weight`` is read.
    subset : str, optional
        A condition on the columns of X that picks the rows to fit.
    response : {"auto", "continuous", "discrete"}
        Whether to predict densities or probabilities.
    seed : int
        Fixes the fit.
    n_jobs : int, optional
        The number of threads; -1 for all cores.
    rule : str
        The loss that ``score`` uses, such as "log" or "crps". See `condens.Fit.score`.

    Attributes
    ----------
    fit_ : condens.Fit
        The condens fit, with its summary and plots.

    See Also
    --------
    condens.ocde : The model, with a fuller account of its arguments.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.arange(15.0)[:, None]
    >>> y = 10 * X[:, 0] + np.random.default_rng(1).normal(size=15)
    >>> OcdeRegressor().fit(X, y).predict([[7]], "median").round(-1)
    array([70.])
    """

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
