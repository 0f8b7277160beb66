"""A piece that a model wrote."""

import json
from dataclasses import dataclass

from seqwise.data.text import Source, suffix_of
from seqwise.errors import InputError
from seqwise.runtime.outputs import open_output
from seqwise.tasks.music.midi import midi_bytes
from seqwise.tasks.music.piece import Note, Piece

TUNE_SUFFIXES = (".mid", ".midi", ".json")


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
        piece, is_roll = Piece(self.notes, self.steps), suffix_of(path) == ".json"
        content = str(self).encode() if is_roll else midi_bytes(piece, self.steps_per_beat, self.tempo)
        with open_output(path, force=force) as file:
            file.write(content)

    def __str__(self) -> str:
        return json.dumps(self.roll())
