"""Give uploaded files to a model that reads paths or samples."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import UploadFile

from seqwise.data.audio import RATE, read_sound
from seqwise.data.images import check_image
from seqwise.data.video import measure_video
from seqwise.errors import InputError
from seqwise.runtime.threads import map_batches
from seqwise.server import limits
from seqwise.training.model import Model


def predict_uploads(model: Model[Any], files: list[UploadFile], **options: Any) -> list[Any]:
    """The files' own names are never used, and messages call each by its number."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"File {number}") for number in range(1, len(files) + 1)]
        for upload, path in zip(files, paths, strict=True):
            upload.file.seek(0)
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
        try:
            if model.reads == "sound":
                return model.predict(_samples(paths, model.threads), **options)
            (_check_pictures if model.reads == "picture" else _check_videos)(paths)
            return model.predict(paths, **options)
        except InputError as error:
            raise InputError(str(error).replace(str(Path(folder, "File")), "File")) from None


def _check_pictures(paths: list[Path]) -> None:
    for path in paths:
        check_image(path, limits.PIXELS)


def _check_videos(paths: list[Path]) -> None:
    frames, pixels = np.reshape(list(map(measure_video, paths)), (-1, 2)).T
    if frames.sum() > limits.VIDEO_FRAMES or pixels.max(initial=0) > limits.VIDEO_PIXELS:
        raise InputError(f"Send up to {limits.VIDEO_FRAMES:,} frames of video at a time, of up to 4K.")


def _samples(paths: list[Path], threads: int | None) -> list[Any]:
    """A small file can hold days of silence, so the limit is on what they all decode to."""
    counts = list[int]()

    def decode(path: Path) -> np.ndarray:
        blocks = [np.zeros(0, np.float32)]
        for block in read_sound(path):
            blocks.append(block)
            counts.append(len(block))
            if sum(counts) > limits.SOUND_SECONDS * RATE:
                raise InputError(f"The sound lasts over {limits.SOUND_SECONDS} s in all. Send less at a time.")
        return np.concatenate(blocks)

    return map_batches(decode, paths, threads)
