import numpy as np
import pytest
import torch

from seqwise.kernels.buffers import borrow
from seqwise.kernels.matmul import matmul
from seqwise.kernels.simd import HAS_BFLOAT16, LANES


@pytest.mark.parametrize("half", [False, True][: 1 + HAS_BFLOAT16])
@pytest.mark.parametrize("layout", ["rows rows", "rows columns", "columns rows"])
@pytest.mark.parametrize("seed", range(6))
def test_matches_numpy_and_stays_inside_its_output(half, layout, seed):
    random = np.random.default_rng(seed)
    rows, depth, columns = LANES * random.integers(1, 700 // LANES, 3)
    if layout == "columns rows":
        depth -= random.integers(LANES)
    else:
        rows -= random.integers(LANES)
    left, right = (random.normal(size=shape).astype(np.float32) for shape in ((rows, depth), (depth, columns)))
    left, right = (
        np.asarray(m, order="CF"[o == "columns"]) for m, o in zip((left, right), layout.split(), strict=True)
    )
    frame = np.full((rows + 2, columns + 2), 7, np.float32)
    matmul(left, right, frame[1:-1, 1:-1], half, threads=1 + seed % 3)
    if half:
        left, right = (torch.tensor(matrix).bfloat16().float().numpy() for matrix in (left, right))
    np.testing.assert_allclose(frame, np.pad(left.astype(float) @ right, 1, constant_values=7), atol=1e-3)


def test_borrowed_memory_returns_only_when_its_last_view_is_gone():
    view = torch.from_numpy(borrow(10, 333)[2:])[1]
    address = view.data_ptr() - 3 * 333 * 4
    other = borrow(10, 333)
    assert other.ctypes.data != address
    del view
    assert borrow(10, 333).ctypes.data == address
