"""The model file: one uncompressed zip with a JSON manifest, the weights and the graphs. Nothing in it is code."""

import hashlib
import json
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from seqwise.errors import InputError
from seqwise.io.files import replace_atomically
from seqwise.io.text import Source

FORMAT_VERSION = 2
LARGEST_FILE = 32_000_000_000  # bytes
# The graphs are written for these versions of ONNX.
OPSET = 20
IR_VERSION = 10

_MANIFEST = "seqwise.json"
_WEIGHTS = "weights.safetensors"
_ZIP_SIGNATURE = b"PK\x03\x04"
_ZIP_HEADER_BYTES = 30  # before a member's name
_DIGEST_DIGITS = 16
VOICE = "voice"  # the task of the file beside a wake word
_VOICE_IN_FORMAT_1 = ("keepsakes", "keepsake_lengths")


class Graph(NamedTuple):
    onnx: bytes  # without weights
    weights: list[str]  # the names of those that it reads


@dataclass
class Bundle:
    """Everything in a model file."""

    task: str
    settings: dict[str, Any]
    preprocessor: dict[str, Any]  # vocabularies, and whatever else turns inputs into arrays and scores into answers
    weights: dict[str, np.ndarray]
    graphs: dict[str, Graph] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)  # on the dev split
    history: dict[str, Any] = field(default_factory=dict)
    voice: dict[str, np.ndarray] = field(default_factory=dict)  # A wake word's own utterances, kept in another file.
    format: int = FORMAT_VERSION  # of the file that it was read from

    def save(self, path: Source) -> None:
        history = self.history
        if self.voice:
            history = history | {VOICE: _digest(self.voice)}
            Bundle(VOICE, {}, {}, self.voice).save(voice_path(path))
        manifest = {
            "format": FORMAT_VERSION,
            "task": self.task,
            "settings": self.settings,
            "preparation": self.preprocessor,
            "scores": self.scores,
            "history": history,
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

    def check_task(self, task: str, path: Source) -> None:
        """Refuse a model of another task, which was read from `path`."""
        if self.task != task:
            raise InputError(f"{path}: this is a `{self.task}` model, but a `{task}` model is needed.")

    def check_rows(self, name: str, count: int, what: str) -> None:
        """Check that a list in the manifest has an entry for each row of its weights."""
        if len(self.weights[name]) != count:
            raise ValueError(f"its list of {what} does not fit its weights")

    def with_voice_from(self, path: Source) -> "Bundle":
        """Return the model with the utterances that were saved beside it, at `path`, if they are still there."""
        if VOICE not in self.history or not voice_path(path).is_file():
            return self
        voice = Bundle.load(voice_path(path)).weights
        if _digest(voice) != self.history[VOICE]:
            raise InputError(f"{voice_path(path)}: this belongs to another model. Put this model's own in its place.")
        return replace(self, voice=voice)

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
                version = manifest.pop("format")
                if version > FORMAT_VERSION:
                    raise InputError(
                        f"{path}: this model has format {version}, but this Seqwise reads up to {FORMAT_VERSION}. "
                        "Upgrade Seqwise."
                    )
                names = manifest.pop("graphs")
                graphs = {name: Graph(archive.read(f"{name}.onnx"), names[name]) for name in names}
                weights = safetensors.numpy.load(archive.read(_WEIGHTS))
                voice = {}
                if version == 1:
                    voice = {name: weights.pop(name) for name in _VOICE_IN_FORMAT_1 if name in weights}
                manifest["preprocessor"] = manifest.pop("preparation")
                return cls(weights=weights, graphs=graphs, voice=voice, format=version, **manifest)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile, json and safetensors have a dozen ways to report damage.
            raise damaged(path, error) from None


def voice_path(model: Source) -> Path:
    return Path(f"{model}.{VOICE}")


def _digest(arrays: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()[:_DIGEST_DIGITS]


def is_bundle(path: Source) -> bool:
    """Return whether the file begins as a model does: a zip whose first member is the manifest."""
    try:
        with Path(path).open("rb") as file:
            start = file.read(_ZIP_HEADER_BYTES + len(_MANIFEST))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    return start.startswith(_ZIP_SIGNATURE) and start.endswith(_MANIFEST.encode())


def damaged(path: Source, error: Exception) -> InputError:
    return InputError(f"{path}: this model is truncated or damaged ({error}). Copy or train it again.")
