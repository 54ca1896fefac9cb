"""The plots against one predictor: quantiles, a heat map and parameters."""

from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError, check_choice
from condens.models.fit import Fit
from condens.models.plotting.response import Margin, margins
from condens.models.plotting.sweep import Sweep
from condens.models.verbs.points import quantile_levels
from condens.notation import percent
from condens.plots import canvas, curves
from condens.plots import heatmap as heat
from condens.plots.cloud import Cloud
from condens.seeds import stream

MOST_POINTS, HEAT_CELLS, MOST_PANELS = 5000, 200, 12


def quantiles(
    fit: Fit,
    *,
    x: str | None = None,
    at: Any = None,
    hold: Any = None,
    newdata: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    ax: Any = None,
) -> Any:
    model, levels = fit._model, np.unique(quantile_levels(at))
    columns = margins(model, margin, log)
    if any(each.measure.levels or each.measure.period for each in columns):
        what = "a factor" if model.measure.levels else "an angle"
        raise InputError(f'Quantile curves do not suit {what}. Use kind="heatmap".')
    if levels[0] == 0 or levels[-1] == 1:
        raise InputError("The levels of quantile curves must lie strictly between 0 and 1.")
    sweep = Sweep.of(model, x, hold, newdata)
    values, positions = sweep.variable.grid()
    whole, across = model.distribution(sweep.frame(values)), sweep.variable.scale()
    heights = [each.of(whole).ppf(levels[:, None]) for each in columns]
    if any(each.scale.log and (h < 0).any() for each, h in zip(columns, heights, strict=True)):
        if log:
            raise InputError("Some quantiles are below 0, where log=True cannot show them.")
        columns = margins(model, margin, log=False)
    axes, notes = canvas.panels(ax, len(columns)), [sweep.note]
    for panel, column, curve in zip(axes, columns, heights, strict=True):
        column = column.covering(curve)
        rows, remarks = _cloud(sweep, column)
        curves.quantiles(panel, across, column.scale, positions, levels, curve, rows)
        notes += [*remarks, column.beyond(sweep.rows)]
    return canvas.finish(axes, notes)


def thinned(rows: Vector) -> tuple[Vector, str]:
    """As many of these rows as a scatter plot can show, and a note if that is not all."""
    if len(rows) <= MOST_POINTS:
        return rows, ""
    chosen = stream(0, "plotted rows").choice(rows, MOST_POINTS, replace=False)
    return chosen, f"A random {MOST_POINTS:,} of {len(rows):,} rows are shown."


def _cloud(sweep: Sweep, column: Margin) -> tuple[Cloud | None, list[str]]:
    frame, variable = sweep.rows, sweep.variable
    if frame.y is None:
        return None, []
    x, y, rng = variable.positions, column.scale.place(column.observed(frame)), stream(0, "jitter")
    rows, sampled = thinned(np.flatnonzero(np.isfinite(x + y) & (frame.counts > 0)))
    widths = (0.3 if variable.levels else 0.15) * variable.gap, 0.25 * (column.measure.step or 0)
    moves = rng.uniform(-1, 1, (2, len(rows))) * np.array(widths)[:, None]
    others = frame.table[sweep.held.columns.drop(sweep.x)].iloc[rows]
    notes = [
        "The points have any values of these." * bool(others.nunique(dropna=False).gt(1).any()),
        sampled,
        "Points are jittered." * any(widths),
        "A point's area is its weight." * bool(np.ptp(frame.counts)),
        f"{np.isnan(x).sum():,} rows with no {sweep.x} are not shown." * bool(np.isnan(x).any()),
    ]
    return Cloud(x[rows] + moves[0], y[rows] + moves[1], frame.counts[rows]), notes


def heatmap(
    fit: Fit,
    *,
    x: str | None = None,
    hold: Any = None,
    newdata: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    ax: Any = None,
) -> Any:
    model = fit._model
    columns, sweep = margins(model, margin, log), Sweep.of(model, x, hold, newdata)
    values, positions = sweep.variable.grid()
    whole, across = model.distribution(sweep.frame(values)), sweep.variable.scale()
    size = (4.4 * min(len(columns), 2), 3.4 * -(-len(columns) // 2)) if len(columns) > 1 else None
    axes = canvas.panels(ax, len(columns), columns=min(len(columns), 2), size=size)
    notes = [sweep.note]
    for panel, column in zip(axes, columns, strict=True):
        predicted = column.of(whole)
        column = column.covering_bulk(predicted, 0.05)
        edges = column.edges(column.measure.levels or HEAT_CELLS)
        heights = column.cell_heights(predicted, edges)
        atoms = {atom: predicted.mass(atom) for atom in column.measure.atoms}
        heat.draw(panel, across, column.scale, positions, edges, heights, column.unit, atoms)
        notes += [_band_note(column, atoms), column.below_zero(predicted)]
    return canvas.finish(axes, notes)


def _band_note(column: Margin, atoms: dict[float, Vector]) -> str:
    if len(atoms) != 1:
        return "Each band is a point mass, as thick as it is probable." * bool(atoms)
    ((atom, masses),) = atoms.items()
    ends = " to ".join(dict.fromkeys(map(percent, (masses.min(), masses.max()))))
    return f"The band's thickness is the probability that {column.scale.label} = {atom:g}: {ends}."


def parameters(
    fit: Fit,
    *,
    x: str | None = None,
    which: Any = None,
    hold: Any = None,
    newdata: Any = None,
    ax: Any = None,
) -> Any:
    sweep = Sweep.of(fit._model, x, hold, newdata)
    values, positions = sweep.variable.grid()
    table = fit._model.parameters(sweep.frame(values))
    several = "family" in table and table["family"].dtype.kind == "O"
    families = table.pop("family").to_numpy() if several else np.full(len(table), "")
    table = table.dropna(axis=1, how="all")
    names = list(table) if which is None else [which] if np.ndim(which) == 0 else list(which)
    for name in names:
        check_choice("which", name, list(table))
    if not 0 < len(names) <= MOST_PANELS:
        raise InputError(
            f"A plot has room for 1 to {MOST_PANELS} parameters, not {len(names)}.\n"
            f'Choose some, as in which=["{table.columns[0]}"].'
        )
    axes, across = canvas.panels(ax, len(names)), sweep.variable.scale()
    used = list(dict.fromkeys(families))
    for panel, name in zip(axes, names, strict=True):
        by_family = {each: np.where(families == each, table[name], np.nan) for each in used}
        label = f"probability of {name}" if fit._model.measure.levels else name
        lines = curves.parameter(panel, across, positions, label, by_family)
    if several:
        canvas.legend(axes, lines, used)
    return canvas.finish(axes, [sweep.note])
