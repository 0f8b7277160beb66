"""Six vectors side by side, one from each of six rows, held in registers. All unrolling is generated here."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seqwise.kernels.simd import (
    FLOATS,
    emit_address,
    emit_load,
    emit_multiply_add,
    emit_shuffle,
    emit_splat,
    emit_store,
    vector,
)

GROUP = 6  # one true word and five negatives; three such groups fit in the registers
GROUP_STRIDE = 8  # A group's numbers take this much room in an array.

_group = types.UniTuple(vector, GROUP)
_rows = types.UniTuple(types.intp, GROUP)
_ZERO = ir.Constant(FLOATS, None)


def _members(builder: Any, group: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, group, GROUP)


def _consecutive(context: Any, builder: Any, array_type: Any, array: Any, first: Any) -> list[Any]:
    indices = (builder.add(first, first.type(member)) for member in range(GROUP))
    return [builder.load(emit_address(context, builder, array_type, array, address)) for address in indices]


@intrinsic
def rows_at(typing: Any, numbers: Any, first: Any) -> Any:
    """Return `numbers[first : first + GROUP]` as a tuple."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, _rows, _consecutive(context, builder, numbers, *values))

    return _rows(numbers, types.intp), generate


@intrinsic
def splat_group(typing: Any, numbers: Any, first: Any) -> Any:
    """Return a vector filled with each of `numbers[first : first + GROUP]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = _consecutive(context, builder, numbers, *values)
        return context.make_tuple(builder, _group, [emit_splat(builder, number) for number in loaded])

    return _group(numbers, types.intp), generate


@intrinsic
def zero_group(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, _group, [_ZERO] * GROUP)

    return _group(), generate


@intrinsic
def load_group(typing: Any, matrix: Any, rows: Any, column: Any) -> Any:
    """Return the vector at `column` of each of these rows."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, row_numbers, first_column = values
        loaded = [
            emit_load(builder, emit_address(context, builder, matrix, array, row, first_column))
            for row in _members(builder, row_numbers)
        ]
        return context.make_tuple(builder, _group, loaded)

    return _group(matrix, _rows, types.intp), generate


@intrinsic
def add_to_rows(typing: Any, matrix: Any, rows: Any, column: Any, group: Any) -> Any:
    """Add each vector to its row, one after another, so that a row named twice gets both changes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for row, change in zip(_members(builder, values[1]), _members(builder, values[3]), strict=True):
            address = emit_address(context, builder, matrix, values[0], row, values[2])
            emit_store(builder, address, builder.fadd(emit_load(builder, address), change))

    return types.void(matrix, _rows, types.intp, _group), generate


@intrinsic
def add_scaled(typing: Any, totals: Any, group: Any, factor: Any) -> Any:
    """Return `totals[k] + group[k] * factor`, for each k."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(_members(builder, values[0]), _members(builder, values[1]), strict=True)
        return context.make_tuple(builder, _group, [emit_multiply_add(builder, x, values[2], t) for t, x in pairs])

    return _group(_group, _group, vector), generate


@intrinsic
def add_products(typing: Any, total: Any, left: Any, right: Any) -> Any:
    """Return `total + Σ left[k] * right[k]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[0]
        for first, second in zip(_members(builder, values[1]), _members(builder, values[2]), strict=True):
            result = emit_multiply_add(builder, first, second, result)
        return result

    return vector(vector, _group, _group), generate


@intrinsic
def store_sums(typing: Any, numbers: Any, first: Any, group: Any) -> Any:
    """Store the sum of each vector's lanes, then zeros up to GROUP_STRIDE. Summing all together shares shuffles."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def add_neighbours(left: Any, right: Any, lanes: int) -> Any:
            even = emit_shuffle(builder, left, right, range(0, lanes, 2))
            odd = emit_shuffle(builder, left, right, range(1, lanes, 2))
            return builder.fadd(even, odd)

        parts = _members(builder, values[2]) + [_ZERO] * (GROUP_STRIDE - GROUP)
        lanes = parts[0].type.count
        while len(parts) * lanes > GROUP_STRIDE:
            if len(parts) == 1:
                parts = [add_neighbours(parts[0], parts[0], lanes)]
            else:
                pairs = zip(parts[::2], parts[1::2], strict=True)
                parts = [add_neighbours(left, right, 2 * lanes) for left, right in pairs]
            lanes = parts[0].type.count
        for index, part in enumerate(parts):
            address = builder.add(values[1], values[1].type(index * lanes))
            emit_store(builder, emit_address(context, builder, numbers, values[0], address), part)

    return types.void(numbers, types.intp, _group), generate
