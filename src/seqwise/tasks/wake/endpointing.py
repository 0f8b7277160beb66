"""Find where the phrase is said in an untrimmed recording."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seqwise.features.audio.spectrogram import FRAMES_A_SECOND

LONGEST_SOUND = 12 * 3600  # seconds, to learn from
ONE_UTTERANCE = 10  # seconds. A longer recording says the phrase again and again.

_VOICE_BANDS = slice(3, 36)  # Hum and hiss lie outside.

# Levels, in nats of power
_FADED = 6.0  # below the peak, or 26 dB, at which a word has ended
_ABOVE_NOISE = 2.0  # at which a word has ended in noise
_FIRST_ABOVE_NOISE = 1.0  # that the loudest utterance must reach
_REPEATED = 8.0  # or 35 dB: how much softer than the loudest a repetition may be
_MIN_PROMINENCE = 1.5  # of a syllable, above the level at which it ends

# Lengths, in frames
_PAUSE = 30  # the longest within a phrase
_CLICK = 7  # A sound as short as this is no part of the phrase.
_SEARCH_RADIUS = 400  # around a peak, for the utterance's ends
_NOISE_RADIUS = 200  # around a peak, for the local noise level
_TRIMMED = 150  # A clip as short as this is nearly all voice.

_MIN_REPEATED_LENGTH = 0.6  # of the loudest utterance's

Span = tuple[int, int]


def loudness_of(frames: np.ndarray) -> np.ndarray:
    """Return the log power (T,) of the voice's bands."""
    return np.log(np.exp(frames[:, _VOICE_BANDS], dtype=np.float32).sum(1))


def find_utterances(frames: np.ndarray) -> list[Span]:
    """Return the span of the loudest sound, or of each loud one in a long recording. There may be none."""
    if len(frames) <= _CLICK:
        return []
    loudness = loudness_of(frames)
    # A median passes over clicks, which can be louder than the voice.
    smoothed = np.median(sliding_window_view(np.pad(loudness, _CLICK, "edge"), 2 * _CLICK + 1), 1)
    noise = np.quantile(loudness, 0.1)
    softest = max(smoothed.max() - _REPEATED, noise + _FIRST_ABOVE_NOISE)
    found: list[Span] = []
    while True:
        peak = int(smoothed.argmax())
        if not smoothed[peak] >= softest:
            break
        level = max(smoothed[peak] - _FADED, _noise_near(loudness, peak) + _ABOVE_NOISE)
        level = min(level, smoothed[peak] - _MIN_PROMINENCE)
        start, end = _span_around(loudness, peak, level)
        if not found or _is_repetition(start, end, found):
            found.append((start, end))
        if len(frames) <= ONE_UTTERANCE * FRAMES_A_SECOND:
            break
        smoothed[max(0, min(start, peak) - _PAUSE) : max(end, peak) + _PAUSE] = -np.inf
        softest = max(softest, noise + 2 * _ABOVE_NOISE)
    return sorted(found)


def _noise_near(loudness: np.ndarray, peak: int) -> float:
    near = loudness[max(0, peak - _NOISE_RADIUS) : peak + _NOISE_RADIUS]
    quantile = 0.25 if len(near) > _TRIMMED else 0.02
    return float(np.quantile(near, quantile))


def _span_around(loudness: np.ndarray, peak: int, level: float) -> Span:
    """Return the span of the sounds above `level` that short pauses link to the peak."""
    offset = max(0, peak - _SEARCH_RADIUS)
    is_loud = loudness[offset : peak + _SEARCH_RADIUS] > level
    edges = offset + np.flatnonzero(np.diff(is_loud, prepend=False, append=False))
    sounds = edges.reshape(-1, 2)  # start, end
    is_syllable = [
        end - start > _CLICK and loudness[start:end].max() > level + _MIN_PROMINENCE for start, end in sounds
    ]
    if any(is_syllable):
        sounds = sounds[is_syllable]
    pauses = sounds[1:, 0] - sounds[:-1, 1]
    groups = np.split(sounds, 1 + np.flatnonzero(pauses > _PAUSE))
    spans = [(int(group[0, 0]), int(group[-1, 1])) for group in groups]
    return min(spans, key=lambda span: max(span[0] - peak, peak - span[1]))


def _is_repetition(start: int, end: int, found: list[Span]) -> bool:
    """Tell an utterance from a breath or an echo, which has no clear ends: it runs into another or is too short."""
    is_apart = all(start >= other_end or end <= other_start for other_start, other_end in found)
    loudest_start, loudest_end = found[0]
    return is_apart and end - start > _MIN_REPEATED_LENGTH * (loudest_end - loudest_start)
