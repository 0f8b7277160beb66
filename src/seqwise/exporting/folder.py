"""Write the folder that `seqwise export` makes."""

import io
import json
import logging
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from seqwise.core.outputs import check_output, is_as_written, open_output
from seqwise.core.session import Call, watching
from seqwise.errors import InputError, TrainingError, needing_extra
from seqwise.features.audio.spectrogram import FILTERS
from seqwise.features.embedders import ARRAY_PREFIX
from seqwise.io.audio.reading import RATE
from seqwise.io.text import Source

_DESCRIPTION = "model.json"
_LARGEST_GRAPH = 2_000_000_000  # bytes, which is all that an ONNX file can hold


def calls_of(model: Any, scratch: Path) -> dict[str, Call]:
    """One call of each graph."""
    if model.task == "embed":
        ids = np.arange(len(model))[:: 1 + len(model) // 20]
        return {"look_up": Call([ids], [model.matrix[ids]])}
    logging.disable(logging.WARNING)  # The model will not know these words.
    try:
        with watching() as calls:
            model.predict(_inputs(model, scratch))
            if hasattr(model, "sample"):
                model.sample(2, length=3, seed=0)
    finally:
        logging.disable(logging.NOTSET)
    return calls


def _inputs(model: Any, scratch: Path) -> list[Any]:
    random = np.random.default_rng(0)
    match model.reads:
        case "text":
            return ["A cat at a tag", "Act"]  # These are DNA too.
        case "series":
            return [
                random.normal(size=(steps, len(model.bundle.preprocessor["front_end"]["means"]))) for steps in (9, 30)
            ]
        case "roll":
            return [[[60], [60, 64], []], [[72]]]
        case "sound":
            time = np.arange(RATE) / RATE
            return [np.sin(9 * time) ** 8 * np.sin(9000 * time**2)]
    from PIL import Image

    first, second = (Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8)) for _ in range(2))
    first.save(path := scratch / "trial.gif", save_all=True, append_images=[second], duration=200)
    return [path]


def export(model: Any, folder: Source, *, force: bool = False) -> list[Path]:
    """Write self-contained ONNX graphs, their description and an example. Each graph is checked against `model`."""
    with needing_extra("export", "Exporting"):
        from seqwise.exporting.graphs import DESCRIPTIONS, described, whole_graphs
    folder = Path(folder)
    bundle = model.bundle
    if sum(weight.nbytes for weight in bundle.weights.values()) > _LARGEST_GRAPH:
        raise InputError("This model has over 2 GB of weights, which an ONNX file cannot hold. Export a smaller one.")
    with tempfile.TemporaryDirectory() as scratch:
        calls = calls_of(model, Path(scratch))
    content = dict[str, bytes]()
    graphs = dict[str, Any]()
    trials = dict[str, Any]()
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
    has_embedder = any(name.startswith(ARRAY_PREFIX) for name in arrays)  # An example cannot run one.
    is_fitting = own.is_file() and bundle.preprocessor.get("kind", "text") == "text" and not has_embedder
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
