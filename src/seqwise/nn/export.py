"""Turn a network into an ONNX graph without weights.

Exporting takes seconds, but a graph depends on neither the weights' values nor the sizes of vocabularies. So it is
exported once for each architecture and cached.
"""

import contextlib
import copy
import gzip
import hashlib
import inspect
import logging
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import platformdirs
import torch
from torch import Tensor, nn

from seqwise.core.bundle import IR_VERSION, OPSET, Graph
from seqwise.errors import InputError
from seqwise.io.files import replace_atomically


def export(
    function: Callable[..., Any],
    example: Sequence[Tensor | np.ndarray],
    architecture: str,
    saved_name: Callable[[str], str] = str,
) -> Graph:
    """Return the graph of a network, or of a method that does not call `forward`.

    Inputs may have any size that the weights allow.
    No axis of the `example` should have size 1, or the size of an unrelated axis: the exporter would fix it.
    `architecture` must name all that shapes the graph apart from the source code.
    `saved_name` gives each weight's name in the model's file.
    """
    network: Any = getattr(function, "__self__", function)
    method = getattr(function, "__name__", "forward")
    cache_path = _cache_path(network, method, architecture)
    model = _read_cache(cache_path)
    if model is None:
        model = _trace(network, method, tuple(map(torch.as_tensor, example)))
        _write_cache(cache_path, model)

    # The cached graph may come from a network with other vocabularies, so its weights' shapes are set anew.
    weights = network.state_dict()
    used = [tensor for tensor in model.graph.initializer if tensor.name in weights]
    for tensor in used:
        tensor.dims[:] = weights[tensor.name].shape
        tensor.name = saved_name(tensor.name)
    for node in model.graph.node:
        node.input[:] = [saved_name(name) if name in weights else name for name in node.input]
    return Graph(model.SerializeToString(), [tensor.name for tensor in used])


def _cache_path(network: nn.Module, method: str, architecture: str) -> Path:
    """Return a path that changes with the architecture, PyTorch's version and the source code of the layers."""
    sources = set(Path(__file__).parent.rglob("*.py"))
    for layer in network.modules():
        if layer is network or type(layer).__module__.startswith("seqwise"):
            sources.add(Path(inspect.getfile(type(layer))))
    digest = hashlib.sha256()
    for source in sorted(sources):
        digest.update(source.read_bytes())
    digest.update(f"{type(network)} {method} {architecture} {torch.__version__}".encode())
    return platformdirs.user_cache_path("seqwise") / "graphs" / f"{digest.hexdigest()[:16]}.gz"


def _read_cache(path: Path) -> onnx.ModelProto | None:
    try:
        model = onnx.load_model_from_string(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error):  # gzip's checksum tells a file that is cut or damaged.
        return None
    return model if model.opset_import else None  # An empty file reads as an empty model.


def _write_cache(path: Path, model: onnx.ModelProto) -> None:
    with contextlib.suppress(OSError, InputError):  # Without a cache, the next run exports again.
        path.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(path) as file:
            file.write(gzip.compress(model.SerializeToString()))


def _trace(network: nn.Module, method: str, example: tuple[Tensor, ...]) -> onnx.ModelProto:
    # The exporter reads only `forward`. This copy shares the network's weights, under the same names.
    network = copy.copy(network)
    network.__class__ = type(method, (type(network),), {"forward": getattr(type(network), method)})
    # The exporter would start CUDA to save its random state, though all that it traces is on the CPU.
    with _quiet_evaluation(network), mock.patch("torch.cuda.is_available", lambda: False):
        program = torch.onnx.export(
            network,
            example,
            dynamic_shapes=tuple([torch.export.Dim.AUTO] * tensor.ndim for tensor in example),
            opset_version=OPSET,
            optimize=False,  # It would fold the weights into constants.
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = IR_VERSION
    _remove_weights(model, network)
    _remove_annotations(model)
    return model


def _remove_weights(model: onnx.ModelProto, network: nn.Module) -> None:
    weights = network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")


def _remove_annotations(model: onnx.ModelProto) -> None:
    """Remove the traced shapes, which may mention a vocabulary's size, and the metadata, which holds paths."""
    graph = model.graph
    graph.ClearField("value_info")
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for function in model.functions:
        parts += [function, *function.node]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")  # It holds a stack trace.


@contextlib.contextmanager
def _quiet_evaluation(network: nn.Module) -> Iterator[None]:
    """Switch to evaluation mode, and silence the exporter's warnings about things that Seqwise does not use."""
    logger = logging.getLogger("torch.onnx")
    was_training = network.training
    level = logger.level
    logger.setLevel(logging.ERROR)
    network.eval()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
        network.train(was_training)
