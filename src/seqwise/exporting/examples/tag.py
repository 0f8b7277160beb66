"""Tag tokens with ONNX Runtime alone: python example.py Jane Eyre went to Oslo ."""

import json
import re
import sys
import unicodedata
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime

here = Path(__file__).parent
model, moves = json.loads((here / "model.json").read_bytes()), np.load(here / "crf.transitions.npy")
rows = {name: {entry: row for row, entry in enumerate(entries, 1)} for name, entries in model["lexicon"].items()}
tokens = " ".join(sys.argv[1:]).split() or ["Hello"]

words = [unicodedata.normalize("NFKC", token).translate(str.maketrans("‘’“”", "''\"\"")) for token in tokens]
keys, cues = [re.sub(r"\d", "0", word.lower()) for word in words], []
for word, key in zip(words, keys, strict=True):
    shape = "".join({"Lu": "X", "Ll": "x", "Lo": "o", "Nd": "0"}.get(unicodedata.category(c), c) for c in word)
    parts = [word[:1], key[:2], key[:3], key[:4], key[-1:], key[-2:], key[-3:], key[-4:], shape[:6]]
    parts.append(re.sub(r"(.)(?=\1)", "", shape))
    cues.append([rows["cues"].get(kind + part, 0) for kind, part in zip("1234abcdsS", parts, strict=True)])
pairs = [0, *(rows["pairs"].get(a + b, 0) if len(a) == len(b) == 1 else 0 for a, b in pairwise(keys)), 0]
vectors = rows["vectors"]
inputs = {
    "words": [[rows["words"].get(key, 0)] for key in keys],
    "cues": cues,
    "rows": [vectors.get(word) or vectors.get(word.lower()) or vectors.get(word.title(), 0) for word in words],
    "tokens": range(len(words)),
    "pairs": list(pairwise(pairs)),
    "lengths": [len(words)],
}
session = onnxruntime.InferenceSession(here / "scores.onnx")
(scores,) = session.run(None, {name: np.array(value, np.int64) for name, value in inputs.items()})

best, steps = moves[-1, :-1] + scores[0], []  # Viterbi
for row in scores[1:]:
    steps.append((best[:, None] + moves[:-1, :-1]).argmax(0))
    best = (best[:, None] + moves[:-1, :-1]).max(0) + row
path = [(best + moves[:-1, -1]).argmax()]
for step in reversed(steps):
    path.insert(0, step[path[0]])
for token, state in zip(tokens, path, strict=True):
    print(token, model["states"][state], sep="\t")
