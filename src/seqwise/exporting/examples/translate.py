"""Translate tokens greedily with ONNX Runtime alone: python example.py TOKEN...

The tokens are those in source.tokens. For subwords, SentencePiece finds them with source.subwords.model.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime

here = Path(__file__).parent
model, step = json.loads((here / "model.json").read_bytes()), onnxruntime.InferenceSession(here / "step.onnx")
rows = {token: row for row, token in enumerate(model["source"]["tokens"], 1)}

source = np.array([*(rows.get(token, 0) for token in sys.argv[1:]), 1], np.int64)
encoder = onnxruntime.InferenceSession(here / "encode.onnx")
(memory,) = encoder.run(None, {"steps": source, "lengths": np.array([len(source)], np.int64)})
fixed = {"values": memory[None], "mask": np.ones((1, len(source)), bool)}
fixed |= {"rows": np.zeros((1, 1), np.int64), "cells": np.zeros(1, np.int64)}

ids, state, tokens = np.array([1], np.int64), np.zeros_like(np.load(here / "trials.npz")["step.state"][:1]), list[str]()
while len(tokens) < model["reach"][0] * len(source) + model["reach"][1]:
    scores, _, state = step.run(None, {"ids": ids, "state": state, **fixed})
    ids = 1 + scores[:, 1:].argmax(1)  # 0 stands for what is unknown.
    if ids[0] == 1:
        break
    tokens.append(model["target"]["tokens"][ids[0] - 1])
print(json.dumps(tokens))
