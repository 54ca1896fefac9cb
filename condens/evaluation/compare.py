"""Fits ranked by their scores on rows that they have not seen."""

from collections.abc import Sequence
from typing import Any

from condens.errors import InputError, check_count
from condens.evaluation.cross_validation import OnFolds
from condens.evaluation.held_out import OnNewRows
from condens.evaluation.ranking import Ranking
from condens.formula import RowArguments
from condens.models.base import Model
from condens.parallel import check_workers
from condens.prediction.predictions import refuse_new_weights
from condens.reports.content import Content

BASELINE = "no predictors"
# Options that change no result, and so never enter a label.
UNLABELLED_OPTIONS = ("n_jobs", "progress")
# The most items of an option that a label lists.
MOST_LISTED = 4


def comparison(
    models: Sequence[Model],
    names: Sequence[str],
    *,
    newdata: Any,
    rows: RowArguments,
    seed: int,
    n_jobs: int | None,
    progress: bool | None,
) -> Content:
    """Compute `compare`. The last models have the `names`, and the others are described."""
    check_count("seed", seed, 0)
    check_workers(n_jobs, progress)
    _check_one_response(models)
    held_out: OnFolds | OnNewRows
    if newdata is None:
        refuse_new_weights(rows.weights)
        held_out = OnFolds.of(models, rows, seed, n_jobs, progress)
    elif rows.folds is None:
        held_out = OnNewRows(newdata, rows)
    else:
        raise InputError("Pass newdata= to score new rows, or folds= to cross-validate: not both.")

    n_unnamed = len(models) - len(names)
    labels = [*(_label(models, k) for k in range(n_unnamed)), *names]
    predictions = held_out.predict(models)
    ranking = Ranking.of(predictions, held_out.resampling(predictions))
    n_rows = held_out.n_rows if isinstance(held_out, OnFolds) else len(ranking.resampling)
    fields = [("Rows", f"{n_rows:,} ({held_out.label})")]

    # The strictest baseline is the one that has the best fit's family.
    best = ranking.order()[0]
    baseline_notes = []
    if models[best].training is None:
        baseline_notes.append("There is no baseline: the best fit was saved without its rows.")
    elif models[best].design.predictors:
        to_sample = f" to {models[best].sample_label}" if models[best].is_sampled else ""
        fields.append(("Baseline", f"{labels[best]}, refitted with {BASELINE}{to_sample}"))
        labels.append(BASELINE)
        baseline = held_out.predict_baseline(models[best].null())
        ranking = Ranking.of([*predictions, baseline], ranking.resampling, earlier=ranking)

    responses = dict.fromkeys(model.design.response.label for model in models)
    title = f"Comparison of models for {' and '.join(responses)}"
    notes = (
        *ranking.notes_on_ties(labels),
        *ranking.notes,
        *baseline_notes,
        *ranking.notes_on_impossible_rows(labels),
    )
    return Content(title, tuple(fields), (ranking.table(labels),), notes)


def _check_one_response(models: Sequence[Model]) -> None:
    responses = [model.design.response for model in models]
    if not set.intersection(*(set(each.variables) for each in responses)):
        listed = " and ".join(dict.fromkeys(each.label for each in responses))
        raise InputError(f"These are models of {listed}. Compare fits of one response.")


def _label(models: Sequence[Model], position: int) -> str:
    """Name a model by its position and kind, and by what sets it apart from the others."""
    model = models[position]
    parts = [model.title]
    if len({other.design.formula for other in models}) > 1:
        parts.append(model.design.formula)
    for name, value in model.options.arguments().items():
        shown = _shown(value)
        if not shown or name in UNLABELLED_OPTIONS or (name, value) == ("folds", None):
            continue
        # Kinds of model differ in their defaults, which would crowd every label.
        peers = [other for other in models if name == "family" or type(other) is type(model)]
        if any(_shown(getattr(other.options, name, value)) != shown for other in peers):
            parts.append(f"{name}={shown}")
    for name in ("groups", "time"):
        if model.design.roles.has(name) and not all(each.design.roles.has(name) for each in models):
            parts.append(f"with {name}")
    return f"{position + 1}: {', '.join(parts)}"


def _shown(value: Any) -> str:
    """An option's value as text; empty if it is too long for a label."""
    if isinstance(value, list | tuple) and len(value) <= MOST_LISTED:
        return "/".join(map(_shown, value))
    if value is None or isinstance(value, str | int | float):
        return str(value)
    return str(getattr(value, "label", ""))
