"""Set the threshold on sound that the network has not learned from."""

from collections.abc import Sequence

import numpy as np

from seqwise.data.splits import DEV_SHARE, choose_dev
from seqwise.features.audio.spectrogram import FLOOR, FRAMES_A_SECOND, MELS
from seqwise.tasks.wake.audio_pool import Stretch
from seqwise.tasks.wake.formats import Clip
from seqwise.tasks.wake.listener import WakeSession, chance_of, log_odds

# Minutes of sound cannot show that a lower threshold is safe for days, and a higher one would miss too much.
LOWEST = 0.6
HIGHEST = 0.95

_MARGIN = 1.0  # in log odds, above the nearest thing to a false accept
# frames: to hold any out, and that are held out
_LEAST = 60 * FRAMES_A_SECOND
_MOST = 3600 * FRAMES_A_SECOND
_TRAILING = np.full((30, MELS), np.log(FLOOR), np.float32)


def hold_out(clips: list[Clip], sounds: list[Stretch]) -> tuple[list[Stretch], list[Stretch]]:
    """What to learn from, and what to hold out: whole speakers or files if there are many, or else each one's end."""
    total = sum(sound.end - sound.start for sound in sounds)
    is_held = np.array([clip.split == "dev" for clip in clips], bool)
    if total >= _LEAST and not is_held.any():
        most = max(30, len(clips) * _MOST // total)
        is_held = choose_dev(
            range(len(clips)), [clip.source for clip in clips], [clip.group for clip in clips], most=most
        )
    if total < _LEAST or is_held.any():
        return [sounds[row] for row in np.flatnonzero(~is_held)], [sounds[row] for row in np.flatnonzero(is_held)]
    cuts = [sound.end - round((sound.end - sound.start) * min(DEV_SHARE, _MOST / total)) for sound in sounds]
    pairs = list(zip(sounds, cuts, strict=True))
    return [sound._replace(end=cut) for sound, cut in pairs], [sound._replace(start=cut) for sound, cut in pairs]


def highest_odds(wake_session: WakeSession, frames: np.ndarray, sounds: Sequence[Stretch]) -> np.ndarray:
    followed = (np.concatenate([frames[sound.start : sound.end], _TRAILING]) for sound in sounds)
    return np.array([wake_session.odds(one).max() for one in followed])


def threshold_above(odds: np.ndarray) -> float:
    """A sound that passes even the highest threshold has no say, since raising it for that would only cost misses."""
    nearest = odds[odds < log_odds(HIGHEST)].max(initial=-np.inf)
    return round(min(max(chance_of(nearest + _MARGIN), LOWEST), HIGHEST), 3)


def is_too_like(odds: float) -> bool:
    return odds + _MARGIN > log_odds(HIGHEST)
