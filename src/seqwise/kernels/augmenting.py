"""Augment spectrograms: stretch time, warp frequency and add reverberation."""

import numpy as np

from seqwise.kernels.compile import inlined, kernel

_LEAST_POWER = 1e-20  # Denormal numbers are slow.


@inlined
def _interpolate(frames: np.ndarray, time: float, band: float) -> float:
    """Return the power at a fractional time and band, by bilinear interpolation."""
    earlier = int(time)
    lower = int(band)
    later = min(earlier + 1, len(frames) - 1)
    higher = min(lower + 1, frames.shape[1] - 1)
    before = frames[earlier, lower] + (band - lower) * (frames[earlier, higher] - frames[earlier, lower])
    after = frames[later, lower] + (band - lower) * (frames[later, higher] - frames[later, lower])
    return before + (time - earlier) * (after - before)


@kernel
def augment_spectrograms(
    power: np.ndarray, spans: np.ndarray, source_bands: np.ndarray, rooms: np.ndarray, out: np.ndarray, tail: np.ndarray
) -> None:
    """Add each clip to `out`.

    A row of `spans` gives its start and length in `power`, its start and length in `out`, and where its echo must
    end. A row of `source_bands` gives the band that each of its bands is taken from. A row of `rooms` gives the echo's
    share of the direct power, and what is left of it after each frame. `tail` (bands,) is scratch.
    """
    bands = power.shape[1]
    for clip in range(len(spans)):
        frames = power[spans[clip, 0] : spans[clip, 0] + spans[clip, 1]]
        start = spans[clip, 2]
        length = spans[clip, 3]
        speed = (len(frames) - 1) / max(length - 1, 1)
        echo = rooms[clip, 0]
        decay = rooms[clip, 1]
        tail[:] = 0
        for time in range(spans[clip, 4] - start):
            for band in range(bands):
                source = min(max(source_bands[clip, band], 0), bands - 1)
                direct = 0.0
                if time < length:
                    direct = _interpolate(frames, min(time * speed, len(frames) - 1), source)
                out[start + time, band] += direct + echo * tail[band]
                tail[band] = decay * tail[band] + (1 - decay) * direct + _LEAST_POWER
