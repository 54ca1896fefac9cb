"""The fitted parameters against one predictor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_choice
from condens.models.base import Model
from condens.plots.data.bands import AUTO, BandedCurve, Bands
from condens.plots.data.sweep import Profile, Sweep
from condens.plots.drawing.captions import finish, legend
from condens.plots.drawing.curves import Slot, draw_band, draw_curve, panels_along
from condens.plots.drawing.style import line_style
from condens.plots.drawing.text import literal
from condens.prediction.bootstrap import Bootstrap

MOST_PANELS = 12
OTHER_FAMILIES = "The refits may choose other families, whose parameters do not compare."


class _Curves(NamedTuple):
    """One line in each panel. The estimate is parameters by positions."""

    label: str
    positions: Vector
    estimate: BandedCurve


def plot(
    model: Model,
    *,
    x: str | None = None,
    which: Any = None,
    by: Any = None,
    hold: Any = None,
    newdata: Any = None,
    conf: Any = AUTO,
    bootstrap: Bootstrap | None = None,
    ax: Any = None,
) -> Any:
    bands = Bands.of(model, bootstrap, conf)
    if by is not None:
        check_choice("by", by, model.design.variables)
    sweep = Sweep.of(model, x, hold, newdata, by)
    tables = [model.parameters(profile.rows) for profile in sweep.profiles]
    whole = pd.concat(tables).dropna(axis=1, how="all")
    # A factor may have a level called "family", whose column then holds numbers.
    has_families = "family" in whole and whole["family"].dtype.kind == "O"
    names = _chosen_parameters(which, list(whole.drop(columns="family") if has_families else whole))
    notes = [sweep.note]
    if has_families:
        if bands.are_drawn and conf != AUTO:
            raise InputError(f'{OTHER_FAMILIES}\nUse conf= with kind="mean", or fit one family.')
        if bands.are_drawn:
            notes.append(f"No bands are drawn. {OTHER_FAMILIES}")
        curves = _by_family(sweep.profiles, tables, names)
    else:
        estimates = bands.estimates(
            lambda fit: [fit.parameters(each.rows)[names].to_numpy().T for each in sweep.profiles]
        )
        pairs = zip(sweep.profiles, estimates, strict=True)
        curves = [_Curves(each.label, each.positions, estimate) for each, estimate in pairs]
        notes.append(bands.note())

    x_scale = sweep.scale([table.reindex(columns=names).to_numpy(float)[:, 0] for table in tables])
    slots = len(curves) if by is not None else 1
    axes = panels_along(ax, x_scale, len(names), slots)
    for j, (panel, name) in enumerate(zip(axes, names, strict=True)):
        lines = []
        for k, (_, positions, (values, limits)) in enumerate(curves):
            slot, style = Slot(k % slots, slots), line_style(k)
            if limits is not None:
                draw_band(panel, x_scale, positions, limits[:, j], style["color"], slot)
            lines.append(draw_curve(panel, x_scale, positions, values[j], slot, **style))
        x_scale.apply(panel, x_scale.side, pad=0.02)
        label = f"probability of {name}" if name in model.design.response.levels else name
        panel.set(**{f"{x_scale.other_side}label": literal(label)})
    if has_families or by is not None:
        legend(axes, lines, [each.label for each in curves])
    return finish(axes, notes)


def _by_family(
    profiles: Sequence[Profile], tables: Sequence[pd.DataFrame], names: list[str]
) -> list[_Curves]:
    """Curves for each family in each group, which are missing where another family was chosen."""
    curves = []
    for profile, table in zip(profiles, tables, strict=True):
        values = table.reindex(columns=names).to_numpy(float).T
        for family in table["family"].unique():
            own = BandedCurve(np.where(table["family"] == family, values, np.nan), None)
            label = ", ".join(filter(None, [profile.label, family]))
            curves.append(_Curves(label, profile.positions, own))
    return curves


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
