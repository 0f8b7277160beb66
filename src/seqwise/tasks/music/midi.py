"""Read and write standard MIDI files."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqwise.core.outputs import open_output
from seqwise.errors import InputError, needing_extra
from seqwise.io.text import Source, open_bytes, suffix_of
from seqwise.tasks.music.piece import MOST_STEPS, Note, Piece

SUFFIXES = (".mid", ".midi", ".kar")
USUAL_TEMPO = 100.0

_GRIDS = (1, 2, 3, 4, 6, 8, 12)  # steps in a beat
_ON_GRID = 0.97  # the share of notes that a grid must fit
_TICKS = 480  # in a beat

TUNE_SUFFIXES = (".mid", ".midi", ".json")

log = logging.getLogger(__name__)


class Performance(NamedTuple):
    """A file's pitched notes, before they are moved to a grid."""

    name: str
    beats: np.ndarray  # (N, 2) where each starts and ends
    pitches: np.ndarray
    tempo: float  # beats a minute
    drum_notes: int

    def on_grid(self, steps_per_beat: int) -> Piece:
        """Every note keeps at least one step. Whole beats of silence before the first are left out."""
        starts, ends = np.rint((self.beats - np.floor(self.beats.min())) * steps_per_beat).astype(int).T
        ends = np.maximum(ends, starts + 1)
        if ends.max() > MOST_STEPS:
            raise InputError(
                f"{self.name}: the piece has {ends.max():,} steps, but the limit is {MOST_STEPS:,}. Split it."
            )
        return Piece(sorted(set(map(Note, starts.tolist(), ends.tolist(), self.pitches.tolist()))), int(ends.max()))


def read_midi(path: Path) -> Performance | None:
    with needing_extra("music", "Reading MIDI"):
        from symusic import Score
    with open_bytes(path) as stream:
        content = stream.read()
    try:
        score = Score.from_midi(content)
    except (RuntimeError, ValueError, IndexError, OSError) as error:
        reason = str(error).partition("\n")[0][:100]
        raise InputError(f"{path}: this is not a MIDI file that can be read ({reason}). Remove or mend it.") from None
    notes = [track.notes.numpy() for track in score.tracks if not track.is_drum and len(track.notes)]
    if not notes or score.ticks_per_quarter <= 0:
        log.warning("%s: there are no pitched notes here, so the file is left out.", path)
        return None
    starts, lengths, pitches = (
        np.concatenate([track[key] for track in notes]) for key in ("time", "duration", "pitch")
    )
    beats = np.stack([starts, starts.astype(float) + lengths], 1) / score.ticks_per_quarter
    tempo = float(np.median([change.qpm for change in score.tempos] or [120]))
    return Performance(str(path), beats, pitches.clip(0), tempo, score.note_num() - len(pitches))


def best_grid(performances: Sequence[Performance], given: int | None) -> int:
    """The coarsest that nearly all notes start on. Music that was played freely gets sixteenth notes."""
    starts = np.concatenate([performance.beats[:, 0] for performance in performances])

    def share_on(grid: int) -> float:
        return float(np.mean(np.abs(starts - np.rint(starts * grid) / grid) < 0.015))

    grid = given or next((grid for grid in _GRIDS if share_on(grid) >= _ON_GRID), 4)
    if (moved := 1 - share_on(grid)) > 0.005:
        log.warning(
            "%.0f%% of the notes start between the steps, %d to a beat, and move to the nearest.", 100 * moved, grid
        )
    return grid


def midi_bytes(piece: Piece, steps_per_beat: int, tempo: float) -> bytes:
    with needing_extra("music", "Writing MIDI"):
        import symusic
    score = symusic.Score(_TICKS)
    track = symusic.Track("Piano")
    ticks = _TICKS / steps_per_beat
    for start, end, pitch in piece.notes:
        track.notes.append(symusic.Note(round(start * ticks), round((end - start) * ticks), pitch, 80))
    score.tempos.append(symusic.Tempo(0, tempo))
    score.tracks.append(track)
    return score.dumps_midi()


@dataclass
class Tune:
    notes: list[Note]
    steps: int
    steps_per_beat: int
    tempo: float  # beats a minute

    def roll(self) -> list[list[int]]:
        return Piece(self.notes, self.steps).roll()

    def save(self, path: Source, *, force: bool = False) -> None:
        """Write a MIDI file, or a piano roll if the name ends in .json."""
        if suffix_of(path) not in TUNE_SUFFIXES:
            raise InputError(f"{path}: music is written to .mid or .json files. Change the name.")
        piece = Piece(self.notes, self.steps)
        is_roll = suffix_of(path) == ".json"
        content = str(self).encode() if is_roll else midi_bytes(piece, self.steps_per_beat, self.tempo)
        with open_output(path, force=force) as file:
            file.write(content)

    def __str__(self) -> str:
        return json.dumps(self.roll())
