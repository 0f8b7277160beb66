import json
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import seqwise
from seqwise import InputError
from seqwise.core import bundle
from seqwise.core.bundle import Bundle, Graph

SAVED = Path(__file__).parents[1] / "saved"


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


@pytest.mark.parametrize(
    ("task", "keys"),
    [
        ("classify", "labels names"),
        ("classify", "front_end words"),
        ("tag", "labels"),
        ("tag", "lexicon words"),
        ("lm", "tokens"),
        ("translate", "source tokens"),
        ("translate", "target tokens"),
        ("caption", "tokens"),
        ("transcribe", "tokens"),
        ("embed", "words"),
    ],
)
@pytest.mark.parametrize("edit", [list.pop, lambda entries: entries.append("more")], ids=["shorter", "longer"])
def test_an_edited_list_is_named(task, keys, edit, tmp_path):
    model = Bundle.load(SAVED / f"{task}-format-1.seqwise")
    entries = model.preprocessor
    for key in keys.split():
        entries = entries[key]
    edit(entries)
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        seqwise.load(tmp_path / "model")


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.seqwise")), ids=lambda path: path.stem)
def test_a_released_model_can_be_saved_again(path, tmp_path, monkeypatch):
    monkeypatch.chdir(SAVED)
    inputs = json.loads(path.with_suffix(".json").read_bytes())["inputs"]
    seqwise.load(path).save(tmp_path / "again")
    assert seqwise.load(tmp_path / "again").predict(inputs) == seqwise.load(path).predict(inputs)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_graph_cannot_read_weights_from_another_file(is_absolute, toy_model, tmp_path, monkeypatch):
    model = Bundle.load(toy_model("tag"))
    graph = model.graphs["scores"]
    name, proto = "output.bias", onnx.load_from_string(graph.onnx)
    if is_absolute:
        next(t for t in proto.graph.initializer if t.name == name).external_data[0].value = str(tmp_path / "weights")
    (tmp_path / "weights").write_bytes(np.zeros_like(model.weights[name]).tobytes())
    model.graphs["scores"] = Graph(proto.SerializeToString(), [other for other in graph.weights if other != name])
    model.save(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        seqwise.load("model")
