"""An array on disk, for data that may not fit in memory."""

import tempfile
import threading
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from seqwise.errors import TrainingError


class DiskArray:
    """A flat array that any thread may append to or read. Its file has no name, so even a kill leaves none behind."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self._length = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._length

    def append(self, items: np.ndarray) -> int:
        """Add the items at the end, and return where they start."""
        with self._lock:
            start = self._length
            try:
                self._file.seek(start * self.dtype.itemsize)
                self._file.write(np.ascontiguousarray(items, self.dtype).view(np.uint8).data)
                self._file.flush()
            except OSError as error:
                folder = tempfile.gettempdir()
                raise TrainingError(
                    f"{folder}: {error.strerror}. Make room, or set TMPDIR to another folder."
                ) from None
            self._length += len(items)
        return start

    def read(self, start: int, count: int) -> np.ndarray:
        """Return up to `count` items."""
        items = np.empty(max(0, min(count, self._length - start)), self.dtype)
        with self._lock:
            self._file.seek(start * self.dtype.itemsize)
            self._file.readinto(items.view(np.uint8).data)
        return items

    def mapped(self) -> np.ndarray:
        """Return all the items, read from disk as they are used. The array outlives the `with` block."""
        return np.asarray(np.memmap(self._file, self.dtype, "r"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.raw.close()  # Closing the buffer would try again to write what a full disk refused.
