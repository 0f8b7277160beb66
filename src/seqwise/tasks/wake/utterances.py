"""Find the usable utterances of the phrase, and align them with each other."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqwise.errors import InputError, first_few
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, MELS, SILENCE
from seqwise.tasks.wake.audio_pool import Stretch, Utterance
from seqwise.tasks.wake.endpointing import utterances

PARTS = 8

_STATES = 3 * PARTS  # of the average utterance
_RANGE = 9.0  # nats below the peak that still count
_HURRY = 1.0  # the cost of passing over a state
# Cosines over the bands, too smooth to show pitch.
SHAPES = np.cos(np.pi * (np.arange(MELS)[:, None] + 0.5) * np.arange(13) / MELS).astype(np.float32)

# frames of a phrase
SHORTEST = 15
LONGEST = 300

_ODD = 2.0  # An utterance so many times as long as the usual one, or as short, is something else.
_AROUND = 50  # frames
_MOST_NAMED = 5

log = logging.getLogger(__name__)


def cuts_in(utterances: Sequence[np.ndarray]) -> np.ndarray:
    """(count, PARTS + 1) the frames at which each utterance's parts begin, and its end.

    The utterances are aligned with their average, which is then taken again.
    """
    outlines = [_outline(frames) for frames in utterances]
    paths = [np.arange(len(frames)) * _STATES // len(frames) for frames in utterances]
    joined = np.concatenate(outlines)
    for _ in range(3):
        members = np.concatenate(paths) == np.arange(_STATES)[:, None]  # (states, N)
        average = members @ joined / members.sum(1, keepdims=True).clip(1)
        paths = [_warp(np.linalg.norm(outline[:, None] - average, axis=2)) for outline in outlines]
    return np.stack([path.searchsorted(np.arange(PARTS + 1) * _STATES // PARTS) for path in paths])


def _outline(frames: np.ndarray) -> np.ndarray:
    cepstra = np.maximum(frames, frames.max() - _RANGE, dtype=np.float32) @ SHAPES
    cepstra -= cepstra.mean(0)
    return cepstra / (cepstra.std() + 1e-6)


def _warp(costs: np.ndarray) -> np.ndarray:
    """Dynamic time warping: the cheapest state for each frame, from the first to the last and never back."""
    jumps = np.arange(_STATES) - np.arange(_STATES)[:, None]
    moves = np.where(jumps < 0, np.inf, _HURRY * np.square((jumps - 1).clip(0)))  # (from, to)
    totals = [moves[0] + costs[0]]
    for row in costs[1:]:
        totals.append((totals[-1][:, None] + moves).min(0) + row)
    path = [_STATES - 1]
    for total in totals[::-1]:
        path.append(int((total + moves[:, path[-1]]).argmin()))
    return np.array(path[:0:-1])


class _Found(NamedTuple):
    kind: int
    start: int
    end: int
    sound: Stretch


def takes_in(frames: np.ndarray, kinds: list[list[Stretch]]) -> list[list[Utterance]]:
    """The takes of each kind. The first kind is the user's own recordings, and any that is left out is named."""
    found = [one for kind, sounds in enumerate(kinds) for one in _usable(frames, kind, sounds)]
    if not found:
        raise InputError(
            f"The phrase must last from {SHORTEST / FRAMES_A_SECOND} to {LONGEST / FRAMES_A_SECOND} s. Change it."
        )
    takes: list[list[Utterance]] = [[] for _ in kinds]
    for (kind, start, end, sound), cuts in zip(
        found, cuts_in([frames[one.start : one.end] for one in found]), strict=True
    ):
        around = Stretch(max(sound.start, start - _AROUND), min(sound.end, end + _AROUND), sound.name)
        takes[kind].append(Utterance((start + cuts).tolist(), around))
    return takes


def _usable(frames: np.ndarray, kind: int, sounds: list[Stretch]) -> list[_Found]:
    found = list[_Found]()
    faults = list[str]()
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
