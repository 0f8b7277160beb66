"""Translate greedily with ONNX Runtime alone: python example.py I love you.

A model of subwords also needs SentencePiece. For one of words, put spaces around punctuation.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
step = onnxruntime.InferenceSession(here / "step.onnx")
rows = {token: row for row, token in enumerate(model["source"]["tokens"], 1)}

text = " ".join(sys.argv[1:])
pieces = text.split() if model["source"]["unit"] == "word" else list(text)
if model["source"]["unit"] == "subword":
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(str(here / "source.subwords.model")).encode(text, out_type=str)
    pieces = [part for piece in pieces for part in ([piece] if piece in rows else piece)]
if unknown := [piece for piece in pieces if piece not in rows]:
    print("Not known:", *unknown, file=sys.stderr)

source = np.array([*(rows.get(piece, 0) for piece in pieces), 1], np.int64)
encoder = onnxruntime.InferenceSession(here / "encode.onnx")
(memory,) = encoder.run(None, {"steps": source, "lengths": np.array([len(source)], np.int64)})
fixed = {"values": memory[None], "mask": np.ones((1, len(source)), bool)}
fixed |= {"rows": np.zeros((1, 1), np.int64), "cells": np.zeros(1, np.int64)}

ids = np.array([1], np.int64)
state = np.zeros_like(np.load(here / "trials.npz")["step.state"][:1])
tokens = list[str]()
while len(tokens) < model["reach"][0] * len(source) + model["reach"][1]:
    scores, _, state = step.run(None, {"ids": ids, "state": state, **fixed})
    ids = 1 + scores[:, 1:].argmax(1)  # 0 stands for what is unknown.
    if ids[0] == 1:
        break
    tokens.append(model["target"]["tokens"][ids[0] - 1])
print(json.dumps(tokens, ensure_ascii=False))
