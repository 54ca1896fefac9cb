"""The plots that check a fit against rows that it did not see."""

from collections.abc import Callable
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.evaluation.means import effective_rows
from condens.evaluation.pit import IMPOSSIBLE
from condens.models.fit import Fit
from condens.models.model import Model
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.groups import group_values, groups
from condens.plots import canvas, reliability, residuals
from condens.plots.residuals import Residuals

MOST_PANELS, PROBABILITY_BINS = 36, 10


def source(model: Model, newdata: Any) -> str:
    """Say which rows judge the fit."""
    return f"Out of sample ({model.held_out_label})." if newdata is None else "On new rows."


def _kind(*views: Callable[..., None]) -> Callable[..., Any]:
    """The kind that draws these views of each group's residuals."""

    def kind(
        fit: Fit,
        *,
        newdata: Any = None,
        by: Any = None,
        margin: str | int | None = None,
        weights: Any = None,
        seed: int = 0,
        ax: Any = None,
    ) -> Any:
        if fit._model.measure.levels and len(views) == 1:
            raise InputError('A factor has no residuals. Use kind="diagnostics".')
        forecast = Forecast.to_judge(fit._model, newdata, margin=margin, weights=weights)
        masks, notes = _masks(forecast, by, newdata is None), [source(fit._model, newdata)]
        if forecast.measure.levels:
            return _reliability(forecast, masks, notes, ax)
        z = fit.residuals(newdata, margin=margin, seed=seed).to_numpy()
        return _residuals(forecast, z.reshape(len(z), -1), views, masks, notes, ax)

    return kind


pit, qq, worm = _kind(residuals.pit), _kind(residuals.qq), _kind(residuals.worm)
diagnostics = _kind(residuals.pit, residuals.qq, residuals.worm)


def _masks(forecast: Forecast, by: Any, training: bool) -> dict[str, Vector]:
    counted = forecast.counted()
    if by is None:
        return {"": counted}
    values = group_values(forecast.frame, by, training=training)
    masks = {f"{values.name or 'group'}: {label}": rows for label, rows in groups(values).items()}
    return {label: rows & counted for label, rows in masks.items() if (rows & counted).any()}


def _panels(ax: Any, titles: list[str], each: int) -> list[Any]:
    """A row of `each` panels for every title; or, if that is one, a grid."""
    if len(titles) * each > MOST_PANELS:
        raise InputError(
            f"This needs {len(titles) * each} panels, and a plot has room for {MOST_PANELS}.\n"
            "Use fewer groups in by=, or read calibration() instead."
        )
    axes = canvas.panels(ax, len(titles) * each, columns=each if 1 < each <= 4 else None)
    for title, panel in zip(titles, axes[::each], strict=True):
        text = canvas.wrapped(title, int(13 * canvas.extent([panel])[0]) + 1)
        panel.set_title(canvas.literal(text), loc="left", size="medium")
    return axes


def _residuals(
    forecast: Forecast, z: Matrix, views: Any, masks: dict[str, Vector], notes: list[str], ax: Any
) -> Any:
    z, weights = np.where(np.abs(z) == IMPOSSIBLE, z * np.inf, z), forecast.frame.counts
    titles = [", ".join(filter(None, [name, label])) for name in forecast.names for label in masks]
    samples = [
        Residuals(column[rows], weights[rows], effective_rows(weights[rows]))
        for column in z.T
        for rows in masks.values()
    ]
    axes = _panels(ax, titles, len(views))
    for k, view in enumerate(views):
        alike = axes[k :: len(views)]
        for panel, sample in zip(alike, samples, strict=True):
            view(panel, sample)
        limits = np.array([panel.get_ylim() for panel in alike])
        for panel in alike:
            panel.set_ylim(limits.min(), limits.max())
    notes.append("Grey: the pointwise 95% band of a right model.")
    if any(each.measure.discrete or each.measure.atoms for each in forecast.scalars()):
        notes.append("Residuals on a point mass are randomised.")
    if np.isinf(z).any() and views != (residuals.pit,):
        notes.append("Triangles are rows to which the fit gave density 0.")
    return canvas.finish(axes, notes)


def _reliability(forecast: Forecast, masks: dict[str, Vector], notes: list[str], ax: Any) -> Any:
    levels, weights = forecast.model.design.response.levels, forecast.frame.counts
    codes = np.arange(len(levels))
    predicted = forecast.collect(lambda part, _: part.pdf(codes[:, None]).T, len(levels))
    # Of two levels, one is the mirror image of the other.
    shown = codes[len(levels) == 2 :]
    titles = [", ".join(filter(None, [forecast.names[0], label])) for label in masks]
    axes = _panels(ax, titles, len(shown))
    pairs = [(rows, code) for rows in masks.values() for code in shown]
    for panel, (rows, code) in zip(axes, pairs, strict=True):
        values = np.column_stack([predicted[rows, code], forecast.observed[rows] == code])
        reliability.draw(panel, levels[code], _bins(values, weights[rows]))
    notes.append("Rows are binned by probability. Grey: the 95% range of a right model.")
    return canvas.finish(axes, notes)


def _bins(values: Matrix, weights: Vector) -> Matrix:
    which = np.minimum(np.floor(values[:, 0] * PROBABILITY_BINS), PROBABILITY_BINS - 1)
    masks = (which == k for k in np.unique(which))
    return np.array(
        [[*np.average(values[m], 0, weights[m]), effective_rows(weights[m])] for m in masks]
    )
