"""The functions that users call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from condens.arguments import explains_arguments
from condens.errors import InputError
from condens.evaluation.compare import comparison
from condens.families.advice import checking_a_pair
from condens.families.candidates import asks_for_trials
from condens.fit import Fit, TreeFit, unwrapped
from condens.formula import RowArguments, caller_scope, model_frame
from condens.formula.roles import count_and_folds
from condens.formula.tables import is_partitioned
from condens.models.cadet.forest import Forest
from condens.models.cadet.options import DEFAULT_FOLDS, ForestOptions, TreeOptions
from condens.models.cadet.partitioned import models  # noqa: F401  so that load() knows its classes
from condens.models.cadet.tree import Cadet
from condens.models.ocde.model import Ocde
from condens.models.ocde.options import OcdeOptions
from condens.reports import Report
from condens.storage import files


@explains_arguments
def cadet(
    formula: str,
    data: Any,
    family: Any = "gaussian",
    *,
    min_leaf: float = 20,
    max_depth: int | None = None,
    prune: str | float | None = "cv",
    shrink: bool = True,
    monotone: Mapping[str, int] | None = None,
    folds: Any = DEFAULT_FOLDS,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    weight_type: str = "auto",
    subset: Any = None,
    response: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> TreeFit:
    """Grow a tree with a parametric distribution in each leaf.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"cost ~ age + area"``. ``"y ~ x | z"`` splits on z, with a
        regression on x in each leaf. In ``"y ~ x | g | z"``, g has one set of coefficients for all
        leaves. ``"y ~ x | 1"`` is a generalised linear model.
    data : DataFrame or dict
        A pandas, polars or Dask data frame, or a dict of columns. A Dask one stays on its workers,
        and the fit keeps a random sample of it to be judged by.
    family : str, Family or list
        A name, a `Family`, a list of these for each leaf to choose among, or "auto". With bars or
        `monotone`, one is chosen for the whole tree.
    min_leaf : float
        The fewest rows in a leaf. A row counts as many times as its frequency weight.
    max_depth : int, optional
        The most splits above a leaf.
    prune : str, float or None
        How to choose the size: "cv" for cross-validation, "aic", "bic", a number for the gain in
        log-likelihood that a split must bring, or None for no pruning.
    shrink : bool
        With bars, whether a child's coefficients are pulled toward its parent's, and a root with
        too few rows gets a ridge. False gives plain maximum-likelihood estimates.
    monotone : dict, optional
        The predictors with which the mean must rise, as in ``{"age": 1}``, or fall, for -1.
    folds : int, str, array-like or splitter
        The number of folds for cross-validation; or a label for each row, or their column; or a
        scikit-learn splitter, or a list of (train, test) positions.
    weights : str or array-like, optional
        Each row's weight, as a column's name or a vector. `weight_type` says how it is read.
    groups : str or array-like, optional
        Each row's subject, site or the like. A group's rows are always held out together, so the
        figures out of sample describe a new group. Standard errors are clustered.
    time : str or array-like, optional
        Each row's time. Choices use blocks of consecutive times, and the figures out of sample
        predict each block from earlier ones alone.
    weight_type : {"auto", "frequency", "sampling"}
        With "frequency" a row stands for that many rows. With "sampling" only the ratios matter,
        and standard errors are robust. "auto" is the first for whole numbers, else the second.
    subset : str or array-like, optional
        The rows to use: a condition such as ``"sex == 'F'"``, or a boolean vector.
    response : {"auto", "continuous", "discrete"}
        "continuous" or "discrete" limits ``family="auto"`` to densities or to probabilities.
    seed : int
        Fixes the folds.
    n_jobs : int, optional
        The number of threads; -1 for all cores. The tree is the same for any number.
    progress : bool, optional
        Whether to show a progress bar. By default, for a long fit in a terminal or notebook.

    Returns
    -------
    TreeFit
        The pruned tree. It prints as a table of its nodes.

    See Also
    --------
    cadet_forest : Many trees, which predict better and cannot be read.
    ocde : A density of any shape, with no family to choose.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(200)
    >>> y = np.random.default_rng(1).normal(0, np.where(x < 100, 1, 9))
    >>> cadet("y ~ x", {"x": x, "y": y}).leaves()["sd"].round().tolist()
    [1.0, 9.0]
    """
    n_folds, own_folds = count_and_folds(folds)
    rows = RowArguments(weights, groups, time, own_folds, subset, weight_type)
    arguments = {
        "family": family,
        "min_leaf": min_leaf,
        "max_depth": max_depth,
        "prune": prune,
        "shrink": shrink,
        "monotone": monotone,
        "folds": n_folds,
        "response": response,
        "seed": seed,
        "n_jobs": n_jobs,
        "progress": progress,
    }
    if is_partitioned(data):
        from condens.models.cadet.partitioned.fitting import fit_tree  # which loads numba

        return TreeFit(fit_tree(formula, data, rows, caller_scope(), arguments))
    frame = model_frame(formula, data, rows, caller_scope(), asks_for_trials(family))
    options = TreeOptions.of(frame, **arguments)
    with checking_a_pair(frame, family):
        return TreeFit(Cadet.fit(frame, options))


@explains_arguments
def cadet_forest(
    formula: str,
    data: Any,
    family: Any = "gaussian",
    *,
    n_trees: int = 200,
    mtry: int | None = None,
    min_leaf: float | None = None,
    max_depth: int | None = None,
    combine: str = "pooled",
    shrink: bool = True,
    monotone: Mapping[str, int] | None = None,
    folds: Any = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    weight_type: str = "auto",
    subset: Any = None,
    response: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Grow a forest of unpruned CADET trees, each on a random 63% of the rows.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"cost ~ age + area"``. Bars put a regression in each leaf, as for
        `cadet`.
    data : DataFrame or dict
        A pandas, polars or Dask data frame, or a dict of columns. A Dask one stays on its workers,
        and the fit keeps a random sample of it to be judged by.
    family : str, Family or list
        A name, a `Family`, a list of these to choose among, or "auto", as for `cadet`.
    n_trees : int
        The number of trees.
    mtry : int, optional
        The number of predictors drawn for each split; by default three quarters of them.
    min_leaf : float, optional
        The fewest rows in a leaf. By default it starts at 5 and is tripled, growing the forest
        again, for as long as the out-of-bag log loss falls.
    max_depth : int, optional
        The most splits above a leaf.
    combine : {"pooled", "mixture"}
        "pooled" fits one distribution to the average of a row's leaves' statistics. "mixture"
        averages the leaves' densities, which is usually more accurate and is slower to query.
    shrink : bool
        With bars, whether a child's coefficients are pulled toward its parent's, and a root with
        too few rows gets a ridge. False gives plain maximum-likelihood estimates.
    monotone : dict, optional
        The predictors with which the mean must rise, as in ``{"age": 1}``, or fall, for -1.
    folds : int, str, array-like or splitter, optional
        Folds, given as for `cadet`. The figures out of sample then come from refits. By default
        each row is predicted by the trees that did not see it.
    weights : str or array-like, optional
        Each row's weight, as a column's name or a vector. `weight_type` says how it is read.
    groups : str or array-like, optional
        Each row's subject, site or the like. A group's rows are always held out together, so the
        figures out of sample describe a new group. Standard errors are clustered.
    time : str or array-like, optional
        Each row's time. Choices use blocks of consecutive times, and the figures out of sample
        predict each block from earlier ones alone.
    weight_type : {"auto", "frequency", "sampling"}
        With "frequency" a row stands for that many rows. With "sampling" only the ratios matter,
        and standard errors are robust. "auto" is the first for whole numbers, else the second.
    subset : str or array-like, optional
        The rows to use: a condition such as ``"sex == 'F'"``, or a boolean vector.
    response : {"auto", "continuous", "discrete"}
        "continuous" or "discrete" limits ``family="auto"`` to densities or to probabilities.
    seed : int
        Fixes the rows and predictors drawn. The forest is the same for any `n_jobs`.
    n_jobs : int, optional
        The number of threads that grow trees; -1 for all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, for a long fit in a terminal or notebook.

    Returns
    -------
    Fit
        The forest. Its scores on the training rows are out of bag.

    See Also
    --------
    cadet : One tree, pruned so that it can be read.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(0, 1, 500)
    >>> y = np.random.default_rng(1).poisson(1 + 20 * x)
    >>> forest = cadet_forest("y ~ x", {"x": x, "y": y}, "poisson", n_trees=20)
    >>> low, high = forest.predict({"x": [0.1, 0.9]}, "mean")
    >>> low < 5 < 15 < high
    True
    """
    n_folds, own_folds = count_and_folds(folds)
    rows = RowArguments(weights, groups, time, own_folds, subset, weight_type)
    arguments = {
        "family": family,
        "n_trees": n_trees,
        "mtry": mtry,
        "min_leaf": min_leaf,
        "max_depth": max_depth,
        "combine": combine,
        "shrink": shrink,
        "monotone": monotone,
        "folds": n_folds,
        "response": response,
        "seed": seed,
        "n_jobs": n_jobs,
        "progress": progress,
    }
    if is_partitioned(data):
        from condens.models.cadet.partitioned.fitting import fit_forest  # which loads numba

        return Fit(fit_forest(formula, data, rows, caller_scope(), arguments))
    frame = model_frame(formula, data, rows, caller_scope(), asks_for_trials(family))
    options = ForestOptions.of(frame, **arguments)
    with checking_a_pair(frame, family):
        return Fit(Forest.fit(frame, options))


@explains_arguments
def ocde(
    formula: str,
    data: Any,
    *,
    method: str = "conditional",
    debias: bool = False,
    smooth: bool = False,
    instrument: Any = None,
    classifier: Any = None,
    atoms: Any = "auto",
    support: tuple[float | str | None, float | str | None] | None = None,
    folds: Any = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    weight_type: str = "auto",
    subset: Any = None,
    response: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Estimate a conditional density of any shape, as an instrument times a classifier's odds.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"cost ~ age + area"`` or ``"cbind(y1, y2) ~ ."``.
    data : DataFrame or dict
        A pandas or polars data frame, or a dict of columns.
    method : {"conditional", "published"}
        "conditional" learns an instrument that depends on the predictors. "published" is the
        recipe of Okuno and Polo (2021), with a uniform instrument.
    debias : bool
        With ``method="published"``, whether to model the residuals of a regression.
    smooth : bool
        With ``method="published"``, whether to smooth the density by a Fourier series.
    instrument : str, Family, frozen distribution or Fit, optional
        In place of the learned one: a family or its name, a frozen scipy distribution, or a fit
        of `cadet` or `cadet_forest`, whose summary then says what that fit leaves unexplained.
    classifier : object, optional
        In place of the built-in ones: an object with ``fit`` and ``predict_proba``, of which
        copies are fitted. Such a fit can be pickled, but not saved.
    atoms : "auto", list of float or None
        The values at which a continuous response has a point mass: "auto", a list or None.
    support : pair of float or str, optional
        The response's lower and upper bound, with None for no bound. A bound may name a column,
        such as a policy's limit, which then joins the predictors. By default the response stops
        at a point mass at either end, at a 1 or 100 that its values crowd, and at a 0 that they
        show to be a bound.
    folds : int, str, array-like or splitter, optional
        As for `cadet`: the folds of the figures out of sample. By default 3, or 5 blocks of time.
    weights : str or array-like, optional
        Each row's weight, as a column's name or a vector. `weight_type` says how it is read.
    groups : str or array-like, optional
        Each row's subject, site or the like. A group's rows are always held out together, so the
        figures out of sample describe a new group. Standard errors are clustered.
    time : str or array-like, optional
        Each row's time. Choices use blocks of consecutive times, and the figures out of sample
        predict each block from earlier ones alone.
    weight_type : {"auto", "frequency", "sampling"}
        With "frequency" a row stands for that many rows. With "sampling" only the ratios matter,
        and standard errors are robust. "auto" is the first for whole numbers, else the second.
    subset : str or array-like, optional
        The rows to use: a condition such as ``"sex == 'F'"``, or a boolean vector.
    response : {"auto", "continuous", "discrete"}
        "continuous" gives densities and "discrete" probabilities. "auto" means discrete for a
        factor, or for whole numbers that span under 200 steps.
    seed : int
        Fixes the folds and draws. The fit is the same for any `n_jobs`.
    n_jobs : int, optional
        The number of threads for CatBoost; -1 for all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, for a long fit in a terminal or notebook.

    Returns
    -------
    Fit
        The estimate. It prints how the response was read, and which parts were kept.

    See Also
    --------
    cadet : A readable tree, which can also serve as the instrument.
    compare : Rank this fit against others.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(1)
    >>> x = rng.uniform(0, 2, 300)
    >>> fit = ocde("y ~ x", {"x": x, "y": np.exp(x + rng.normal(0, 0.1, 300))})
    >>> fit.predict({"x": [0.0, 0.7, 1.6]}, "median").round().tolist()
    [1.0, 2.0, 5.0]
    """
    n_folds, own_folds = count_and_folds(folds)
    rows = RowArguments(weights, groups, time, own_folds, subset, weight_type)
    frame = model_frame(formula, data, rows, caller_scope())
    options = OcdeOptions.of(
        frame,
        method=method,
        debias=debias,
        smooth=smooth,
        instrument=unwrapped(instrument),
        classifier=classifier,
        atoms=atoms,
        support=support,
        folds=n_folds,
        response=response,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    with checking_a_pair(frame, None):
        return Fit(Ocde.fit(frame, options))


def compare(
    *fits: Fit,
    newdata: Any = None,
    folds: Any = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    weight_type: str = "auto",
    subset: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **named: Fit,
) -> Report:
    """Rank fits by log loss and CRPS on unseen rows, beside a model with no predictors.

    Log densities are first put on one measure: counts against a continuous model by the
    probability of each row's cell, and ``log(y)`` against ``y`` by a change of variable. Where
    there is none, the report says why and ranks by CRPS.

    Parameters
    ----------
    *fits : Fit
        The fits, which must model the same response or a transformation of it.
    newdata : DataFrame or dict, optional
        Rows that no fit was trained on.
    folds : int, str, array-like or splitter
        Instead of `newdata`, refit every model by cross-validation on its training rows, on folds
        given as for `cadet`. By default, those that a fit was given as its own, or else 5.
    weights : str or array-like, optional
        Weights of `newdata`, as in `Fit.score`.
    groups : str or array-like, optional
        Each row's group, for the folds and the standard errors. By default, that of the fits.
    time : str or array-like, optional
        Each row's time, for the folds and the standard errors. By default, that of the fits.
    weight_type : {"auto", "frequency", "sampling"}
        How the weights are read, as for `cadet`. By default, as the fits read them.
    subset : str or array-like, optional
        The rows to score.
    seed : int
        Fixes the folds.
    n_jobs : int, optional
        The number of refits at a time; -1 for all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, for a long fit in a terminal or notebook.
    **named : Fit
        More fits, each of which is listed under its keyword.

    Returns
    -------
    Report
        Its ``tables["comparison"]`` has the best model first, with each model's difference from
        it and the standard error of that paired difference.

    See Also
    --------
    Fit.score : One fit's loss under any rule.

    Examples
    --------
    >>> import numpy as np
    >>> from condens import cadet, compare
    >>> data = {"y": np.random.default_rng(1).lognormal(size=300)}
    >>> normal, skewed = cadet("y ~ 1", data), cadet("y ~ 1", data, family="lognormal")
    >>> compare(normal=normal, skewed=skewed).tables["comparison"]["model"].tolist()
    ['skewed', 'normal']
    """
    rows = {"groups": groups, "time": time, "weight_type": weight_type, "subset": subset}
    # A fit may go by the name of one of these arguments.
    named |= {name: rows.pop(name) for name in list(rows) if isinstance(rows[name], Fit)}
    given = {f"argument {k}": fit for k, fit in enumerate(fits, 1)} | named
    if not given:
        raise InputError("compare() needs a fit, as in compare(tree, forest, newdata=test).")
    for name, fit in given.items():
        if not isinstance(fit, Fit):
            raise InputError(
                f"compare() takes fits, but {name} is a {type(fit).__name__}.\n"
                "Pass each fit as its own argument, and new rows as newdata=."
            )
    content = comparison(
        [unwrapped(fit) for fit in given.values()],
        list(named),
        newdata=newdata,
        rows=RowArguments(weights=weights, folds=folds, **rows),
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    return Report(content)


def load(
    path: str | PathLike[str], *, functions: Mapping[str, Callable[..., Any]] | None = None
) -> Fit:
    """Read a fit that `save` wrote. The file holds no code, and nothing in it is run.

    Parameters
    ----------
    path : str or path
        The file.
    functions : dict, optional
        Your own functions that the formula calls, by the names that it calls them.

    Returns
    -------
    Fit
        It predicts exactly as the saved one did.

    See Also
    --------
    Fit.save : Write the file.

    Examples
    --------
    >>> import tempfile
    >>> from condens import cadet, load
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cadet("y ~ 1", {"y": [1.0, 2.0, 6.0]}).save(f"{folder}/fit.condens")
    ...     load(f"{folder}/fit.condens").nobs
    3
    """
    return files.load(path, functions, Fit)
