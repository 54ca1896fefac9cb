"""The direction of imports, as docs/architecture.md gives it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import condens

PACKAGE = Path(condens.__file__).parent
LAYERS = ["sklearn", "storage", "models", "reports", "plots", "evaluation", "distributions"]
LAYERS += ["formula", "families", "trees"]
# Fit.save only forwards to the layer that knows the file format.
UPWARD = {("models/fit.py", "storage")}


def imports(layer):
    for path in sorted((PACKAGE / layer).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            file = path.relative_to(PACKAGE).as_posix()
            if isinstance(node, ast.ImportFrom):
                yield from ((file, f"{node.module}.{each.name}".split(".")) for each in node.names)
            elif isinstance(node, ast.Import):
                yield from ((file, each.name.split(".")) for each in node.names)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_down(layer):
    barred = LAYERS[: LAYERS.index(layer)] + ["trees"] * (layer == "families")
    found = {(file, name[1]) for file, name in imports(layer) if name[0] == "condens" != name[-1]}
    assert found
    assert not {pair for pair in found if pair[1] in barred} - UPWARD


def test_trees_never_see_pandas_and_only_formulas_see_formulaic():
    assert "pandas" not in {name[0] for _, name in imports("trees")}
    users = {layer for layer in LAYERS for _, name in imports(layer) if name[0] == "formulaic"}
    assert users == {"formula"}


def test_importing_is_light():
    heavy = {"numba", "catboost", "matplotlib", "statsmodels", "formulaic", "sklearn", "dask"}
    script = f"import sys, condens; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
