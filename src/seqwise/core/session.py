"""Run a model's graphs with ONNX Runtime."""

import contextlib
import ctypes
import os
import weakref
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnxruntime

from seqwise.core.bundle import Bundle

_FATAL_ONLY = 4  # ONNX Runtime's log level


class Call(NamedTuple):
    """The arrays that went into a graph and came out."""

    inputs: list[np.ndarray]
    outputs: list[np.ndarray]


_recorders: list[dict[str, Call]] = []


@contextlib.contextmanager
def recording_calls() -> Iterator[dict[str, Call]]:
    """Record the last call of each graph, by its name, while the context is open."""
    calls: dict[str, Call] = {}
    _recorders.append(calls)
    try:
        yield calls
    finally:
        _recorders.pop()


class Session:
    """One graph with its weights. Any number of threads may call at once.

    A call uses one core, since whole batches spread over cores better. More `threads` are for steps that must
    come one after another.
    """

    def __init__(self, bundle: Bundle, name: str, threads: int = 1) -> None:
        self._name = name
        self._graph = bundle.graphs[name]
        self._threads = threads
        self._weights = [onnxruntime.OrtValue.ortvalue_from_numpy(bundle.weights[key]) for key in self._graph.weights]
        self._session = self._open()
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        if threads > 1:
            _threaded_sessions.add(self)

    def _open(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Spin within a call, never between.
        options.log_severity_level = _FATAL_ONLY
        # Weights come from the bundle alone: a graph that names a file finds nothing.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        options.add_external_initializers(self._graph.weights, self._weights)
        return onnxruntime.InferenceSession(self._graph.onnx, options, providers=["CPUExecutionProvider"])

    def abandon_threads(self) -> None:
        """In a forked child, drop the parent's session but never free it: that would wait for threads that are gone."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
        self._session = None

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        if self._session is None:
            self._session = self._open()
        outputs = self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
        for calls in _recorders:
            calls[self._name] = Call([array.copy() for array in inputs], [array.copy() for array in outputs])
        return outputs


_threaded_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


def _after_fork() -> None:
    for session in _threaded_sessions:
        session.abandon_threads()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_after_fork)


def zero_state(bundle: Bundle, layers: int, count: int = 1) -> np.ndarray:
    """Return a recurrent state of zeros (count, parts, H), as `Recurrent.pack` lays it out."""
    parts_per_layer = 2 if bundle.settings["cell"] == "lstm" else 1
    parts = layers * parts_per_layer
    return np.zeros((count, parts, bundle.settings["hidden"]), np.float32)
