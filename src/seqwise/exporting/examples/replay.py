"""Run each graph on the inputs in trials.npz, and compare with what Seqwise got. A port can be tested the same way."""

import json
import os
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.
import onnxruntime

here = Path(__file__).parent
model = json.loads((here / "model.json").read_bytes())
trials = np.load(here / "trials.npz")

for name, graph in model["graphs"].items():
    inputs = {entry["name"]: trials[f"{name}.{entry['name']}"] for entry in graph["inputs"]}
    outputs = onnxruntime.InferenceSession(here / graph["file"]).run(None, inputs)
    for entry, found in zip(graph["outputs"], outputs, strict=True):
        np.testing.assert_allclose(found, trials[f"{name}.{entry['name']}"], 1e-3, 1e-4)
        print(f"{name}: {entry['name']} {found.shape} is as expected")
