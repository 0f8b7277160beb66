"""Turn uploaded files into a model's inputs, and find what they cost before the model sees them."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import UploadFile

from seqwise.core.model import Model
from seqwise.errors import InputError
from seqwise.io.audio.reading import RATE, read_sound
from seqwise.io.image import check_image
from seqwise.io.video import measure_video
from seqwise.server import limits

# Small uploads share one thread, since several would spend a fifth more CPU in passing the GIL around.
_SMALL_BYTES = 500_000
_SMALL_UPLOADS = ThreadPoolExecutor(1)


@contextlib.asynccontextmanager
async def staged(files: list[UploadFile], reads: str) -> AsyncIterator[tuple[list[Any], int]]:
    """Yield the inputs for `predict_uploads`, and their cost. Messages give a file's number, never its name."""
    is_small = sum(file.size or 0 for file in files) <= _SMALL_BYTES
    threads = _SMALL_UPLOADS if is_small else None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            yield await asyncio.get_running_loop().run_in_executor(threads, _stage, files, reads, Path(folder))
        except InputError as error:
            raise InputError(str(error).replace(str(Path(folder, "File")), "File")) from None


def predict_uploads(model: Model[Any], inputs: list[Any], **options: Any) -> list[Any]:
    """Predict on staged inputs, first decoding any sound that was too long to decode while staging."""
    if model.reads == "sound" and any(isinstance(item, Path) for item in inputs):
        sounds = _decode(inputs, limits.SOUND_SECONDS * RATE)
        if sounds is None:
            raise InputError(f"The sound lasts over {limits.SOUND_SECONDS} s in all. Send less at a time.")
        return model.predict(sounds, **options)
    return model.predict(inputs, **options)


def _stage(files: list[UploadFile], reads: str, folder: Path) -> tuple[list[Any], int]:
    paths = [folder / f"File {number}" for number in range(1, len(files) + 1)]
    for upload, path in zip(files, paths, strict=True):
        with upload.file, path.open("wb") as file:
            upload.file.seek(0)
            shutil.copyfileobj(upload.file, file)
    if reads == "picture":
        return paths, sum(map(_cost_of_picture, paths))
    if reads == "video":
        return paths, _cost_of_videos(paths)
    sounds = _decode(paths, limits.LONG_COST * limits.SAMPLES_PER_COST)
    if sounds is None:  # The rest is decoded where that can be stopped.
        return paths, limits.LONG_COST
    return sounds, sum(limits.cost_of_sound(len(sound)) for sound in sounds)


def _cost_of_picture(path: Path) -> int:
    check_image(path, limits.PIXELS)
    from PIL import Image

    with Image.open(path) as image:
        return limits.cost_of_picture(image.width * image.height)


def _cost_of_videos(paths: list[Path]) -> int:
    sizes = list(map(measure_video, paths))
    has_too_many_frames = sum(frames for frames, _ in sizes) > limits.VIDEO_FRAMES
    has_too_large_frames = any(pixels > limits.VIDEO_PIXELS for _, pixels in sizes)
    if has_too_many_frames or has_too_large_frames:
        raise InputError(f"Send up to {limits.VIDEO_FRAMES:,} frames of video at a time, of up to 4K.")
    return sum(limits.cost_of_video(frames, pixels) for frames, pixels in sizes)


def _decode(paths: list[Path], most_samples: int) -> list[np.ndarray] | None:
    """Return the sounds, or None if they have too many samples in all.

    A file's size is no guide, since silence takes almost no room.
    """
    sounds = []
    count = 0
    for path in paths:
        blocks = [np.zeros(0, np.float32)]
        for block in read_sound(path):
            blocks.append(block)
            count += len(block)
            if count > most_samples:
                return None
        sounds.append(np.concatenate(blocks))
    return sounds
