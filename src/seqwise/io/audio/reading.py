"""Read sound in any ordinary format, as one channel at 16 kHz."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.errors import InputError, missing_file, needing_extra
from seqwise.io.audio.parts import CUT_SHORT, DAMAGED, DamageError, Part, PartReader
from seqwise.io.containers import open_stream
from seqwise.io.integrity import checked_parts
from seqwise.io.sources import is_path
from seqwise.io.video import VIDEO_SUFFIXES

RATE = 16_000
BLOCK_SECONDS = 20

_COMMON = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a")
AUDIO_SUFFIXES = (*_COMMON, ".oga", ".aif", ".aiff", ".aac", ".amr", ".3gp", ".wma")
SUFFIXES_WITH_SOUND = (*AUDIO_SUFFIXES, *VIDEO_SUFFIXES)

_MOST_CHANNELS = 64
_CANCELLED_ENERGY = 0.01  # of one channel's, in the mean of two
_LOWEST_RATE = 2000
_HIGHEST_RATE = 768_000
_UNKNOWN_LENGTH = 2**63 - 1  # as libsndfile gives it

Blocks = Iterator[tuple[np.ndarray, int]]  # samples (T, channels), and their rate


def read_sound(item: Any) -> Iterator[np.ndarray]:
    """Yield blocks of samples from -1 to 1, so that a recording of any length takes little memory.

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
    if _is_samples_and_rate(item):
        samples, rate = sorted(item, key=np.ndim, reverse=True)
    else:
        samples = item
        rate = RATE
    samples = np.asarray(samples)
    has_sound_shape = samples.ndim == 1 or (samples.ndim == 2 and min(samples.shape) <= _MOST_CHANNELS)
    if not has_sound_shape or samples.dtype.kind not in "iuf":
        raise InputError(
            f"Found {str(item)[:60]!r}. Give a list of sounds: paths, samples at 16 kHz, or samples and their rate."
        )
    if samples.ndim == 1:
        samples = samples[:, None]
    elif 0 < len(samples) < samples.shape[1]:  # The channels come first.
        samples = samples.T
    for start in range(0, len(samples), BLOCK_SECONDS * RATE):
        yield as_floats(samples[start : start + BLOCK_SECONDS * RATE]), rate


def _is_samples_and_rate(item: Any) -> bool:
    """Return whether the item is a pair of an array and a number, in either order."""
    if not isinstance(item, tuple | list) or len(item) != 2:
        return False
    fewer, more = sorted(map(np.ndim, item))
    return fewer == 0 and more > 0


def _in_file(path: Path) -> Blocks:
    try:
        parts = checked_parts(path)
        for part in parts:
            if part.kind in ("pcm", "flac", "ogg"):
                yield from _by_libsndfile(path, part, is_only_part=len(parts) == 1)
            else:
                yield from _by_ffmpeg(path, part)
    except FileNotFoundError:
        raise missing_file(path) from None
    except OSError as error:
        raise _unreadable(path, error.strerror) from None
    except DamageError as error:
        raise _unreadable(path, error) from None


def _by_libsndfile(path: Path, part: Part, is_only_part: bool) -> Blocks:
    """Decode with libsndfile.

    It is several times as fast as FFmpeg on short clips, but knows fewer codecs and needs the true length.
    """
    with needing_extra("audio", "Reading sound"):
        import soundfile
    with path.open("rb", buffering=0) as file:
        try:
            sound = soundfile.SoundFile(path if is_only_part else PartReader(file, part))
        except soundfile.LibsndfileError:
            yield from _by_ffmpeg(path, part)
            return
        with sound:
            if sound.frames in (0, _UNKNOWN_LENGTH):
                yield from _by_ffmpeg(path, part)
                return
            sound.seekable = lambda: False  # Or it seeks after each read, which decodes Opus and FLAC a second time.
            unread = sound.frames
            try:
                # Asking for more than is left would make FLAC's decoder stumble on a closing tag.
                while True:
                    block = sound.read(min(unread, BLOCK_SECONDS * RATE), "float32", always_2d=True)
                    if len(block) == 0:
                        break
                    unread -= len(block)
                    yield block, sound.samplerate
            except soundfile.LibsndfileError:
                raise DamageError("it is cut short or damaged") from None
            if unread and part.kind == "flac":  # The others' lengths were checked, and may be estimates here.
                raise DamageError(CUT_SHORT)


def _by_ffmpeg(path: Path, part: Part) -> Blocks:
    with needing_extra("audio", "Reading sound"):
        import av
    options = {"ignore_length": "1"} if part.kind == "streamed" else {}
    is_empty = True
    try:
        with path.open("rb") as file, open_stream(PartReader(file, part), **options) as container:
            if not container.streams.audio:
                raise DamageError("there is no sound in it")
            for block in as_blocks(_frames(container, part), BLOCK_SECONDS * RATE):
                is_empty = False
                yield block
    except (ValueError, av.FFmpegError) as error:
        raise _unreadable(path, getattr(error, "strerror", error)) from None
    if is_empty and part.kind in ("mp3", "other"):
        raise DamageError("no sound was found in it")


def _frames(container: Any, part: Part) -> Iterator[Any]:
    for packet in container.demux(audio=0):
        if packet.is_corrupt and part.kind == "other":  # Streamed PCM ends in a short packet, which is marked too.
            raise DamageError(DAMAGED)
        yield from packet.decode()


def as_blocks(frames: Iterable[Any], size: int | None = None) -> Blocks:
    """Yield FFmpeg's frames, gathered to `size` samples if it is given. Their rate and channels may change."""
    import av

    for _, run in groupby(frames, lambda frame: (frame.rate, frame.layout.name, frame.format.name)):
        converter = av.AudioResampler("fltp", frame_size=size)
        for frame in chain(run, [None]):
            for block in converter.resample(frame):
                yield block.to_ndarray().T, block.rate


def mono(blocks: Iterable[tuple[np.ndarray, int]], name: str) -> Iterator[np.ndarray]:
    """Yield one channel at 16 kHz. The rate may change on the way, where recordings were joined."""
    for rate, run in groupby(blocks, lambda block: block[1]):
        if not _LOWEST_RATE <= rate <= _HIGHEST_RATE:
            raise InputError(f"{name}: the rate of {rate} Hz is not one of sound. Mend it.")
        samples = (_mixed_down(block, name) for block, _ in run)
        yield from samples if rate == RATE else _resampled(samples, rate)


def _mixed_down(block: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(block).all():
        raise InputError(f"{name}: the samples are not all finite. Mend it.")
    channels = block.shape[1]
    first = block[:, 0]
    if channels == 1:
        return first
    mean = block @ np.full(channels, 1 / channels, np.float32)
    if channels == 2 and mean @ mean < _CANCELLED_ENERGY * (first @ first):  # One is wired backwards.
        return first
    return mean


def _resampled(blocks: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    with needing_extra("audio", "Reading sound"):
        import soxr
    resampler = soxr.ResampleStream(rate, RATE, 1)
    for samples in blocks:
        yield resampler.resample_chunk(np.ascontiguousarray(samples))
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _unreadable(path: Path, reason: object) -> InputError:
    return InputError(f"{path}: this sound cannot be read ({str(reason).rstrip('.')}). Mend or remove it.")
