"""Write the folder that `seqwise export` makes."""

import gzip
import io
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.outputs import check_output, is_as_written, open_output
from seqwise.errors import InputError, needing_extra
from seqwise.exporting.trials import checked_trial, record_calls
from seqwise.features.audio.spectrogram import FILTERS
from seqwise.features.embedders import ARRAY_PREFIX
from seqwise.io.text import Source

_DESCRIPTION = "model.json"
_LARGEST_GRAPH = 2_000_000_000  # bytes, which is all that an ONNX file can hold


def export(model: Any, folder: Source, *, force: bool = False) -> list[Path]:
    """Write self-contained ONNX graphs, their description and an example. Each graph is checked against `model`."""
    with needing_extra("export", "Exporting"):
        from seqwise.exporting.graphs import describe, describe_method, name_outputs, standalone_graphs
    folder = Path(folder)
    bundle = model.bundle
    weight_bytes = sum(weight.nbytes for weight in bundle.weights.values())
    if weight_bytes > _LARGEST_GRAPH:
        raise InputError("This model has over 2 GB of weights, which an ONNX file cannot hold. Export a smaller one.")

    calls = record_calls(model)
    content: dict[str, bytes] = {}  # by file name
    graph_descriptions = {}
    trials: dict[str, Any] = {}
    for name, graph in standalone_graphs(bundle).items():
        if name not in calls:  # It only serves training.
            continue
        name_outputs(bundle.task, name, graph)
        graph_descriptions[name] = describe(bundle.task, name, graph)
        serialized = graph.SerializeToString()
        content[f"{name}.onnx"] = serialized
        trials |= checked_trial(name, serialized, calls[name])
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **trials)
    content["trials.npz"] = buffer.getvalue()

    task_description, arrays = model.exported()
    reads_sound = model.reads == "sound"
    if reads_sound:
        arrays = arrays | {"mel_filters": FILTERS}
    in_graphs = {name for graph in bundle.graphs.values() for name in graph.weights}
    arrays |= {
        name: array for name, array in bundle.weights.items() if name.startswith(ARRAY_PREFIX) and name not in in_graphs
    }
    content |= _array_files(arrays)
    content["example.py"] = _example_for(bundle, arrays)
    description = {
        "task": bundle.task,
        "files": list(content),
        "method": describe_method(bundle.task, reads_sound),
        "graphs": graph_descriptions,
        "settings": bundle.settings,
        **task_description,
    }
    content[_DESCRIPTION] = json.dumps(description, ensure_ascii=False, indent=1).encode(errors="backslashreplace")

    _write(folder, content, force)
    return [folder / name for name in content]


def _array_files(arrays: dict[str, np.ndarray]) -> dict[str, bytes]:
    content = {}
    for name, array in arrays.items():
        if name.endswith("subwords"):  # the bytes of a SentencePiece model
            content[f"{name}.model"] = array.tobytes()
        elif name.endswith("tokenizer"):  # the compressed bytes of a pretrained encoder's
            content["tokenizer.json"] = gzip.decompress(array.tobytes())
        else:
            buffer = io.BytesIO()
            np.save(buffer, array)
            content[f"{name}.npy"] = buffer.getvalue()
    return content


def _example_for(bundle: Bundle, arrays: dict[str, np.ndarray]) -> bytes:
    """Return the task's own example if that can run this model, or else the one that replays the trials."""
    examples = files(__package__) / "examples"
    task_example = examples / f"{bundle.task}.py"
    is_other_kind = bundle.preprocessor.get("kind", "text") != "text"  # a classifier of DNA, series, sound or video
    has_embedder = any(name.startswith(ARRAY_PREFIX) for name in arrays)  # An example cannot run one.
    if is_other_kind or has_embedder or not task_example.is_file():
        return (examples / "replay.py").read_bytes()
    return task_example.read_bytes()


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
    """Return the files that an earlier export wrote to this folder."""
    path = folder / _DESCRIPTION
    if not is_as_written(path):
        return []
    description = json.loads(path.read_bytes())
    return [folder / name for name in description["files"]]
