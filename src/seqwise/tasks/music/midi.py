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
TUNE_SUFFIXES = (".mid", ".midi", ".json")  # that can be written
USUAL_TEMPO = 100.0

_GRIDS = (1, 2, 3, 4, 6, 8, 12)  # steps in a beat
_SIXTEENTHS = 4
_MIN_SHARE_ON_GRID = 0.97  # of the notes
_GRID_TOLERANCE = 0.015  # beats
_MAX_SHARE_MOVED = 0.005  # of the notes, without a warning

_MIDI_DEFAULT_TEMPO = 120
_TICKS = 480  # in a beat
_VELOCITY = 80

log = logging.getLogger(__name__)


class Performance(NamedTuple):
    """A file's pitched notes, before they are moved to a grid."""

    name: str
    beats: np.ndarray  # (N, 2) where each starts and ends
    pitches: np.ndarray
    tempo: float  # beats a minute
    drum_notes: int

    def on_grid(self, steps_per_beat: int) -> Piece:
        """Quantise the notes, each to at least one step. Whole beats of silence before the first are left out."""
        beats = self.beats - np.floor(self.beats.min())
        starts, ends = np.rint(beats * steps_per_beat).astype(int).T
        ends = np.maximum(ends, starts + 1)
        if ends.max() > MOST_STEPS:
            raise InputError(
                f"{self.name}: the piece has {ends.max():,} steps, but the limit is {MOST_STEPS:,}. Split it."
            )
        notes = set(map(Note, starts.tolist(), ends.tolist(), self.pitches.tolist()))
        return Piece(sorted(notes), int(ends.max()))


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
    tracks = [track.notes.numpy() for track in score.tracks if not track.is_drum and len(track.notes)]
    if not tracks or score.ticks_per_quarter <= 0:
        log.warning("%s: there are no pitched notes here, so the file is left out.", path)
        return None
    starts = np.concatenate([track["time"] for track in tracks])
    lengths = np.concatenate([track["duration"] for track in tracks])
    pitches = np.concatenate([track["pitch"] for track in tracks])
    beats = np.stack([starts, starts.astype(float) + lengths], 1) / score.ticks_per_quarter
    tempos = [change.qpm for change in score.tempos]
    tempo = float(np.median(tempos) if tempos else _MIDI_DEFAULT_TEMPO)
    return Performance(str(path), beats, pitches.clip(0), tempo, drum_notes=score.note_num() - len(pitches))


def best_grid(performances: Sequence[Performance], given: int | None) -> int:
    """Return the coarsest grid that nearly all notes start on. Music that was played freely gets sixteenth notes."""
    starts = np.concatenate([performance.beats[:, 0] for performance in performances])

    def share_on(grid: int) -> float:
        nearest = np.rint(starts * grid) / grid
        return float(np.mean(np.abs(starts - nearest) < _GRID_TOLERANCE))

    fitting = (grid for grid in _GRIDS if share_on(grid) >= _MIN_SHARE_ON_GRID)
    grid = given or next(fitting, _SIXTEENTHS)
    moved = 1 - share_on(grid)
    if moved > _MAX_SHARE_MOVED:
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
        track.notes.append(symusic.Note(round(start * ticks), round((end - start) * ticks), pitch, _VELOCITY))
    score.tempos.append(symusic.Tempo(0, tempo))
    score.tracks.append(track)
    return score.dumps_midi()


@dataclass
class Tune:
    """A piece with its grid and tempo, which can be saved as a file."""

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
