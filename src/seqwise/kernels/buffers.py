"""Reusable working memory. A fresh large array costs a page fault for every 4 KB, which can double a step's time."""

import math
import weakref
from collections import defaultdict

import numpy as np
from numpy.typing import DTypeLike

_ALIGNMENT = 128  # bytes: CPUs fetch cache lines in pairs
_free: defaultdict[int, list[np.ndarray]] = defaultdict(list)


def aligned_empty(*shape: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return an uninitialised array with cache lines of its own, so that no other thread's writes disturb it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 2 * _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def borrow(*shape: int) -> np.ndarray:
    """Return an aligned float32 array, whose memory goes back to a pool once it and all its views are gone."""
    size = math.prod(shape)
    capacity = 1 << size.bit_length()  # Pages that are never touched cost nothing.
    try:
        memory = _free[capacity].pop()
    except IndexError:
        memory = aligned_empty(capacity)
    loan = np.frombuffer(memory.data, np.float32, size)  # Views of the loan keep it, not just the memory, alive.
    weakref.finalize(loan, _free[capacity].append, memory)
    return loan.reshape(shape)


def release() -> None:
    """Hand the pool's idle memory back to the system."""
    _free.clear()
