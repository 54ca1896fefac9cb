"""The cache of compiled code: never stale, and never in the way."""

import ast
import json
import os
import shutil
import subprocess
import sys
from importlib.util import module_from_spec, spec_from_file_location

import numba
import pytest

from condens import compiling
from condens.trees.jit import compiled_fit, kernel

# Fits a Gaussian with variance 4, by the compiled code that a tree would call.
FIT_SCRIPT = """
import json, sys
import condens
digest_at_import = "condens.compiling" in sys.modules

import numba, numpy as np
from condens.families.scalar import declare_to_numba
from condens.trees.intrinsics import address_of, call_fit
from condens.trees.jit import compiled_fit

declare_to_numba()
fit, out = condens.families.Gaussian.fit, np.zeros((1, 2))
call = numba.njit(lambda address, arguments: call_fit(address, arguments))
rows, means = np.zeros(1, np.uint32), np.array([[0.0, 4.0]])
call(address_of(fit, True), (rows, means, 2, np.zeros(3), out, 0, 2, np.zeros(1)))
hits = compiled_fit(fit, True).cache_hits
print(json.dumps({"sd": out[0, 1], "hits": hits, "digest_at_import": digest_at_import}))
"""
CHANGED_HELPER = """

@compilable
def floored_variance(variance, mean_square, least_sd):
    return 100 * variance
"""
SMALL_MODULE = """
def double(x):
    return 2 * x

def fit(means, constants, out):
    return means[0]
"""


@pytest.fixture
def package(tmp_path):
    """A copy of condens, with no cache."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(compiling.PACKAGE, tmp_path / "condens", ignore=ignore)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A module of functions that compile quickly, and are cached beside it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    path = tmp_path / "small_module.py"
    path.write_text(SMALL_MODULE)
    spec = spec_from_file_location(path.stem, path)
    found = module_from_spec(spec)
    monkeypatch.setitem(sys.modules, path.stem, found)
    spec.loader.exec_module(found)
    return found


def cache_files(folder):
    return {path: path.stat().st_size for path in folder.rglob("*.nb[ic]")}


def compile_fit_again(function):
    """As a new process would: without the compiled functions that this one has kept."""
    return compiled_fit.__wrapped__(function, True)


def test_a_changed_helper_gives_the_new_result_despite_a_warm_cache(package):
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    environment.pop("NUMBA_CACHE_DIR", None)

    def run():
        command = [sys.executable, "-c", FIT_SCRIPT]
        return json.loads(subprocess.check_output(command, cwd=package.parent, env=environment))

    assert run() == {"sd": 2, "hits": 0, "digest_at_import": True}
    assert run() == {"sd": 2, "hits": 1, "digest_at_import": True}
    old_files = cache_files(package)
    with (package / "families/scalar.py").open("a") as file:
        file.write(CHANGED_HELPER)
    assert run() == {"sd": 20, "hits": 0, "digest_at_import": True}
    assert len(cache_files(package)) == len(old_files)
    assert not any(path.exists() for path in old_files)


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize("kept", [0, 0.5], ids=["emptied", "truncated"])
def test_a_damaged_file_is_written_anew(module, tmp_path, suffix, kept):
    kernel()(module.double)(3)
    compile_fit_again(module.fit)
    damaged = {path: size for path, size in cache_files(tmp_path).items() if path.suffix == suffix}
    assert len(damaged) == 2
    for path, size in damaged.items():
        os.truncate(path, int(kept * size))

    assert kernel()(module.double)(3) == 6
    assert compile_fit_again(module.fit).cache_hits == 0
    assert compile_fit_again(module.fit).cache_hits == 1
    assert all(path.stat().st_size > 0.9 * size for path, size in damaged.items())


def test_a_file_that_can_be_neither_read_nor_removed_is_done_without(module, tmp_path):
    kernel()(module.double)(3)
    (index,) = tmp_path.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert kernel()(module.double)(3) == 6


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache folder cannot be moved")
def test_nothing_need_be_writable(module, tmp_path, monkeypatch):
    # A file in place of a folder stops even a user whom permissions do not.
    blocked = tmp_path / "__pycache__"
    shutil.rmtree(blocked, ignore_errors=True)
    blocked.touch()
    monkeypatch.setenv("HOME", str(blocked))
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    assert compiling.DiskCache(module.double).folder is None
    assert kernel()(module.double)(3) == 6
    assert compile_fit_again(module.fit).address


def test_a_process_whose_files_were_upgraded_leaves_the_cache_alone(module, tmp_path, monkeypatch):
    kernel()(module.double)(3)
    of_the_new_sources = cache_files(tmp_path)
    monkeypatch.setattr(compiling, "DIGEST", "0" * 16)
    assert kernel()(module.double)(3) == 6
    assert cache_files(tmp_path) == of_the_new_sources


def test_the_files_of_other_projects_stay(module, tmp_path):
    numba.njit(cache=True)(module.double)(3)
    others = cache_files(tmp_path)
    kernel()(module.double)(3)
    assert set(others) < set(cache_files(tmp_path))


class Sources:
    """Follows the global names that compiled code reads, through the text of the package."""

    COMPILERS = frozenset(
        {"kernel", "inner", "inlined", "row_operation", "intrinsic", "compilable"}
    )

    def __init__(self, package):
        self.modules = {}
        for path in package.rglob("*.py"):
            parts = path.relative_to(package.parent).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            self.modules[name] = ast.parse(path.read_text(encoding="utf-8"))

    def modules_read(self):
        pending = [
            (module, node)
            for module, tree in self.modules.items()
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef) and self.is_compiled(node)
        ]
        found, followed = set(), set()
        while pending:
            module, node = pending.pop()
            found.add(module)
            for name in self.names_in(node):
                if (module, name) not in followed:
                    followed.add((module, name))
                    pending += self.definitions(module, name)
        return found

    def is_compiled(self, function):
        decorators = {name for each in function.decorator_list for name in self.names_in(each)}
        arguments = [each.arg for each in function.args.args]
        is_family_s_fit = function.name == "fit" and arguments[:1] == ["means"]
        return is_family_s_fit or bool(decorators & self.COMPILERS)

    def names_in(self, node):
        """The names that a piece of code reads. Annotations are never compiled."""
        if isinstance(node, ast.Name):
            yield node.id
        for field, value in ast.iter_fields(node):
            if field not in ("annotation", "returns"):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST):
                        yield from self.names_in(child)

    def definitions(self, module, name):
        """The statements, with their modules, that give a global of `module` its value."""
        for node in self.modules[module].body:
            if isinstance(node, ast.ImportFrom | ast.Import):
                for alias in node.names:
                    if (alias.asname or alias.name.split(".")[0]) == name:
                        yield from self.imported(getattr(node, "module", None), alias.name)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                if node.name == name:
                    yield module, node
            elif any(
                isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store) and each.id == name
                for each in ast.walk(node)
            ):
                yield module, node

    def imported(self, source, name):
        whole = f"{source}.{name}" if source else name
        if whole in self.modules:
            yield whole, self.modules[whole]
        elif source in self.modules:
            yield source, ast.Pass()
            yield from self.definitions(source, name)


def modules_outside_the_digest(package):
    read = Sources(package).modules_read()
    assert {"condens.families.scalar", "condens.trees.nodes"} <= read
    covered = [path.relative_to(compiling.PACKAGE.parent) for path in compiling.source_files()]
    return read - {".".join(p.with_suffix("").parts).removesuffix(".__init__") for p in covered}


def test_compiled_code_reads_only_sources_that_are_in_the_digest(package):
    assert modules_outside_the_digest(package) == set()

    (package / "elsewhere.py").write_text("FLOOR = 1e-9\n")
    with (package / "families/scalar.py").open("a") as file:
        file.write("from condens.elsewhere import FLOOR\nHALF_LOG_2PI = FLOOR + 1\n")
    assert modules_outside_the_digest(package) == {"condens.elsewhere"}
