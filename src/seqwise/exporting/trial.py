"""Run a model on made-up inputs, to learn what its graphs take and give."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.audio import RATE
from seqwise.runtime.session import Call, watching


def calls_of(model: Any, scratch: Path) -> dict[str, Call]:
    """One call of each graph."""
    if model.task == "embed":
        ids = np.arange(len(model))[:: 1 + len(model) // 20]
        return {"look_up": Call([ids], [model.matrix[ids]])}
    logging.disable(logging.WARNING)  # The model will not know these words.
    try:
        with watching() as calls:
            model.predict(_inputs(model, scratch))
            if hasattr(model, "sample"):
                model.sample(2, length=3, seed=0)
    finally:
        logging.disable(logging.NOTSET)
    return calls


def _inputs(model: Any, scratch: Path) -> list[Any]:
    random = np.random.default_rng(0)
    match model.reads:
        case "text":
            return ["A cat at a tag", "Act"]  # These are DNA too.
        case "series":
            return [
                random.normal(size=(steps, len(model.bundle.preparation["front_end"]["means"]))) for steps in (9, 30)
            ]
        case "roll":
            return [[[60], [60, 64], []], [[72]]]
        case "sound":
            time = np.arange(RATE) / RATE
            return [np.sin(9 * time) ** 8 * np.sin(9000 * time**2)]
    from PIL import Image

    first, second = (Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8)) for _ in range(2))
    first.save(path := scratch / "trial.gif", save_all=True, append_images=[second], duration=200)
    return [path]
