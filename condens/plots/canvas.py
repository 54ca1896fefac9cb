"""What every figure shares: its panels, colours, text and footnote."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import GridSpec
from matplotlib.legend import Legend
from matplotlib.text import Annotation
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from condens.errors import InputError

# Okabe and Ito's palette, without its yellow, which is too faint for a line.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.3)), (0, (6, 1.2, 1.2, 1.2)), (0, (1.6, 0.9)))
BLUE, RED = COLOURS[:2]
INK, GREY, PALE = "#333333", "#8C8C8C", "#D9D9D9"
SMALL = 8.0
ONE_PANEL, EACH_PANEL = (6.4, 4.4), (3.3, 2.9)


def literal(text: object) -> str:
    """Keep matplotlib from reading a user's name as mathematics."""
    return str(text).replace("$", r"\$")


def wrapped(text: str, width: int) -> str:
    """Break lines between words, but not around the sign of a comparison."""
    joined = re.sub(r" (=|!=|<|<=|>|>=) ", "\0\\1\0", text)
    lines = textwrap.fill(joined, width, break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def inches(text: str, size: float = SMALL) -> float:
    """The width of the longest line of some text."""
    font = FontProperties(size=size)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, False)[0] for line in text.split("\n")) / 72


def extent(axes: Sequence[Axes]) -> tuple[float, float]:
    """The width and height of some panels together, in inches."""
    box, dpi = Bbox.union([ax.bbox for ax in axes]), axes[0].figure.dpi
    return box.width / dpi, box.height / dpi


def panels(
    ax: Any,
    count: int = 1,
    *,
    columns: int | None = None,
    size: tuple[float, float] | None = None,
    widths: Sequence[float] | None = None,
) -> list[Axes]:
    """Return `count` Axes: those of a new figure, the user's own, or their one cut into parts."""
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = math.ceil(count / columns)
    if ax is None:
        import matplotlib.pyplot as plt

        several = (EACH_PANEL[0] * columns + 0.4, EACH_PANEL[1] * rows + 0.4)
        figure = plt.figure(figsize=size or (several if count > 1 else ONE_PANEL))
        figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
        grid = figure.add_gridspec(rows, columns, width_ratios=widths)
        axes = [figure.add_subplot(grid[k]) for k in range(count)]
    else:
        axes = list(np.ravel(np.array(ax, object)))
        if not all(isinstance(each, Axes) for each in axes) or len(axes) not in (1, count):
            many = f", or a list of {count} for this plot's panels" if count > 1 else ""
            raise InputError(f"ax must be one matplotlib Axes{many}, not {ax!r:.60}.")
        if len(axes) < count:
            axes = _divided(axes[0], count, rows, columns, widths)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return axes


def _divided(
    ax: Axes, count: int, rows: int, columns: int, widths: Sequence[float] | None
) -> list[Axes]:
    """Cut up the place of an Axes, which becomes the last panel."""
    place, box = ax.get_subplotspec(), ax.get_position()
    if place is None:
        place = GridSpec(1, 1, None, box.x0, box.y0, box.x1, box.y1)[0]
    laid_out = ax.figure.get_constrained_layout()
    gaps = {} if laid_out else {"wspace": 0.05 if widths else 0.4, "hspace": 0.5}
    grid = place.subgridspec(rows, columns, width_ratios=widths, **gaps)
    ax.set_subplotspec(grid[count - 1])
    return [*(ax.figure.add_subplot(grid[k]) for k in range(count - 1)), ax]


def _heightwise(box: Bbox, ax: Any) -> Bbox:
    """What spans several panels claims height from the layout; width would squeeze them apart."""
    return Bbox([[ax.bbox.x0, box.y0], [ax.bbox.x0 + 1, box.y1]])


class Footnote(Annotation):
    def get_tightbbox(self, renderer: Any = None) -> Bbox:
        return _heightwise(self.get_window_extent(renderer), self.axes)


class Key(Legend):
    def get_tightbbox(self, renderer: Any = None) -> Bbox:
        return _heightwise(self.get_window_extent(renderer), self.axes)


def _make_room(axes: Sequence[Axes], below: float = 0.0, above: float = 0.0) -> None:
    """Shrink the panels by some lines of text, in a user's figure that would clip those lines."""
    if axes[0].figure.figure.get_layout_engine() is not None:
        return
    whole, line = Bbox.union([ax.get_position() for ax in axes]), 1.5 * SMALL / 72
    line = min(line / extent(axes)[1], 0.4 / (below + above))
    kept = 1 - line * (below + above)
    for ax in axes:
        box = ax.get_position()
        bottom = whole.y0 + line * below * whole.height + kept * (box.y0 - whole.y0)
        ax.set_position((box.x0, bottom, box.width, kept * box.height))
        ax.set_in_layout(True)  # set_position turns it off, and tight_layout() would skip the panel


def finish(axes: Sequence[Axes], notes: Sequence[str] = ()) -> Any:
    """Write the notes under the panels, and return the one Axes or else their figure."""
    if text := " ".join(dict.fromkeys(filter(None, notes))):
        lowest = min(axes, key=lambda ax: (not ax.axison, round(ax.bbox.y0), ax.bbox.x0))
        leftmost = min(axes, key=lambda ax: ax.bbox.x0)
        characters = int(0.98 * len(text) * extent(axes)[0] / inches(text))
        note = Footnote(
            literal(wrapped(text, max(characters, 20))),
            (0, 0),
            xytext=(0, -7),
            xycoords=(leftmost.transAxes, lowest.xaxis.label),
            textcoords="offset points",
            va="top",
            fontsize=SMALL,
            color="#555555",
            annotation_clip=False,
            clip_on=False,
        )
        lowest.add_artist(note)
        _make_room(axes, below=note.get_text().count("\n") + 2)
    return axes[0] if len(axes) == 1 else axes[0].figure


def legend(axes: Sequence[Axes], handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Put a legend above the panels, where it can hide no curve."""
    # matplotlib drops a label that starts with an underscore.
    shown = [literal(f" {each}" if each.startswith("_") else each) for each in labels]
    width = extent(axes)[0]
    shown = [wrapped(each, max(int(16 * width) - 8, 20)) for each in shown]
    columns = max(1, int(width / (max(map(inches, shown)) + 0.65)))
    rows = math.ceil(len(shown) / columns)
    _make_room(axes, above=rows + "".join(shown).count("\n"))
    axes[0].legend_ = Key(
        axes[0],
        handles,
        shown,
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        ncols=math.ceil(len(shown) / rows),
        frameon=False,
        fontsize=SMALL,
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.5,
        handlelength=2.6,
    )
