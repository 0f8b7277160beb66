import pickle
import random
import zipfile

import numpy as np
import onnx
import pytest

import seqwise
from seqwise import InputError
from seqwise.runtime import bundle
from seqwise.runtime.bundle import Bundle, Graph


def test_truncated_or_corrupted_files_are_named(toy_model, write):
    content, pick = toy_model("tag").read_bytes(), random.Random(0).randrange
    for _ in range(20):
        at = pick(100, len(content) - 1000)
        for damaged in (content[:at], content[:at] + bytes(b ^ 1 for b in content[at : at + 99]) + content[at + 99 :]):
            with pytest.raises(InputError, match="truncated or damaged"):
                seqwise.load(write(damaged))


def test_foreign_files_are_named(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("data.pkl", pickle.dumps(1))
    for path in (tmp_path / "other.zip", write(pickle.dumps({}), "a"), write(b"", "b")):
        with pytest.raises(InputError, match="not a Seqwise model"):
            seqwise.load(path)


def test_newer_files_ask_for_an_upgrade(toy_model, tmp_path, monkeypatch):
    Bundle("juggle", {}, {}, {}).save(tmp_path / "task")
    model = Bundle.load(toy_model("tag"))
    with monkeypatch.context() as patch:
        patch.setattr(bundle, "FORMAT_VERSION", 99)
        model.save(tmp_path / "format")
    for name in ("task", "format"):
        with pytest.raises(InputError, match="Upgrade Seqwise"):
            seqwise.load(tmp_path / name)


def test_a_graph_cannot_read_weights_from_another_file(toy_model, tmp_path, monkeypatch):
    model = Bundle.load(toy_model("tag"))
    graph = model.graphs["scores"]
    name = next(t.name for t in onnx.load_from_string(graph.onnx).graph.initializer if t.name == "output.bias")
    (tmp_path / "weights").write_bytes(np.zeros_like(model.weights[name]).tobytes())
    model.graphs["scores"] = Graph(graph.onnx, [other for other in graph.weights if other != name])
    model.save(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        seqwise.load("model")
