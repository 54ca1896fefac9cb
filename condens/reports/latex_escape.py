"""Any text as LaTeX that pdflatex sets with no package."""

import re
import unicodedata

from condens.reports.cells import one_line

# LaTeX's commands for the Greek letters that differ from Latin ones.
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)


def _greek_letter(command: str) -> str:
    case = "SMALL" if command.islower() else "CAPITAL"
    name = command.upper().replace("LAMBDA", "LAMDA")  # as Unicode spells it
    return unicodedata.lookup(f"GREEK {case} LETTER {name}")


SYMBOLS = {
    **{_greek_letter(command): f"$\\{command}$" for command in GREEK.split()},
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"{{{char}}}" for char in "[]*-"},  # or they join a ligature, or the \\ before them
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "Œ": r"\OE{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "£": r"\pounds{}",
    "€": r"\texteuro{}",
    "°": r"$^\circ$",
    "²": "$^2$",
    "³": "$^3$",
    "±": r"$\pm$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≠": r"$\ne$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{NO-BREAK SPACE}": "~",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}
ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}

SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}
# The same characters in a user's code or level stay as typed, since those are matched first.
COMPARISON = re.compile(
    r"""
    "[^"]*" | `[^`]*`               # quoted code or a quoted name
    | \w\( (?:[^()]|\([^()]*\))* \) # a call, such as I(x >= 3)
    | (?<![=,]\ ) (?<!\S) [<>!]= (?!\S)  # a sign, unless it starts a level, as in "age = <= 5"
    """,
    re.VERBOSE,
)


def escape(text: str) -> str:
    text = COMPARISON.sub(lambda match: SIGNS.get(match[0], match[0]), one_line(text))
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(char: str) -> str:
    if char in SYMBOLS or char.isascii():
        return SYMBOLS.get(char, char)
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{base}}}"
    # pdflatex stops at a character that its fonts lack.
    return f"{{[U+{ord(char):04X}]}}"
