"""The legend above the panels, and the footnote below them.

Each may span several panels, yet belongs to one. So it asks the figure's layout for its height
alone: asking for its width too would push the panels apart.
"""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox, ScaledTranslation

from condens.plots.drawing.panels import size_of
from condens.plots.drawing.style import DARK_GREY, POINTS_AN_INCH, SMALL_FONT
from condens.plots.drawing.text import literal, text_width, wrapped
from condens.plots.drawing.ticks import TickThinner

LINE_INCHES = 1.5 * SMALL_FONT / POINTS_AN_INCH
# The most of the panels' height that a legend or a footnote may take.
LARGEST_FRACTION = 0.4
# In characters.
SHORTEST_LINE = 20
# The width of a legend's entry besides its text.
HANDLE_INCHES = 0.65


def _height_only(box: Bbox, ax: Any) -> Bbox:
    left = ax.get_window_extent().x0
    return Bbox([[left, box.y0], [left + 1, box.y1]])


class Footnote(Annotation):
    def get_tightbbox(self, renderer: Any = None) -> Bbox:
        return _height_only(self.get_window_extent(renderer), self.axes)


class LegendSpace(Artist):
    """An artist that draws nothing, and stands in the layout for a legend while that shows."""

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.set_clip_on(False)
        self._ax = ax

    def get_tightbbox(self, renderer: Any = None) -> Bbox | None:
        shown = self._ax.get_legend()
        if shown is None or not shown.get_visible():
            return None
        return _height_only(shown.get_window_extent(renderer), self._ax)


def legend(
    axes: Sequence[Axes], handles: Sequence[Any], labels: Sequence[str], by_rows: bool = False
) -> None:
    """Put a legend above the panels and their titles, where it can hide no curve."""
    width = size_of(*axes).width
    characters = max(int(16 * width) - 8, SHORTEST_LINE)
    # matplotlib drops a label that starts with an underscore.
    labels = [f" {label}" if label.startswith("_") else label for label in labels]
    labels = [wrapped(literal(label), characters) for label in labels]
    columns = max(1, int(width / (max(map(text_width, labels)) + HANDLE_INCHES)))
    rows = math.ceil(len(labels) / columns)
    _make_room(axes, lines_above=rows + "".join(labels).count("\n"))
    columns = math.ceil(len(labels) / rows)
    if by_rows:
        # matplotlib fills one column after another.
        order = sorted(range(len(labels)), key=lambda k: k % columns)
        handles, labels = [handles[k] for k in order], [labels[k] for k in order]
    first = axes[0]
    titles = [title for ax in axes if (title := ax.get_title("left"))]
    title_lines = max((title.count("\n") + 1.5 for title in titles), default=0)
    above_titles = ScaledTranslation(0, title_lines * LINE_INCHES, first.figure.dpi_scale_trans)
    drawn = first.legend(
        handles,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        bbox_transform=first.transAxes + above_titles,
        ncols=columns,
        frameon=False,
        fontsize=SMALL_FONT,
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.5,
        handlelength=2.6,
    )
    drawn.set_in_layout(False)
    first.add_artist(LegendSpace(first))


def finish(axes: Sequence[Axes], notes: Sequence[str] = ()) -> Any:
    """Keep tick labels apart, write the notes, and return the one Axes or else their figure.

    An empty note is skipped, and a repeated one is written once.
    """
    for ax in axes:
        for each in (ax, *ax.child_axes):
            each.add_artist(TickThinner(each))
    text = " ".join(dict.fromkeys(note for note in notes if note))
    if text:
        _footnote(axes, text)
    return axes[0] if len(axes) == 1 else axes[0].figure


def _footnote(axes: Sequence[Axes], text: str) -> None:
    lowest = _lowest_with_axis(axes)
    leftmost = min(axes, key=lambda ax: ax.get_window_extent().x0)
    characters = int(0.98 * len(text) * size_of(*axes).width / text_width(text))
    note = Footnote(
        literal(wrapped(text, max(characters, SHORTEST_LINE))),
        (0, 0),
        xytext=(0, -7),
        xycoords=(leftmost.transAxes, lowest.xaxis.label),
        textcoords="offset points",
        va="top",
        fontsize=SMALL_FONT,
        color=DARK_GREY,
        annotation_clip=False,
        clip_on=False,
    )
    lowest.add_artist(note)
    _make_room(axes, lines_below=note.get_text().count("\n") + 2)


def _lowest_with_axis(axes: Sequence[Axes]) -> Axes:
    """The panel whose x label a footnote hangs from: the first of the bottom row to draw one."""

    def bottom_then_left(ax: Axes) -> tuple[int, float]:
        box = ax.get_window_extent()
        return round(box.y0), box.x0

    # `axison` is undocumented, but nothing else tells whether set_axis_off() was called.
    return min([ax for ax in axes if ax.axison] or axes, key=bottom_then_left)


def _make_room(axes: Sequence[Axes], lines_below: int = 0, lines_above: int = 0) -> None:
    """Shrink the panels by some lines of text, in a user's figure that would clip those lines."""
    if axes[0].figure.get_layout_engine() is not None:
        return
    lines = lines_below + lines_above
    # Both are fractions of the panels' height.
    line = min(LINE_INCHES / size_of(*axes).height, LARGEST_FRACTION / lines)
    kept = 1 - line * lines
    whole = Bbox.union([ax.get_position() for ax in axes])
    for ax in axes:
        box = ax.get_position()
        bottom = whole.y0 + line * lines_below * whole.height + kept * (box.y0 - whole.y0)
        ax.set_position((box.x0, bottom, box.width, kept * box.height))
        ax.set_in_layout(True)  # set_position turns it off, and tight_layout() would skip the panel
