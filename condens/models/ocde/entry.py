"""The function that users call."""

from __future__ import annotations

from typing import Any

from condens.formula import caller_scope, model_frame
from condens.models.fit import Fit
from condens.models.ocde.model import Ocde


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
    support: tuple[float | None, float | None] | None = None,
    weights: Any = None,
    response: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Estimate a conditional density of any shape, as an instrument times a classifier's odds.

    Parameters
    ----------
    formula
        An R formula, such as ``"cost ~ age + area"`` or ``"cbind(y1, y2) ~ ."``.
    data
        A pandas or polars data frame, or a dict of columns.
    method
        "conditional" learns an instrument that depends on the predictors. "published" is the
        recipe of Okuno and Polo (2021), with a uniform instrument.
    debias, smooth
        For the published recipe: model a regression's residuals; smooth by a Fourier series.
    instrument
        In place of the learned one: a family or its name, a frozen scipy distribution, or a fit
        of `cadet` or `cadet_forest`, whose summary then says what that fit leaves unexplained.
    classifier
        In place of the built-in ones: an object with ``fit`` and ``predict_proba``, of which
        copies are fitted. Such a fit can be pickled, but not saved.
    atoms
        The values at which a continuous response has a point mass: "auto", a list or None.
    support
        The response's lower and upper bound, with None for no bound. By default it keeps its
        sign, and stops at a point mass at either end, or at a 1 or 100 that its values crowd.
    weights
        Frequency weights: a column's name or a vector.
    response
        "continuous" gives densities and "discrete" probabilities. "auto" means discrete for a
        factor, or for whole numbers that span under 200 steps.
    seed
        Fixes the folds and draws. The fit is the same for any `n_jobs`.
    n_jobs
        The number of threads for CatBoost; -1 for all cores.
    progress
        Whether to show a progress bar. By default, for a long fit in a terminal or notebook.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(1)
    >>> x = rng.uniform(0, 2, 300)
    >>> fit = ocde("y ~ x", {"x": x, "y": np.exp(x + rng.normal(0, 0.1, 300))})
    >>> fit.predict({"x": [0.0, 0.7, 1.6]}, "median").round().tolist()
    [1.0, 2.0, 5.0]
    """
    model = Ocde.learn(
        model_frame(formula, data, weights, caller_scope()),
        method=method,
        debias=debias,
        smooth=smooth,
        instrument=instrument,
        classifier=classifier,
        atoms=atoms,
        support=support,
        response=response,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    return Fit(model)
