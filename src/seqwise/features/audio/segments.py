"""Cut a long recording, at its pauses, into stretches like those that the model learned from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, MELS, SILENCE

_PAUSE = FRAMES_A_SECOND // 4
_LEAST_CHANGE = 0.7  # in the bands' mean log power, that speech makes; a hum or a hiss makes less
_RUMBLE = 4  # the lowest bands, where even steady noise swells and fades


class Segment(NamedTuple):
    start: int  # in frames
    frames: np.ndarray


def segments_of(blocks: Iterable[np.ndarray], longest: int) -> Iterator[Segment]:
    """Stretches of up to `longest` frames, less those in which nothing happens."""
    start = 0
    rest = np.zeros((0, MELS), np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        while len(rest) > longest:
            cut = _quietest(rest[:longest])
            yield from _if_eventful(Segment(start, rest[:cut]))
            start = start + cut
            rest = rest[cut:]
    yield from _if_eventful(Segment(start, rest))


def _quietest(frames: np.ndarray) -> int:
    """The middle of the first real pause after some sound; or else of the quietest moment past the first third."""
    loudness = np.convolve(frames.max(1), np.full(_PAUSE, 1 / _PAUSE), "valid")
    low = loudness.min()
    high = loudness.max()
    is_quiet = loudness < low + 0.25 * (high - low)
    is_long_pause = np.convolve(is_quiet, np.ones(_PAUSE), "same") == _PAUSE
    after_sound = np.flatnonzero(is_long_pause & (np.maximum.accumulate(loudness) > low + 0.6 * (high - low)))
    first = len(loudness) // 3
    return int(after_sound[0] if len(after_sound) else first + loudness[first:].argmin()) + _PAUSE // 2


def _if_eventful(segment: Segment) -> Iterator[Segment]:
    frames = segment.frames
    if not len(frames) or frames.max() < SILENCE:
        return
    loudness = np.convolve(frames[:, _RUMBLE:].mean(1), np.full(5, 0.2), "valid")
    if len(frames) < FRAMES_A_SECOND or np.ptp(loudness) > _LEAST_CHANGE:
        yield segment
