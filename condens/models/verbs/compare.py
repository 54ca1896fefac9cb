"""Fits ranked by their scores on rows that they have not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from condens.errors import InputError
from condens.models.fit import Fit
from condens.models.model import Model
from condens.models.verbs.contest import fold_numbers, on_folds, on_new_rows
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.ranking import Ranking
from condens.parallel import check_run_options
from condens.reports import Report
from condens.reports.content import Content

DEFAULT_FOLDS = 5
BASELINE = "no predictors"


def compare(
    *fits: Fit,
    newdata: Any = None,
    folds: Any = None,
    weights: Any = None,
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
    *fits, **named
        The fits. One given by keyword is listed under that name.
    newdata
        Rows that no fit was trained on.
    folds
        Instead of `newdata`, refit every model by cross-validation on its training rows: a number
        of folds, a column's name, or a label for each row. By default, the labels that a fit was
        given as its own `folds`, or else 5.
    weights
        Weights of `newdata`, as in `Fit.score`.
    seed, n_jobs, progress
        The seed of the folds, the number of refits at a time, and whether to show a bar.

    Returns
    -------
    Report
        Its ``tables["comparison"]`` has the best model first, with each model's difference from
        it and the standard error of that paired difference.

    Examples
    --------
    >>> import numpy as np
    >>> from condens import cadet, compare
    >>> data = {"y": np.random.default_rng(1).lognormal(size=300)}
    >>> normal, skewed = cadet("y ~ 1", data), cadet("y ~ 1", data, family="lognormal")
    >>> compare(normal=normal, skewed=skewed).tables["comparison"]["model"].tolist()
    ['skewed', 'normal']
    """
    check_run_options("auto", seed, n_jobs, progress)
    models = _models(fits, named)
    labels = [*_labels(models)[: len(fits)], *named]
    if newdata is not None and folds is not None:
        raise InputError("Pass newdata= to score new rows, or folds= to cross-validate: not both.")
    if newdata is None:
        if weights is not None:
            raise InputError("The training rows have their own weights. Leave out weights=.")
        numbers = fold_numbers(models, _own_folds(models) if folds is None else folds, seed)
        source = f"{numbers.max() + 1}-fold cross-validation"
    else:
        source = "new data"

    def forecast(these: Sequence[Model]) -> list[list[Forecast]]:
        if newdata is None:
            return on_folds(these, numbers, n_jobs=n_jobs, progress=progress)
        return on_new_rows(these, newdata, weights, first=these is models)

    parts = forecast(models)
    scores = Ranking.of(parts)
    # The strictest baseline is the one that shares the best fit's family.
    best, fields = scores.order()[0], []
    if models[best].training is None:
        scores.notes.append("There is no baseline: the best fit was saved without its rows.")
    elif models[best].design.predictors:
        fields.append(("Baseline", f"{labels[best]}, refitted with {BASELINE}"))
        labels.append(BASELINE)
        scores = Ranking.of(parts + forecast([models[best].null()]), scores)
    responses = dict.fromkeys(model.design.response.label for model in models)
    fields.insert(0, ("Rows", f"{len(scores.weights):,} ({source})"))
    title = f"Comparison of models for {' and '.join(responses)}"
    notes = (*scores.verdict(labels), *scores.notes, *scores.impossible_rows(labels))
    return Report(Content(title, tuple(fields), (scores.table(labels),), notes))


def _own_folds(models: Sequence[Model]) -> Any:
    """The labels that the fits were validated by, since random folds would split their groups."""
    given = [each.options["folds"] for each in models if np.ndim(each.options.get("folds", 0))]
    if any(not np.array_equal(labels, given[0]) for labels in given):
        raise InputError("The fits were given different labels as folds=. Choose with folds=.")
    return given[0] if given else DEFAULT_FOLDS


def _models(fits: Sequence[Any], named: dict[str, Any]) -> list[Model]:
    given = {**{f"argument {k}": fit for k, fit in enumerate(fits, 1)}, **named}
    for name, fit in given.items():
        if not isinstance(fit, Fit):
            raise InputError(
                f"compare() takes fits, but {name} is a {type(fit).__name__}.\n"
                "Pass each fit as its own argument, and new rows as newdata=."
            )
    if not given:
        raise InputError("compare() needs a fit, as in compare(tree, forest, newdata=test).")
    models = [fit._model for fit in given.values()]
    responses = [model.design.response for model in models]
    if not set.intersection(*(set(each.variables) for each in responses)):
        listed = " and ".join(dict.fromkeys(each.label for each in responses))
        raise InputError(f"These are models of {listed}. Compare fits of one response.")
    return models


def _labels(models: Sequence[Model]) -> list[str]:
    """Name each model by its position and kind, and by what sets it apart from the others."""
    labels = []
    for k, model in enumerate(models, 1):
        parts = [model.title]
        if len({other.design.formula for other in models}) > 1:
            parts.append(model.design.formula)
        for name, value in model.options.items():
            shown = _option(value)
            # Kinds of model differ in their defaults, which would crowd every label.
            kin = [other for other in models if name == "family" or type(other) is type(model)]
            differs = any(_option(other.options.get(name, value)) != shown for other in kin)
            if shown and differs and name not in ("n_jobs", "progress"):
                parts.append(f"{name}={shown}")
        labels.append(f"{k}: {', '.join(parts)}")
    return labels


def _option(value: Any) -> str:
    """Show an option that is short enough for a label."""
    if isinstance(value, list | tuple) and len(value) < 5:
        return "/".join(map(_option, value))
    if value is None or isinstance(value, str | int | float):
        return str(value)
    return str(getattr(value, "label", ""))
