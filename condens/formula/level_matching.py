"""The levels of new data matched to those of training, whatever type they come in."""

import re
import unicodedata

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.formula.columns import as_factor, level_label
from condens.formula.text import PLAIN_NUMBER

Unseen = dict[str, list[str]]  # filled with each column's levels that training never had

_BOOLEAN_AS_NUMBER = {"False": "0", "True": "1"}
_BYTES = re.compile(r"b'(.*)'")
_MIDNIGHT = " 00:00:00"
_INTERVAL = re.compile(r"([\[(])(\S+?)(?:\.0)?, (\S+?)(?:\.0)?([\])])")


def level_positions(column: pd.Series, levels: tuple[str, ...], unseen: Unseen) -> Vector:
    """Return each row's position in `levels`: NaN if it is missing, and -1 if it is unseen."""
    factor = as_factor(column)
    labels = list(factor.cat.categories)
    codes = factor.cat.codes.to_numpy()
    known = {level: position for position, level in enumerate(levels)}
    lookup = [known.get(label, -1 if label.strip() else np.nan) for label in labels]
    if -1 in lookup:
        by_meaning = {_meaning(level): position for level, position in known.items()}
        pairs = zip(labels, lookup, strict=True)
        lookup = [by_meaning.get(_meaning(label), -1) if k == -1 else k for label, k in pairs]
    positions = np.array([*lookup, np.nan])[codes]  # the code of a missing value is -1
    unseen_codes = np.unique(codes[positions < 0])
    if len(unseen_codes):
        unseen[str(column.name)] = [labels[code] for code in unseen_codes]
    return positions


def _meaning(level: str) -> str:
    """One name for all the ways in which a level can be spelled by a change of type."""
    if level in _BOOLEAN_AS_NUMBER:
        return _BOOLEAN_AS_NUMBER[level]
    if PLAIN_NUMBER.fullmatch(level) and level == repr(float(level)):  # so not the code "1.10"
        return _without_widening(float(level))
    if interval := _INTERVAL.fullmatch(level):
        return "{}{}, {}{}".format(*interval.groups())
    if text := _BYTES.fullmatch(level):
        return text[1]
    return unicodedata.normalize("NFC", level).removesuffix(_MIDNIGHT)


def _without_widening(number: float) -> str:
    """Name 0.8999999761581421, which is a float32, as 0.9."""
    with np.errstate(over="ignore"):
        narrow = np.float32(number)
    is_widened = float(narrow) == number and not number.is_integer()
    return level_label(float(str(narrow)) if is_widened else number)
