"""Read sound in any ordinary format, as one channel at 16 kHz."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.sources import is_path
from seqwise.data.text import suffix_of
from seqwise.errors import InputError, needing_extra

RATE = 16_000
BLOCK_SECONDS = 20

_NEEDING_FFMPEG = (".m4a", ".aac", ".wma", ".amr", ".mp4", ".mov", ".mkv", ".webm")
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", *_NEEDING_FFMPEG[:4])
_LOWEST_RATE, _HIGHEST_RATE = 2000, 768_000

Blocks = Iterator[tuple[np.ndarray, int]]  # samples (T, channels), and their rate


def read_sound(item: Any) -> Iterator[np.ndarray]:
    """Blocks of samples from -1 to 1, so that a recording of any length takes little memory.

    `item` is a path, an array of samples at 16 kHz, or a pair of an array and its rate.
    """
    name = name_of_sound(item)
    if not is_path(item):
        return _mono(_in_memory(item), name)
    return _mono(_by_ffmpeg(Path(item)) if suffix_of(item) in _NEEDING_FFMPEG else _by_libsndfile(Path(item)), name)


def name_of_sound(item: Any) -> str:
    return str(item) if is_path(item) else "A sound in memory"


def as_floats(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind not in "iu":
        return samples.astype(np.float32, copy=False)
    limits = np.iinfo(
        samples.dtype if samples.dtype.itemsize < 8 else np.int16
    )  # A Python list has no depth of its own.
    half = (limits.max - limits.min + 1) / 2
    return (samples.astype(np.float32) - (limits.min + half)) / np.float32(half)


def _in_memory(item: Any) -> Blocks:
    is_pair = isinstance(item, tuple | list) and len(item) == 2 and np.ndim(item[0]) > 0 == np.ndim(item[1])
    samples, rate = (np.asarray(item[0]), item[1]) if is_pair else (np.asarray(item), RATE)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf" or (samples.ndim == 2 and min(samples.shape) > 64):
        raise InputError(f"Found {str(item)[:60]!r}. A sound is a path, samples at 16 kHz, or samples and their rate.")
    samples = samples[:, None] if samples.ndim == 1 else samples.T if 0 < len(samples) < samples.shape[1] else samples
    for start in range(0, len(samples), BLOCK_SECONDS * RATE):
        yield as_floats(samples[start : start + BLOCK_SECONDS * RATE]), rate


def _by_libsndfile(path: Path) -> Blocks:
    with needing_extra("audio", "Reading sound"):
        import soundfile
    try:
        with path.open("rb", buffering=0) as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as file:
            while len(block := file.read(BLOCK_SECONDS * RATE, "float32", always_2d=True)):
                yield block, file.samplerate
    except (OSError, soundfile.LibsndfileError) as error:
        raise _unreadable(path, getattr(error, "strerror", None) or error.error_string) from None  # type: ignore[union-attr]


def _by_ffmpeg(path: Path) -> Blocks:
    with needing_extra("audio", "Reading sound"):
        import av
    try:
        # Given a name, FFmpeg would also follow playlists and addresses.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise _unreadable(path, "there is no sound in it")
            converter = av.AudioResampler("fltp", frame_size=BLOCK_SECONDS * RATE)
            for packet in container.demux(audio=0):
                for frame in [*packet.decode(), *[None] * (not packet.size)]:
                    yield from ((block.to_ndarray().T, block.rate) for block in converter.resample(frame))
    except (OSError, ValueError, av.FFmpegError) as error:
        raise error if isinstance(error, InputError) else _unreadable(path, getattr(error, "strerror", error)) from None


def _mono(blocks: Iterable[tuple[np.ndarray, int]], name: str) -> Iterator[np.ndarray]:
    resampler = None
    for block, rate in blocks:
        if not _LOWEST_RATE <= rate <= _HIGHEST_RATE or not np.isfinite(block).all():
            raise InputError(
                f"{name}: the samples are not all finite, or their rate of {rate} Hz is not one of sound. Mend it."
            )
        samples = (
            block[:, 0] if block.shape[1] == 1 else block @ np.full(block.shape[1], 1 / block.shape[1], np.float32)
        )
        if rate != RATE and resampler is None:
            with needing_extra("audio", "Reading sound"):
                import soxr
            resampler = soxr.ResampleStream(rate, RATE, 1)
        yield samples if resampler is None else resampler.resample_chunk(np.ascontiguousarray(samples))
    if resampler is not None:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _unreadable(path: Path, reason: object) -> InputError:
    return InputError(f"{path}: this sound cannot be read ({str(reason).rstrip('.')}). Mend or remove it.")
