"""Read sound in any ordinary format, as one channel at 16 kHz."""

import contextlib
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.containers import open_container
from seqwise.data.sources import is_path
from seqwise.data.video import VIDEO_SUFFIXES
from seqwise.errors import InputError, missing_file, needing_extra

RATE = 16_000
BLOCK_SECONDS = 20

_COMMON = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a")
AUDIO_SUFFIXES = (*_COMMON, ".oga", ".aif", ".aiff", ".aac", ".amr", ".3gp", ".wma")
SUFFIXES_WITH_SOUND = (*AUDIO_SUFFIXES, *VIDEO_SUFFIXES)

PLAIN_FORMATS = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM")  # as their files begin
_LOWEST_RATE, _HIGHEST_RATE = 2000, 768_000

log = logging.getLogger(__name__)

Blocks = Iterator[tuple[np.ndarray, int]]  # samples (T, channels), and their rate


def read_sound(item: Any) -> Iterator[np.ndarray]:
    """Blocks of samples from -1 to 1, so that a recording of any length takes little memory.

    `item` is a path, an array of samples at 16 kHz, or a pair of an array and its rate.
    """
    return mono(_in_file(Path(item)) if is_path(item) else _in_memory(item), name_of_sound(item))


def name_of_sound(item: Any) -> str:
    return str(item) if is_path(item) else "A sound in memory"


def as_floats(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind not in "iu":
        return samples.astype(np.float32, copy=False)
    size = samples.itemsize if samples.itemsize < 8 else 2  # A Python list has no depth of its own.
    floats = samples.astype(np.float32)
    floats *= 2.0 ** (1 - 8 * size)
    return floats - 1 if samples.dtype.kind == "u" else floats


def _in_memory(item: Any) -> Blocks:
    is_pair = (
        isinstance(item, tuple | list) and len(item) == 2 and sorted(min(np.ndim(part), 1) for part in item) == [0, 1]
    )
    samples, rate = sorted(item, key=np.ndim, reverse=True) if is_pair else (item, RATE)
    samples = np.asarray(samples)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf" or (samples.ndim == 2 and min(samples.shape) > 64):
        raise InputError(
            f"Found {str(item)[:60]!r}. Give a list of sounds: paths, samples at 16 kHz, or samples and their rate."
        )
    samples = samples[:, None] if samples.ndim == 1 else samples.T if 0 < len(samples) < samples.shape[1] else samples
    for start in range(0, len(samples), BLOCK_SECONDS * RATE):
        yield as_floats(samples[start : start + BLOCK_SECONDS * RATE]), rate


def _in_file(path: Path) -> Blocks:
    """libsndfile is several times as fast as FFmpeg on short clips, but it trusts an MP3's guess at its own length."""
    with needing_extra("audio", "Reading sound"):
        import soundfile
    try:
        with path.open("rb", buffering=0) as stream:
            is_plain = stream.read(4) in PLAIN_FORMATS
        with soundfile.SoundFile(path) if is_plain else contextlib.nullcontext() as file:
            if file is None or not file.frames:  # A recorder that was cut off leaves a length of 0.
                blocks = _by_ffmpeg(path)
                if (first := next(blocks, None)) is None and file is None:
                    raise _unreadable(path, "no sound was found in it")
                yield from chain([first] if first else [], blocks)
                return
            if re.search(r"(?m)^\s*data : [1-9]\d{0,8} \(should be|lacks an end-of-stream", file.extra_info):
                log.warning("%s: the file is shorter than its header says, so its end may be missing.", path)
            file.seekable = lambda: False  # Or it seeks after each read, which decodes Opus and FLAC a second time.
            while len(block := file.read(BLOCK_SECONDS * RATE, "float32", always_2d=True)):
                yield block, file.samplerate
    except FileNotFoundError:
        raise missing_file(path) from None
    except OSError as error:
        raise _unreadable(path, error.strerror) from None
    except soundfile.LibsndfileError as error:
        raise _unreadable(path, error.error_string) from None


def _by_ffmpeg(path: Path) -> Blocks:
    with needing_extra("audio", "Reading sound"):
        import av
    try:
        with open_container(path) as container:
            if not container.streams.audio:
                raise _unreadable(path, "there is no sound in it")
            converter = av.AudioResampler("fltp", frame_size=BLOCK_SECONDS * RATE)
            for packet in container.demux(audio=0):
                for frame in [*packet.decode(), *[None] * (not packet.size)]:
                    yield from ((block.to_ndarray().T, block.rate) for block in converter.resample(frame))
    except (OSError, ValueError, av.FFmpegError) as error:
        raise error if isinstance(error, InputError) else _unreadable(path, getattr(error, "strerror", error)) from None


def mono(blocks: Iterable[tuple[np.ndarray, int]], name: str) -> Iterator[np.ndarray]:
    resampler = None
    for block, rate in blocks:
        if not _LOWEST_RATE <= rate <= _HIGHEST_RATE or not np.isfinite(block).all():
            raise InputError(
                f"{name}: the samples are not all finite, or their rate of {rate} Hz is not one of sound. Mend it."
            )
        samples = (
            block[:, 0] if block.shape[1] == 1 else block @ np.full(block.shape[1], 1 / block.shape[1], np.float32)
        )
        if block.shape[1] == 2 and samples @ samples < 0.01 * (block[:, 0] @ block[:, 0]):  # One is wired backwards.
            samples = block[:, 0]
        if rate != RATE and resampler is None:
            with needing_extra("audio", "Reading sound"):
                import soxr
            resampler = soxr.ResampleStream(rate, RATE, 1)
        yield samples if resampler is None else resampler.resample_chunk(np.ascontiguousarray(samples))
    if resampler is not None:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _unreadable(path: Path, reason: object) -> InputError:
    return InputError(f"{path}: this sound cannot be read ({str(reason).rstrip('.')}). Mend or remove it.")
