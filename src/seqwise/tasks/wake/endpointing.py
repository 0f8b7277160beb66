"""Find where the phrase is said in an untrimmed recording."""

import numpy as np

from seqwise.features.audio.spectrogram import FRAMES_A_SECOND

LONGEST_SOUND = 12 * 3600  # seconds, to learn from
ONE_UTTERANCE = 10  # seconds. A longer recording says the phrase again and again.

_VOICE_BANDS = slice(3, 36)  # Hum and hiss lie outside.
_FADED = 6.0  # nats of power below the peak, or 26 dB, at which a word has ended
_ABOVE_NOISE = 2.0
_PAUSE = 30  # frames; the longest within a phrase
_CLICK = 7  # frames; a sound as short as this is no part of it
_REPEATED = 8.0  # nats, or 35 dB: how much softer than the loudest a repetition may be
_NEAR = 400  # frames

Span = tuple[int, int]


def loudness_of(frames: np.ndarray) -> np.ndarray:
    """(T,) the log power of the voice's bands."""
    return np.log(np.exp(frames[:, _VOICE_BANDS], dtype=np.float32).sum(1))


def utterances(frames: np.ndarray) -> list[Span]:
    """The frames of the loudest stretch; or in a long recording, of each loud one. None, if nothing stands out."""
    if len(frames) <= _CLICK:
        return []
    loudness = loudness_of(frames)
    # A median passes over clicks, which can be louder than the voice.
    steady = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(loudness, _CLICK, "edge"), 2 * _CLICK + 1), 1)
    noise = np.quantile(loudness, 0.1)
    found = list[Span]()
    softest = max(steady.max() - _REPEATED, noise + 1)
    while steady[peak := int(steady.argmax())] >= softest:
        first = max(0, peak - _NEAR)
        level = min(max(steady[peak] - _FADED, _noise_near(loudness, peak) + _ABOVE_NOISE), steady[peak] - 1.5)
        start, end = (first + edge for edge in _stretch(loudness[first : peak + _NEAR], level, peak - first))
        steady[max(0, min(start, peak) - _PAUSE) : max(end, peak) + _PAUSE] = -np.inf
        softest = max(softest, noise + 2 * _ABOVE_NOISE)
        # A breath or an echo is soft and has no clear ends, so its stretch runs into an utterance or is too short.
        is_apart = all(start >= other_end or end <= other_start for other_start, other_end in found)
        if is_apart and (not found or end - start > 0.6 * (found[0][1] - found[0][0])):
            found.append((start, end))
        if len(frames) <= ONE_UTTERANCE * FRAMES_A_SECOND:
            break
    return sorted(found)


def _noise_near(loudness: np.ndarray, peak: int) -> float:
    near = loudness[max(0, peak - 200) : peak + 200]
    return float(np.quantile(near, 0.25 if len(near) > 150 else 0.02))  # A trimmed clip is nearly all voice.


def _stretch(loudness: np.ndarray, level: float, peak: int) -> Span:
    """The sounds above `level` that short pauses link to the peak."""
    sounds = np.flatnonzero(np.diff(loudness > level, prepend=False, append=False)).reshape(-1, 2)
    is_syllable = [end - start > _CLICK and loudness[start:end].max() > level + 1.5 for start, end in sounds]
    sounds = sounds[is_syllable] if any(is_syllable) else sounds
    groups = np.split(sounds, 1 + np.flatnonzero(sounds[1:, 0] - sounds[:-1, 1] > _PAUSE))
    nearest = min(groups, key=lambda group: max(group[0, 0] - peak, peak - group[-1, 1]))
    return int(nearest[0, 0]), int(nearest[-1, 1])
