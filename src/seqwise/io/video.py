"""Read a video's frames."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.errors import InputError, needing_extra
from seqwise.io.audio.parts import DAMAGED, DamageError
from seqwise.io.containers import open_container

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
LONGEST_VIDEO = 3600  # seconds

_DEFAULT_RATE = 25  # frames a second
_TOLERANCE = 1e-3  # seconds


def measure_video(path: Path) -> tuple[int, int]:
    """Return the number of frames, and of pixels in each, without decoding the video."""
    with _opened(path) as (container, stream):
        return sum(1 for _ in container.demux(stream)), stream.width * stream.height


def read_frames(path: Path, size: int, rate: float) -> Iterator[np.ndarray]:
    """Yield upright RGB frames (size, size, 3), about `rate` for each second."""
    with _opened(path) as (container, stream):
        due = None
        for index, frame in enumerate(container.decode(stream)):
            if frame.is_corrupt:  # The decoder has painted over something.
                raise DamageError(DAMAGED)
            now = frame.time
            if now is None:
                now = index / float(stream.guessed_rate or _DEFAULT_RATE)
            if due is None:
                due = now
            if now >= due - _TOLERANCE:
                due = max(due, now - 1 / rate) + 1 / rate  # After a gap, the missed frames are not made up for.
                pixels = frame.to_ndarray(width=size, height=size, format="rgb24", interpolation="BICUBIC")
                yield np.rot90(pixels, round(frame.rotation / 90))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    with needing_extra("vision", "Reading video"):
        import av
    try:
        with open_container(path) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(f"{path}: there is no picture in this file. Give a video.")
            seconds = (container.duration or 0) / av.time_base
            if seconds > LONGEST_VIDEO:
                raise InputError(
                    f"{path}: the video lasts {seconds:,.0f} s, but the limit is {LONGEST_VIDEO:,}. Cut it."
                )
            yield container, container.streams.video[0]
    except (OSError, av.FFmpegError, DamageError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{path}: this video cannot be read ({reason}). Mend or remove it.") from None
