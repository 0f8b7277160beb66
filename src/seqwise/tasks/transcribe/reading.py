"""Read clips' paths and their transcripts."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from seqwise.data import tables
from seqwise.data.sources import is_path, name_of
from seqwise.data.splits import groups_in, splits_in
from seqwise.data.tables import Table, read_table
from seqwise.errors import InputError
from seqwise.tasks.transcribe.settings import TranscribeSettings

_TRANSCRIPT_NAMES = (*tables.TEXT_NAMES, "transcript", "transcription", "words", "转写")


class Clip(NamedTuple):
    sound: Any  # a path, or samples in memory
    text: str
    place: str
    split: str = "train"
    group: str | None = None


def read_clips(data: list[Any], settings: TranscribeSettings) -> list[Clip]:
    """An empty transcript means that nothing is said."""
    names = [settings.text_column, settings.group_column, *_TRANSCRIPT_NAMES, *tables.PATH_NAMES, "split", "speaker"]
    clips = list(_in_memory([item for item in data if not is_path(item)], settings))
    for path in filter(is_path, data):
        clips += _in_table(read_table(path, settings.encoding, names), settings)
    clips = [clip._replace(text=" ".join(clip.text.split())) for clip in clips]
    if not any(clip.text for clip in clips):
        raise InputError(
            f"{name_of(data)}: there are no transcripts here. Give a table with the columns path and text."
        )
    return clips


def _in_memory(items: list[Any], settings: TranscribeSettings) -> Iterator[Clip]:
    places = [f"Example {number}" for number in range(1, len(items) + 1)]
    if items and isinstance(items[0], Mapping):
        yield from _in_table(Table.of_records("The examples", zip(places, items, strict=True)), settings)
        return
    for place, item in zip(places, items, strict=True):
        if not isinstance(item, tuple | list) or len(item) != 2 or not isinstance(item[1], str):
            raise InputError(f"{place}: found {str(item)[:60]!r}. Give a pair of a sound and its transcript.")
        yield Clip(item[0], item[1], place)


def _in_table(table: Table, settings: TranscribeSettings) -> Iterator[Clip]:
    paths = table.path_column()
    taken = [paths, *table.find("split", "speaker", settings.group_column)]
    texts = table.texts(
        table.text_column(settings.text_column, "text" if table.find("text") else None, taken, _TRANSCRIPT_NAMES)
    )
    return map(Clip, table.paths(paths), texts, table.places, splits_in(table), groups_in(table, settings.group_column))
