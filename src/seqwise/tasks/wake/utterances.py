"""Find the usable utterances of the phrase, and align them with each other."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqwise.errors import InputError, first_few
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, MELS, SILENCE
from seqwise.tasks.wake.audio_pool import Region, Utterance
from seqwise.tasks.wake.endpointing import find_utterances

PARTS = 8  # into which the phrase is cut

# The frames that a phrase may last
SHORTEST = 15
LONGEST = 300

# (MELS, 13) cosines over the bands, too smooth to show pitch
CEPSTRAL_BASIS = np.cos(np.pi * (np.arange(MELS)[:, None] + 0.5) * np.arange(13) / MELS).astype(np.float32)

_MAX_LENGTH_RATIO = 2.0  # An utterance so many times as long as the median, or as short, is something else.
_CONTEXT = 50  # frames on each side of an utterance
_MAX_NAMED = 5  # faults in a message

_STATES = 3 * PARTS  # of the average utterance
_ALIGNMENT_ROUNDS = 3
_DYNAMIC_RANGE = 9.0  # nats below the peak that still count
_SKIP_COST = 1.0  # of passing over a state

log = logging.getLogger(__name__)


class _Candidate(NamedTuple):
    kind: int
    start: int
    end: int
    sound: Region


def aligned_utterances(frames: np.ndarray, kinds: list[list[Region]]) -> list[list[Utterance]]:
    """Return the utterances in each kind of sound. The first kind is the user's, whose faults are reported."""
    candidates = []
    for kind, sounds in enumerate(kinds):
        usable, faults = _find_usable(frames, kind, sounds)
        if kind == 0 and faults:
            _report(faults, usable_count=len(usable))
        candidates += usable
    if not candidates:
        raise InputError(
            f"The phrase must last from {SHORTEST / FRAMES_A_SECOND} to {LONGEST / FRAMES_A_SECOND} s. Change it."
        )
    all_boundaries = part_boundaries([frames[candidate.start : candidate.end] for candidate in candidates])
    utterances: list[list[Utterance]] = [[] for _ in kinds]
    for (kind, start, end, sound), boundaries in zip(candidates, all_boundaries, strict=True):
        context = Region(max(sound.start, start - _CONTEXT), min(sound.end, end + _CONTEXT), sound.name)
        utterances[kind].append(Utterance((start + boundaries).tolist(), context))
    return utterances


def _find_usable(frames: np.ndarray, kind: int, sounds: list[Region]) -> tuple[list[_Candidate], list[str]]:
    """Return the utterances of a plausible length, and a message for each fault."""
    candidates = []
    faults = []
    for sound in sounds:
        spectrogram = frames[sound.start : sound.end]
        is_audible = spectrogram.max(initial=-np.inf) >= SILENCE
        spans = find_utterances(spectrogram) if is_audible else []
        candidates += [_Candidate(kind, sound.start + start, sound.start + end, sound) for start, end in spans]
        if not spans:
            faults.append(f"{sound.name}: no utterance stands out in it.")
    if not candidates:
        return [], faults

    lengths = [candidate.end - candidate.start for candidate in candidates]
    median = float(np.median(lengths))
    shortest = max(SHORTEST, median / _MAX_LENGTH_RATIO)
    longest = min(LONGEST, median * _MAX_LENGTH_RATIO)
    usable = []
    for candidate, length in zip(candidates, lengths, strict=True):
        if shortest <= length <= longest:
            usable.append(candidate)
            continue
        name = candidate.sound.name
        time = (candidate.start - candidate.sound.start) / FRAMES_A_SECOND
        seconds = length / FRAMES_A_SECOND
        faults.append(f"{name}: the sound at {time:.1f} s lasts {seconds:.1f} s, which does not fit the phrase.")
    return usable, faults


def _report(faults: list[str], usable_count: int) -> None:
    named = "\n".join(first_few(faults, _MAX_NAMED, "more are like those."))
    if len(faults) > usable_count:
        longest = LONGEST // FRAMES_A_SECOND
        raise InputError(f"{named}\nRecord a phrase of up to {longest} s alone, with a pause of a second around it.")
    log.warning("%s\nThose %d are left out.", named, len(faults))


def part_boundaries(utterances: Sequence[np.ndarray]) -> np.ndarray:
    """Return the frames (count, PARTS + 1) at which each utterance's parts begin, and its end.

    The utterances are aligned with their average, which is then taken again.
    """
    cepstra = [_normalized_cepstra(frames) for frames in utterances]
    paths = [np.arange(len(frames)) * _STATES // len(frames) for frames in utterances]
    joined = np.concatenate(cepstra)
    for _ in range(_ALIGNMENT_ROUNDS):
        members = np.concatenate(paths) == np.arange(_STATES)[:, None]  # (states, N)
        average = members @ joined / members.sum(1, keepdims=True).clip(1)
        paths = [_warp(np.linalg.norm(utterance[:, None] - average, axis=2)) for utterance in cepstra]
    first_states = np.arange(PARTS + 1) * _STATES // PARTS
    return np.stack([path.searchsorted(first_states) for path in paths])


def _normalized_cepstra(frames: np.ndarray) -> np.ndarray:
    cepstra = np.maximum(frames, frames.max() - _DYNAMIC_RANGE, dtype=np.float32) @ CEPSTRAL_BASIS
    cepstra -= cepstra.mean(0)
    return cepstra / (cepstra.std() + 1e-6)


def _warp(costs: np.ndarray) -> np.ndarray:
    """Return each frame's state by dynamic time warping: the cheapest path from the first state to the last."""
    jumps = np.arange(_STATES) - np.arange(_STATES)[:, None]  # (from, to)
    skipped = (jumps - 1).clip(0)
    move_costs = np.where(jumps < 0, np.inf, _SKIP_COST * np.square(skipped))
    totals = [move_costs[0] + costs[0]]
    for row in costs[1:]:
        totals.append((totals[-1][:, None] + move_costs).min(0) + row)
    state = _STATES - 1
    path = []
    for total in reversed(totals):
        state = int((total + move_costs[:, state]).argmin())
        path.append(state)
    return np.array(path[::-1])
