"""Large matrix products on the CPU, by whichever of our kernel and PyTorch's suits the hardware."""

import sys

import numpy as np
import torch

from seqwise.kernels import matmul as kernel
from seqwise.kernels.compile import start_threads
from seqwise.kernels.simd import FEATURES, HAS_BFLOAT16

# Intel's AMX and Apple's matrix units outrun any vector code, and only PyTorch's libraries reach them.
HAS_MATRIX_UNIT = "+amx-bf16" in FEATURES or sys.platform == "darwin"


def thread_count() -> int:
    """Return the number of threads that kernels use, which is PyTorch's."""
    threads = torch.get_num_threads()
    start_threads()
    if torch.get_num_threads() != threads:  # Numba's start resets the OpenMP setting that they share.
        torch.set_num_threads(threads)
    return threads


def wants_bfloat16() -> bool:
    return HAS_BFLOAT16 and torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16


def matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray, half: bool) -> None:
    """Compute `out = left @ right`, under the conditions that `seqwise.kernels.matmul` states."""
    if HAS_MATRIX_UNIT and (half or sys.platform == "darwin"):
        dtype = torch.bfloat16 if half else torch.float32
        with torch.autocast("cpu", enabled=False):
            torch.from_numpy(out).copy_(torch.from_numpy(left).to(dtype) @ torch.from_numpy(right).to(dtype))
    else:
        kernel.matmul(left, right, out, half, thread_count())
