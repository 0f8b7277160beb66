"""A float32 vector as wide as the CPU's registers, as a Numba type with ordinary arithmetic."""

import operator
import platform
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def _cpu_features() -> frozenset[str]:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = get_host_cpu_features()
    return frozenset(features.split(","))


def _lane_count(features: frozenset[str]) -> int:
    if "+avx512f" in features:
        return 16
    if "+avx" in features:
        return 8
    return 4


FEATURES = _cpu_features()
LANES = _lane_count(FEATURES)
_IS_ARM = platform.machine().lower() in ("arm64", "aarch64")
REGISTERS = 32 if LANES == 16 or _IS_ARM else 16
HAS_BFLOAT16 = "+avx512bf16" in FEATURES and LANES == 16

FLOATS = ir.VectorType(ir.FloatType(), LANES)
WORDS = ir.VectorType(ir.IntType(32), LANES)

_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_CACHE_LINE = 16  # floats

Vector = Any  # What Python's type checkers see of a vector inside a kernel.


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


# Pieces of LLVM code, shared by the intrinsics here and in other kernels.


def emit_call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **options)


def emit_shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes)))


def emit_splat(builder: Any, number: Any) -> Any:
    single = builder.insert_element(ir.Constant(FLOATS, ir.Undefined), number, ir.IntType(32)(0))
    return emit_shuffle(builder, single, single, [0] * LANES)


def emit_load(builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, FLOATS.as_pointer()), align=4)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)


def emit_multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    return emit_call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, left, right, total)


def emit_prefetch(builder: Any, address: Any) -> None:
    for_writing, keep_close, is_data = (ir.IntType(32)(flag) for flag in (1, 3, 1))
    byte = builder.bitcast(address, ir.IntType(8).as_pointer())
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), byte, for_writing, keep_close, is_data)


def emit_address(context: Any, builder: Any, array_type: Any, array: Any, *indices: Any) -> Any:
    indices = tuple(cgutils.intp_t(index) if isinstance(index, int) else index for index in indices)
    fields = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, fields, indices)


def _operands(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> list[Any]:
    """Return the arguments as vectors. A number stands for a vector filled with it."""
    return [
        value if kind == vector else emit_splat(builder, context.cast(builder, value, kind, types.float32))
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def infer(context: Any) -> Callable[..., Any]:
        return lambda left, right: vector if vector in (left, right) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # "contract" lets a product and a sum become one fused multiply-add.
        return getattr(builder, instruction)(*_operands(context, builder, signature, values), flags=("contract",))

    for kinds in ((vector, vector), (vector, types.Number), (types.Number, vector)):
        lower_builtin(function, *kinds)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Return a vector filled with `number`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _operands(context, builder, signature, values)[0]

    return vector(number), generate


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return `array[index : index + LANES]`, whose elements must be adjacent in memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_load(builder, emit_address(context, builder, array, *values))

    return vector(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_store(builder, emit_address(context, builder, array, *values[:2]), values[2])

    return types.void(array, types.intp, vector), generate


@intrinsic
def clamp(typing: Any, value: Any, low: Any, high: Any) -> Any:
    """Bound every lane. A NaN stays a NaN, so that a failed step is noticed."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, least, most = _operands(context, builder, signature, values)
        x = builder.select(builder.fcmp_ordered(">", least, x), least, x)
        return builder.select(builder.fcmp_ordered("<", most, x), most, x)

    return vector(vector, low, high), generate


@intrinsic
def lane_sum(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        zero = ir.FloatType()(-0.0)
        return emit_call(builder, name, zero.type, zero, values[0], fastmath=("reassoc",))

    return types.float32(vector), generate


@intrinsic
def split_exponent(typing: Any, value: Any) -> Any:
    """Return the `m` from 1 to 2 and the whole `e` for which a positive `value` is `m * 2^e`."""
    pair = types.UniTuple(vector, 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], WORDS)
        exponent = builder.sub(builder.lshr(bits, WORDS(_MANTISSA_BITS)), WORDS(_EXPONENT_BIAS))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, WORDS(_MANTISSA_BITS))), FLOATS)
        return context.make_tuple(builder, pair, [mantissa, builder.sitofp(exponent, FLOATS)])

    return pair(vector), generate


@intrinsic
def prefetch_row(typing: Any, matrix: Any, row: Any) -> Any:
    """Start loading a float32 row that will soon be changed. A row that does not exist does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        width = builder.extract_value(context.make_array(matrix)(context, builder, values[0]).shape, 1)
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(_CACHE_LINE)) as (column, _):
            emit_prefetch(builder, emit_address(context, builder, matrix, *values, column))

    return types.void(matrix, types.intp), generate
