"""The kinds of plot."""

import inspect
from collections.abc import Callable
from typing import Any

from condens.errors import InputError, check_choice, suggestion
from condens.models.cadet.tree import Cadet
from condens.models.fit import Fit
from condens.models.model import Model
from condens.models.plotting import (
    along,
    density,
    diagnostics,
    importance,
    joint,
    tree,
    unexplained,
)

# A kind is a function of the fit, whose keyword arguments, `ax` among them, are its options.
KINDS: dict[str, Callable[..., Any]] = {
    "tree": tree.tree,
    "quantiles": along.quantiles,
    "density": density.density,
    "heatmap": along.heatmap,
    "parameters": along.parameters,
    "diagnostics": diagnostics.diagnostics,
    "pit": diagnostics.pit,
    "qq": diagnostics.qq,
    "worm": diagnostics.worm,
    "pruning": tree.pruning,
    "importance": importance.importance,
    "contour": joint.contour,
    "simplex": joint.simplex,
    "unexplained": unexplained.unexplained,
}


def plot(fit: Fit, kind: str | None = None, **options: Any) -> Any:
    """Draw a fit.

    Parameters
    ----------
    kind
        "tree", "quantiles", "density", "heatmap", "diagnostics", "pit", "qq", "worm", "pruning",
        "importance", "parameters", "contour", "simplex" or "unexplained".
    **options
        `ax`, and the kind's own, which docs/plots.md lists.

    Returns
    -------
    matplotlib Axes, or the Figure if there are several panels
        Its `figure` attribute is the figure in both cases.
    """
    kind = default_kind(fit._model) if kind is None else kind
    check_choice("kind", kind, KINDS)
    known = list(inspect.signature(KINDS[kind]).parameters)[1:]
    for name in options:
        if name not in known:
            raise InputError(
                f'The "{kind}" plot does not take {name}=.{suggestion(name, known)}\n'
                f"It takes {', '.join(known)}."
            )
    return KINDS[kind](fit, **options)


def default_kind(model: Model) -> str:
    if isinstance(model, Cadet):
        return "tree"
    if joint.is_triangle(model.measure):
        return "simplex"
    if len(model.measure.margins) == 2 and joint.has_contours(model.measure):
        return "contour"
    if not model.design.predictors:
        return "density"
    measures = model.measure.margins or (model.measure,)
    return "heatmap" if any(each.levels or each.period for each in measures) else "quantiles"
