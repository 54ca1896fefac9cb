"""What a saved file leaves unsaid: the classes' fields, and the constants that prediction reads."""

import ast
import inspect
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np

import condens
from condens.families.registry import REGISTRY, is_built_in
from condens.state import STORED, saved_fields
from tests.saved.fits import new_rows, predictions

PACKAGE = Path(condens.__file__).parent
FOLDER = Path(__file__).parent
# These bound memory, and change no result.
UNPINNED = ("_AT_ONCE",)
# A table is summarised by its shape, its mean and this many of its entries.
ENTRIES = 5
# Tables are computed on import, and their last digits depend on the processor.
TOLERANCE = 1e-9


def schema():
    """Each stored class's fields, and each family's options and parameters."""
    families = {}
    for name, cls in REGISTRY.items():
        if is_built_in(cls):
            example = cls("gaussian", "gaussian") if name == "product" else cls()
            families[name] = {"options": [*example.options()], "parameters": [*example.parameters]}
    classes = {
        tag: sorted(field.name for field in saved_fields(cls)) for tag, cls in STORED.items()
    }
    return {"classes": dict(sorted(classes.items())), "families": dict(sorted(families.items()))}


def constants(paths):
    """The numeric constants in every function that runs when these files are loaded and predict.

    It must be a process's first prediction, or cached functions would not be seen.
    """
    ran = set()

    def note(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("condens."):
            ran.add((frame.f_globals["__name__"], frame.f_code.co_firstlineno))

    new = new_rows()
    with warnings.catch_warnings(action="ignore"):
        for path in paths:
            sys.setprofile(note)
            try:
                predictions(condens.load(path), new)
            finally:
                sys.setprofile(None)
    # A leaf's parameters come from its sums by compiled code, which no profiler sees.
    for family in filter(is_built_in, REGISTRY.values()):
        ran |= _with_callees(family.fit)

    found = {}
    for module, line in ran:
        for name in _names(module).get(line, ()):
            value = _summary(_value(module, name))
            if value is not None and not name.endswith(UNPINNED):
                found[f"{module.removeprefix('condens.')}: {name}"] = value
    return dict(sorted(found.items()))


def _with_callees(function):
    found = {(function.__module__, function.__code__.co_firstlineno)}
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if inspect.isfunction(callee) and callee.__module__.startswith("condens."):
            found |= _with_callees(callee)
    return found


@cache
def _names(module):
    """The upper-case names in each function of a module, by the function's first line."""
    found = {}
    for node in ast.walk(ast.parse(inspect.getsource(sys.modules[module]))):
        if isinstance(node, ast.FunctionDef):
            line = min(each.lineno for each in (node, *node.decorator_list))
            read = (ast.unparse(each) for each in ast.walk(node) if _is_constant(each))
            found[line] = set(read)
    return found


def _is_constant(node):
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return node.attr.isupper()
    return isinstance(node, ast.Name) and node.id.isupper()


def _value(module, name):
    value = sys.modules[module]
    for part in name.split("."):
        value = getattr(value, part, None)
    return value


def _summary(value):
    """A list of numbers that stands for a constant, or None if it holds none."""
    if isinstance(value, slice):
        return [value.start or 0, value.stop or 0, value.step or 1]
    if not isinstance(value, int | float | tuple | np.ndarray | np.number):
        return None
    array = np.array(value, dtype=object)
    if not all(isinstance(each, int | float | np.number) for each in array.flat):
        return None
    flat = array.astype(float).ravel()
    if len(flat) <= ENTRIES:
        return flat.tolist()
    positions = np.linspace(0, len(flat) - 1, ENTRIES + 2).astype(int)[1:-1]
    return [*array.shape, np.abs(flat).mean(), *flat[positions].tolist()]


def agree(found, pinned):
    """Whether two summaries stand for the same constant.

    A table's entries are compared on the scale of its mean, since the smallest are mostly rounding.
    """
    if len(found) != len(pinned):
        return False
    scale = pinned[-ENTRIES - 1] if len(pinned) > ENTRIES else 0
    return np.allclose(found, pinned, rtol=TOLERANCE, atol=TOLERANCE * scale)
