"""A new embedder is one file, and pretrained vectors serve every task that reads words."""

import importlib
import random
import sys

import numpy as np
import pytest
import toys

import seqwise
from seqwise.features import embedders

PARITY = """
import numpy as np

from seqwise.features.embedders import FrozenEmbedder, embedder_arrays


class Parity(FrozenEmbedder):
    size = 4

    def __init__(self, table):
        self.table = table

    @classmethod
    def fit(cls, sentences, settings):
        return cls(np.float16([[3, 0, 1, 0], [0, 3, 1, 0]]))

    def encode(self, sentences):
        return self.table[[sum(map(ord, word)) % 2 for words in sentences for word in words]]

    def to_dict(self):
        return {}

    def arrays(self):
        return {"table": self.table}

    @classmethod
    def from_dict(cls, saved, bundle, threads):
        return cls(embedder_arrays(bundle)["table"])
"""


@pytest.fixture
def parity(tmp_path, monkeypatch):
    """An embedder that knows what no spelling shows: whether a word's characters add up to an odd number."""
    (tmp_path / "parity.py").write_text(PARITY)
    (tmp_path / "_helpers.py").write_text("")
    monkeypatch.setattr(embedders, "__path__", [*embedders.__path__, str(tmp_path)])
    importlib.invalidate_caches()
    yield
    del sys.modules[f"{embedders.__name__}.parity"]


def words(count, seed):
    draw = random.Random(seed)
    made = ["".join(draw.choices("abcdefghijklmnop", k=12)) for _ in range(count)]
    return [(word, ["even", "odd"][sum(map(ord, word)) % 2]) for word in made]


def tagged(count, seed):
    return [(["it", "is", word], ["O", "O", f"B-{label}"]) for word, label in words(count, seed)]


def labelled(count, seed):
    return [(f"so it is {word} then", label) for word, label in words(count, seed)]


@pytest.mark.parametrize(("task", "data", "score"), [("Tagger", tagged, "f1"), ("Classifier", labelled, "accuracy")])
def test_one_file_serves_both_tasks(task, data, score, parity, tmp_path, monkeypatch):
    model_class = getattr(seqwise, task)
    model_class.train(data(200, 0), dev=data(200, 1), vectors="parity", steps=250, hidden=32, output=tmp_path / "model")
    child = model_class.train(data(20, 3), from_model=tmp_path / "model", steps=1)
    for model in (seqwise.load(tmp_path / "model"), child):
        assert model.evaluate(data(200, 2))[score] > 0.9
    assert "frozen.table" not in model_class.train(data(20, 3), steps=1, hidden=32).bundle.weights
    assert tmp_path / "out/frozen.table.npy" in seqwise.export(child, tmp_path / "out")

    monkeypatch.undo()
    with pytest.raises(seqwise.InputError, match="does not know the model's embedder"):
        seqwise.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("task", "data", "table", "tokens"),
    [
        ("LanguageModel", [toys.agreeing(50)], "tokens.weight", lambda saved: saved["tokens"]),
        (
            "Translator",
            [(line, "x") for line in toys.agreeing(50)],
            "encoder.table",
            lambda saved: saved["source"]["tokens"],
        ),
    ],
    ids=["lm", "translate"],
)
def test_tokens_start_from_their_vectors(task, data, table, tokens, write):
    vectors = np.random.default_rng(0).normal(size=(3, 32))[[0, 0, 1, 2, 1]]
    names = ["cat", "dog", "the", "full", "tired"]
    path = write("".join(f"{name} {' '.join(map(str, row))}\n" for name, row in zip(names, vectors, strict=True)))
    bundle = getattr(seqwise, task).train(data, vectors=path, steps=1, hidden=32, learning_rate=1e-6).bundle
    rows = {token.strip("▁"): row for row, token in enumerate(tokens(bundle.preprocessor), 1)}
    cat, dog, full = (bundle.weights[table][rows[word], :2] for word in ("cat", "dog", "full"))
    assert cat == pytest.approx(dog, abs=1e-4)
    assert cat != pytest.approx(full, abs=1e-2)
