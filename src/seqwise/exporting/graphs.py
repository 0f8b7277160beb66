"""Put a model's weights inside its graphs, and name and describe their inputs and outputs from graphs.toml."""

import tomllib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import onnx
from onnx import helper, numpy_helper

from seqwise.core.bundle import IR_VERSION, OPSET, Bundle

_DESCRIPTIONS = tomllib.loads(files(__package__).joinpath("graphs.toml").read_text("utf-8"))


class _TensorSpec(NamedTuple):
    """Holds what graphs.toml says of one input or output."""

    name: str
    axes: list[str]
    meaning: str


def standalone_graphs(bundle: Bundle) -> dict[str, onnx.ModelProto]:
    """Return the model's graphs, each with its weights inside."""
    if bundle.task == "embed":
        return {"look_up": _look_up_graph(bundle)}
    graphs = {}
    for name in bundle.graphs:
        graphs[name] = _with_weights(bundle, name)
        _replace_cast_like(graphs[name])
    return graphs


def name_outputs(task: str, name: str, model: onnx.ModelProto) -> None:
    """Give the graph's outputs and their axes the names in graphs.toml, in place."""
    graph = model.graph
    specs = _specs(task, name, "outputs")
    # Tracing may have given one of these names to a value inside the graph, which then needs another.
    new_names = {spec.name: f"{spec.name}_inside" for spec in specs}
    for output, spec in zip(graph.output, specs, strict=True):
        new_names[output.name] = spec.name

    for node in graph.node:
        node.input[:] = [new_names.get(old, old) for old in node.input]
        node.output[:] = [new_names.get(old, old) for old in node.output]
    for tensor in graph.initializer:
        tensor.name = new_names.get(tensor.name, tensor.name)
    for output, spec in zip(graph.output, specs, strict=True):
        output.name = spec.name
        output.type.tensor_type.ClearField("shape")
        for axis in spec.axes:
            output.type.tensor_type.shape.dim.add(dim_param=f"{spec.name}.{axis}")


def describe(task: str, name: str, model: onnx.ModelProto) -> dict[str, Any]:
    """Return the graph's entry in model.json."""
    return {
        "file": f"{name}.onnx",
        "inputs": _describe_tensors(model.graph.input, _specs(task, name, "inputs")),
        "outputs": _describe_tensors(model.graph.output, _specs(task, name, "outputs")),
    }


def describe_method(task: str, reads_sound: bool) -> list[str]:
    """Return the paragraphs of model.json that say how to use the graphs."""
    topics = [task, "layout"]
    if reads_sound:
        topics.append("sound")
    return [_DESCRIPTIONS["methods"][topic] for topic in topics]


def _specs(task: str, name: str, side: str) -> list[_TensorSpec]:
    if name == "step" and task in ("lm", "music"):  # The attention decoder's graph has the same name.
        name = "language_step"
    rows = _DESCRIPTIONS["graphs"][name][side]
    return [_TensorSpec(tensor_name, axes.split(), meaning) for tensor_name, axes, meaning in rows]


def _describe_tensors(values: Sequence[onnx.ValueInfoProto], specs: list[_TensorSpec]) -> list[dict[str, Any]]:
    specs = specs[: len(values)]  # A graph may lack the last input.
    descriptions = []
    for value, spec in zip(values, specs, strict=True):
        tensor = value.type.tensor_type
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        # An axis is given by its size if that is fixed, and otherwise by its name.
        shape = [size.dim_value or axis for size, axis in zip(tensor.shape.dim, spec.axes, strict=False)]
        descriptions.append({"name": value.name, "type": dtype.name, "shape": shape, "meaning": spec.meaning})
    return descriptions


def _with_weights(bundle: Bundle, name: str) -> onnx.ModelProto:
    saved = bundle.graphs[name]
    model = onnx.load_model_from_string(saved.onnx)
    for tensor in model.graph.initializer:
        if tensor.name in saved.weights:
            dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
            weight = bundle.weights[tensor.name].astype(dtype)
            tensor.CopyFrom(numpy_helper.from_array(weight, tensor.name))
    return model


def _replace_cast_like(model: onnx.ModelProto) -> None:
    """Replace CastLike with Cast, in place. ONNX Runtime warns of every CastLike, and some runtimes lack it."""
    typed = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*typed.value_info, *typed.input)}
    types |= {tensor.name: tensor.data_type for tensor in typed.initializer}
    for node in model.graph.node:
        if node.op_type != "CastLike":
            continue
        source, like = node.input
        if target_type := types.get(like):
            node.CopyFrom(helper.make_node("Cast", [source], node.output, node.name, to=target_type))


def _look_up_graph(bundle: Bundle) -> onnx.ModelProto:
    """Build a graph for word vectors, whose model has none."""
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "ids"], ["vectors"])],
        "look_up",
        [helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, ["N"])],
        [helper.make_tensor_value_info("vectors", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(bundle.weights["vectors"], "table")],
    )
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
