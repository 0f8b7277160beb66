"""Read pieces from MIDI files, piano rolls, folders and tables of paths."""

import json
import logging
import numbers
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from seqwise.data import tables
from seqwise.data.folders import files_of_kind
from seqwise.data.sources import is_path, name_of
from seqwise.data.splits import SPLITS, parse_split, splits_in
from seqwise.data.spreadsheets import SPREADSHEETS
from seqwise.data.text import read_text, suffix_of
from seqwise.errors import InputError
from seqwise.tasks.music import midi
from seqwise.tasks.music.piece import MOST_STEPS, PITCHES, Piece

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    music: Piece | midi.Performance
    name: str
    split: str = "train"

    def piece(self, steps_per_beat: int) -> Piece:
        return self.music if isinstance(self.music, Piece) else self.music.on_grid(steps_per_beat)


def read_entries(data: list[Any], encoding: str | None) -> list[Entry]:
    entries: list[Entry] = []
    for number, item in enumerate(data, 1):
        if is_path(item):
            entries += _read(Path(item), encoding)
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
    if not _is_list(roll) or not all(map(_is_list, roll)) or len(roll) > MOST_STEPS:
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


def _read(path: Path, encoding: str | None) -> Iterator[Entry]:
    if path.is_dir():
        for file, split in files_of_kind(path, (*midi.SUFFIXES, ".json"), "MIDI files or piano rolls"):
            yield from (entry if split == "train" else entry._replace(split=split) for entry in _read(file, encoding))
    elif suffix_of(path) in midi.SUFFIXES:
        yield from _midi(path, "train")
    elif suffix_of(path) in (".csv", ".tsv", *SPREADSHEETS):
        table = tables.read_table(path, encoding, [*tables.PATH_NAMES, "split"])
        for file, split in zip(table.paths(table.path_column()), splits_in(table), strict=True):
            yield from _midi(file, split)
    else:
        yield from read_rolls(read_text(path, encoding), path)


def _midi(path: Path, split: str) -> list[Entry]:
    return [Entry(performance, str(path), split)] if (performance := midi.read_midi(path)) else []


def performances_in(entries: list[Entry]) -> list[midi.Performance]:
    return [entry.music for entry in entries if isinstance(entry.music, midi.Performance)]


def read_rolls(text: str, path: Path | str) -> Iterator[Entry]:
    """One roll, a list of them, or an object with such a list for each split."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: this is neither a .mid file nor JSON ({str(error)[:80]}). Give one of those."
        ) from None
    for name, rolls in value.items() if isinstance(value, Mapping) else [(None, value)]:
        if name is not None and name.strip().lower() not in SPLITS:
            raise InputError(f"{path}: found the key {name[:30]!r}, so this holds no piano rolls. Move it elsewhere.")
        split = "train" if name is None else parse_split(name, str(path))
        is_several = _is_list(rolls) and any(_is_list(roll) and any(map(_is_list, roll)) for roll in rolls)
        for number, roll in enumerate(rolls if is_several else [rolls], 1):
            place = f"{path}: {f'{name} ' * bool(name)}piece {number}"
            if (piece := as_piece(roll, place)).steps:
                yield Entry(piece, place, split)


def _is_list(value: Any) -> bool:
    return (isinstance(value, Sequence | set) or getattr(value, "ndim", 0) > 0) and not isinstance(value, str)
