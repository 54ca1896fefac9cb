"""JSON and arrays to fitted state. A file can name only stored classes and known functions."""

import io
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from condens.errors import InputError
from condens.families.registry import restore
from condens.formula import Design, Frame
from condens.formula.functions import BUILT_IN
from condens.formula.scope import Bindings
from condens.formula.syntax import parse_formula
from condens.state import STORED
from condens.storage.archive import Parts
from condens.storage.encode import CONTENT
from condens.storage.tables import unpack_table

ROWS_TO_REPLAY = 200

Functions = Mapping[str, Callable[..., Any]]


def decode(parts: Parts, functions: Functions) -> Any:
    """Build each object in turn, and return the last."""
    decoder = _Decoder(parts, functions)
    for entry in json.loads(parts[CONTENT]):
        decoder.add(entry["class"], entry["fields"])
    return decoder.objects[-1]


class _Decoder:
    def __init__(self, parts: Parts, functions: Functions) -> None:
        self.parts, self.functions = parts, functions
        self.objects: list[Any] = []

    def add(self, tag: str, encoded: dict[str, Any]) -> None:
        if tag not in STORED:
            raise InputError(f'The file holds a "{tag}", unknown to this release. Upgrade condens.')
        fields = {name: self.value(each) for name, each in encoded.items()}
        if STORED[tag] is Bindings:
            fields["functions"] = _supplied(fields["functions"], self.functions)
        built = STORED[tag](**fields)
        if isinstance(built, Design):
            _check_calls(built)
        if isinstance(built, Frame) and built.design.bindings.functions:
            _check_replay(built)
        self.objects.append(built)

    def value(self, encoded: Any) -> Any:
        if isinstance(encoded, list):
            return tuple(map(self.value, encoded))
        if not isinstance(encoded, dict):
            return encoded
        ((kind, content),) = encoded.items()
        content = self.value(content)
        match kind:
            case "object":
                return self.objects[content]
            case "array":
                return np.lib.format.read_array(io.BytesIO(self.parts[content]), allow_pickle=False)
            case "bytes":
                return self.parts[content]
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
                return _frozen(*content)
        raise ValueError(f"{kind} is no kind of value")


def _frozen(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    from scipy import stats

    found = getattr(stats, name)
    if not isinstance(found, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"{name} is no distribution")
    return found(*arguments, **options)


def _supplied(names: tuple[str, ...], functions: Functions) -> dict[str, Callable[..., Any]]:
    if absent := [name for name in names if name not in functions]:
        pairs = ", ".join(f'"{name}": {name}' for name in names)
        raise InputError(
            f'The saved formula calls "{absent[0]}", and a saved file holds no code.\n'
            f"If that is your own function, pass it: load(path, functions={{{pairs}}})."
        )
    return {name: functions[name] for name in names}


def _check_calls(design: Design) -> None:
    """Refuse unknown calls, which update() would otherwise look up among the user's names."""
    allowed = {*BUILT_IN, *design.bindings.functions, "cbind", "offset"}
    sides = filter(None, parse_formula(design.formula))
    for node in (*sides, *design.term_nodes, *design.offset_nodes):
        for name in node.named("call"):
            if name not in allowed:
                raise InputError(
                    f'The saved formula calls "{name}", which it did not when it was fitted.\n'
                    "The file was edited; use the original."
                )


def _check_replay(frame: Frame) -> None:
    """Refuse functions that have the right names but give other values."""
    saved = frame.take(slice(None, None, max(1, len(frame) // ROWS_TO_REPLAY)))
    again = saved.design.frame(saved.table, response=True)
    for old, new in zip(
        (saved.matrix(), saved.y, saved.exposure),
        (again.matrix(), again.y, again.exposure),
        strict=True,
    ):
        if old is not None and new is not None and not np.allclose(old, new, 1e-9, 0, True):
            raise InputError(
                "The functions passed to load() do not give the values that they gave in "
                f"training.\nPass the same {', '.join(frame.design.bindings.functions)} as then."
            )
