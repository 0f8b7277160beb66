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

UNKNOWN = 0  # the row of anything that a vocabulary lacks
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def rows_by_hash(hashes: list[int]) -> dict[int, int]:
    """Number a vocabulary's entries from 1. Of two equal hashes, the first keeps its row."""
    rows: dict[int, int] = {}
    for row, code in enumerate(hashes, 1):
        rows.setdefault(code, row)
    return rows


def look_up(rows: dict[int, int], entry: str) -> int:
    return rows.get(zlib.crc32(entry.encode()), UNKNOWN)


def look_up_in_any_case(rows: dict[int, int], word: str) -> int:
    for spelling in (word, word.lower(), word.title()):
        row = look_up(rows, spelling)
        if row != UNKNOWN:
            return row
    return UNKNOWN


def normalize(token: str) -> str:
    return unicodedata.normalize("NFKC", token).translate(STRAIGHT_QUOTES)


def ngram_hashes(ids: list[int], longest: int, seed: int) -> list[int]:
    """Return the 64-bit hash of every run of up to `longest` known ids."""
    hashes = []
    for start in range(len(ids)):
        code = seed
        for row in ids[start : start + longest]:
            if row == UNKNOWN:
                break
            code = (code * HASH_MULTIPLIER + row) % 2**64
            code = (code * HASH_MULTIPLIER) % 2**64
            code = code ^ (code >> 32)
            hashes.append(code)
    return hashes


here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
featurizer = model["front_end"]
word_rows = rows_by_hash(featurizer["words"])
affix_rows = rows_by_hash(featurizer["cues"])
vector_rows = rows_by_hash(featurizer["vectors"])

tokens = " ".join(sys.argv[1:]).split()
if not tokens:
    tokens = ["hello"]

# Each token becomes four rows: those of its word, its stem, its ending and its pretrained vector.
words = []
stems = []
endings = []
vectors = []
for token in tokens:
    word = normalize(token)
    key = word.lower()
    if featurizer["ignores_apostrophes"]:
        key = key.replace("'", "")
    words.append(look_up(word_rows, key))
    stems.append(look_up(affix_rows, key[:5]))
    endings.append(look_up(affix_rows, " " + key[-3:]))
    vectors.append(look_up_in_any_case(vector_rows, word))

# The network scores each label.
steps = np.column_stack([words, stems, endings, vectors]).astype(np.int32)  # (tokens, 4)
lengths = np.array([len(tokens)], np.int64)
summarise = onnxruntime.InferenceSession(here / "summarise.onnx")
decide = onnxruntime.InferenceSession(here / "decide.onnx")
summaries = summarise.run(None, {"steps": steps, "lengths": lengths})[0]
batch_scores = decide.run(None, {"summaries": summaries})[0]
network_scores = batch_scores[0]

# So does a linear model, from runs of words and from single stems. Each distinct one counts once.
known_hashes = np.load(here / "ngrams.hashes.npy").view(np.uint64)
weights = np.load(here / "ngrams.weights.npy")  # a row for each known hash, and then the bias
hashes = ngram_hashes(words, featurizer["longest_ngram"], seed=1) + ngram_hashes(stems, 1, seed=2)
is_present = np.isin(known_hashes, np.array(hashes, np.uint64))
present_weights = weights[:-1][is_present].astype(float)
bias = weights[-1]
norm = np.sqrt(max(len(present_weights), 1))
ngram_scores = present_weights.sum(axis=0) / norm + bias

# The final scores are a weighted sum of those two, the log prior, and the projections of the two on `trend`.
trend = np.array(model["trend"])
network_trend = np.dot(network_scores, trend) * trend
ngram_trend = np.dot(ngram_scores, trend) * trend
scores = np.dot(model["blend"], [network_scores, ngram_scores, model["log_prior"], network_trend, ngram_trend])

if model["labels"]["several"]:  # Any number of labels may apply, so each has its own sigmoid.
    probabilities = 1 / (1 + np.exp(-scores))
else:  # Exactly one applies, so they share a softmax.
    exponentials = np.exp(scores - scores.max())
    probabilities = exponentials / exponentials.sum()
by_label = dict(zip(model["labels"]["names"], probabilities.tolist(), strict=True))
print(json.dumps(by_label))
