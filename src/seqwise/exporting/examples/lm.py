"""Write the likeliest tokens with ONNX Runtime alone: python example.py"""

import json
import os
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
step = onnxruntime.InferenceSession(here / "step.onnx")

ids = np.array([1], np.int64)
state = np.zeros_like(np.load(here / "trials.npz")["step.state"][:1])
tokens = list[str]()
while len(tokens) < 50:
    scores, state = step.run(None, {"ids": ids, "state": state})
    ids = 1 + scores[:, 1:].argmax(1)  # 0 stands for what is unknown.
    if ids[0] == 1:
        break
    tokens.append(model["tokens"][ids[0] - 1])
print(json.dumps(tokens, ensure_ascii=False))
