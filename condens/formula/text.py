"""Text columns that are not the factors they seem: misread numbers, dates and ids."""

import re
from collections import defaultdict

import pandas as pd

from condens.errors import InputError, warn

MAX_LEVELS = 10_000
FEW_LEVELS = 20  # up to this many whole numbers written as text are taken to be codes

PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_SIGN = r"[-+\u2212\u2013(]?"
_UNIT = r"(?:[$€£¥%]|[A-Z]{3}(?= )|(?<= )[A-Z]{3})?"
_ANY_NUMBER = re.compile(
    rf"['=\"]*{_SIGN}\s*{_UNIT}\s*{_SIGN}[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?{_UNIT}[-)\"]?"
)
_MEASUREMENT = re.compile(r"[-+]?\d+([.,]\d+)?\s*[^\W\d]{0,3}[°/]?[^\W\d]{1,5}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\w{{3,9}},? )?(\d{{1,4}}([-/.]) ?\d{{1,2}}\3 ?\d{{1,4}}"
    rf"|\d\d?(st|nd|rd|th)?[-. ]*{_MONTH}[-, ]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}})([T, ].*)?",
    re.IGNORECASE,
)
_MISSING = re.compile(r"[-\u2013\u2014.?*]*|n\.?/?a\.?|nan|null|none|missing|#.+", re.IGNORECASE)


def check_text(column: pd.Series) -> None:
    """Refuse text that is really numbers or dates. The column is a plain categorical."""
    values = [each.strip() for each in column.cat.categories[:MAX_LEVELS]]
    real = [each for each in values if not _MISSING.fullmatch(each)]
    numbers = [each for each in real if _ANY_NUMBER.fullmatch(each)]
    dates = [each for each in real if _DATE.fullmatch(each)]
    name = column.name
    if 2 * len(dates) > len(real):
        raise InputError(
            f'"{name}" holds dates as text, such as "{dates[0]}".\n'
            f"Convert it with pandas.to_datetime(), giving format=, or write factor({name})."
        )
    if len(real) > FEW_LEVELS and 2 * sum(map(bool, map(_MEASUREMENT.fullmatch, real))) > len(real):
        warn(
            f'"{name}" is read as a factor, but values such as "{real[0]}" look like numbers with '
            f"a unit. Convert it to numbers, or write factor({name}) if it is one."
        )
    if 2 * len(numbers) <= len(real):
        return
    codes = len(values) <= FEW_LEVELS and all(each.isdecimal() for each in numbers)
    if not codes or len(real) < len(values):
        raise InputError(f"{why_text(column)}\nIf it is a factor, write factor({name}).")
    if len(numbers) < len(real):
        other = next(each for each in real if each not in numbers)
        warn(
            f'"{name}" is read as a factor, because it has "{other}" among its numbers. '
            f"Mend that value, or write factor({name}) if it is one."
        )


def why_text(column: pd.Series) -> str:
    """Explain why a column that should be numbers is text, from its first offending value."""
    present = column.dropna()
    odd = present[~present.isin([*filter(PLAIN_NUMBER.fullmatch, column.cat.categories)])]
    culprits = odd if len(odd) else present
    value, bare = culprits.iloc[0], culprits.iloc[0].strip()
    if not len(odd):
        cause = "Convert it with pandas.to_numeric()."
    elif _MISSING.fullmatch(bare):
        cause = f'If that marks a missing value, use read_csv(na_values=["{value}"]).'
    elif _DATE.fullmatch(bare):
        cause = "That looks like a date: convert it with pandas.to_datetime(), giving format=."
    elif re.fullmatch(r"[-+]?\d+(,\d{3})+(\.\d+|,\d{3})", bare):
        cause = 'That looks like a thousands separator: use read_csv(thousands=",").'
    elif re.fullmatch(r"[-+]?[\d.,]*,[\d.]*([eE][-+]?\d+)?", bare):
        cause = (
            'For a decimal comma use read_csv(decimal=","); '
            'for a thousands separator, thousands=",".'
        )
    elif separator := re.fullmatch(r"[-+]?\d+([\s'\u2019.])\d{3}[\d\s'\u2019.,]*", bare):
        cause = f"That looks like a thousands separator: use read_csv(thousands={separator[1]!r})."
    elif bare == column.name:
        cause = "The header seems to be repeated among the rows: drop that row and convert."
    else:
        cause = "Remove any unit, symbol or note, and convert it with pandas.to_numeric()."
    return (
        f'"{column.name}" is text, not numbers: row {culprits.index[0]} has "{value[:60]}".\n'
        f"{cause}"
    )


def check_levels(name: str, levels: tuple[str, ...], n_rows: int, declared: bool) -> None:
    """Refuse an id, unless factor() declared it, and warn of levels that look like one."""
    if not declared and len(levels) >= 10 and len(levels) > 0.75 * n_rows:
        raise InputError(
            f'"{name}" has {len(levels):,} different values in {n_rows:,} rows, such as '
            f'"{levels[0][:60]}", so it looks like an id.\n'
            f'Leave it out, as in "y ~ . - {name}", or write factor({name}) if it is a factor.'
        )
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f'"{name}" has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}.\n'
            "Merge its rare levels, or leave it out."
        )
    alike = defaultdict(list)
    for level in levels:
        alike[level.strip().casefold()].append(f'"{level}"')
    groups = [" and ".join(group) for group in alike.values() if len(group) > 1]
    if groups:
        warn(
            f'"{name}" has levels that differ only by case or outer spaces: {listed(groups)}. '
            "They are kept apart; merge them with .str.strip().str.lower() if they are the same."
        )


def listed(items: list[str], most: int = 5) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
