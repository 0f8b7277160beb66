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

for graph_name, graph in model["graphs"].items():
    inputs = {}
    for entry in graph["inputs"]:
        input_name = entry["name"]
        inputs[input_name] = trials[f"{graph_name}.{input_name}"]

    session = onnxruntime.InferenceSession(here / graph["file"])
    outputs = session.run(None, inputs)

    for entry, found in zip(graph["outputs"], outputs, strict=True):
        output_name = entry["name"]
        expected = trials[f"{graph_name}.{output_name}"]
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
        print(f"{graph_name}: {output_name} {found.shape} is as expected")
