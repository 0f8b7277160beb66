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
    """The graph of a network, or of a method that does not call `forward`.

    Inputs may have any size that the weights allow.
    No axis of the `example` should have size 1, or the size of an unrelated axis: the exporter would fix it.
    `architecture` must name all that shapes the graph apart from the source code.
    `saved_name` gives each weight's name in the model's file.
    """
    network: Any = getattr(function, "__self__", function)
    method = getattr(function, "__name__", "forward")
    own = {inspect.getfile(type(part)) for part in network.modules() if type(part).__module__.startswith("seqwise")}
    sources = sorted({*Path(__file__).parent.rglob("*.py"), Path(inspect.getfile(type(network))), *map(Path, own)})
    key = b"".join(
        [*map(Path.read_bytes, sources), f"{type(network)} {method} {architecture} {torch.__version__}".encode()]
    )
    cached = platformdirs.user_cache_path("seqwise") / "graphs" / f"{hashlib.sha256(key).hexdigest()[:16]}.gz"
    model = onnx.ModelProto()
    with contextlib.suppress(OSError, EOFError, zlib.error):  # gzip's checksum tells a file that is cut or damaged.
        model = onnx.load_model_from_string(gzip.decompress(cached.read_bytes()))
    if not model.opset_import:
        model = _trace(network, method, tuple(map(torch.as_tensor, example)))
        with contextlib.suppress(OSError, InputError):  # Without a cache, the next run exports again.
            cached.parent.mkdir(parents=True, exist_ok=True)
            with replace_atomically(cached) as file:
                file.write(gzip.compress(model.SerializeToString()))

    weights = network.state_dict()
    used = [tensor for tensor in model.graph.initializer if tensor.name in weights]
    for tensor in used:
        tensor.dims[:] = weights[tensor.name].shape
        tensor.name = saved_name(tensor.name)
    for node in model.graph.node:
        node.input[:] = [saved_name(name) if name in weights else name for name in node.input]
    return Graph(model.SerializeToString(), [tensor.name for tensor in used])


def _trace(network: nn.Module, method: str, example: tuple[Tensor, ...]) -> onnx.ModelProto:
    # The exporter reads only `forward`. This twin shares the network's weights, under the same names.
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
    graph = model.graph
    weights = network.state_dict()
    for tensor in graph.initializer:
        if tensor.name in weights:
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    # Shapes that were traced may mention a vocabulary's size; metadata holds paths and stack traces.
    graph.ClearField("value_info")
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    nodes = [*graph.node, *(node for function in model.functions for node in function.node)]
    parts: list[Any] = [model, graph, *model.functions, *nodes, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model


@contextlib.contextmanager
def _quiet_evaluation(network: nn.Module) -> Iterator[None]:
    """The exporter warns about libraries and features that Seqwise does not use."""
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
