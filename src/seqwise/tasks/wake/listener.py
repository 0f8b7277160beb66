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

# frames that a step reads, and that it moves on by
WIDTH = 8
STRIDE = 4
REST = 15  # steps below the threshold, before the phrase can be heard again
TRAILING = np.zeros(RATE * 3 // 10, np.float32)  # Silence after a recording, which may end with the phrase.

# Each call of the network has a large fixed cost, so sound is gathered, unless the phrase may be about to end.
_GATHERED = RATE * 16 // 100
_STIRRED = 0.02


@dataclass
class Detection(Result):
    time: float  # seconds from the start of the sound, shortly after the phrase's end
    confidence: float

    def __str__(self) -> str:
        return f"{self.time:.2f} s ({self.confidence:.2f})"


def windows_of(frames: np.ndarray) -> np.ndarray:
    """A view of contiguous (B, frames, MELS) as (B, steps, WIDTH * MELS)."""
    steps = max(0, (frames.shape[1] - WIDTH) // STRIDE + 1)
    return np.ndarray(
        (len(frames), steps, WIDTH * MELS), np.float32, frames, strides=(frames.strides[0], 4 * STRIDE * MELS, 4)
    )


def seconds_at(step: Any) -> Any:
    """How much sound has been heard by the end of a step."""
    return ((step * STRIDE + WIDTH - 1) * HOP + WINDOW) / RATE


def triggers(odds: np.ndarray, threshold: float, last_above: int = -REST - 1) -> np.ndarray:
    """The steps at which the odds reach the threshold after a rest, which is once for each utterance."""
    above = np.flatnonzero(odds >= threshold)
    return above[np.diff(above, prepend=last_above) > REST]


def log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))


def chance_of(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


class WakeSession:
    """The network, which any number of streams share."""

    def __init__(self, bundle: Bundle) -> None:
        self.session = Session(bundle, "listen")
        self.first_state = zero_state(bundle, bundle.settings["layers"])

    def odds(self, frames: np.ndarray) -> np.ndarray:
        """(steps,) for a whole spectrogram."""
        return self.session(windows_of(frames[None]), self.first_state)[0][:, 0]


class Listener:
    """One stream. Call it with each chunk of 16 kHz samples, and it returns the new detections."""

    def __init__(self, wake_session: WakeSession, threshold: float) -> None:
        self._wake_session = wake_session
        self._threshold = log_odds(threshold)
        self._spectrogram = Spectrogram()
        self._state = wake_session.first_state
        self._frames = np.zeros((0, MELS), np.float32)
        self._pcm = Pcm()
        self._waiting = list[np.ndarray]()
        self._count = 0
        self._steps = 0
        self._last_above = -REST - 1
        self.confidence = 0.0  # the highest in the latest chunk, for a meter

    def __call__(self, chunk: np.ndarray | bytes) -> list[Detection]:
        if not len(samples := self._samples(chunk)):
            return []
        self._waiting.append(samples)
        self._count += len(samples)
        if self._count < _GATHERED and self.confidence < _STIRRED:
            return []
        first = self._steps
        odds = self.odds(self._spectrogram(np.concatenate(self._waiting)))
        self._waiting = []
        self._count = 0
        if not len(odds):
            return []
        self.confidence = chance_of(highest := float(odds.max()))
        if highest < self._threshold:
            return []
        steps = triggers(odds, self._threshold, self._last_above - first).tolist()
        self._last_above = first + int(np.flatnonzero(odds >= self._threshold)[-1])
        return [Detection(round(seconds_at(first + step), 3), round(chance_of(odds[step]), 6)) for step in steps]

    def finish(self) -> list[Detection]:
        """At the end of the sound, for a phrase that was said in its last moment."""
        return self(TRAILING)

    def odds(self, frames: np.ndarray) -> np.ndarray:
        """The log odds at each step that these frames complete."""
        frames = np.concatenate([self._frames, frames])
        windows = windows_of(frames[None])
        self._frames = frames[STRIDE * windows.shape[1] :]
        self._steps = self._steps + windows.shape[1]
        if not windows.size:
            return np.zeros(0, np.float32)
        odds, self._state = self._wake_session.session(windows, self._state)
        return odds[:, 0]

    def _samples(self, chunk: Any) -> np.ndarray:
        chunk = np.empty(0, object) if isinstance(chunk, tuple) else chunk  # A rate beside the samples is refused.
        samples = self._pcm(bytes(chunk)) if isinstance(chunk, bytes | bytearray | memoryview) else np.asarray(chunk)
        kind = samples.dtype.kind
        # One bad number would stay in the state for ever.
        if samples.shape[1:] not in ((), (1,)) or not (
            kind in "iu" or (kind == "f" and np.abs(samples).max(initial=0) < 1e9)
        ):
            raise InputError("A chunk is one channel of finite samples at 16 kHz: an array, or 16-bit bytes.")
        return as_floats(samples.flatten())  # A copy, since recorders reuse their buffers.
