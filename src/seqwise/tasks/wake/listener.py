"""Listen to a stream of sound, in chunks of any size."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.results import Result
from seqwise.core.session import Session, zero_state
from seqwise.errors import InputError
from seqwise.features.audio.spectrogram import HOP, MELS, WINDOW, Spectrogram
from seqwise.io.audio.live import Pcm
from seqwise.io.audio.reading import RATE, as_floats

WIDTH = 8  # frames that a step reads
STRIDE = 4  # frames that a step moves on by
REFRACTORY_STEPS = 15  # below the threshold, before the phrase can be detected again
TRAILING_SILENCE = np.zeros(RATE * 3 // 10, np.float32)  # after a recording, which may end with the phrase

# Each call of the network has a large fixed cost, so sound is buffered, unless the phrase may be about to end.
_BUFFERED_SAMPLES = RATE * 16 // 100
_UNBUFFERED_CONFIDENCE = 0.02

_NEVER_ABOVE = -REFRACTORY_STEPS - 1  # a step so long ago that it holds no detection back
_MAX_SAMPLE = 1e9


@dataclass
class Detection(Result):
    time: float  # seconds from the start of the sound, shortly after the phrase's end
    confidence: float

    def __str__(self) -> str:
        return f"{self.time:.2f} s ({self.confidence:.2f})"


def windows_of(frames: np.ndarray) -> np.ndarray:
    """Return a view of contiguous (B, frames, MELS) as overlapping windows (B, steps, WIDTH * MELS)."""
    steps = max(0, (frames.shape[1] - WIDTH) // STRIDE + 1)
    strides = (frames.strides[0], STRIDE * MELS * frames.itemsize, frames.itemsize)
    return np.ndarray((len(frames), steps, WIDTH * MELS), np.float32, frames, strides=strides)


def seconds_at(step: Any) -> Any:
    """Return how much sound has been read by the end of a step."""
    last_frame = step * STRIDE + WIDTH - 1
    return (last_frame * HOP + WINDOW) / RATE


def triggers(logits: np.ndarray, threshold: float, last_above: int = _NEVER_ABOVE) -> np.ndarray:
    """Return the steps that reach the threshold after a refractory period, which is one for each utterance."""
    above = np.flatnonzero(logits >= threshold)
    return above[np.diff(above, prepend=last_above) > REFRACTORY_STEPS]


def logit_of(probability: float) -> float:
    return math.log(probability / (1 - probability))


def sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


class WakeSession:
    """The network, which any number of streams share."""

    def __init__(self, bundle: Bundle) -> None:
        self.session = Session(bundle, "listen")
        self.initial_state = zero_state(bundle, bundle.settings["layers"])

    def logits(self, frames: np.ndarray) -> np.ndarray:
        """Return the logit at each step of a whole spectrogram."""
        logits, _ = self.session(windows_of(frames[None]), self.initial_state)
        return logits[:, 0]


class Listener:
    """One stream. Call it with each chunk of 16 kHz samples, and it returns the new detections."""

    def __init__(self, wake_session: WakeSession, threshold: float) -> None:
        self._wake_session = wake_session
        self._threshold = logit_of(threshold)
        self._pcm = Pcm()
        self._buffer: list[np.ndarray] = []
        self._buffered_samples = 0
        self._spectrogram = Spectrogram()
        self._frames = np.zeros((0, MELS), np.float32)  # that later windows still need
        self._state = wake_session.initial_state
        self._steps = 0
        self._last_above = _NEVER_ABOVE
        self.confidence = 0.0  # the highest in the latest chunk, for a meter

    def __call__(self, chunk: np.ndarray | bytes) -> list[Detection]:
        samples = self._samples(chunk)
        if not len(samples):
            return []
        self._buffer.append(samples)
        self._buffered_samples += len(samples)
        if self._buffered_samples < _BUFFERED_SAMPLES and self.confidence < _UNBUFFERED_CONFIDENCE:
            return []
        first_step = self._steps
        logits = self.logits(self._spectrogram(np.concatenate(self._buffer)))
        self._buffer = []
        self._buffered_samples = 0
        if not len(logits):
            return []
        highest = float(logits.max())
        self.confidence = sigmoid(highest)
        if highest < self._threshold:
            return []
        steps = triggers(logits, self._threshold, self._last_above - first_step).tolist()
        self._last_above = first_step + int(np.flatnonzero(logits >= self._threshold)[-1])
        return [Detection(round(seconds_at(first_step + step), 3), round(sigmoid(logits[step]), 6)) for step in steps]

    def finish(self) -> list[Detection]:
        """End the stream, and detect a phrase that was said in its last moment."""
        return self(TRAILING_SILENCE)

    def logits(self, frames: np.ndarray) -> np.ndarray:
        """Return the logit at each step that these frames complete."""
        frames = np.concatenate([self._frames, frames])
        windows = windows_of(frames[None])
        steps = windows.shape[1]
        self._frames = frames[STRIDE * steps :]
        self._steps += steps
        if not steps:
            return np.zeros(0, np.float32)
        logits, self._state = self._wake_session.session(windows, self._state)
        return logits[:, 0]

    def _samples(self, chunk: Any) -> np.ndarray:
        if isinstance(chunk, bytes | bytearray | memoryview):
            chunk = self._pcm(bytes(chunk))
        has_rate = isinstance(chunk, tuple)
        if has_rate or not _is_finite_mono(np.asarray(chunk)):
            raise InputError("A chunk is one channel of finite samples at 16 kHz: an array, or 16-bit bytes.")
        return as_floats(np.asarray(chunk).flatten())  # A copy, since recorders reuse their buffers.


def _is_finite_mono(samples: np.ndarray) -> bool:
    if samples.shape[1:] not in ((), (1,)):
        return False
    if samples.dtype.kind == "f":  # One bad number would stay in the state for ever.
        return bool(np.abs(samples).max(initial=0) < _MAX_SAMPLE)
    return samples.dtype.kind in "iu"
