"""Text columns that are not the factors they seem: misread numbers, dates and ids."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from condens.errors import InputError, warn
from condens.formula.dates import formats_of_dates
from condens.formula.parts import parse_parts
from condens.formula.quoting import in_python
from condens.formula.syntax import Node, column_node

MAX_LEVELS = 10_000
FEW_LEVELS = 20  # up to this many whole numbers written as text are taken to be codes
# Text is taken to be an id if it has at least this many levels, and more than this many a row.
ID_LEVELS = 10
ID_LEVELS_A_ROW = 0.75

PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_SIGN = r"[-+\u2212\u2013(]?"
_UNIT = r"(?:[$€£¥%]|[A-Z]{3}(?= )|(?<= )[A-Z]{3})?"
_ANY_NUMBER = re.compile(
    rf"['=\"]*{_SIGN}\s*{_UNIT}\s*{_SIGN}[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?{_UNIT}[-)\"]?"
)
_MEASUREMENT = re.compile(r"[-+]?\d+([.,]\d+)?\s*[^\W\d]{0,3}[°/]?[^\W\d]{1,5}")
_BEYOND_A_LIMIT = re.compile(r"[<>\u2264\u2265]=?\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\w{{3,9}},? )?(\d{{1,4}}([-/.]) ?\d{{1,2}}\3 ?\d{{1,4}}"
    rf"|\d\d?(st|nd|rd|th)?[-. ]*{_MONTH}[-, ]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}})([T, ].*)?",
    re.IGNORECASE,
)
_MISSING = re.compile(r"[-\u2013\u2014.?*]*|n\.?/?a\.?|nan|null|none|missing|#.+", re.IGNORECASE)
# The marks for thousands, if any, and for decimals that a file may use, the simplest first.
_NUMBER_FORMATS = (
    ("", ","),
    (",", "."),
    (".", ","),
    *((thousands, decimal) for thousands in " '\u2019\u00a0\u202f" for decimal in ".,"),
)


def check_text(column: pd.Series, term: Node) -> None:
    """Refuse text that is really numbers or dates. The column is the term's plain categorical."""
    labels = [label.strip() for label in column.cat.categories[:MAX_LEVELS]]
    values = [label for label in labels if not _MISSING.fullmatch(label)]
    otherwise = _as_factor_remedy(term, len(column.cat.categories))
    _check_not_dates(column, values, otherwise)
    _warn_of_units(column.name, values, otherwise)
    _check_not_numbers(column, values, otherwise, marks_missing=len(values) < len(labels))


def _as_factor_remedy(term: Node, n_levels: int) -> str:
    """A last line for a message, unless factor() would be refused too."""
    return f"\nIf it is a factor, write factor({term.text})." if n_levels <= MAX_LEVELS else ""


def _check_not_dates(column: pd.Series, values: list[str], otherwise: str) -> None:
    dates = list(filter(_DATE.fullmatch, values))
    if _is_majority(dates, values):
        remedy = _date_remedy(list(column.cat.categories))
        raise InputError(
            f'"{column.name}" holds dates as text, such as "{dates[0]}".\n{remedy}{otherwise}'
        )


def _date_remedy(texts: list[str]) -> str:
    """Give each format that reads all the texts: two, if day and month could be confused."""
    stripped = [text.strip() for text in texts[:MAX_LEVELS]]
    dates = [text for text in stripped if not _MISSING.fullmatch(text)]
    strip = "" if stripped == texts[:MAX_LEVELS] else ".str.strip()"
    coerce = "" if dates == stripped else ', errors="coerce"'
    calls = [
        f"{strip}.pipe(pandas.to_datetime, format={in_python(each)}{coerce})"
        for each in formats_of_dates(dates)
    ]
    if len(calls) > 1:
        return f"If the day comes first, convert it with {calls[0]}; if the month does, {calls[1]}."
    if calls:
        return f"Convert it with {calls[0]}."
    return "Convert it with pandas.to_datetime(), giving the format= that the dates are in."


def _warn_of_units(name: str, values: list[str], otherwise: str) -> None:
    measurements = list(filter(_MEASUREMENT.fullmatch, values))
    if len(values) > FEW_LEVELS and _is_majority(measurements, values):
        warn(
            f'"{name}" is read as a factor, but values such as "{measurements[0]}" look like '
            f"numbers with a unit. Convert it to numbers.{otherwise}"
        )


def _check_not_numbers(
    column: pd.Series, values: list[str], otherwise: str, marks_missing: bool
) -> None:
    """Allow a few whole numbers as codes, unless a mark such as "?" is what made them text."""
    numbers = list(filter(_ANY_NUMBER.fullmatch, values))
    if not _is_majority(numbers, values):
        return
    are_codes = len(values) <= FEW_LEVELS and all(number.isdecimal() for number in numbers)
    if marks_missing or not are_codes:
        raise InputError(f"{why_text(column)}{otherwise}")
    others = [value for value in values if value not in numbers]
    if others:
        remedy = limit_pointer(others, str(column.name)) or "Mend that value."
        warn(
            f'"{column.name}" is read as a factor, because it has "{others[0]}" among its numbers. '
            f"{remedy}{otherwise}"
        )


def _is_majority(some: list[str], values: list[str]) -> bool:
    return len(some) > len(values) / 2


def why_text(column: pd.Series) -> str:
    """Explain why a column that should be numbers is text, from its first offending value."""
    present = column.dropna()
    numbers = list(filter(PLAIN_NUMBER.fullmatch, column.cat.categories))
    offending = present[~present.isin(numbers)]
    if len(offending):
        shown = offending
        remedy = _remedy(list(offending.unique()), list(present.unique()), str(column.name))
    else:
        shown = present
        remedy = "Convert it with pandas.to_numeric()."
    return (
        f'"{column.name}" is text, not numbers: row {shown.index[0]} has "{shown.iloc[0][:60]}".\n'
        f"{remedy}"
    )


def _remedy(offending: list[str], values: list[str], name: str) -> str:
    """Say how to read a column of these distinct values, of which some are not plain numbers."""
    first = offending[0].strip()
    marks = [value for value in offending if _MISSING.fullmatch(value.strip())]
    numbers = [value.strip() for value in values[:MAX_LEVELS] if value not in marks]
    na_values = [f"na_values=[{', '.join(map(in_python, marks))}]"] if marks else []
    if pointer := limit_pointer(offending, name):
        return pointer
    if len(marks) < len(offending):
        calls = [f"read_csv({', '.join([*each, *na_values])})" for each in _formats_of(numbers)]
        if len(calls) > 1 and any("," in number for number in numbers):
            return f"For a decimal comma use {calls[0]}; for a thousands separator, {calls[1]}."
        if calls:
            return f"To read such numbers, use {calls[0]}."
    if _MISSING.fullmatch(first):
        return f"If that marks a missing value, use read_csv({na_values[0]})."
    if _DATE.fullmatch(first):
        return f"That looks like a date. {_date_remedy(values)}"
    if first == name:
        return "The header seems to be repeated among the rows: drop that row and convert."
    if not any(character.isdigit() for value in numbers for character in value):
        return "A factor cannot be used as a number. Use a column of numbers here."
    return "Remove any unit, symbol or note, and convert it with pandas.to_numeric()."


def limit_pointer(texts: Sequence[str], name: str) -> str:
    """How to read texts such as "<0.5", if there are any."""
    signs = {text.strip()[0] for text in texts if _BEYOND_A_LIMIT.fullmatch(text.strip())}
    if not signs:
        return ""
    below, above = signs & set("<\u2264"), signs & set(">\u2265")
    text = column_node(name).text
    if below and above:
        how = "Give its ends as two columns, with an open end missing"
        call = 'Surv(lower, upper, type="interval2")'
    else:
        how = 'Give the limit as a number, add a column "seen" that is false there'
        call = f'Surv({text}, seen, type="left")' if below else f"Surv({text}, seen)"
    return f"A response beyond a limit is censored. {how},\nand write {call}."


def _formats_of(numbers: list[str]) -> list[list[str]]:
    """Each set of arguments with which read_csv reads all these texts. "1,234" has two."""
    found = []
    for thousands, decimal in _NUMBER_FORMATS:
        first = "[1-9]" if thousands in ".," else r"\d"  # 0,123 has a decimal comma
        whole = rf"(\d*|{first}\d{{0,2}}({re.escape(thousands)}\d{{3}})+)"
        pattern = re.compile(rf"[-+]?{whole}({re.escape(decimal)}\d*)?([eE][-+]?\d+)?")
        is_needed = any(thousands in number for number in numbers)
        if not is_needed or not all(map(pattern.fullmatch, numbers)):
            continue
        arguments = []
        if thousands:
            arguments.append(f"thousands={in_python(thousands)}")
        if decimal != ".":
            arguments.append(f"decimal={in_python(decimal)}")
        if not thousands.isascii():
            arguments.append('engine="python"')  # the default engine takes one byte
        found.append(arguments)
    return found


def check_levels(
    term: Node, levels: tuple[str, ...], n_rows: int, declared: bool, formula: str
) -> None:
    """Refuse an id, unless factor() declared it, and warn of levels that look like one.

    `formula` is that of a predictor, and empty for a response.
    """
    name = term.label
    if not declared and len(levels) >= ID_LEVELS and len(levels) > ID_LEVELS_A_ROW * n_rows:
        raise InputError(
            f'"{name}" has {len(levels):,} different values in {n_rows:,} rows, such as '
            f'"{levels[0][:60]}", so it looks like an id.\n'
            f"{_leaving_out(term, formula)}{_as_factor_remedy(term, len(levels))}"
        )
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f'"{name}" has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}.\n'
            "Merge its rare levels, or leave it out."
        )
    _warn_of_levels_alike(name, levels)


def _leaving_out(term: Node, formula: str) -> str:
    if not formula:
        return "Model another column."
    left, parts = parse_parts(formula)
    if left is None or any(term in part.walk() for part in parts):
        return "Leave it out of the formula."
    less = [f"{part.text} - {term.text}" if part.named("dot") else part.text for part in parts]
    shorter = f"{left.text} ~ {' | '.join(less)}"
    return f"Leave it out, as in {in_python(shorter)}."


def _warn_of_levels_alike(name: str, levels: tuple[str, ...]) -> None:
    alike = defaultdict(list)
    for level in levels:
        alike[unicodedata.normalize("NFKC", level).strip().lower()].append(f'"{level}"')
    groups = [" and ".join(group) for group in alike.values() if len(group) > 1]
    if groups:
        warn(
            f'"{name}" has levels that differ only by case, outer spaces or the encoding of a '
            f"letter: {listed(groups)}. They are kept apart.\n"
            'If they are the same, merge them with .str.normalize("NFKC").str.strip().str.lower()'
        )


def listed(items: list[str], most: int = 5) -> str:
    """Join the first few items, and count the rest."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
