"""Read pieces from MIDI files, piano rolls, folders and tables of paths."""

import logging
import numbers
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from seqwise.data.folders import files_of_kind
from seqwise.data.splits import SPLITS, groups_in, parse_split, splits_in
from seqwise.errors import InputError
from seqwise.io.json_lines import parse_json
from seqwise.io.sources import is_list, is_path, name_of
from seqwise.io.tables.columns import PATH_NAMES, path_column
from seqwise.io.tables.spreadsheets import SPREADSHEETS
from seqwise.io.tables.table import read_table
from seqwise.io.text import read_text, suffix_of
from seqwise.tasks.music import midi
from seqwise.tasks.music.piece import MOST_STEPS, PITCHES, Piece
from seqwise.tasks.music.settings import MusicSettings

TABLE_SUFFIXES = (".csv", ".tsv", *SPREADSHEETS)

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    music: Piece | midi.Performance
    name: str
    split: str = "train"
    group: str | None = None

    def piece(self, steps_per_beat: int) -> Piece:
        return self.music if isinstance(self.music, Piece) else self.music.on_grid(steps_per_beat)


def read_entries(data: list[Any], settings: MusicSettings) -> list[Entry]:
    entries: list[Entry] = []
    for number, item in enumerate(data, 1):
        if is_path(item):
            entries += _read(Path(item), settings)
        else:
            entries.append(Entry(as_piece(item, f"Piece {number}"), f"Piece {number}"))
    if not any(not isinstance(entry.music, Piece) or entry.music.notes for entry in entries):
        raise InputError(f"{name_of(data)}: there is no music here. Give MIDI files or piano rolls.")
    if drums := sum(performance.drum_notes for performance in performances_in(entries)):
        log.warning("%s drum notes have no pitch, and are left out.", f"{drums:,}")
    return entries


def as_piece(roll: Any, place: str) -> Piece:
    """A piano roll lists the MIDI pitches at each step. -1 and null are rests."""
    if isinstance(roll, Piece):
        return roll
    if not is_list(roll) or not all(map(is_list, roll)) or len(roll) > MOST_STEPS:
        raise InputError(
            f"{place}: found {str(roll)[:60]}, but a piano roll lists the pitches at each of up to {MOST_STEPS:,} "
            "steps: [[60, 64], [62], []]."
        )
    for step, pitches in enumerate(roll, 1):
        for pitch in pitches:
            if pitch is not None and not (isinstance(pitch, numbers.Real) and pitch in range(-1, PITCHES)):
                raise InputError(f"{place}, step {step}: {pitch!r:.30} is not a MIDI pitch. Give 0 to 127.")
    said = [pitch for pitches in roll for pitch in pitches if pitch not in (None, -1)]
    if len(said) > 8 and sum(pitch < 12 for pitch in said) > 0.2 * len(said):
        raise InputError(
            f"{place}: many numbers are too low for pitches, as in rows of zeros and ones, or of times. "
            "List the pitches at each step instead: [[60, 64], [62], []]."
        )
    return Piece.of_roll([[int(pitch) for pitch in pitches if pitch not in (None, -1)] for pitches in roll])


def _read(path: Path, settings: MusicSettings) -> Iterator[Entry]:
    if path.is_dir():
        for file, split in files_of_kind(path, (*midi.SUFFIXES, ".json"), "MIDI files or piano rolls"):
            yield from (entry if split == "train" else entry._replace(split=split) for entry in _read(file, settings))
    elif suffix_of(path) in midi.SUFFIXES:
        yield from _midi(path)
    elif suffix_of(path) in TABLE_SUFFIXES:
        table = read_table(path, settings.encoding, [*settings.column_names(), *PATH_NAMES])
        files = table.paths(path_column(table, settings.path_column))
        for row in zip(files, splits_in(table), groups_in(table, settings.group_column), strict=True):
            yield from _midi(*row)
    else:
        yield from read_rolls(read_text(path, settings.encoding), path)


def _midi(path: Path, split: str = "train", group: str | None = None) -> list[Entry]:
    return [Entry(performance, str(path), split, group)] if (performance := midi.read_midi(path)) else []


def performances_in(entries: list[Entry]) -> list[midi.Performance]:
    return [entry.music for entry in entries if isinstance(entry.music, midi.Performance)]


def read_rolls(text: str, path: Path | str) -> Iterator[Entry]:
    """One roll, a list of them, or an object with such a list for each split."""
    value = parse_json(text, path, fault="neither a .mid file nor JSON")
    for name, rolls in value.items() if isinstance(value, Mapping) else [(None, value)]:
        if name is not None and name.strip().lower() not in SPLITS:
            raise InputError(f"{path}: found the key {name[:30]!r}, so this holds no piano rolls. Move it elsewhere.")
        split = "train" if name is None else parse_split(name, str(path))
        is_several = is_list(rolls) and any(is_list(roll) and any(map(is_list, roll)) for roll in rolls)
        for number, roll in enumerate(rolls if is_several else [rolls], 1):
            place = f"{path}: {f'{name} ' * bool(name)}piece {number}"
            if (piece := as_piece(roll, place)).steps:
                yield Entry(piece, place, split)
