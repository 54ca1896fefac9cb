"""A file's objects as plain records, which need no class and so can be of any format."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from condens.families.registry import restore
from condens.storage.tables import unpack_table

CONTENT = "fit.json"

Parts = dict[str, bytes]  # an archive's members by name


@dataclass(eq=False)
class Record:
    """A stored object's tag and its fields, in which other stored objects are records too."""

    tag: str
    fields: dict[str, Any]

    def walk(self) -> list[Record]:
        """This record and all inside it: each once, and after those that it refers to."""
        found: dict[Record, None] = {}

        def visit(record: Record) -> None:
            if record not in found:
                map_records(visit, record.fields)
                found[record] = None

        visit(self)
        return list(found)


def map_records(function: Callable[[Record], Any], value: Any) -> Any:
    """Return a value with each record directly inside it replaced by `function` of that record."""
    if isinstance(value, Record):
        return function(value)
    if isinstance(value, tuple | list):
        return type(value)(map_records(function, each) for each in value)
    if isinstance(value, dict):
        return {key: map_records(function, each) for key, each in value.items()}
    return value


def read_records(parts: Parts) -> Record:
    """Return the record of the file's last object, which is the fit."""
    records: list[Record] = []
    for entry in json.loads(parts[CONTENT]):
        fields = {name: _value(each, parts, records) for name, each in entry["fields"].items()}
        records.append(Record(entry["class"], fields))
    return records[-1]


def _value(encoded: Any, parts: Parts, earlier: list[Record]) -> Any:
    if isinstance(encoded, list):
        return tuple(_value(each, parts, earlier) for each in encoded)
    if not isinstance(encoded, dict):
        return encoded
    ((kind, content),) = encoded.items()
    content = _value(content, parts, earlier)
    match kind:
        case "object":
            return earlier[content]
        case "array":
            return np.lib.format.read_array(io.BytesIO(parts[content]), allow_pickle=False)
        case "bytes":
            return parts[content]
        case "dict":
            return dict(content)
        case "list":
            return list(content)
        case "float":
            return float(content)
        case "scalar":
            return np.dtype(content[0]).type(content[1])
        case "table":
            return unpack_table(content)
        case "labels":
            return unpack_table(content)["labels"].to_numpy(object)
        case "family":
            return restore(*content)
        case "scipy":
            return _scipy_distribution(*content)
    raise ValueError(f"{kind} is no kind of value")


def _scipy_distribution(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    from scipy import stats

    found = getattr(stats, name)
    if not isinstance(found, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"{name} is no distribution")
    return found(*arguments, **options)
