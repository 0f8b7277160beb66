"""Write the folder that `seqwise export` makes."""

import io
import json
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from seqwise.data.mels import FILTERS
from seqwise.data.text import Source
from seqwise.errors import InputError, TrainingError, needing_extra
from seqwise.exporting.trial import calls_of
from seqwise.runtime.outputs import check_output, is_as_written, open_output
from seqwise.runtime.session import Call

_DESCRIPTION = "model.json"
_LARGEST_GRAPH = 2_000_000_000  # bytes, which is all that an ONNX file can hold


def export(model: Any, folder: Source, *, force: bool = False) -> list[Path]:
    """Write self-contained ONNX graphs, their description and an example. Each graph is checked against `model`."""
    with needing_extra("export", "Exporting"):
        from seqwise.exporting.graphs import DESCRIPTIONS, described, whole_graphs
    folder, bundle = Path(folder), model.bundle
    if sum(weight.nbytes for weight in bundle.weights.values()) > _LARGEST_GRAPH:
        raise InputError("This model has over 2 GB of weights, which an ONNX file cannot hold. Export a smaller one.")
    with tempfile.TemporaryDirectory() as scratch:
        calls = calls_of(model, Path(scratch))
    content, graphs, trials = dict[str, bytes](), dict[str, Any](), dict[str, Any]()
    for name, graph in whole_graphs(bundle).items():
        if name in calls:  # The rest only serve training.
            graphs[name] = described(bundle.task, name, graph)
            content[f"{name}.onnx"] = graph.SerializeToString()
            trials |= _checked(name, content[f"{name}.onnx"], calls[name])
    np.savez_compressed(buffer := io.BytesIO(), **trials)
    content["trials.npz"] = buffer.getvalue()

    facts, arrays = model.exported()
    for name, array in (arrays | {"mel_filters": FILTERS} if model.reads == "sound" else arrays).items():
        if name.endswith("subwords"):
            content[f"{name}.model"] = array.tobytes()
        else:
            np.save(buffer := io.BytesIO(), array)
            content[f"{name}.npy"] = buffer.getvalue()
    examples = files(__package__).joinpath("examples")
    own = examples.joinpath(f"{bundle.task}.py")
    is_fitting = own.is_file() and bundle.preparation.get("kind", "text") == "text"
    content["example.py"] = (own if is_fitting else examples.joinpath("replay.py")).read_bytes()
    method = [DESCRIPTIONS["methods"][key] for key in (bundle.task, "layout", *["sound"] * (model.reads == "sound"))]
    description = {
        "task": bundle.task,
        "files": list(content),
        "method": method,
        "graphs": graphs,
        "settings": bundle.settings,
        **facts,
    }
    content[_DESCRIPTION] = json.dumps(description, ensure_ascii=False, indent=1).encode(errors="backslashreplace")

    _write(folder, content, force)
    return [folder / name for name in content]


def _write(folder: Path, content: dict[str, bytes], force: bool) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot write here ({error.strerror}). Name another folder.") from None
    for name in content:  # All first, so that a refusal leaves an earlier export whole.
        check_output(folder / name, force=force)
    left_over = [path for path in _earlier_export(folder) if path.name not in content]
    for name, data in content.items():
        with open_output(folder / name, force=force) as file:
            file.write(data)
    for path in filter(is_as_written, left_over):
        path.unlink()


def _earlier_export(folder: Path) -> list[Path]:
    if not is_as_written(folder / _DESCRIPTION):
        return []
    return [folder / name for name in json.loads((folder / _DESCRIPTION).read_bytes())["files"]]


def _checked(name: str, graph: bytes, call: Call) -> dict[str, np.ndarray]:
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    inputs = {entry.name: array for entry, array in zip(session.get_inputs(), call.inputs, strict=True)}
    outputs = {entry.name: array for entry, array in zip(session.get_outputs(), call.outputs, strict=True)}
    for found, expected in zip(session.run(None, inputs), call.outputs, strict=True):
        if found.shape != expected.shape or not np.allclose(found, expected, 1e-3, 1e-4):
            raise TrainingError(
                f"The exported graph `{name}` does not give the model's results, so nothing was written."
            )
    return {f"{name}.{key}": array for key, array in (inputs | outputs).items()}
