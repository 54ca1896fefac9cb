"""Two operations that numba has no words for, written in LLVM.

The cached grower keeps their code: after editing this file, delete ``trees/__pycache__``.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types

from condens.trees.jit import cached
from condens.trees.objective import LANES

_VECTOR = types.float64[::1]
# impurity = fit(means, constants, out): the signature that families and trees share.
FIT = types.float64(_VECTOR, _VECTOR, _VECTOR)

# An intrinsic is called without its first argument, which a type checker cannot see.
intrinsic: Callable[[Any], Any] = extending.intrinsic


@cache
def _compile(fit: Callable[..., float], on_disk: bool) -> Any:
    if on_disk:
        return cached(numba.cfunc, FIT)(fit)
    return numba.cfunc(FIT, error_model="numpy")(fit)


def address_of(fit: Callable[..., float], on_disk: bool) -> int:
    """Compile a family's `fit` and return where its code is."""
    return _compile(fit, on_disk).address


@intrinsic
def call_fit(_: Any, address: Any, means: Any, constants: Any, out: Any) -> Any:
    """Call a compiled `fit`. Being plain numbers, any count of addresses suits one grower."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [context.get_value_type(_VECTOR)] * 3)
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.float64(types.int64, _VECTOR, _VECTOR, _VECTOR), generate


@intrinsic
def add_lanes(_: Any, out: Any, i: Any, a: Any, j: Any, b: Any, k: Any) -> Any:
    """``out.flat[i:][:LANES] = a.flat[j:][:LANES] + b.flat[k:][:LANES]`` as one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lanes(at: int) -> Any:
            data = context.make_array(signature.args[at])(context, builder, arguments[at]).data
            start = builder.gep(data, [arguments[at + 1]])
            return builder.bitcast(start, ir.VectorType(ir.DoubleType(), LANES).as_pointer())

        total = builder.fadd(builder.load(lanes(2), align=8), builder.load(lanes(4), align=8))
        builder.store(total, lanes(0), align=8)
        return context.get_dummy_value()

    return types.void(out, types.int64, a, types.int64, b, types.int64), generate
