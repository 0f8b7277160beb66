"""Turn the chunks of Home Assistant's protocol into the samples that models read."""

from typing import Any

import numpy as np
from wyoming.audio import AudioChunk, AudioChunkConverter

from seqwise.errors import InputError, needing_extra
from seqwise.io.audio.reading import RATE

_INT16 = np.iinfo(np.int16)


class Converter:
    """Converts a stream to 16-bit mono at 16 kHz. It resamples as for files, since Wyoming's resampler aliases."""

    def __init__(self) -> None:
        self._to_mono = AudioChunkConverter(width=2, channels=1)
        self._rate: int | None = None
        self._resampler: Any = None

    def __call__(self, chunk: AudioChunk) -> bytes:
        if self._rate is None:
            self._rate = chunk.rate
            self._resampler = None if chunk.rate == RATE else _resampler(chunk.rate)
        if chunk.rate != self._rate:
            raise InputError(f"The rate changed from {self._rate} to {chunk.rate} Hz. Send `audio-start` first.")
        samples = self._to_mono.convert(chunk).audio
        return self._resample(samples, last=False) if self._resampler else samples

    def finish(self) -> bytes:
        """Return the samples that the resampler still holds."""
        return self._resample(b"", last=True) if self._resampler else b""

    def _resample(self, samples: bytes, *, last: bool) -> bytes:
        # In floats, since soxr would add random dither to integers.
        floats = np.frombuffer(samples, "<i2").astype(np.float32)
        resampled = self._resampler.resample_chunk(floats, last=last)
        return resampled.round().clip(_INT16.min, _INT16.max).astype("<i2").tobytes()


def _resampler(rate: int) -> Any:
    with needing_extra("audio", "Sound that is not at 16 kHz"):
        import soxr
    return soxr.ResampleStream(rate, RATE, 1)
