"""A model's graphs with their weights inside, and with names and axes that say what they are."""

import tomllib
from importlib.resources import files
from typing import Any

import onnx
from onnx import helper, numpy_helper

from seqwise.core.bundle import IR_VERSION, OPSET, Bundle

DESCRIPTIONS = tomllib.loads(files(__package__).joinpath("graphs.toml").read_text("utf-8"))


def whole_graphs(bundle: Bundle) -> dict[str, onnx.ModelProto]:
    if bundle.task == "embed":
        return {"look_up": _look_up(bundle)}
    return {name: _with_plain_casts(_with_weights(bundle, name)) for name in bundle.graphs}


def described(task: str, name: str, model: onnx.ModelProto) -> dict[str, Any]:
    """Name the graph's outputs and axes, and say what all of them are."""
    entry = DESCRIPTIONS["graphs"]["language_step" if name == "step" and task in ("lm", "music") else name]
    graph = model.graph
    # A traced name may be taken inside the graph, so those step aside.
    wanted = {row[0] for row in entry["outputs"]}
    renamed = {name: f"{name}_inside" for name in wanted} | {
        output.name: row[0] for output, row in zip(graph.output, entry["outputs"], strict=True)
    }
    for names in (part for node in graph.node for part in (node.input, node.output)):
        names[:] = [renamed.get(name, name) for name in names]
    for tensor in graph.initializer:
        tensor.name = renamed.get(tensor.name, tensor.name)
    for output, (output_name, axes, _) in zip(graph.output, entry["outputs"], strict=True):
        output.name = output_name
        output.type.tensor_type.ClearField("shape")
        for axis in axes.split():
            output.type.tensor_type.shape.dim.add(dim_param=f"{output.name}.{axis}")

    def row(value: onnx.ValueInfoProto, axes: list[str], meaning: str) -> dict[str, Any]:
        tensor = value.type.tensor_type
        shape = [size.dim_value or axis for size, axis in zip(tensor.shape.dim, axes, strict=False)]
        return {
            "name": value.name,
            "type": helper.tensor_dtype_to_np_dtype(tensor.elem_type).name,
            "shape": shape,
            "meaning": meaning,
        }

    return {
        "file": f"{name}.onnx",
        **{
            side: [
                row(value, axes.split(), meaning)
                for value, (_, axes, meaning) in zip(values, entry[side][: len(values)], strict=True)
            ]
            for side, values in (("inputs", graph.input), ("outputs", graph.output))
        },
    }


def _with_weights(bundle: Bundle, name: str) -> onnx.ModelProto:
    model = onnx.load_model_from_string(bundle.graphs[name].onnx)
    for tensor in model.graph.initializer:
        if tensor.name in bundle.graphs[name].weights:
            weight = bundle.weights[tensor.name].astype(helper.tensor_dtype_to_np_dtype(tensor.data_type))
            tensor.CopyFrom(numpy_helper.from_array(weight, tensor.name))
    return model


def _with_plain_casts(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX Runtime warns of every CastLike, and some runtimes lack it."""
    typed = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*typed.value_info, *typed.input)}
    types |= {tensor.name: tensor.data_type for tensor in typed.initializer}
    for node in model.graph.node:
        if node.op_type == "CastLike" and (kind := types.get(node.input[1])):
            node.CopyFrom(helper.make_node("Cast", node.input[:1], node.output, node.name, to=kind))
    return model


def _look_up(bundle: Bundle) -> onnx.ModelProto:
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "ids"], ["vectors"])],
        "look_up",
        [helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, ["N"])],
        [helper.make_tensor_value_info("vectors", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(bundle.weights["vectors"], "table")],
    )
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
