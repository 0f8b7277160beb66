"""Classify tokens with ONNX Runtime alone: python example.py the soup was awful ."""

import json
import os
import sys
import unicodedata
import zlib
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
text = model["front_end"]
labels = model["labels"]
rows = {
    name: dict(zip(text[name][::-1], range(len(text[name]), 0, -1), strict=True))
    for name in ("words", "cues", "vectors")
}


def row(name: str, entry: str) -> int:
    return rows[name].get(zlib.crc32(entry.encode()), 0)


steps = []
for token in " ".join(sys.argv[1:]).split() or ["hello"]:
    word = unicodedata.normalize("NFKC", token).translate(str.maketrans("‘’“”", "''\"\""))
    key = word.lower().replace("'", "") if text["ignores_apostrophes"] else word.lower()
    vector = row("vectors", word) or row("vectors", word.lower()) or row("vectors", word.title())
    steps.append([row("words", key), row("cues", key[:5]), row("cues", " " + key[-3:]), vector])
inputs = {"steps": np.array(steps, np.int32), "lengths": np.array([len(steps)], np.int64)}
(summaries,) = onnxruntime.InferenceSession(here / "summarise.onnx").run(None, inputs)
((network,),) = onnxruntime.InferenceSession(here / "decide.onnx").run(None, {"summaries": summaries})

hashes = np.load(here / "ngrams.hashes.npy")
weights = np.load(here / "ngrams.weights.npy")
found = []
for column, longest in ((0, text["longest_ngram"]), (1, 1)):  # runs of known words, and single stems
    for start in range(len(steps)):
        code = column + 1
        for step in steps[start : start + longest]:
            if not step[column]:
                break
            code = (code * 0x9E3779B97F4A7C15 + step[column]) * 0x9E3779B97F4A7C15 % 2**64
            found.append(code := code ^ code >> 32)
known = weights[:-1][np.isin(hashes.view(np.uint64), np.array(found, np.uint64))].astype(float)
ngrams = known.sum(0) / max(len(known), 1) ** 0.5 + weights[-1]

trend = np.array(model["trend"])
scores = np.dot(model["blend"], [network, ngrams, model["log_prior"], network @ trend * trend, ngrams @ trend * trend])
chances = 1 / (1 + np.exp(-scores)) if labels["several"] else np.exp(scores - np.logaddexp.reduce(scores))
print(json.dumps(dict(zip(labels["names"], chances.tolist(), strict=True))))
