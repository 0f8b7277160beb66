"""The log-mel spectrogram, which is all that any model hears."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqwise.data.audio import RATE
from seqwise.data.batches import Ragged, starts_of

MELS = 40
WINDOW, HOP, FFT = 400, 160, 512  # samples
FRAMES_A_SECOND = RATE // HOP
FLOOR = 1e-7  # of a band's power; a little above the rounding noise of 16 bits
SILENCE = float(np.log(100 * FLOOR))  # a sound whose loudest band stays below this holds nothing

_RANGE = 14.0  # How far below a clip's loudest band is still heard, in nats of power: about 60 dB.
_AT_ONCE = 256  # frames, which then stay in the cache


def _filters() -> np.ndarray:
    """(FFT / 2 + 1, MELS) triangles, evenly spaced on the mel scale from 20 to 7,600 Hz."""
    edges = np.geomspace(700 + 20, 700 + 7600, MELS + 2) - 700
    hertz = np.fft.rfftfreq(FFT, 1 / RATE)
    return np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(MELS)], 1).astype(np.float32)


_HANN, FILTERS = np.hanning(WINDOW + 1)[:-1].astype(np.float32), _filters()
_MEAN = _HANN / _HANN.sum()


class Spectrogram:
    """Takes samples in chunks of any size, and gives the same frames as it would for them all at once."""

    def __init__(self) -> None:
        self._rest = np.zeros(0, np.float32)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(T, MELS) for the windows that these samples complete."""
        samples = np.concatenate([self._rest, samples], dtype=np.float32)
        count = max(0, (len(samples) - WINDOW) // HOP + 1)
        self._rest, frames = samples[count * HOP :], np.empty((count, MELS), np.float32)
        windows = np.ndarray((count, WINDOW), np.float32, samples, strides=(4 * HOP, 4))
        padded = np.zeros((min(count, _AT_ONCE), FFT), np.float32)
        for first in range(0, count, _AT_ONCE):
            part = windows[first : first + _AT_ONCE]
            centred = padded[: len(part), :WINDOW]
            np.subtract(part, (part @ _MEAN)[:, None], out=centred)  # Cheap recorders add a constant to every sample.
            centred *= _HANN
            # Only with a scale factor does NumPy keep to its single-precision transform.
            parts = np.square(np.fft.rfft(padded[: len(part)], norm="ortho").view(np.float32))
            np.matmul(parts[:, ::2] + parts[:, 1::2], FILTERS, out=frames[first : first + _AT_ONCE])
        return np.log(FFT * frames + FLOOR, out=frames)


def log_mels(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    return map(Spectrogram(), blocks)


def levelled(clips: Ragged) -> Ragged:
    """Each clip relative to its own louder frames, so that neither its gain nor the silence around it counts.

    Taking away each band's own mean would also undo the microphone, but on short clips it undoes the vowels too.
    """
    starts, lengths, loudness = starts_of(clips.lengths), clips.lengths, clips.values.max(1)
    peaks = np.maximum.reduceat(loudness, starts).repeat(lengths)
    values = np.maximum(clips.values, peaks[:, None] - _RANGE)
    is_loud = (loudness > peaks - _RANGE / 2).astype(np.float32)
    levels = np.add.reduceat(values.mean(1) * is_loud, starts) / np.add.reduceat(is_loud, starts)
    return Ragged((values - levels.repeat(lengths)[:, None]) / 3, lengths)
