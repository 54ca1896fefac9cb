"""Text that is safe to draw, and that fits."""

import re
import textwrap

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from condens.plots.drawing.style import POINTS_AN_INCH, SMALL_FONT

_MEASURER = TextToPath()


def literal(text: object) -> str:
    """Keep matplotlib from reading a user's name as mathematics."""
    return str(text).replace("$", r"\$")


def wrapped(text: str, width: int) -> str:
    """Break lines between words, but not around the operator of a comparison."""
    joined = re.sub(r" (=|!=|<|<=|>|>=) ", "\0\\1\0", text)
    lines = textwrap.fill(joined, width, break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def text_width(text: str, size: float = SMALL_FONT) -> float:
    """The width of the longest line, in inches."""
    font = FontProperties(size=size)
    widths = []
    for line in text.split("\n"):
        width, _, _ = _MEASURER.get_text_width_height_descent(line, font, ismath=False)
        widths.append(width)
    return max(widths) / POINTS_AN_INCH
