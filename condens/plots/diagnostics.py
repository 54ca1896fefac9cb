"""The PIT histogram, and Q-Q and worm plots of quantile residuals, on rows that a fit did not see.

Each has a pointwise 95% band of what a right model would give. Under right or left censoring they
show the Kaplan-Meier estimate, since residuals drawn from the model would agree with it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special, stats

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.evaluation.censored import censoring_of
from condens.evaluation.groups import group_values, groups
from condens.evaluation.residuals import residuals
from condens.metrics.follow_up import FollowUp, Spells
from condens.metrics.pit import IMPOSSIBLE, independent_rows, pit_ranges
from condens.metrics.pit_shares import NEGLIGIBLE, Shares, pit_shares
from condens.models.base import Model
from condens.plots import reliability
from condens.plots.data.notes import judged_on_note
from condens.plots.drawing.captions import finish
from condens.plots.drawing.panels import panels, set_title
from condens.plots.drawing.style import BAND_LEVELS, BLUE, GREY, PALE, RED
from condens.prediction.predictions import Predictions
from condens.resampling import Resampling

MOST_PANELS = 36
MOST_PANELS_IN_A_ROW = 4
FEWEST_BINS = 5
MOST_BINS = 20
BAND_POINTS = 200
# Of more residuals than this, only so many are drawn for each unit of the normal quantile.
MOST_POINTS = 2000
POINTS_A_UNIT = 250


@dataclass(frozen=True)
class GroupResiduals:
    """Some rows' quantile residuals `z`, which are infinite outside the support."""

    z: Vector
    resampling: Resampling

    @property
    def independent_rows(self) -> float:
        pit = special.ndtr(self.z)
        return independent_rows(np.column_stack([pit, pit]), self.resampling)

    def histogram(self, edges: Vector) -> tuple[Vector, Vector]:
        """The share of the PIT in each bin, and how many independent rows would be as precise."""
        weights = self.resampling.weights
        totals, _ = np.histogram(special.ndtr(self.z), edges, weights=weights)
        return totals / weights.sum(), np.full(len(totals), self.independent_rows)

    def ranked(self) -> tuple[Vector, Vector]:
        """The residuals in increasing order, and the share of the rows below each one's middle."""
        order = np.argsort(self.z)
        weights = self.resampling.weights[order]
        return self.z[order], (weights.cumsum() - weights / 2) / weights.sum()

    def rows_at(self, levels: Vector) -> Vector:
        """How many independent rows would give the share below each level as precisely."""
        return np.full(len(levels), self.independent_rows)


@dataclass(frozen=True)
class CensoredResiduals(GroupResiduals):
    """Residuals of which only the `exact` count. The others' `z` is where they were censored."""

    exact: Vector
    censoring: str

    @property
    def _sign(self) -> int:
        return -1 if self.censoring == "left" else 1

    @cached_property
    def _ranges(self) -> Matrix:
        pit = special.ndtr(self.z)
        far_end = np.where(self.exact, pit, float(self.censoring == "right"))
        return np.sort(np.column_stack([pit, far_end]), axis=1)

    def _shares(self, levels: Vector) -> Shares:
        return pit_shares(self._ranges, self.resampling, levels, self.censoring)

    def histogram(self, edges: Vector) -> tuple[Vector, Vector]:
        """A bin from a to b has the variance (b - a)**2 V(a) + (1 - b)**2 (V(b) - V(a)).

        V(p) is Greenwood's sum, the variance of the share below p divided by (1 - p)**2.
        """
        shares = self._shares(edges[1:-1])
        in_bins = np.diff(shares.below, prepend=0, append=1)
        # The bins are even, so those of left censoring need only be reversed.
        p, rows, width = edges[1:-1], shares.rows[:: self._sign], edges[1]
        sums = np.append(0, p / (1 - p) / np.maximum(rows, NEGLIGIBLE))
        variances = width**2 * sums + np.append((1 - p) ** 2 * np.diff(sums), 0)
        rows = np.divide(
            width * (1 - width), variances, out=np.ones(len(sums)), where=variances > 0
        )
        return in_bins, rows[:: self._sign]

    def ranked(self) -> tuple[Vector, Vector]:
        times = np.clip(self._sign * self.z, -IMPOSSIBLE, IMPOSSIBLE)
        spells = Spells(np.full(len(times), -np.inf), times, self.exact)
        masses = FollowUp("right", spells, self.resampling.weights, -np.inf).masses
        order = np.flatnonzero(self.exact)[np.argsort(self.z[self.exact])]
        hidden_below = max(1 - masses.sum(), 0) if self.censoring == "left" else 0
        return self.z[order], hidden_below + masses[order].cumsum() - masses[order] / 2

    def rows_at(self, levels: Vector) -> Vector:
        shares = self._shares(levels)
        return np.where(np.isnan(shares.below), np.nan, shares.rows)


View = Callable[[Axes, GroupResiduals], None]


def _plot(
    views: Sequence[View],
    model: Model,
    *,
    newdata: Any = None,
    by: Any = None,
    margin: str | int | None = None,
    weights: Any = None,
    seed: int = 0,
    ax: Any = None,
) -> Any:
    """Draw these views of each group's residuals, or a factor's reliability diagrams."""
    if model.measure.levels and len(views) == 1:
        raise InputError('A factor has no residuals. Use kind="diagnostics".')
    predictions = Predictions.to_judge(model, newdata, margin=margin, weights=weights)
    masks = _group_masks(predictions, by, training=newdata is None)
    notes = [judged_on_note(model, newdata)]
    if model.measure.levels:
        return finish(_draw_levels(ax, predictions, masks), [*notes, reliability.NOTE])

    z = residuals(model, newdata, margin=margin, seed=seed).to_numpy()
    z = z.reshape(len(z), -1)
    z = np.where(np.abs(z) == IMPOSSIBLE, np.copysign(np.inf, z), z)
    axes = _draw_views(ax, views, predictions, _by_group(predictions, z, masks), list(masks))
    notes.append("Grey: the pointwise 95% band of a right model.")
    if censoring_of(predictions) == "interval":
        notes.append(
            "Censored rows are drawn from the fit within their intervals, which flatters it. "
            "calibration() allows for that."
        )
    elif censoring_of(predictions):
        notes.append("Kaplan-Meier estimates, as far as censoring allows.")
    if any(column.has_point_masses for column in predictions.measure.columns):
        notes.append("Residuals on a point mass are randomised.")
    if np.isinf(z).any() and (_draw_qq in views or _draw_worm in views):
        notes.append("Triangles are rows to which the fit gave density 0.")
    return finish(axes, notes)


def _group_masks(predictions: Predictions, by: Any, training: bool) -> dict[str, Vector]:
    """The label of each group that has rows to count, and those rows."""
    counted = predictions.counted()
    if by is None:
        return {"": counted}
    values = group_values(predictions.frame, by, training=training)
    masks = {f"{values.name or 'group'}: {label}": rows for label, rows in groups(values).items()}
    return {label: rows & counted for label, rows in masks.items() if (rows & counted).any()}


def _titled_panels(ax: Any, names: Sequence[str], labels: Sequence[str], each: int) -> list[Axes]:
    """`each` panels for every response and group: a row of them if it fits, or else a grid."""
    titles = [", ".join(filter(None, [name, label])) for name in names for label in labels]
    count = len(titles) * each
    if count > MOST_PANELS:
        raise InputError(
            f"This needs {count} panels, and a plot has room for {MOST_PANELS}.\n"
            "Use fewer groups in by=, or read calibration() instead."
        )
    axes = panels(ax, count, columns=each if 1 < each <= MOST_PANELS_IN_A_ROW else None)
    for title, panel in zip(titles, axes[::each], strict=True):
        set_title(panel, title)
    return axes


def _draw_levels(ax: Any, predictions: Predictions, masks: dict[str, Vector]) -> list[Axes]:
    """Draw a reliability diagram for each group and each level of a factor."""
    frame = predictions.frame
    levels = frame.design.response.levels
    codes = np.arange(len(levels))
    probabilities = predictions.collect(lambda part, _: part.pdf(codes[:, None]).T, len(levels))
    # Of two levels, one is the mirror image of the other.
    shown = codes[1:] if len(levels) == 2 else codes
    axes = _titled_panels(ax, predictions.names, list(masks), len(shown))
    pairs = [(rows, code) for rows in masks.values() for code in shown]
    for panel, (rows, code) in zip(axes, pairs, strict=True):
        occurred = frame.observations.y[rows] == code
        resampling = frame.resampling.take(rows)
        reliability.draw(panel, levels[code], probabilities[rows, code], occurred, resampling)
    return axes


def _by_group(
    predictions: Predictions, z: Matrix, masks: dict[str, Vector]
) -> list[GroupResiduals]:
    """The residuals in each column of `z`, in each group."""
    resampling, censoring = predictions.resampling, censoring_of(predictions)
    if censoring in ("right", "left"):
        exact = predictions.observations.is_exact
        least, greatest = predictions.by_row(pit_ranges, shape=(2,)).T
        known = np.where(exact, z[:, 0], special.ndtri(least if censoring == "right" else greatest))
        return [
            CensoredResiduals(known[rows], resampling.take(rows), exact[rows], censoring)
            for rows in masks.values()
        ]
    return [
        GroupResiduals(column[rows], resampling.take(rows))
        for column in z.T
        for rows in masks.values()
    ]


def _draw_views(
    ax: Any,
    views: Sequence[View],
    predictions: Predictions,
    parts: list[GroupResiduals],
    labels: list[str],
) -> list[Axes]:
    """Draw each view of each part. A view's panels share their y limits."""
    axes = _titled_panels(ax, predictions.names, labels, len(views))
    for k, view in enumerate(views):
        alike = axes[k :: len(views)]
        for panel, part in zip(alike, parts, strict=True):
            view(panel, part)
        limits = np.array([panel.get_ylim() for panel in alike])
        for panel in alike:
            panel.set_ylim(limits.min(), limits.max())
    return axes


def _draw_pit(ax: Axes, group: GroupResiduals) -> None:
    bins = int(np.clip(np.sqrt(group.independent_rows) / 2, FEWEST_BINS, MOST_BINS))
    edges = np.linspace(0, 1, bins + 1)
    shares, effective_rows = group.histogram(edges)
    heights = shares * bins
    n = np.where(np.isnan(shares), np.nan, np.maximum(np.rint(effective_rows), 1))
    low, high = stats.binom.ppf(BAND_LEVELS, n, 1 / bins) * bins / n
    if (n == n[0]).all():
        ax.axhspan(low[0], high[0], color=PALE, linewidth=0)
    else:
        ax.fill_between(
            edges.repeat(2)[1:-1], low.repeat(2), high.repeat(2), color=PALE, linewidth=0
        )
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.stairs(heights, edges, fill=True, color=BLUE, alpha=0.2)
    ax.stairs(heights, edges, color=BLUE, linewidth=1.3)
    ax.set(xlim=(0, 1), ylim=(0, 1.1 * np.nanmax([1, *high, *heights])))
    ax.set(xlabel="probability integral transform", ylabel="density")


def _draw_qq(ax: Axes, group: GroupResiduals) -> None:
    _draw_against_normal(ax, group, slope=0)
    ax.set_ylabel("quantile residual")


def _draw_worm(ax: Axes, group: GroupResiduals) -> None:
    """The Q-Q plot less its diagonal (van Buuren and Fredriks, 2001)."""
    _draw_against_normal(ax, group, slope=1)
    reach = np.abs(ax.get_ylim()).max()
    ax.set(ylabel="residual \N{MINUS SIGN} normal quantile", ylim=(-reach, reach))


def _draw_against_normal(ax: Axes, group: GroupResiduals, slope: int) -> None:
    """Plot the sorted residuals, less `slope` times the normal quantile, against that quantile."""
    z, below = group.ranked()
    expected = special.ndtri(below)

    along = np.linspace(expected.min(initial=-1), expected.max(initial=1), BAND_POINTS)
    low, high = _normal_band(along, group.rows_at(special.ndtr(along))) - slope * along
    ax.fill_between(along, low, high, color=PALE, linewidth=0)
    ax.plot(along, (1 - slope) * along, color=GREY, linewidth=0.8)

    shown = np.isfinite(z)
    if len(z) > MOST_POINTS:
        # This drops points that the eye could not tell apart, and keeps the sparse tails.
        shown &= np.diff(np.floor(expected * POINTS_A_UNIT), prepend=-np.inf) > 0
    size = 2.5 if len(z) > 200 else 4
    ax.plot(expected[shown], (z - slope * expected)[shown], "o", color=BLUE, ms=size, mew=0)
    _mark_on_edge(ax, expected[z == -np.inf], height=0, marker="v")
    _mark_on_edge(ax, expected[z == np.inf], height=1, marker="^")
    ax.set_xlabel("normal quantile")


def _normal_band(expected: Vector, n: Vector) -> Matrix:
    """The band of the order statistics of n standard normals that are expected at these values.

    The k-th of n uniforms is Beta(k, n + 1 - k), and here ``k = n * Phi(expected) + 1/2``.
    """
    k = special.ndtr(expected) * n + 0.5
    return special.ndtri(stats.beta.ppf(BAND_LEVELS, k, n + 1 - k))


def _mark_on_edge(ax: Axes, x: Vector, height: float, marker: str) -> None:
    """Mark points on the bottom edge of the panel, at height 0, or on the top, at 1."""
    if len(x):
        edge: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(x, np.full(len(x), height), marker, color=RED, ms=5, **edge)


plot = partial(_plot, [_draw_pit, _draw_qq, _draw_worm])
plot_pit = partial(_plot, [_draw_pit])
plot_qq = partial(_plot, [_draw_qq])
plot_worm = partial(_plot, [_draw_worm])
