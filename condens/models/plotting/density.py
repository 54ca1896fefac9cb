"""The plot of chosen rows' densities."""

from typing import Any

from condens.models.fit import Fit
from condens.models.plotting.chosen import choose
from condens.models.plotting.response import margins
from condens.plots import canvas
from condens.plots import density as drawing


def density(
    fit: Fit,
    *,
    newdata: Any = None,
    x: str | None = None,
    hold: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    ax: Any = None,
) -> Any:
    model, rows = fit._model, fit._model.training
    columns, chosen = margins(model, margin, log), choose(model, newdata, x, hold)
    axes, notes, curves = canvas.panels(ax, len(columns)), [chosen.note], False
    for panel, column in zip(axes, columns, strict=True):
        predicted = column.of(chosen.distribution)
        column = column.covering_bulk(predicted, 0.01)
        shapes = [column.shape(column.of(one)) for one in chosen.each()]
        marginal = None if rows is None else column.histogram(column.observed(rows), rows.counts)
        drawing.draw(panel, column.scale, column.unit, shapes, marginal)
        notes += [column.beyond(rows), column.below_zero(predicted)]
        curves |= len(shapes[0].points) > 0
    if rows is not None and rows.exposure is not None:
        notes.append("The training rows have their own exposures.")
    drawing.key(axes, chosen.labels, curves, marginal=rows is not None)
    return canvas.finish(axes, notes)
