"""The kinds of plot, and the choice among them."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from condens.errors import InputError, check_choice, suggestion
from condens.models.base import Model
from condens.models.cadet.tree import Cadet
from condens.plots import (
    contour,
    density,
    diagnostics,
    effects,
    heatmap,
    importance,
    mean,
    parameters,
    probabilities,
    pruning,
    quantiles,
    simplex,
    survival,
    tree,
    unexplained,
)
from condens.plots.data.rates import has_rare_counts, is_mostly_zero
from condens.plots.data.regions import has_contours
from condens.prediction.bootstrap import Bootstrap

# A kind is a function of the model, whose keyword arguments, `ax` among them, are its options.
KINDS: dict[str, Callable[..., Any]] = {
    "tree": tree.plot,
    "quantiles": quantiles.plot,
    "mean": mean.plot,
    "probabilities": probabilities.plot,
    "density": density.plot,
    "survival": survival.plot_survival,
    "cdf": survival.plot_cdf,
    "heatmap": heatmap.plot,
    "parameters": parameters.plot,
    "effects": effects.plot,
    "diagnostics": diagnostics.plot,
    "pit": diagnostics.plot_pit,
    "qq": diagnostics.plot_qq,
    "worm": diagnostics.plot_worm,
    "pruning": pruning.plot,
    "importance": importance.plot,
    "contour": contour.plot,
    "simplex": simplex.plot,
    "unexplained": unexplained.plot,
}
# These show all the rows of a Dask DataFrame, or name its sample in their own footnote.
WITHOUT_A_SAMPLE_NOTE = ("pruning", "diagnostics", "pit", "qq", "worm", "importance")


def plot(
    model: Model, kind: str | None = None, bootstrap: Bootstrap | None = None, /, **options: Any
) -> Any:
    """Draw a model.

    Parameters
    ----------
    kind
        One of `KINDS`, or None for `default_kind`.
    bootstrap
        The fit's refits, if it has any. A kind that has a parameter of this name receives them.
    **options
        `ax`, and the kind's own, which docs/plots.md lists.

    Returns
    -------
    matplotlib Axes, or the Figure if there are several panels
        Its `figure` attribute is the figure in both cases.
    """
    if kind is None:
        kind = default_kind(model, options)
    check_choice("kind", kind, KINDS)
    known = _options_of(kind)
    for name in options:
        if name not in known:
            raise InputError(
                f'The "{kind}" plot does not take {name}=.{suggestion(name, known)}\n'
                f"It takes {', '.join(known)}."
            )
    if "bootstrap" in inspect.signature(KINDS[kind]).parameters:
        options["bootstrap"] = bootstrap
    drawn = KINDS[kind](model, **options)
    if model.is_sampled and kind not in WITHOUT_A_SAMPLE_NOTE and options.get("newdata") is None:
        ax = drawn.axes[0] if drawn is drawn.figure else drawn
        ax.set_title(f"Data: {model.sample_label}", loc="right", size="x-small")
    return drawn


def _options_of(kind: str) -> list[str]:
    _, *parameters = inspect.signature(KINDS[kind]).parameters
    return [name for name in parameters if name != "bootstrap"]


def default_kind(model: Model, options: Collection[str] = ()) -> str:
    """The kind that suits the model. Options such as ``at=`` ask for a kind that takes them."""
    measure = model.measure
    if isinstance(model, Cadet):
        return "tree"
    if simplex.fits_in_triangle(measure):
        return "simplex"
    if len(measure.margins) == 2 and has_contours(measure):
        return "contour"
    if model.design.response.censoring:
        return "survival"
    if not model.design.predictors:
        return "density"
    suited = ["quantiles" if quantiles.has_quantile_curves(measure) else "heatmap"]
    if model.design.response.order:
        suited.insert(0, "probabilities")
    elif has_rare_counts(model) or is_mostly_zero(model):
        suited.insert(0, "mean")
    return next((kind for kind in suited if set(options) <= set(_options_of(kind))), suited[0])
