"""How kernels are compiled, cached and given threads.

This file uses parts of Numba that are not public, so pyproject.toml admits only the minor version that was tested.
Before raising that bound, run tests/kernels and tests/nn, and check each of these:

- the options `_nrt`, `no_cpython_wrapper` and `no_cfunc_wrapper`;
- `Dispatcher.get_call_template`, which `routine` replaces;
- `Dispatcher._cache._cache_file`, a `numba.core.caching.IndexDataCacheFile`, and `numba.core.serialize.dumps`;
- that `config.CACHE_DIR` is read by `enable_caching`, and `config.THREADING_LAYER` when the threads start.

simd.py, tiles.py and groups.py also use `numba.core.cgutils`, and simd.py uses `codegen.get_host_cpu_features`.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, serialize

Compiled = Callable[..., Any]

# Without Numba's runtime a function cannot allocate, but slices cost no atomic reference counts.
_INTERNAL = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_LAUNCH_LOCK = threading.RLock()


def inlined(function: Callable[..., Any]) -> Compiled:
    """Compile a small step that disappears into the kernels that call it."""
    return numba.njit(forceinline=True, **_INTERNAL)(function)


def routine(*arguments: Any) -> Callable[[Callable[..., Any]], Compiled]:
    """Compile a larger piece that only kernels call. Its argument types are fixed, so it is compiled once."""

    def decorate(function: Callable[..., Any]) -> Compiled:
        dispatcher = numba.njit(**_INTERNAL)(function)
        infer = dispatcher.get_call_template
        # Numba's own way to fix types compiles at import, even when every caller is in the cache.
        dispatcher.get_call_template = lambda given, keywords: infer(arguments, keywords)
        return dispatcher

    return decorate


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile an entry point. It releases the GIL, so Python threads can run it side by side."""
    return _cached(numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)(function))


def parallel_kernel(*arguments: Any) -> Callable[[Callable[..., Any]], Compiled]:
    """Compile an entry point with a `prange` loop, on first use. Its callers give it a number of `threads`."""

    def decorate(function: Callable[..., Any]) -> Compiled:
        dispatcher = _cached(numba.njit(nogil=True, parallel=True, no_cfunc_wrapper=True)(function))

        @functools.wraps(function)
        def launch(*values: Any, threads: int) -> None:
            with _LAUNCH_LOCK:
                start_threads()
                numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
                if not dispatcher.overloads:
                    dispatcher.compile(arguments)
                    dispatcher.disable_compile()
                dispatcher(*values)

        return launch

    return decorate


@functools.cache
def start_threads() -> None:
    """Start Numba's threads. On Linux they are PyTorch's own OpenMP threads, so the two never compete.

    On macOS a second OpenMP runtime would crash the process, so Numba's own pool serves. That pool admits one
    caller at a time, which is why launches take a lock.
    """
    if sys.platform == "darwin" and numba.config.THREADING_LAYER == "default":
        numba.config.THREADING_LAYER = "workqueue"
    numba.get_num_threads()


class _CheckedFiles:
    """Numba's cache files, with a checksum, since damaged machine code would crash the process or compute wrongly."""

    def __init__(self, files: caching.IndexDataCacheFile) -> None:
        self._files = files

    def load(self, key: Any) -> Any:
        """Return the cached code, or None, which makes Numba compile again."""
        try:
            entry = self._files.load(key)
            if entry is None:
                return None
            content, checksum = entry
            return pickle.loads(content) if zlib.crc32(content) == checksum else None
        except Exception:  # A damaged pickle can raise anything.
            self.flush()  # Saving reads the index too.
            return None

    def save(self, key: Any, data: Any) -> None:
        content = serialize.dumps(data)
        with contextlib.suppress(Exception):  # On a full or read-only disk, the next process compiles again.
            self._files.save(key, (content, zlib.crc32(content)))

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._files.flush()


def _cached(dispatcher: Any) -> Any:
    """Give a dispatcher a checked cache, in a folder for this version of the kernels."""
    chosen = numba.config.CACHE_DIR
    root = Path(chosen or platformdirs.user_cache_dir("seqwise"))
    numba.config.CACHE_DIR = str(root / _sources_digest())
    try:
        with contextlib.suppress(RuntimeError):  # No folder is writable: compile in every process.
            dispatcher.enable_caching()
            dispatcher._cache._cache_file = _CheckedFiles(dispatcher._cache._cache_file)
    finally:
        numba.config.CACHE_DIR = chosen
    return dispatcher


@functools.cache
def _sources_digest() -> str:
    """Return a hash of every kernel's source, since Numba notices edits to a kernel's own file only."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
