"""A piece of music on a grid of steps, and its spelling in tokens."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from seqwise.features.text.vocabulary import END

PITCHES = 128
MOST_STEPS = 1_000_000

# A step is its notes from the highest down, then NEXT; or just HOLD, if all the last step's notes go on sounding.
NEXT = END + 1
HOLD = END + 2
# plus the pitch
STRUCK = HOLD + 1
HELD = HOLD + 1 + PITCHES
TOKENS = HELD + PITCHES


class Note(NamedTuple):
    start: int
    end: int  # exclusive
    pitch: int  # MIDI's: 60 is middle C


class Piece(NamedTuple):
    notes: list[Note]
    steps: int

    @classmethod
    def of_roll(cls, roll: Sequence[Iterable[int]]) -> "Piece":
        """A piano roll lists the pitches at each step. It cannot tell a repeated note from a held one."""
        return _gathered([dict.fromkeys(pitches, False) for pitches in roll])

    @classmethod
    def of_tokens(cls, tokens: Iterable[int]) -> "Piece":
        """Any tokens make a piece. Notes after the last complete step are left out."""
        steps: list[dict[int, bool]] = []
        struck: dict[int, bool] = {}
        for token in tokens:
            if token >= STRUCK:
                struck[(token - STRUCK) % PITCHES] = token < HELD
            elif token in (NEXT, HOLD):
                steps.append(dict.fromkeys(steps[-1] if steps and token == HOLD else (), False) | struck)
                struck = {}
        return _gathered(steps)

    def roll(self) -> list[list[int]]:
        return [sorted(step) for step in self._sounding()]

    def tokens(self) -> np.ndarray:
        tokens: list[int] = []
        previous: dict[int, bool] = {}
        for step in self._sounding():
            if step.keys() == previous.keys() and not any(step.values()):
                tokens.append(HOLD)
            else:
                tokens += [pitch + (STRUCK if step[pitch] else HELD) for pitch in sorted(step, reverse=True)] + [NEXT]
            previous = step
        return np.array([*tokens, END])

    def _sounding(self) -> list[dict[int, bool]]:
        """At each step, whether each of its pitches is struck there."""
        steps: list[dict[int, bool]] = [{} for _ in range(self.steps)]
        reached = [0] * PITCHES
        for start, end, pitch in sorted(self.notes):
            for step in steps[max(start, reached[pitch]) : end]:
                step[pitch] = False
            steps[start][pitch] = True
            reached[pitch] = max(end, reached[pitch])
        return steps


def transposed(tokens: np.ndarray, semitones: np.ndarray | np.integer) -> np.ndarray:
    """A note that would leave the keyboard stays where it is."""
    moved = (tokens - STRUCK) % PITCHES + semitones
    return tokens + semitones * ((tokens >= STRUCK) & (moved >= 0) & (moved < PITCHES))


def _gathered(steps: list[dict[int, bool]]) -> Piece:
    notes: list[Note] = []
    starts: dict[int, int] = {}
    for index, step in enumerate([*steps, {}]):
        notes += [Note(starts.pop(pitch), index, pitch) for pitch in list(starts) if step.get(pitch, True)]
        starts = dict.fromkeys(step, index) | starts
    return Piece(sorted(notes), len(steps))
