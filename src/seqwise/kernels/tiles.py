"""The register-sized pieces of a matrix product. All unrolling is generated here.

Operands are 32-bit *words*: one float32, or two bfloat16 numbers that are neighbours along the summed axis. Either
way a product is `sum += dot(word, word)`, so one loop serves both precisions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seqwise.kernels.simd import (
    FLOATS,
    HAS_BFLOAT16,
    LANES,
    REGISTERS,
    WORDS,
    emit_address,
    emit_call,
    emit_load,
    emit_multiply_add,
    emit_prefetch,
    emit_shuffle,
    emit_splat,
    emit_store,
    vector,
)

# The sums of one tile fill three quarters of the registers; the operands take the rest.
TILE_ROWS = 6
TILE_VECTORS = REGISTERS // 8
PANEL_WIDTH = TILE_VECTORS * LANES

_ZERO = ir.Constant(FLOATS, None)
_LEFT, _PANEL, _OUT, _HALF, _ACCUMULATE = range(5)  # the arguments of `multiply_tile`


class _BFloat16(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


_HALVES = ir.VectorType(_BFloat16(), 2 * LANES)


def _round_to_halves(builder: Any, low: Any, high: Any) -> Any:
    if not HAS_BFLOAT16:  # Never reached at run time, but it must compile.
        return ir.Constant(_HALVES, None)
    return emit_call(builder, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", _HALVES, high, low)


def _add_product(builder: Any, total: Any, left: Any, right: Any, half: bool) -> Any:
    if half:
        pairs = (builder.bitcast(words, _HALVES) for words in (left, right))
        return emit_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, *pairs)
    return emit_multiply_add(builder, left, right, total)


def _zip_lanes(first: int, count: int) -> list[int]:
    """Return the shuffle that interleaves `count` lanes of two vectors, from the lane `first` on."""
    return [first + lane + side for lane in range(count) for side in (0, LANES)]


@intrinsic
def store_halves(typing: Any, words: Any, index: Any, value: Any) -> Any:
    """Round a vector to bfloat16 and store it as LANES / 2 words."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pairs = builder.bitcast(_round_to_halves(builder, values[2], _ZERO), WORDS)
        address = emit_address(context, builder, words, *values[:2])
        emit_store(builder, address, emit_shuffle(builder, pairs, pairs, range(LANES // 2)))

    return types.void(words, types.intp, vector), generate


@intrinsic
def pair_halves(typing: Any, even: Any, odd: Any) -> Any:
    """Round two rows to bfloat16 and join them, lane by lane, into words."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = _round_to_halves(builder, *values)
        return builder.bitcast(emit_shuffle(builder, halves, halves, _zip_lanes(0, LANES)), FLOATS)

    return vector(vector, vector), generate


@intrinsic
def transposed_block(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return the rows of a square block of a matrix that is stored column by column."""
    block = types.UniTuple(vector, LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, top, left = values
        columns = (builder.add(left, left.type(lane)) for lane in range(LANES))
        lines = [emit_load(builder, emit_address(context, builder, matrix, array, top, at)) for at in columns]
        middle = LANES // 2
        for _ in range(middle.bit_length()):  # log2(LANES) perfect shuffles make a transposition.
            lines = [
                emit_shuffle(builder, lines[line], lines[line + middle], _zip_lanes(first, middle))
                for line in range(middle)
                for first in (0, middle)
            ]
        return context.make_tuple(builder, block, lines)

    return block(matrix, types.intp, types.intp), generate


@intrinsic
def multiply_tile(typing: Any, left: Any, panel: Any, out: Any, half: Any, accumulate: Any) -> Any:
    """Compute `out (+)= left @ panel`, for up to TILE_ROWS rows of `left` and up to PANEL_WIDTH columns of `out`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def extent(operand: int, axis: int) -> Any:
            array = context.make_array(signature.args[operand])(context, builder, values[operand])
            return builder.extract_value(array.shape, axis)

        def address(operand: int, row: Any, column: Any) -> Any:
            return emit_address(context, builder, signature.args[operand], values[operand], row, column)

        def tile(rows: int, halves: bool) -> None:
            columns = range(0, PANEL_WIDTH, LANES)
            sums = {(row, at): cgutils.alloca_once_value(builder, _ZERO) for row in range(rows) for at in columns}
            for row, at in sums:
                emit_prefetch(builder, address(_OUT, row, at))
            with cgutils.for_range(builder, extent(_LEFT, 1)) as depth:
                right = {at: emit_load(builder, address(_PANEL, depth.index, at)) for at in columns}
                for row in range(rows):
                    word = emit_splat(builder, builder.load(address(_LEFT, row, depth.index)))
                    for at in columns:
                        total = builder.load(sums[row, at])
                        builder.store(_add_product(builder, total, word, right[at], halves), sums[row, at])
            for at in columns:
                is_inside = builder.icmp_signed(">", extent(_OUT, 1), cgutils.intp_t(at))
                with builder.if_then(is_inside):
                    with builder.if_then(values[_ACCUMULATE]):
                        for row in range(rows):
                            total = builder.load(sums[row, at])
                            earlier = emit_load(builder, address(_OUT, row, at))
                            builder.store(builder.fadd(total, earlier), sums[row, at])
                    for row in range(rows):
                        emit_store(builder, address(_OUT, row, at), builder.load(sums[row, at]))

        precisions = (False, True) if HAS_BFLOAT16 else (False,)
        for halves in precisions:
            for rows in range(1, TILE_ROWS + 1):
                same_rows = builder.icmp_signed("==", extent(_LEFT, 0), cgutils.intp_t(rows))
                same_precision = builder.icmp_unsigned("==", values[_HALF], ir.IntType(1)(halves))
                with builder.if_then(builder.and_(same_rows, same_precision)):
                    tile(rows, halves)

    return types.void(left, panel, out, types.boolean, types.boolean), generate
