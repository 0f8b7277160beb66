"""Read pieces from MIDI files, piano rolls, folders and tables of paths."""

import logging
import numbers
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from seqwise.data.examples import Example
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

MusicExample = Example[Piece | midi.Performance, None]

TABLE_SUFFIXES = (".csv", ".tsv", *SPREADSHEETS)

_RESTS = (None, -1)
# What shows that a roll's numbers are not pitches
_LOWEST_LIKELY_PITCH = 12
_MOST_LOW_SHARE = 0.2
_TOO_FEW_TO_TELL = 8

log = logging.getLogger(__name__)


def read_examples(data: list[Any], settings: MusicSettings) -> list[MusicExample]:
    examples: list[MusicExample] = []
    for number, item in enumerate(data, 1):
        if is_path(item):
            examples += _read_path(Path(item), settings)
        else:
            place = f"Piece {number}"
            examples.append(Example(as_piece(item, place), None, place=place))
    performances = performances_in(examples)
    if not performances and not any(roll.notes for roll in rolls_in(examples)):
        raise InputError(f"{name_of(data)}: there is no music here. Give MIDI files or piano rolls.")
    drum_notes = sum(performance.drum_notes for performance in performances)
    if drum_notes:
        log.warning("%s drum notes have no pitch, and are left out.", f"{drum_notes:,}")
    return examples


def performances_in(examples: list[MusicExample]) -> list[midi.Performance]:
    return [example.input for example in examples if isinstance(example.input, midi.Performance)]


def rolls_in(examples: list[MusicExample]) -> list[Piece]:
    return [example.input for example in examples if isinstance(example.input, Piece)]


def piece_of(example: MusicExample, steps_per_beat: int) -> Piece:
    """Return the example's music on a grid of steps. A piano roll is on one already."""
    if isinstance(example.input, Piece):
        return example.input
    return example.input.on_grid(steps_per_beat)


def as_piece(roll: Any, place: str) -> Piece:
    """Check and convert a piano roll, which lists the MIDI pitches at each step. -1 and null are rests."""
    if isinstance(roll, Piece):
        return roll
    if not is_list(roll) or not all(map(is_list, roll)) or len(roll) > MOST_STEPS:
        raise InputError(
            f"{place}: found {str(roll)[:60]}, but a piano roll lists the pitches at each of up to {MOST_STEPS:,} "
            "steps: [[60, 64], [62], []]."
        )
    steps = []
    for step, pitches in enumerate(roll, 1):
        for pitch in pitches:
            if not _is_pitch_or_rest(pitch):
                raise InputError(f"{place}, step {step}: {pitch!r:.30} is not a MIDI pitch. Give 0 to 127.")
        steps.append([int(pitch) for pitch in pitches if pitch not in _RESTS])
    sounding = [pitch for pitches in steps for pitch in pitches]
    low = [pitch for pitch in sounding if pitch < _LOWEST_LIKELY_PITCH]
    if len(sounding) > _TOO_FEW_TO_TELL and len(low) > _MOST_LOW_SHARE * len(sounding):
        raise InputError(
            f"{place}: many numbers are too low for pitches, as in rows of zeros and ones, or of times. "
            "List the pitches at each step instead: [[60, 64], [62], []]."
        )
    return Piece.of_roll(steps)


def read_rolls(text: str, path: Path | str) -> Iterator[MusicExample]:
    """Yield the pieces in JSON that holds one roll, a list of them, or an object with such a list for each split."""
    value = parse_json(text, path, fault="neither a .mid file nor JSON")
    if not isinstance(value, Mapping):
        yield from _listed_rolls(value, "train", f"{path}: piece")
        return
    for name, rolls in value.items():
        if name.strip().lower() not in SPLITS:
            raise InputError(f"{path}: found the key {name[:30]!r}, so this holds no piano rolls. Move it elsewhere.")
        yield from _listed_rolls(rolls, parse_split(name, str(path)), f"{path}: {name} piece")


def _listed_rolls(value: Any, split: str, title: str) -> Iterator[MusicExample]:
    """Yield the pieces of one roll or a list of rolls, less any that are empty."""
    is_several = is_list(value) and any(is_list(roll) and any(map(is_list, roll)) for roll in value)
    rolls = value if is_several else [value]
    for number, roll in enumerate(rolls, 1):
        place = f"{title} {number}"
        piece = as_piece(roll, place)
        if piece.steps:
            yield Example(piece, None, split=split, place=place)


def _is_pitch_or_rest(value: Any) -> bool:
    return value is None or (isinstance(value, numbers.Real) and value in range(-1, PITCHES))


def _read_path(path: Path, settings: MusicSettings) -> Iterator[MusicExample]:
    if path.is_dir():
        for file, split in files_of_kind(path, (*midi.SUFFIXES, ".json"), "MIDI files or piano rolls"):
            for example in _read_path(file, settings):
                yield example if split == "train" else example._replace(split=split)
    elif suffix_of(path) in midi.SUFFIXES:
        yield from _read_midi(path)
    elif suffix_of(path) in TABLE_SUFFIXES:
        table = read_table(path, settings.encoding, [*settings.column_names(), *PATH_NAMES])
        files = table.paths(path_column(table, settings.path_column))
        for file, split, group in zip(files, splits_in(table), groups_in(table, settings.group_column), strict=True):
            yield from _read_midi(file, split, group)
    else:
        yield from read_rolls(read_text(path, settings.encoding), path)


def _read_midi(path: Path, split: str = "train", group: str | None = None) -> Iterator[MusicExample]:
    """Yield the file's performance, if it has one."""
    performance = midi.read_midi(path)
    if performance:
        yield Example(performance, None, split=split, group=group, place=str(path))
