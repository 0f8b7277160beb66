"""Tag tokens with ONNX Runtime alone: python example.py Jane Eyre went to Oslo ."""

import json
import os
import re
import sys
import unicodedata
import zlib
from itertools import pairwise
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
moves = np.load(here / "crf.transitions.npy")
lexicon = model["lexicon"]
case = lexicon.pop("case", "kept")
rows = {name: dict(zip(hashes[::-1], range(len(hashes), 0, -1), strict=True)) for name, hashes in lexicon.items()}


def row(name: str, entry: str) -> int:
    return rows[name].get(zlib.crc32(entry.encode()), 0)


tokens = " ".join(sys.argv[1:]).split() or ["Hello"]

is_title = sum(map(str.istitle, tokens)) > 5 and not any(len(token) > 4 and token.islower() for token in tokens)
is_lower = " ".join(tokens)[1:].replace(" I ", " ").islower()
is_caseless = is_lower or is_title or " ".join(tokens).isupper()
words = tokens
if case == "ignored" or (case == "marked" and is_caseless):  # A space before a word says that its case means nothing.
    words = [" " + word.lower() if word.lower() != word.upper() else word for word in words]
words = [unicodedata.normalize("NFKC", word).translate(str.maketrans("‘’“”", "''\"\"")) for word in words]
spellings = [word.removeprefix(" ") for word in words]
keys = [re.sub(r"\d", "0", word.lower()) for word in spellings]
cues = []
for word, key in zip(words, keys, strict=True):
    shape = "".join({"Lu": "X", "Ll": "x", "Lo": "o", "Nd": "0"}.get(unicodedata.category(c), c) for c in word)
    parts = [word[:1], key[:2], key[:3], key[:4], key[-1:], key[-2:], key[-3:], key[-4:], shape[:6]]
    parts.append(re.sub(r"(.)(?=\1)", "", shape))
    cues.append([row("cues", kind + part) for kind, part in zip("1234abcdsS", parts, strict=True)])
pairs = [0, *(row("pairs", a + b) if len(a) == len(b) == 1 else 0 for a, b in pairwise(keys)), 0]
inputs = {
    "words": [[row("words", key)] for key in keys],
    "cues": cues,
    "rows": [
        row("vectors", word) or row("vectors", word.lower()) or row("vectors", word.title()) for word in spellings
    ],
    "tokens": range(len(words)),
    "pairs": list(pairwise(pairs)),
    "lengths": [len(words)],
}
session = onnxruntime.InferenceSession(here / "scores.onnx")
(scores,) = session.run(None, {name: np.array(value, np.int64) for name, value in inputs.items()})

# Viterbi
best = moves[-1, :-1] + scores[0]
steps = []
for emissions in scores[1:]:
    steps.append((best[:, None] + moves[:-1, :-1]).argmax(0))
    best = (best[:, None] + moves[:-1, :-1]).max(0) + emissions
path = [(best + moves[:-1, -1]).argmax()]
for step in reversed(steps):
    path.insert(0, step[path[0]])
for token, state in zip(tokens, path, strict=True):
    print(token, model["states"][state], sep="\t")
