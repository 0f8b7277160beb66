"""Float32 matrix products, optionally multiplying in bfloat16 (`half`) while summing in float32.

A matrix may be stored by rows or by columns, and its extent along the stored axis is a multiple of LANES.
"""

import numpy as np
from numba import boolean, float32, intp, prange

from seqwise.kernels.buffers import borrow
from seqwise.kernels.compile import inlined, parallel_kernel, routine
from seqwise.kernels.simd import LANES, load, splat, store
from seqwise.kernels.tiles import PANEL_WIDTH, TILE_ROWS, multiply_tile, pair_halves, store_halves, transposed_block

# A block of the right operand, BLOCK_WORDS by BLOCK_COLUMNS, takes half of a typical level-2 cache.
BLOCK_WORDS = 256
BLOCK_COLUMNS = 8 * PANEL_WIDTH
BLOCK_ROWS = 16 * TILE_ROWS

Matrix = np.ndarray
MATRIX = float32[:, :]
PANELS = float32[:, :, ::1]


def words_in(depth: int, half: bool) -> int:
    """Return how many 32-bit words hold `depth` numbers."""
    return (depth + 1) // 2 if half else depth


def panels_in(columns: int) -> int:
    return (columns + PANEL_WIDTH - 1) // PANEL_WIDTH


_words_in = inlined(words_in)
_panels_in = inlined(panels_in)


@routine(MATRIX, PANELS, boolean)
def pack(matrix: Matrix, panels: np.ndarray, half: bool) -> None:
    """Lay a right operand out as (panel, word, column), the order in which tiles read it."""
    depth, width = matrix.shape
    if matrix.strides[1] == matrix.itemsize:
        for k in range(0, depth, 2 if half else 1):
            for column in range(0, width, LANES):
                words = load(matrix[k], column)
                if half:
                    next_row = load(matrix[k + 1], column) if k + 1 < depth else splat(0)
                    words = pair_halves(words, next_row)
                store(panels[column // PANEL_WIDTH, _words_in(k, half)], column % PANEL_WIDTH, words)
    else:
        for column in range(0, width, LANES):
            panel = panels[column // PANEL_WIDTH]
            at = column % PANEL_WIDTH
            for k in range(0, depth, LANES):
                rows = transposed_block(matrix, k, column)
                if half:
                    for row in range(LANES // 2):
                        store(panel[k // 2 + row], at, pair_halves(rows[2 * row], rows[2 * row + 1]))
                else:
                    for row in range(LANES):
                        store(panel[k + row], at, rows[row])
    for column in range(width, _panels_in(width) * PANEL_WIDTH, LANES):  # Stale denormals would slow the tiles.
        for k in range(_words_in(depth, half)):
            store(panels[column // PANEL_WIDTH, k], column % PANEL_WIDTH, splat(0))


@routine(MATRIX, PANELS, MATRIX, boolean, boolean)
def _multiply_words(words: Matrix, panels: np.ndarray, out: Matrix, half: bool, accumulate: bool) -> None:
    for panel in range(_panels_in(out.shape[1])):
        for top in range(0, len(out), TILE_ROWS):
            rows = slice(top, top + TILE_ROWS)
            multiply_tile(words[rows], panels[panel], out[rows, panel * PANEL_WIDTH :], half, accumulate)


@routine(MATRIX, PANELS, MATRIX, MATRIX, boolean, boolean)
def multiply(left: Matrix, panels: np.ndarray, out: Matrix, scratch: Matrix, half: bool, accumulate: bool) -> None:
    """Compute `out (+)= left @ right`, with `left` stored by rows and `right` packed. `scratch` can hold `left`."""
    rows, depth = left.shape
    for row in range(rows):
        for k in range(0, depth, LANES):
            if half:
                store_halves(scratch[row], k // 2, load(left[row], k))
            else:
                store(scratch[row], k, load(left[row], k))
    _multiply_words(scratch[:rows, : _words_in(depth, half)], panels, out, half, accumulate)


@routine(MATRIX, MATRIX, MATRIX, PANELS, MATRIX, boolean)
def _multiply_blocks(left: Matrix, right: Matrix, out: Matrix, panels: np.ndarray, scratch: Matrix, half: bool) -> None:
    """Multiply in blocks that fit the cache. If `left` is stored by columns, the last panel holds a piece of it."""
    by_rows = left.strides[1] == left.itemsize
    block_rows = BLOCK_ROWS if by_rows else PANEL_WIDTH
    block_depth = 2 * BLOCK_WORDS if half else BLOCK_WORDS
    for first in range(0, right.shape[1], BLOCK_COLUMNS):
        columns = slice(first, first + BLOCK_COLUMNS)
        for k in range(0, len(right), block_depth):
            depths = slice(k, k + block_depth)
            pack(right[depths, columns], panels, half)
            for top in range(0, len(left), block_rows):
                block = left[top : top + block_rows, depths]
                target = out[top : top + block_rows, columns]
                if by_rows:
                    multiply(block, panels, target, scratch, half, k > 0)
                else:
                    pack(block.T, panels[-1:], half)
                    words = panels[-1, : _words_in(block.shape[1], half), : len(block)].T
                    _multiply_words(words, panels, target, half, k > 0)


@routine(MATRIX, MATRIX, MATRIX, PANELS, MATRIX, boolean, intp, intp)
def _multiply_share(
    left: Matrix, right: Matrix, out: Matrix, panels: np.ndarray, scratch: Matrix, half: bool, part: int, parts: int
) -> None:
    """Compute one thread's share of a product, split along the longer side of `out`."""
    share = _panels_in((max(out.shape) + parts - 1) // parts) * PANEL_WIDTH
    mine = slice(part * share, (part + 1) * share)
    if out.shape[0] > out.shape[1]:
        _multiply_blocks(left[mine], right, out[mine], panels, scratch, half)
    else:
        _multiply_blocks(left, right[:, mine], out[:, mine], panels, scratch, half)


@parallel_kernel(MATRIX, MATRIX, MATRIX, float32[:, :, :, ::1], PANELS, boolean)
def _matmul(left: Matrix, right: Matrix, out: Matrix, panels: np.ndarray, scratch: np.ndarray, half: bool) -> None:
    for part in prange(len(panels)):
        _multiply_share(left, right, out, panels[part], scratch[part], half, part, len(panels))


def matmul(left: Matrix, right: Matrix, out: Matrix, half: bool, threads: int) -> None:
    """Compute `out = left @ right`. Threads split rows or columns, so their number does not change the result."""
    panels = borrow(threads, BLOCK_COLUMNS // PANEL_WIDTH + 1, BLOCK_WORDS, PANEL_WIDTH)
    scratch = borrow(threads, BLOCK_ROWS, BLOCK_WORDS + LANES)  # Odd strides spread rows over the cache's sets.
    _matmul(left, right, out, panels, scratch, half, threads=threads)
