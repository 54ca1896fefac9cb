"""A number that tells one fitted model from another, so that each has random draws of its own."""

import hashlib
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from condens.arrays import Array
from condens.families import Family
from condens.formula import Design, Frame
from condens.models.options import Options
from condens.state import STORED, field_values

# Numbers count to this many digits of the largest in their array, so that rounding errors do not.
DIGITS = 6
# Fields that a fit has or lacks according to how it was saved.
LEFT_OUT = ("training", "saved_grids")


def fingerprint(model: Any) -> int:
    """A digest of the formula and of all that was learned, which saving and loading keep."""
    digest = hashlib.sha256()
    for part in _contents(model):
        digest.update(part)
    return int.from_bytes(digest.digest()[:8])


def _contents(value: Any) -> Iterator[bytes]:
    """Options and bytes, such as a CatBoost model, are left out: they record the workers used."""
    if isinstance(value, Options | Frame):
        return
    if isinstance(value, Design):
        yield repr((value.formula, value.response.names)).encode()
    elif isinstance(value, str):
        yield ascii(value).encode()
    elif isinstance(value, Real | np.ndarray) and np.asarray(value).dtype.kind in "biuf":
        yield _rounded(np.asarray(value))
    elif isinstance(value, Family):
        yield from _contents((value.name, tuple(value.options().values())))
    elif isinstance(value, tuple | list | range):
        for each in value:
            yield from _contents(each)
    elif type(value) in STORED.values():
        for name, each in field_values(value).items():
            if name not in LEFT_OUT:
                yield from _contents(each)


def _rounded(values: Array) -> bytes:
    if values.dtype.kind != "f":
        return values.tobytes()
    finite = values[np.isfinite(values)]
    largest = float(np.abs(finite).max(initial=0)) or 1.0
    digits = np.rint(finite / largest * 10**DIGITS).astype(np.int32)
    return f"{largest:.{DIGITS}g}".encode() + digits.tobytes()
