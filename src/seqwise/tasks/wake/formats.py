"""Find the sounds in files, folders and tables."""

import re
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.inputs import lists_paths
from seqwise.data.examples import Example
from seqwise.data.folders import files_of_kind
from seqwise.data.learned import SeenExamples
from seqwise.data.splits import as_marked, choose_dev, examples_in, given_dev, train_and_dev
from seqwise.errors import InputError
from seqwise.io.audio.reading import SUFFIXES_WITH_SOUND
from seqwise.io.sources import check_files, identity_of, is_path, name_of
from seqwise.io.tables.columns import PATH_NAMES, path_column
from seqwise.io.tables.table import read_table
from seqwise.tasks.wake.settings import WakeSettings
from seqwise.training.continuing import learned_by


class Sound(NamedTuple):
    audio: Any  # a path, or samples in memory
    source: int = 0  # which of the folders and tables given it came from


WakeExample = Example[Sound, str | None]  # The target is what a table says is spoken, if it does.


class WakeClips(NamedTuple):
    recordings: list[WakeExample]
    dev: list[WakeExample]
    background: list[WakeExample]
    learned: SeenExamples


def read_all(data: list[Any], dev_data: list[Any] | None, settings: WakeSettings, parent: Bundle | None) -> WakeClips:
    given = settings.background or []
    if not (data or settings.phrase is not None or parent):
        raise InputError("Give recordings of the phrase, or its spelling with --phrase.")
    if not given and settings.phrase is None:
        raise InputError(
            "A wake word must also hear what it is not. Give --background with other talk and noise, "
            "or --phrase with its spelling, so that synthetic voices can say other things."
        )
    recordings = read_recordings(data, settings)
    background = read_background(given, settings)
    dev = [] if dev_data is None else given_dev(read_recordings(dev_data, settings))
    check_apart([*recordings, *dev], background)
    learned = learned_by(parent)
    if recordings:
        split = train_and_dev(*as_marked(recordings, dev or None, name_of(data)), _key, _choose, learned)
        recordings = split.train
        dev = split.dev
        learned = split.learned
    if background and all(clip.split != "train" for clip in background):
        raise InputError(f"{name_of(given)}: all of --background is marked `dev` or `test`. Mark some as `train`.")
    if settings.phrase and data and _is_stray_word(data[0]):
        raise InputError(f"{data[0]}: No such file. If it is part of --phrase, put the phrase in quotation marks.")
    background = [clip for clip in background if clip.split != "test"]
    check_files((clip.input.audio, clip.place) for clip in (*recordings, *dev, *background))
    return WakeClips(recordings, dev, background, learned)


def read_background(data: list[Any], settings: WakeSettings) -> list[WakeExample]:
    """Return the background sounds. Their tables come from elsewhere, so need not have the columns that flags name."""
    return _clips(data, WakeSettings(encoding=settings.encoding).remembering(vars(settings)), "Background")


def read_recordings(data: list[Any], settings: WakeSettings) -> list[WakeExample]:
    clips = _clips(data, settings, "Recording")
    texts = [clip.target for clip in clips if clip.target and clip.target.strip()]
    spellings = {"".join(filter(str.isalnum, text.casefold())): text for text in texts}
    if len(spellings) > 1:
        first, second, *_ = spellings.values()
        raise InputError(
            f"The recordings' table has {len(spellings)} texts, such as {first[:40]!r} and {second[:40]!r}. "
            "List the recordings of one phrase, and give the rest with --background."
        )
    return clips


def check_apart(recordings: list[WakeExample], background: list[WakeExample]) -> None:
    """Refuse a file that is on both sides, where it would teach the opposite of what is wanted."""
    said = {Path(clip.input.audio).resolve() for clip in recordings if is_path(clip.input.audio)}
    for clip in background:
        if is_path(clip.input.audio) and Path(clip.input.audio).resolve() in said:
            raise InputError(
                f"{clip.place}: this is both a recording and --background. Keep the two in separate folders."
            )


def _is_stray_word(item: Any) -> bool:
    """Return whether it is a plain word that names no file, as the second of an unquoted phrase is."""
    return is_path(item) and re.fullmatch(r"\w+", str(item)) is not None and not Path(item).exists()


def _key(clip: WakeExample) -> Hashable:
    return identity_of(clip.input.audio)


def _choose(clips: list[WakeExample], keys: list[Hashable]) -> np.ndarray:
    """Return the dev split. There is none under hundreds of recordings, since each is worth more to learn from."""
    return choose_dev(keys, groups=[clip.group for clip in clips])


def _clips(data: list[Any], settings: WakeSettings, kind: str) -> list[WakeExample]:
    return [clip for source, item in enumerate(data) for clip in _clips_in(item, source, settings, kind)]


def _clips_in(item: Any, source: int, settings: WakeSettings, kind: str) -> Iterator[WakeExample]:
    if not is_path(item):
        yield Example(Sound(item), None, place=f"{kind} {source + 1}")
    elif Path(item).is_dir():
        for file, split in files_of_kind(Path(item), SUFFIXES_WITH_SOUND, "sounds"):
            yield Example(Sound(file, source), None, split=split, place=str(file))
    elif lists_paths(item):
        table = read_table(item, settings.encoding, [*settings.column_names(), *PATH_NAMES, "speaker", "text"])
        text_columns = table.find("text")
        texts = table.texts(text_columns[0]) if text_columns else [None] * len(table.rows)
        sounds = [Sound(path, source) for path in table.paths(path_column(table, settings.path_column))]
        for clip in examples_in(table, sounds, texts, settings.group_column):
            yield clip._replace(place=str(clip.input.audio))
    else:
        yield Example(Sound(item), None, place=str(item))
