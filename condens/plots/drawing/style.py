"""Colours, dashes and the size of text."""

from typing import Any

# Okabe and Ito's palette, without its yellow, which is too faint for a line.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.3)), (0, (6, 1.2, 1.2, 1.2)), (0, (1.6, 0.9)))
BLUE, RED = COLOURS[:2]
INK = "#333333"
DARK_GREY = "#555555"
GREY = "#8C8C8C"
PALE = "#D9D9D9"
GRID = "#EEEEEE"

# The curve that some rows give without a model.
ESTIMATE_STYLE: dict[str, Any] = {"color": "#B0B0B0", "linewidth": 2.2}

# The opacity of a band around a curve.
BAND_ALPHA = 0.15

SMALL_FONT = 8.0
POINTS_AN_INCH = 72

# The levels of the two quantiles that bound a grey band, as a column.
BAND_LEVELS = ((0.025,), (0.975,))


def line_style(position: int) -> dict[str, Any]:
    """The colour and dashes of the line at this position among several."""
    return {"color": COLOURS[position % len(COLOURS)], "linestyle": DASHES[position % len(DASHES)]}
