"""The model file: one uncompressed zip with a JSON manifest, the weights and the graphs. Nothing in it is code."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from seqwise.data.text import Source
from seqwise.errors import InputError
from seqwise.runtime.files import replace_atomically

FORMAT_VERSION = 1
LARGEST_FILE = 32_000_000_000  # bytes
OPSET, IR_VERSION = 20, 10  # of the graphs

_MANIFEST, _WEIGHTS = "seqwise.json", "weights.safetensors"


class Graph(NamedTuple):
    onnx: bytes  # without weights
    weights: list[str]  # the names of those that it reads


@dataclass
class Bundle:
    """Everything in a model file."""

    task: str
    settings: dict[str, Any]
    preparation: dict[str, Any]  # vocabularies, and whatever else turns inputs into arrays and scores into answers
    weights: dict[str, np.ndarray]
    graphs: dict[str, Graph] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)  # on the dev split
    history: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Source) -> None:
        manifest = {
            "format": FORMAT_VERSION,
            **{name: value for name, value in vars(self).items() if name != "weights"},
            "graphs": {name: graph.weights for name, graph in self.graphs.items()},
        }
        members = {
            _MANIFEST: json.dumps(manifest, separators=(",", ":")).encode(),
            _WEIGHTS: safetensors.numpy.save({name: np.asarray(w, order="C") for name, w in self.weights.items()}),
            **{f"{name}.onnx": graph.onnx for name, graph in self.graphs.items()},
        }
        with replace_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)  # Undated, so equal models are equal files.

    @classmethod
    def load(cls, path: Source) -> "Bundle":
        if not is_bundle(path):
            raise InputError(f"{path}: this is not a Seqwise model. Give a file made by `seqwise train`.")
        if Path(path).stat().st_size > LARGEST_FILE:
            raise InputError(f"{path}: the file has over {LARGEST_FILE:,} bytes, which no model has. Copy it again.")
        try:
            with zipfile.ZipFile(path) as archive:
                if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                    raise ValueError("its members are compressed")
                manifest = json.loads(archive.read(_MANIFEST))
                if (version := manifest.pop("format")) > FORMAT_VERSION:
                    raise InputError(
                        f"{path}: this model has format {version}, but this Seqwise reads up to {FORMAT_VERSION}. "
                        "Upgrade Seqwise."
                    )
                names = manifest.pop("graphs")
                graphs = {name: Graph(archive.read(f"{name}.onnx"), names[name]) for name in names}
                return cls(weights=safetensors.numpy.load(archive.read(_WEIGHTS)), graphs=graphs, **manifest)
        except InputError:
            raise
        except Exception as error:  # zipfile, json and safetensors have a dozen ways to report damage.
            raise damaged(path, error) from None


def is_bundle(path: Source) -> bool:
    """Whether the file begins as a model does: a zip whose first member is the manifest."""
    try:
        with Path(path).open("rb") as file:
            start = file.read(30 + len(_MANIFEST))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    return start.startswith(b"PK\x03\x04") and start.endswith(_MANIFEST.encode())


def damaged(path: Source, error: Exception) -> InputError:
    return InputError(f"{path}: this model is truncated or damaged ({error}). Copy or train it again.")
