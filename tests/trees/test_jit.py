"""What the compiled code takes from numba beyond its documented options."""

import re

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

from condens.compiling import PACKAGE
from condens.trees.intrinsics import keep_loops_plain
from condens.trees.jit import inner, kernel


def llvm_of(function, *arguments):
    """The code of an `inner` function, compiled by calling it from another."""
    numba.njit(lambda *given: function(*given))(*arguments)
    return function.inspect_llvm(function.signatures[0])


def keep_a_view(values, out):
    part = values
    for i in range(len(out)):
        if values[i] > 0:
            part = values[i:]
        if len(part) > 9:
            raise ValueError
        out[i] = part[0]


def test_no_references_are_counted():
    arguments = np.ones(3), np.ones(3)
    ordinary = numba.njit(keep_a_view)
    ordinary(*arguments)
    assert "NRT_" in ordinary.inspect_llvm(ordinary.signatures[0])
    assert "NRT_" not in llvm_of(inner(keep_a_view), *arguments)


def test_a_kernel_has_no_runtime_to_allocate_with():
    def allocate(n):
        return len(np.empty(n))

    assert numba.njit(allocate)(3) == 3
    with pytest.raises(NumbaError):
        kernel()(allocate)(3)


def test_an_inner_function_has_no_entry_points():
    defined = re.findall(r"^define .*", llvm_of(inner(lambda x: x + 1), 1), re.MULTILINE)
    assert len(defined) == 1


def test_loops_can_be_kept_plain():
    def copy(values, out):
        keep_loops_plain()
        for i in range(len(values)):
            out[i] = values[i]

    assert llvm_of(inner(copy), np.ones(3), np.ones(3)).count("store double") == 1


def test_undocumented_options_are_in_one_file():
    options = re.compile(r"\b(_nrt|no_cpython_wrapper|no_cfunc_wrapper|forceinline)\b")
    users = [path for path in PACKAGE.rglob("*.py") if options.search(path.read_text("utf-8"))]
    assert users == [PACKAGE / "trees/jit.py"]
