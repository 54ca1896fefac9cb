"""A file's records to fitted state. A file can name only stored classes and known functions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from condens.errors import InputError
from condens.formula import Design, Frame
from condens.formula.functions import BUILT_IN
from condens.formula.scope import Bindings
from condens.formula.syntax import parse_formula
from condens.state import STORED, saved_fields
from condens.storage.migrations import upgrade
from condens.storage.records import Parts, Record, map_records, read_records

ROWS_TO_REPLAY = 200

Functions = Mapping[str, Callable[..., Any]]


def decode(parts: Parts, version: int, functions: Functions) -> Any:
    """Build the object that a file of the format `version` holds."""
    root = read_records(parts)
    upgrade(root, version)
    built: dict[Record, Any] = {}
    for record in root.walk():
        built[record] = _build(record.tag, map_records(built.__getitem__, record.fields), functions)
    return built[root]


def _build(tag: str, fields: dict[str, Any], functions: Functions) -> Any:
    if tag not in STORED:
        raise InputError(f'The file holds a "{tag}", unknown to this release. Upgrade condens.')
    cls = STORED[tag]
    # A default must not stand in for a field: it may not be what the file's release did.
    if differing := fields.keys() ^ {field.name for field in saved_fields(cls)}:
        raise TypeError(f"its {tag} differs in the fields {', '.join(sorted(differing))}")
    if cls is Bindings:
        fields["functions"] = _supplied(fields["functions"], functions)
    built = cls(**fields)
    if isinstance(built, Design):
        _check_calls(built)
    if isinstance(built, Frame) and built.design.bindings.functions:
        _check_replay(built)
    return built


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
    allowed = {*BUILT_IN, *design.bindings.functions, "cbind", "offset", "Surv"}
    sides = filter(None, (*parse_formula(design.formula), *parse_formula(design.written_out())))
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
    again = Frame.of(saved.design, saved.table, response=True)
    for old, new in zip(
        (saved.matrix(), saved.observations.y, saved.observations.given_exposure),
        (again.matrix(), again.observations.y, again.observations.given_exposure),
        strict=True,
    ):
        if old is not None and new is not None and not np.allclose(old, new, 1e-9, 0, True):
            raise InputError(
                "The functions passed to load() do not give the values that they gave in "
                f"training.\nPass the same {', '.join(frame.design.bindings.functions)} as then."
            )
