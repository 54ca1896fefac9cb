"""Text broken into lines between its words."""

import re

# Lines break between the matches of the first of these. A match that is too long for a line is
# divided by the second, and so on.
UNITS = (
    # A comparison with its operands, or a word; either with a leaf's star.
    re.compile(r" *[^ ]+(?: (?:<=|>=|!=|<|>|=) [^ ]+)*(?: \*$)?"),
    re.compile(r" *[^ ]+(?: \*$)?"),
    re.compile(r" *[^ ]+"),
    # The names in a formula that was written with no spaces.
    re.compile(r"[^+*:|~,/(]*[+*:|~,/(]+|.+"),
    # The words of a name.
    re.compile(r"[^_.-]*[_.-]+|.+"),
    re.compile(r"."),
)


def wrap(text: str, width: int) -> list[str]:
    """Break text into lines. A word is divided only if it is longer than a whole line."""
    if len(text) <= width:
        return [text]
    lines = [""]
    for piece in _pieces(text, width):
        if lines[-1] and len(lines[-1]) + len(piece) > width:
            lines.append("")
        lines[-1] += piece if lines[-1] else piece.lstrip(" ")
    return lines


def longest_word(text: str) -> int:
    return max(map(len, text.split(" ")))


def _pieces(text: str, width: int, depth: int = 0) -> list[str]:
    """The largest parts of the text that each fit on a line, with the spaces before them."""
    pieces = []
    for unit in UNITS[depth].findall(text):
        if len(unit.lstrip(" ")) <= width:
            pieces.append(unit)
        else:
            pieces += _pieces(unit, width, depth + 1)
    return pieces
