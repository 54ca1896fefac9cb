"""The structure that docs/architecture.md describes, checked in every module."""

import ast
import configparser
import graphlib
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import condens

PACKAGE = Path(condens.__file__).parent
ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "architecture.md").read_text()


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


SOURCES = {module_name(path): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def imported_by(tree):
    """The modules that a source imports anywhere: inside functions and for typing too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            for each in node.names:
                submodule = f"{node.module}.{each.name}"
                yield submodule if submodule in SOURCES else node.module


IMPORTS = {name: set(imported_by(tree)) for name, tree in SOURCES.items()}
INTERNAL = {name: found & SOURCES.keys() for name, found in IMPORTS.items()}


def layers(heading):
    """The first column of one of the page's tables: for each row, the modules that it names."""
    section = PAGE.split(f"# {heading}\n")[1].split("\n#")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [re.findall(r"`(\w+)(?:/|\.py)`", cell) for cell in cells]


def part_of(module, package):
    """The module or subpackage directly under `package` that holds this module, if any."""
    inside = module.startswith(f"{package}.")
    return module.removeprefix(f"{package}.").split(".")[0] if inside else None


def users_of(library):
    return {name for name, found in IMPORTS.items() if library in {m.split(".")[0] for m in found}}


def test_there_is_no_import_circle():
    graphlib.TopologicalSorter(INTERNAL).prepare()


def test_a_lazy_or_typing_import_counts():
    source = "if TYPE_CHECKING:\n from condens import fit\ndef f():\n import condens.api"
    assert set(imported_by(ast.parse(source))) == {"condens.fit", "condens.api"}


@pytest.mark.parametrize(
    ("package", "heading"),
    [
        ("condens", "Layers"),
        ("condens.models", "Inside `models/`"),
        ("condens.models.ocde", "Inside `ocde/`"),
    ],
)
def test_imports_point_down_the_page_s_tables(package, heading):
    depth = {name: k for k, row in enumerate(layers(heading)) for name in row}
    assert depth.keys() == {part_of(name, package) for name in SOURCES} - {None}
    upward = [
        (name, other)
        for name, found in INTERNAL.items()
        for other in found
        if part_of(name, package) and part_of(other, package)
        if depth[part_of(other, package)] < depth[part_of(name, package)]
    ]
    assert not upward


@pytest.mark.parametrize(
    ("part", "barred"),
    [("families", "trees"), ("learners", "distributions"), ("reports", "distributions")],
)
def test_parts_that_know_nothing_of_another(part, barred):
    found = {
        other for name in SOURCES if part_of(name, "condens") == part for other in INTERNAL[name]
    }
    assert found and barred not in {part_of(other, "condens") for other in found}


@pytest.mark.parametrize(
    ("library", "parts"),
    [
        ("formulaic", {"formula"}),
        ("catboost", {"learners"}),
        ("matplotlib", {"plots"}),
        ("llvmlite", {"trees"}),
        ("sklearn", {"sklearn"}),
    ],
)
def test_a_library_stays_in_its_part(library, parts):
    assert {part_of(name, "condens") for name in users_of(library)} == parts


def test_trees_never_see_pandas():
    assert "trees" not in {part_of(name, "condens") for name in users_of("pandas")}


def test_only_the_codec_knows_of_older_formats():
    users = {name for name, found in INTERNAL.items() if "condens.storage.migrations" in found}
    assert users == {"condens.storage.archive", "condens.storage.decode"}


def nodes(kind):
    for name, tree in SOURCES.items():
        yield from ((name, node) for node in ast.walk(tree) if isinstance(node, kind))


def test_only_a_fit_reaches_its_model():
    readers = {name for name, node in nodes(ast.Attribute) if node.attr == "_model"}
    assert readers == {"condens.fit.base", "condens.fit.tree"}


def test_no_two_classes_share_a_name():
    counts = Counter(node.name for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_nothing_goes_round_a_frozen_object_s_guard():
    ways = re.compile(
        r"object\.__setattr__|\.__dict__|vars\(\w+\)(\[.*\] = |\.update|\.setdefault)"
    )
    assert [name for name, tree in SOURCES.items() if ways.search(ast.unparse(tree))] == []


def test_private_names_of_dependencies_are_those_that_have_their_own_tests():
    own = {node.name for _, node in nodes(ast.FunctionDef | ast.ClassDef)}
    own |= {node.id for _, node in nodes(ast.Name) if isinstance(node.ctx, ast.Store)}
    own |= {node.attr for _, node in nodes(ast.Attribute) if isinstance(node.ctx, ast.Store)}
    own.add("_replace")  # a documented method of every NamedTuple
    used = [(name, node.attr) for name, node in nodes(ast.Attribute)]
    used += [(name, node.arg or "") for name, node in nodes(ast.keyword)]
    used += [(name, node.name) for name, node in nodes(ast.alias)]
    keys = [(name, key) for name, node in nodes(ast.Dict) for key in node.keys]
    used += [(name, str(key.value)) for name, key in keys if isinstance(key, ast.Constant)]
    private = {pair for pair in used if re.fullmatch(r"_[a-z]\w+", pair[1]) and pair[1] not in own}
    assert private == {
        ("condens.formula.splines", "_state"),
        ("condens.learners.booster", "_serialize_model"),
        ("condens.trees.jit", "_nrt"),
    }


def test_the_declared_dependencies_are_those_imported():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    declared = set(re.findall(r"^\w+", setup["options"]["install_requires"], re.MULTILINE))
    imported = {module.split(".")[0] for found in IMPORTS.values() for module in found}
    optional = {"dask", "sklearn"}
    # statsmodels supplies the data of the README's example.
    expected = (imported - sys.stdlib_module_names - optional - {"condens"}) | {"statsmodels"}
    assert declared == expected


def test_importing_is_light():
    """Each library is absent after the import, and present after the call that needs it."""
    script = """
import sys, condens
assert not {"numba", "catboost", "matplotlib", "formulaic", "sklearn", "dask"} & set(sys.modules)
data = {"x": [k % 7 for k in range(50)], "y": [k % 11 + 0.5 * k for k in range(50)]}
steps = {
    "numba": lambda: condens.cadet("y ~ x", data),
    "formulaic": lambda: condens.cadet("y ~ poly(x, 2)", data),
    "matplotlib": lambda: condens.cadet("y ~ x", data).plot(),
    "catboost": lambda: condens.ocde("y ~ x", data),
}
for library, call in steps.items():
    assert library not in sys.modules, library
    call()
    assert library in sys.modules, library
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env={**os.environ, "MPLBACKEND": "agg"}
    )
