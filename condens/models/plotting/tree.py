"""The plots that only a single tree has."""

from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.distributions.mixture import Mixture
from condens.errors import InputError
from condens.models.cadet import tree_report, wording
from condens.models.cadet.tree import Cadet
from condens.models.cadet.tree_fit import TreeFit
from condens.models.fit import Fit
from condens.models.plotting.response import Margin, margins
from condens.notation import count
from condens.plots import canvas, selection
from condens.plots import tree as drawing

MOST_LEAVES = 200


def _as_tree(fit: Fit, kind: str) -> TreeFit:
    if not isinstance(fit, TreeFit):
        raise InputError(
            f'kind="{kind}" needs a single tree, and this is a fitted {fit._model.title}.\n'
            "Fit one with cadet(), or leave out kind=."
        )
    return fit


def pruning(fit: Fit, *, ax: Any = None) -> Any:
    fit = _as_tree(fit, "pruning")
    table, model, (panel,) = fit.cp_table(), fit._model, canvas.panels(ax)
    notes = selection.pruning(panel, table, model.tree.is_leaf.sum(), model.design.response.label)
    return canvas.finish([panel], notes)


def tree(
    fit: Fit, *, margin: str | int | None = None, log: bool | None = None, ax: Any = None
) -> Any:
    model = _as_tree(fit, "tree")._model
    leaves, frame = tree_report.leaf_order(model), model.training
    if len(leaves) > MOST_LEAVES:
        raise InputError(
            f"The tree has {len(leaves):,} leaves, and a plot has room for {MOST_LEAVES}.\n"
            'Draw its top with fit.prune(leaves=20).plot(), or use kind="quantiles".'
        )
    routes = np.empty(0) if frame is None else model.route(frame)
    members = [np.flatnonzero(routes == leaf) for leaf in leaves]
    fitted = [_leaf(model, leaf, rows) for leaf, rows in zip(leaves, members, strict=True)]
    columns, notes = [], []
    for column in margins(model, margin, log):
        predicted = column.of(model.leaves.predict(leaves))
        if frame is None or frame.exposure is None:
            column = column.covering_bulk(predicted, 0.02)
        histograms = [
            None
            if frame is None
            else column.histogram(column.observed(frame)[rows], frame.counts[rows])
            for rows in members
        ]
        shapes = [column.shape(column.of(each)) for each in fitted]
        columns.append(drawing.Column(column.scale, shapes, histograms))
        notes += [*_notes(model, column), column.beyond(frame), column.below_zero(predicted)]
    return drawing.draw(_branches(model), columns, notes, ax)


def _leaf(model: Cadet, leaf: int, rows: Vector) -> Distribution:
    """A leaf's distribution. To compare with its rows, it must average over their exposures."""
    frame = model.training
    if frame is None or frame.exposure is None:
        return model.leaves.predict(np.array([leaf]))
    exposure, weights = frame.exposure[rows], frame.counts[rows]
    # Exposures within 0.5% of each other are merged, which bounds the work.
    group = np.unique(np.rint(200 * np.log(exposure)), return_inverse=True)[1]
    totals = np.bincount(group, weights)
    means = np.bincount(group, weights * exposure) / totals
    parts = model.leaves.predict(np.full(len(totals), leaf), means)
    return Mixture(parts, np.arange(len(totals))[None], totals[None] / totals.sum())


def _branches(model: Cadet) -> list[drawing.Branch]:
    nodes, leaves, rules = model.tree, model.leaves, tree_report.rules_of(model)
    place = {node: k for k, node in enumerate(nodes.depth_first())}
    branches = []
    for node in place:
        lines = [f"node {nodes.ids[node]}", f"n = {count(leaves.n[node])}"]
        lines += [leaves.families[leaves.chosen[node]].label] * (len(leaves.families) > 1)
        condition = rules.step(node) if node or len(nodes) == 1 else ""
        caption = "\n".join(lines) if nodes.is_leaf[node] else ""
        branches.append(drawing.Branch(place.get(nodes.parent[node], -1), condition, caption))
    return branches


def _notes(model: Cadet, column: Margin) -> list[str]:
    known, what = model.training is not None, column.unit.replace("probability", "probabilities")
    what = what if column.position is None else "marginal distributions"
    notes = [f"Fitted {what}" + (" over each leaf's rows (grey)." if known else ".")]
    if not column.measure.levels and len(model.tree) > 1:
        notes.append("Each leaf has its own vertical scale.")
    if column.measure.atoms:
        notes.append("A stem is the probability of that exact value.")
    if model.design.offset:
        averaged = "The fit is averaged over the exposures of the leaf's rows."
        notes.append(averaged if known else wording.per_exposure(model.design))
    return notes
