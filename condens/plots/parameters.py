"""The fitted parameters against one predictor."""

from typing import Any

import numpy as np

from condens.errors import InputError, check_choice
from condens.models.base import Model
from condens.plots.data.sweep import Sweep
from condens.plots.drawing.captions import finish, legend
from condens.plots.drawing.curves import draw_curve
from condens.plots.drawing.panels import panels
from condens.plots.drawing.style import line_style
from condens.plots.drawing.text import literal

MOST_PANELS = 12


def plot(
    model: Model,
    *,
    x: str | None = None,
    which: Any = None,
    hold: Any = None,
    newdata: Any = None,
    ax: Any = None,
) -> Any:
    sweep = Sweep.of(model, x, hold, newdata)
    grid, positions = sweep.grid()
    table = model.parameters(grid)
    # A factor may have a level called "family", whose column then holds numbers.
    names_families = "family" in table and table["family"].dtype.kind == "O"
    row_families = table.pop("family").to_numpy() if names_families else np.full(len(table), "")
    families = list(dict.fromkeys(row_families))
    names = _chosen_parameters(which, list(table.dropna(axis=1, how="all")))

    x_scale = sweep.variable.scale()
    axes = panels(ax, len(names))
    for panel, name in zip(axes, names, strict=True):
        lines = []
        for k, family in enumerate(families):
            values = np.where(row_families == family, table[name], np.nan)
            lines.append(draw_curve(panel, x_scale, positions, values, **line_style(k)))
        x_scale.apply(panel, "x", pad=0.02)
        panel.set_ylabel(
            literal(f"probability of {name}" if name in model.design.response.levels else name)
        )
    if names_families:
        legend(axes, lines, families)
    return finish(axes, [sweep.note])


def _chosen_parameters(which: Any, known: list[str]) -> list[str]:
    if which is None:
        names = known
    elif np.ndim(which) == 0:
        names = [which]
    else:
        names = list(which)
    for name in names:
        check_choice("which", name, known)
    if not 0 < len(names) <= MOST_PANELS:
        raise InputError(
            f"A plot has room for 1 to {MOST_PANELS} parameters, not {len(names)}.\n"
            f'Choose some, as in which=["{known[0]}"].'
        )
    return names
