"""Write the likeliest tokens with ONNX Runtime alone: python example.py"""

import json
import os
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

# The id 0 stands for anything unknown, and a vocabulary's first entry has the id 1.
END = 1  # It ends a line, and is also the first input.
MOST_TOKENS = 50

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
step = onnxruntime.InferenceSession(here / "step.onnx")

trial_state = np.load(here / "trials.npz")["step.state"]  # Only its shape is needed.
state = np.zeros_like(trial_state[:1])
token_id = END
tokens: list[str] = []
while len(tokens) < MOST_TOKENS:
    ids = np.array([token_id], np.int64)
    scores, state = step.run(None, {"ids": ids, "state": state})
    token_id = 1 + scores[0, 1:].argmax()  # the likeliest, other than the unknown token
    if token_id == END:
        break
    tokens.append(model["tokens"][token_id - 1])
print(json.dumps(tokens, ensure_ascii=False))
