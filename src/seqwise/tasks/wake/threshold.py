"""Set the threshold on sound that the network has not learned from."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from seqwise.data.splits import DEV_SHARE, choose_dev
from seqwise.features.audio.spectrogram import FLOOR, FRAMES_A_SECOND, MELS
from seqwise.tasks.wake.audio_pool import Region
from seqwise.tasks.wake.formats import WakeExample
from seqwise.tasks.wake.listener import WakeSession, logit_of, sigmoid

# Minutes of sound cannot show that a lower threshold is safe for days, and a higher one would miss too much.
LOWEST = 0.6
HIGHEST = 0.95

_MARGIN = 1.0  # in logits, above the nearest thing to a false accept
_MIN_FRAMES_TO_SPLIT = 60 * FRAMES_A_SECOND
_MAX_HELD_OUT_FRAMES = 3600 * FRAMES_A_SECOND
_MIN_CLIP_LIMIT = 30  # However long the clips are, this many may be held out.
_TRAILING_SILENCE = np.full((30, MELS), np.log(FLOOR), np.float32)


def hold_out(clips: list[WakeExample], sounds: list[Region]) -> tuple[list[Region], list[Region]]:
    """Return the sound to learn from and to hold out: whole speakers or files if there are many, or each one's end."""
    total = sum(sound.length for sound in sounds)
    can_split = total >= _MIN_FRAMES_TO_SPLIT
    is_held_out = np.array([clip.split == "dev" for clip in clips], bool)
    if can_split and not is_held_out.any():
        most = max(_MIN_CLIP_LIMIT, len(clips) * _MAX_HELD_OUT_FRAMES // total)
        sources = [clip.input.source for clip in clips]
        groups = [clip.group for clip in clips]
        is_held_out = choose_dev(range(len(clips)), sources, groups, most=most)
    if not can_split or is_held_out.any():
        return list(compress(sounds, ~is_held_out)), list(compress(sounds, is_held_out))

    share = min(DEV_SHARE, _MAX_HELD_OUT_FRAMES / total)
    train = []
    held_out = []
    for sound in sounds:
        cut = sound.end - round(sound.length * share)
        train.append(sound._replace(end=cut))
        held_out.append(sound._replace(start=cut))
    return train, held_out


def peak_logits(session: WakeSession, frames: np.ndarray, sounds: Sequence[Region]) -> np.ndarray:
    """Return the highest logit in each sound."""
    padded = (np.concatenate([frames[sound.start : sound.end], _TRAILING_SILENCE]) for sound in sounds)
    return np.array([session.logits(spectrogram).max() for spectrogram in padded])


def threshold_above(logits: np.ndarray) -> float:
    """Return a threshold that these logits stay clear of.

    One that passes even the highest threshold is ignored, since raising the threshold for it would only cost misses.
    """
    nearest = logits[logits < logit_of(HIGHEST)].max(initial=-np.inf)
    threshold = sigmoid(nearest + _MARGIN)
    return round(min(max(threshold, LOWEST), HIGHEST), 3)


def is_too_like_phrase(logit: float) -> bool:
    return logit + _MARGIN > logit_of(HIGHEST)
