"""Find the usable utterances in recordings of the phrase."""

import logging
from typing import NamedTuple

import numpy as np

from seqwise.data.mels import FRAMES_A_SECOND, SILENCE
from seqwise.errors import InputError, first_few
from seqwise.tasks.wake.alignment import cuts_in
from seqwise.tasks.wake.spans import utterances
from seqwise.tasks.wake.stock import Stretch, Take

SHORTEST, LONGEST = 15, 300  # frames of a phrase

_ODD = 2.0  # An utterance so many times as long as the usual one, or as short, is something else.
_AROUND = 50  # frames
_MOST_NAMED = 5

log = logging.getLogger(__name__)


class _Found(NamedTuple):
    kind: int
    start: int
    end: int
    sound: Stretch


def takes_in(frames: np.ndarray, kinds: list[list[Stretch]]) -> list[list[Take]]:
    """The takes of each kind. The first kind is the user's own recordings, and any that is left out is named."""
    found = [one for kind, sounds in enumerate(kinds) for one in _usable(frames, kind, sounds)]
    if not found:
        raise InputError(
            f"The phrase must last from {SHORTEST / FRAMES_A_SECOND} to {LONGEST / FRAMES_A_SECOND} s. Change it."
        )
    takes: list[list[Take]] = [[] for _ in kinds]
    for (kind, start, end, sound), cuts in zip(
        found, cuts_in([frames[one.start : one.end] for one in found]), strict=True
    ):
        around = Stretch(max(sound.start, start - _AROUND), min(sound.end, end + _AROUND), sound.name)
        takes[kind].append(Take((start + cuts).tolist(), around))
    return takes


def _usable(frames: np.ndarray, kind: int, sounds: list[Stretch]) -> list[_Found]:
    found, faults = list[_Found](), list[str]()
    for sound in sounds:
        own = frames[sound.start : sound.end]
        spans = utterances(own) if own.max(initial=-np.inf) >= SILENCE else []
        found += [_Found(kind, sound.start + start, sound.start + end, sound) for start, end in spans]
        faults += [f"{sound.name}: no utterance stands out in it."] * (not spans)
    usual = np.median([one.end - one.start for one in found] or 0)
    kept = []
    for one in found:
        if max(SHORTEST, usual / _ODD) <= one.end - one.start <= min(LONGEST, usual * _ODD):
            kept.append(one)
        else:
            at, seconds = np.array([one.start - one.sound.start, one.end - one.start]) / FRAMES_A_SECOND
            faults.append(
                f"{one.sound.name}: the sound at {at:.1f} s lasts {seconds:.1f} s, which does not fit the phrase."
            )
    if kind == 0 and faults:
        named = "\n".join(first_few(faults, _MOST_NAMED, "more are like those."))
        if len(faults) > len(kept):
            longest = LONGEST // FRAMES_A_SECOND
            raise InputError(
                f"{named}\nRecord a phrase of up to {longest} s alone, with a pause of a second around it."
            )
        log.warning("%s\nThose %d are left out.", named, len(faults))
    return kept
