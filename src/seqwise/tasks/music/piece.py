"""A piece of music on a grid of steps, and its encoding as tokens."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from seqwise.features.text.vocabulary import END

PITCHES = 128
MOST_STEPS = 1_000_000

# A step is its notes from the highest down, then NEXT; or just HOLD, if all the last step's notes go on sounding.
NEXT = END + 1
HOLD = END + 2
STRUCK = HOLD + 1  # plus the pitch of a note that starts
HELD = STRUCK + PITCHES  # plus the pitch of a note that goes on
TOKENS = HELD + PITCHES

Step = dict[int, bool]  # for each pitch that sounds, whether it is struck here


class Note(NamedTuple):
    start: int
    end: int  # exclusive
    pitch: int  # MIDI's: 60 is middle C


class Piece(NamedTuple):
    notes: list[Note]
    steps: int

    @classmethod
    def of_roll(cls, roll: Sequence[Iterable[int]]) -> "Piece":
        """Read a piano roll, which lists the pitches at each step. It cannot tell a repeated note from a held one."""
        return _piece_of([dict.fromkeys(pitches, False) for pitches in roll])

    @classmethod
    def of_tokens(cls, tokens: Iterable[int]) -> "Piece":
        """Decode any tokens. Notes after the last complete step are left out."""
        steps: list[Step] = []
        step: Step = {}
        for token in tokens:
            if token >= STRUCK:
                pitch = (token - STRUCK) % PITCHES
                step[pitch] = token < HELD
            elif token in (NEXT, HOLD):
                if token == HOLD and steps:
                    step = dict.fromkeys(steps[-1], False) | step
                steps.append(step)
                step = {}
        return _piece_of(steps)

    def roll(self) -> list[list[int]]:
        return [sorted(step) for step in self._sounding()]

    def tokens(self) -> np.ndarray:
        tokens: list[int] = []
        previous: Step = {}
        for step in self._sounding():
            if step.keys() == previous.keys() and not any(step.values()):
                tokens.append(HOLD)
            else:
                for pitch in sorted(step, reverse=True):
                    tokens.append(STRUCK + pitch if step[pitch] else HELD + pitch)
                tokens.append(NEXT)
            previous = step
        return np.array([*tokens, END])

    def _sounding(self) -> list[Step]:
        """Return the pitches that sound at each step."""
        steps: list[Step] = [{} for _ in range(self.steps)]
        filled_until = [0] * PITCHES
        for start, end, pitch in sorted(self.notes):
            for step in steps[max(start, filled_until[pitch]) : end]:
                step[pitch] = False
            steps[start][pitch] = True
            filled_until[pitch] = max(end, filled_until[pitch])
        return steps


def transposed(tokens: np.ndarray, semitones: np.ndarray | np.integer) -> np.ndarray:
    """Return the tokens with their notes moved. A note that would leave the keyboard stays where it is."""
    pitches = (tokens - STRUCK) % PITCHES + semitones
    can_move = (tokens >= STRUCK) & (pitches >= 0) & (pitches < PITCHES)
    return np.where(can_move, tokens + semitones, tokens)


def _piece_of(steps: list[Step]) -> Piece:
    notes: list[Note] = []
    starts: dict[int, int] = {}  # of the notes that are sounding, by pitch
    for index, step in enumerate([*steps, {}]):  # A last, silent step ends every note.
        for pitch in list(starts):
            is_held = pitch in step and not step[pitch]
            if not is_held:
                notes.append(Note(starts.pop(pitch), index, pitch))
        for pitch in step:
            starts.setdefault(pitch, index)
    return Piece(sorted(notes), len(steps))
