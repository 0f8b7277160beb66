"""The log-mel spectrogram, which is the input of every model of sound."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from seqwise.core.clock import Clock, with_time_estimate
from seqwise.core.threads import map_batches
from seqwise.data.batches import Ragged, chunks_of, starts_of
from seqwise.data.disk_array import DiskArray
from seqwise.errors import InputError, raise_faults
from seqwise.io.audio.reading import RATE, name_of_sound, read_sound

MELS = 40
WINDOW = 400  # samples
HOP = 160  # samples
FFT = 512  # samples
FRAMES_A_SECOND = RATE // HOP
FLOOR = 1e-7  # of a band's power; a little above the rounding noise of 16 bits
SILENCE = float(np.log(100 * FLOOR))  # a sound whose loudest band stays below this holds nothing

_DYNAMIC_RANGE = 14.0  # that is kept below a clip's loudest band, in nats of power: about 60 dB
_LOG_POWER_SCALE = 3  # Dividing by this brings log powers near unit variance.
_BLOCK = 256  # frames, which then stay in the cache

_IN_MEMORY = 100_000_000  # numbers, or about seven hours; more stay on disk
_CHUNK = 256  # clips


def _mel_filters() -> np.ndarray:
    """Return triangles (FFT / 2 + 1, MELS), evenly spaced on the mel scale from 20 to 7,600 Hz."""
    edges = np.geomspace(700 + 20, 700 + 7600, MELS + 2) - 700  # A mel is proportional to log(1 + hertz / 700).
    hertz = np.fft.rfftfreq(FFT, 1 / RATE)
    return np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(MELS)], 1).astype(np.float32)


_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
FILTERS = _mel_filters()
_MEAN_WEIGHTS = _HANN / _HANN.sum()


class Spectrogram:
    """Takes samples in chunks of any size, and gives the same frames as it would for them all at once."""

    def __init__(self) -> None:
        self._rest = np.zeros(0, np.float32)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the frames (T, MELS) of the windows that these samples complete."""
        samples = np.concatenate([self._rest, samples], dtype=np.float32)
        count = max(0, (len(samples) - WINDOW) // HOP + 1)
        self._rest = samples[count * HOP :]
        frames = np.empty((count, MELS), np.float32)
        strides = (HOP * samples.itemsize, samples.itemsize)
        windows = np.ndarray((count, WINDOW), np.float32, samples, strides=strides)
        padded = np.zeros((min(count, _BLOCK), FFT), np.float32)
        for first in range(0, count, _BLOCK):
            block = windows[first : first + _BLOCK]
            centred = padded[: len(block), :WINDOW]
            means = block @ _MEAN_WEIGHTS  # Cheap recorders add a constant to every sample.
            np.subtract(block, means[:, None], out=centred)
            centred *= _HANN
            # Only with a scale factor does NumPy keep to its single-precision transform.
            spectrum = np.fft.rfft(padded[: len(block)], norm="ortho")
            squares = np.square(spectrum.view(np.float32))  # of the real and imaginary parts, in turn
            power = squares[:, ::2] + squares[:, 1::2]
            np.matmul(power, FILTERS, out=frames[first : first + _BLOCK])
        return np.log(FFT * frames + FLOOR, out=frames)


def log_mels(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    return map(Spectrogram(), blocks)


def normalize_gain(clips: Ragged) -> Ragged:
    """Return each clip relative to its own louder frames, so that its gain and the silence around it do not count.

    Taking away each band's own mean would also undo the microphone, but on short clips it undoes the vowels too.
    """
    starts = starts_of(clips.lengths)
    lengths = clips.lengths
    loudness = clips.values.max(1)
    peaks = np.maximum.reduceat(loudness, starts).repeat(lengths)
    values = np.maximum(clips.values, peaks[:, None] - _DYNAMIC_RANGE)
    is_loud = (loudness > peaks - _DYNAMIC_RANGE / 2).astype(np.float32)
    levels = np.add.reduceat(values.mean(1) * is_loud, starts) / np.add.reduceat(is_loud, starts)
    return Ragged((values - levels.repeat(lengths)[:, None]) / _LOG_POWER_SCALE, lengths)


def spectrogram(item: Any, longest: float) -> np.ndarray:
    """Return the frames (T, MELS) of a whole clip, which may last up to `longest` seconds."""
    parts = [np.zeros((0, MELS), np.float32)]
    count = 0
    for frames in log_mels(read_sound(item)):
        parts.append(frames)
        count += len(frames)
        check_duration(item, count / FRAMES_A_SECOND, longest)
    return np.concatenate(parts)


def check_duration(item: Any, seconds: float, longest: float) -> None:
    if seconds > longest:
        raise InputError(f"{name_of_sound(item)}: it lasts over {longest:,} s. Cut it into shorter clips.")


def spectrograms(
    items: Sequence[Any], longest: float, threads: int | None, minutes: float | None = None, clock: Clock | None = None
) -> Ragged:
    """Return the spectrograms of all the clips, in half precision. Every one that is missing or damaged is named."""
    faults: list[str] = []
    lengths: list[int] = []

    def attempt(item: Any) -> np.ndarray:
        try:
            return spectrogram(item, longest).astype(np.float16)
        except InputError as error:
            faults.append(str(error))
            return np.zeros((0, MELS), np.float16)

    with DiskArray(np.float16) as disk_array:
        for chunk in with_time_estimate(list(chunks_of(items, _CHUNK)), "Reading the sound", minutes, clock or Clock()):
            clips = map_batches(attempt, chunk, threads)
            disk_array.append(np.concatenate(clips).ravel())
            lengths += map(len, clips)
        raise_faults(sorted(faults))
        values = disk_array.mapped() if len(disk_array) > _IN_MEMORY else disk_array.read(0, len(disk_array))
    return Ragged(values.reshape(-1, MELS), np.array(lengths, np.int64))
