"""Change a spectrogram's speed, voice and room."""

import numpy as np

from seqwise.kernels.compile import inlined, kernel


@inlined
def _between(frames: np.ndarray, time: float, band: float) -> float:
    """Linear in time and in frequency."""
    earlier = int(time)
    lower = int(band)
    later = min(earlier + 1, len(frames) - 1)
    higher = min(lower + 1, frames.shape[1] - 1)
    before = frames[earlier, lower] + (band - lower) * (frames[earlier, higher] - frames[earlier, lower])
    after = frames[later, lower] + (band - lower) * (frames[later, higher] - frames[later, lower])
    return before + (time - earlier) * (after - before)


@kernel
def restage(
    power: np.ndarray, places: np.ndarray, sources: np.ndarray, rooms: np.ndarray, out: np.ndarray, tail: np.ndarray
) -> None:
    """Add each clip to `out`.

    A row of `places` gives its start and length in `power`, its start and length in `out`, and where its echo must
    end. A row of `sources` gives the band that each of its bands is taken from. A row of `rooms` gives the echo's
    share of the direct power, and what is left of it after each frame.
    """
    bands = power.shape[1]
    for clip in range(len(places)):
        frames = power[places[clip, 0] : places[clip, 0] + places[clip, 1]]
        start = places[clip, 2]
        length = places[clip, 3]
        pace = (len(frames) - 1) / max(length - 1, 1)
        echo = rooms[clip, 0]
        decay = rooms[clip, 1]
        tail[:] = 0
        for time in range(places[clip, 4] - start):
            for band in range(bands):
                source = min(max(sources[clip, band], 0), bands - 1)
                direct = _between(frames, min(time * pace, len(frames) - 1), source) if time < length else 0.0
                out[start + time, band] += direct + echo * tail[band]
                tail[band] = decay * tail[band] + (1 - decay) * direct + 1e-20  # Denormal numbers are slow.
