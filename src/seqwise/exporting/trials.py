"""Record a trial call of each of a model's graphs, and check that the exported graph gives the same results."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from seqwise.core.session import Call, recording_calls
from seqwise.errors import TrainingError
from seqwise.io.audio.reading import RATE

_TRIAL_WORDS = 20  # about how many word vectors are looked up


def record_calls(model: Any) -> dict[str, Call]:
    """Run the model on made-up inputs, and return one call of each graph that it used."""
    if model.task == "embed":
        step = 1 + len(model) // _TRIAL_WORDS
        ids = np.arange(0, len(model), step)
        return {"look_up": Call([ids], [model.matrix[ids]])}
    logging.disable(logging.WARNING)  # The model will not know these words.
    try:
        with tempfile.TemporaryDirectory() as scratch, recording_calls() as calls:
            model.predict(_made_up_inputs(model, Path(scratch)))
            if hasattr(model, "sample"):
                model.sample(2, length=3, seed=0)
    finally:
        logging.disable(logging.NOTSET)
    return calls


def checked_trial(name: str, graph: bytes, call: Call) -> dict[str, np.ndarray]:
    """Check that the graph repeats the call, and return the call's arrays under their names in trials.npz."""
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    inputs = {entry.name: array for entry, array in zip(session.get_inputs(), call.inputs, strict=True)}
    outputs = {entry.name: array for entry, array in zip(session.get_outputs(), call.outputs, strict=True)}
    for found, expected in zip(session.run(None, inputs), call.outputs, strict=True):
        if found.shape != expected.shape or not np.allclose(found, expected, rtol=1e-3, atol=1e-4):
            raise TrainingError(
                f"The exported graph `{name}` does not give the model's results, so nothing was written."
            )
    return {f"{name}.{key}": array for key, array in (inputs | outputs).items()}


def _made_up_inputs(model: Any, scratch: Path) -> list[Any]:
    random = np.random.default_rng(0)
    match model.reads:
        case "text":
            return ["A cat at a tag", "Act"]  # These are DNA too.
        case "series":
            channels = len(model.bundle.preprocessor["front_end"]["means"])
            return [random.normal(size=(9, channels)), random.normal(size=(30, channels))]
        case "roll":
            return [[[60], [60, 64], []], [[72]]]
        case "sound":
            time = np.arange(RATE) / RATE  # one second
            pulses = np.sin(9 * time) ** 8
            rising_tone = np.sin(9000 * time**2)
            return [pulses * rising_tone]
        case _:
            return [_write_noise_gif(scratch / "trial.gif", random)]


def _write_noise_gif(path: Path, random: np.random.Generator) -> Path:
    """Write two frames of noise. A GIF serves both as a picture and as a video."""
    from PIL import Image

    first = Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8))
    second = Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8))
    first.save(path, save_all=True, append_images=[second], duration=200)
    return path
