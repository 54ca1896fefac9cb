"""Operations that numba has no words for, written in LLVM."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from condens.trees.jit import FIT_ROWS, compiled_fit
from condens.trees.objective import LANES

# An array of floats is aligned for one of them, and not for LANES of them.
ALIGNMENT = 8
# A node's rows are scattered over the table. Each is asked for this many rows before its turn,
# which is about as long as the main memory takes to answer.
ROWS_AHEAD = 32

# An intrinsic is called without its first argument, which a type checker cannot see.
intrinsic: Callable[[Any], Any] = extending.intrinsic


def address_of(fit: Callable[..., float], on_disk: bool) -> int:
    """Compile a family's `fit` and return where its code is, for `call_fit`.

    Only a built-in family may be cached `on_disk`: a change to any other would go unnoticed.
    """
    return compiled_fit(fit, on_disk).address


@intrinsic
def call_fit(_: Any, address: Any, arguments: Any) -> Any:
    """Call a `compiled_fit` with a tuple. As plain numbers, any addresses suit one grower."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        argument_types = [context.get_value_type(each) for each in FIT_ROWS.args]
        pointer_type = ir.FunctionType(ir.VoidType(), argument_types).as_pointer()
        unpacked = cgutils.unpack_tuple(builder, values[1])
        builder.call(builder.inttoptr(values[0], pointer_type), unpacked)
        return context.get_dummy_value()

    return types.void(types.int64, types.Tuple(FIT_ROWS.args)), generate


def _lanes(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    """A pointer to the lanes of the array at this position, from the index that follows it."""
    array = context.make_array(signature.args[position])
    data = array(context, builder, arguments[position]).data
    start = builder.gep(data, [arguments[position + 1]])
    return builder.bitcast(start, ir.VectorType(ir.DoubleType(), LANES).as_pointer())


@intrinsic
def add_lanes(_: Any, out: Any, i: Any, a: Any, j: Any, b: Any, k: Any) -> Any:
    """``out.flat[i:][:LANES] = a.flat[j:][:LANES] + b.flat[k:][:LANES]`` as one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = partial(_lanes, context, builder, signature, arguments)
        from_a = builder.load(pointer(2), align=ALIGNMENT)
        from_b = builder.load(pointer(4), align=ALIGNMENT)
        builder.store(builder.fadd(from_a, from_b), pointer(0), align=ALIGNMENT)
        return context.get_dummy_value()

    return types.void(out, types.int64, a, types.int64, b, types.int64), generate


@intrinsic
def clear_lanes(_: Any, out: Any, i: Any) -> Any:
    """``out.flat[i:][:LANES] = 0`` as one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.Constant(ir.VectorType(ir.DoubleType(), LANES), None)
        builder.store(zeros, _lanes(context, builder, signature, arguments, 0), align=ALIGNMENT)
        return context.get_dummy_value()

    return types.void(out, types.int64), generate


@intrinsic
def add_scaled_lanes(_: Any, out: Any, i: Any, a: Any, j: Any, factor: Any) -> Any:
    """``out.flat[i:][:LANES] += factor * a.flat[j:][:LANES]``, on all lanes at once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = partial(_lanes, context, builder, signature, arguments)
        factors = ir.Constant(ir.VectorType(ir.DoubleType(), LANES), ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        product = builder.fmul(factors, builder.load(pointer(2), align=ALIGNMENT))
        total = builder.fadd(builder.load(pointer(0), align=ALIGNMENT), product)
        builder.store(total, pointer(0), align=ALIGNMENT)
        return context.get_dummy_value()

    return types.void(out, types.int64, a, types.int64, types.float64), generate


@intrinsic
def prefetch(_: Any, array: Any, i: Any) -> Any:
    """Have the processor start to fetch ``array.flat[i]``, which will be read soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        to_read, keep_close, as_data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        operands = address, to_read, keep_close, as_data
        of_type = ir.FunctionType(ir.VoidType(), [each.type for each in operands])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], of_type), operands
        )
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


@intrinsic
def keep_loops_plain(_: Any) -> Any:
    """Ask LLVM not to unroll or vectorise the loops of the function in which this call stands.

    It changes no result. Short loops, such as those over a row's columns, gain nothing from either,
    and their unrolled copies would take seconds to compile.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.void(), generate
