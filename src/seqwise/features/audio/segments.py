"""Cut a long recording, at its pauses, into segments like those that the model learned from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, MELS, SILENCE

_PAUSE = FRAMES_A_SECOND // 4
_MIN_CHANGE = 0.7  # in the bands' mean log power, that speech makes; a hum or a hiss makes less
_RUMBLE_BANDS = 4  # the lowest, where even steady noise swells and fades
_SMOOTHING = 5  # frames

# Shares of the way from the lowest loudness to the highest
_QUIET = 0.25
_LOUD = 0.6


class Segment(NamedTuple):
    start: int  # in frames
    frames: np.ndarray


def segments_of(blocks: Iterable[np.ndarray], longest: int) -> Iterator[Segment]:
    """Yield segments of up to `longest` frames, except those in which nothing happens."""
    start = 0
    rest = np.zeros((0, MELS), np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        while len(rest) > longest:
            cut = _best_cut(rest[:longest])
            if _may_hold_speech(rest[:cut]):
                yield Segment(start, rest[:cut])
            start += cut
            rest = rest[cut:]
    if _may_hold_speech(rest):
        yield Segment(start, rest)


def _best_cut(frames: np.ndarray) -> int:
    """Return the middle of the first real pause after some sound, or of the quietest moment past the first third."""
    loudness = _moving_average(frames.max(1), _PAUSE)
    low = loudness.min()
    high = loudness.max()
    is_quiet = loudness < low + _QUIET * (high - low)
    is_long_pause = np.convolve(is_quiet, np.ones(_PAUSE), "same") == _PAUSE
    is_after_sound = np.maximum.accumulate(loudness) > low + _LOUD * (high - low)
    pauses = np.flatnonzero(is_long_pause & is_after_sound)
    if len(pauses):
        pause_start = int(pauses[0])
    else:
        third = len(loudness) // 3
        pause_start = third + int(loudness[third:].argmin())
    return pause_start + _PAUSE // 2


def _may_hold_speech(frames: np.ndarray) -> bool:
    if not len(frames) or frames.max() < SILENCE:
        return False
    if len(frames) < FRAMES_A_SECOND:
        return True
    loudness = _moving_average(frames[:, _RUMBLE_BANDS:].mean(1), _SMOOTHING)
    return bool(np.ptp(loudness) > _MIN_CHANGE)


def _moving_average(values: np.ndarray, width: int) -> np.ndarray:
    return np.convolve(values, np.full(width, 1 / width), "valid")
