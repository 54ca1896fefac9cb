"""Fitted state to JSON and arrays. `decode` is its inverse, and docs/format.md its description."""

import hashlib
import io
import json
import math
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError
from condens.families import Family
from condens.families.registry import REGISTRY, is_built_in
from condens.formula.scope import Bindings
from condens.state import STORED, field_values
from condens.storage.records import CONTENT, Parts
from condens.storage.tables import pack_table


def encode(root: Any) -> Parts:
    encoder = _Encoder()
    encoder.value(root, "fit")
    return {CONTENT: json.dumps(encoder.objects, allow_nan=False).encode(), **encoder.parts}


class _Encoder:
    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []  # each after the objects that it refers to
        self.parts: Parts = {}
        self._tags = {cls: tag for tag, cls in STORED.items()}
        self._positions: dict[int, int] = {}
        self._names: dict[bytes, str] = {}

    def value(self, value: Any, where: str) -> Any:
        """Encode one value; `where` is the field or option that holds it."""
        if isinstance(value, np.number | np.bool_):
            return {"scalar": [value.dtype.name, self.value(value.item(), where)]}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, str | int | float | None):
            return value
        if type(value) in self._tags:
            return {"object": self._object(value)}
        if isinstance(value, tuple | range):
            return [self.value(each, where) for each in value]
        if isinstance(value, list):
            return {"list": self.value(tuple(value), where)}
        if isinstance(value, dict):
            pairs = [[self.value(k, where), self.value(v, str(k))] for k, v in value.items()]
            return {"dict": pairs}
        if isinstance(value, bytes):
            return {"bytes": self._part(value, "bin")}
        if isinstance(value, np.ndarray | pd.Series | pd.Index | pd.Categorical):
            return self._array(np.asarray(value), where)
        if isinstance(value, pd.DataFrame):
            return {"table": self.value(pack_table(value), where)}
        if isinstance(value, Family):
            registered = REGISTRY.get(value.name, type(value))
            if registered is not type(value) and is_built_in(registered):
                raise InputError(
                    f'{type(value).__name__} has the name of the built-in family "{value.name}", '
                    "and would be loaded as that.\nGive it a name of its own, and register it."
                )
            return {"family": [value.name, self.value(value.options(), where)]}
        if isinstance(value, type) and issubclass(value, Family):
            return self.value(value(), where)
        if name := _scipy_name(value):
            return {"scipy": self.value((name, value.args, value.kwds), where)}
        raise InputError(
            f"This fit cannot be saved: its {where}= is a {type(value).__name__}, and a saved file "
            "holds no code.\nUse pickle.dump() instead, and load only pickles that you trust."
        )

    def _object(self, value: Any) -> int:
        if id(value) not in self._positions:
            fields = field_values(value)
            if isinstance(value, Bindings):
                fields["functions"] = tuple(value.functions)
            encoded = {name: self.value(each, name) for name, each in fields.items()}
            self._positions[id(value)] = len(self.objects)
            self.objects.append({"class": self._tags[type(value)], "fields": encoded})
        return self._positions[id(value)]

    def _array(self, array: np.ndarray, where: str) -> Any:
        if array.dtype.hasobject:
            return {"labels": self.value(pack_table(pd.DataFrame({"labels": array})), where)}
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        return {"array": self._part(buffer.getvalue(), "npy")}

    def _part(self, content: bytes, suffix: str) -> str:
        """Store equal contents once: a frame's columns repeat its table's."""
        digest = hashlib.sha256(content).digest()
        name = self._names.setdefault(digest, f"data/{len(self._names)}.{suffix}")
        self.parts.setdefault(name, content)
        return name


def _scipy_name(value: Any) -> str | None:
    """The name of a frozen distribution, if it is one of scipy's own."""
    from scipy import stats

    name = getattr(getattr(value, "dist", None), "name", None)
    own = getattr(stats, name, None) if isinstance(name, str) else None
    known = isinstance(own, stats.rv_continuous | stats.rv_discrete)
    return name if known and type(own) is type(value.dist) else None
