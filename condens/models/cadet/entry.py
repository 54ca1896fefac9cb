"""The functions that users call."""

from __future__ import annotations

from typing import Any

from condens.formula import caller_scope, model_frame
from condens.models.cadet.forest import Forest
from condens.models.cadet.tree import DEFAULT_FOLDS, Cadet
from condens.models.cadet.tree_fit import TreeFit
from condens.models.fit import Fit


def cadet(
    formula: str,
    data: Any,
    family: Any = "gaussian",
    *,
    min_leaf: float = 20,
    max_depth: int | None = None,
    prune: str | float | None = "cv",
    folds: Any = DEFAULT_FOLDS,
    weights: Any = None,
    response: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> TreeFit:
    """Grow a tree with a parametric distribution in each leaf.

    Parameters
    ----------
    formula
        An R formula, such as ``"cost ~ age + area"``.
    data
        A pandas or polars data frame, or a dict of columns.
    family
        A name, a `Family`, a list of these for each leaf to choose among, or "auto".
    min_leaf
        The fewest rows, counted with their weights, in a leaf.
    max_depth
        The most splits above a leaf.
    prune
        How to choose the size: "cv", "aic", "bic", the price of a split in nats, or None.
    folds
        The number of folds for cross-validation, or a label for each row, or their column.
    weights
        Frequency weights: a column's name or a vector.
    response
        "continuous" or "discrete" limits ``family="auto"`` to densities or to probabilities.
    seed
        Fixes the folds.
    n_jobs
        The number of threads that grow the folds' trees; -1 for all cores.
    progress
        Whether to show a progress bar. By default, for a long fit in a terminal or notebook.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(200)
    >>> y = np.random.default_rng(1).normal(0, np.where(x < 100, 1, 9))
    >>> cadet("y ~ x", {"x": x, "y": y}).leaves()["sd"].round().tolist()
    [1.0, 9.0]
    """
    model = Cadet.learn(
        model_frame(formula, data, weights, caller_scope(), folds),
        family=family,
        min_leaf=min_leaf,
        max_depth=max_depth,
        prune=prune,
        folds=folds,
        response=response,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    return TreeFit(model)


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
    weights: Any = None,
    response: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Grow a forest of unpruned CADET trees, each on a random 63% of the rows.

    Parameters
    ----------
    formula, data, family, max_depth, weights, response, progress
        As for `cadet`.
    n_trees
        The number of trees.
    mtry
        The number of predictors drawn for each split; by default three quarters of them.
    min_leaf
        The fewest rows in a leaf. By default it starts at 5 and is tripled, growing the forest
        again, for as long as the out-of-bag log loss falls.
    combine
        "pooled" fits one distribution to the average of a row's leaves' statistics. "mixture"
        averages the leaves' densities, which is usually more accurate and is slower to query.
    seed
        Fixes the rows and predictors drawn. The forest is the same for any `n_jobs`.
    n_jobs
        The number of threads that grow trees; -1 for all cores.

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
    model = Forest.learn(
        model_frame(formula, data, weights, caller_scope()),
        family=family,
        n_trees=n_trees,
        mtry=mtry,
        min_leaf=min_leaf,
        max_depth=max_depth,
        combine=combine,
        response=response,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    return Fit(model)
