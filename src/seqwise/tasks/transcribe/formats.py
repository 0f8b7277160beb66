"""Read clips' paths and their transcripts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from seqwise.data.splits import groups_in, split_columns, splits_in
from seqwise.errors import InputError
from seqwise.io.sources import check_files, is_path, name_of, pairs_in
from seqwise.io.tables.cells import as_text
from seqwise.io.tables.columns import PATH_NAMES, TEXT_NAMES, path_column, text_column
from seqwise.io.tables.table import Table, tables_in
from seqwise.io.unicode import visible
from seqwise.tasks.transcribe.settings import TranscribeSettings

_TRANSCRIPT_NAMES = (*TEXT_NAMES, "transcript", "transcription", "words", "转写")


class Clip(NamedTuple):
    sound: Any  # a path, or samples in memory
    text: str
    place: str
    split: str = "train"
    group: str | None = None


def read_clips(data: list[Any], settings: TranscribeSettings) -> list[Clip]:
    """An empty transcript means that nothing is said."""
    names = [*settings.column_names(), *_TRANSCRIPT_NAMES, *PATH_NAMES, "speaker"]
    clips = [Clip(sound, as_text(text), place) for sound, text, place in pairs_in(data, "a sound and its transcript")]
    for table in tables_in(data, settings.encoding, names):
        clips += _in_table(table, settings)
    clips = [clip._replace(text=" ".join(visible(clip.text).split())) for clip in clips]
    if not any(clip.text for clip in clips):
        raise InputError(
            f"{name_of(data)}: there are no transcripts here. Give a table with the columns path and text."
        )
    firsts: dict[Any, Clip] = {}
    for clip in (clip for clip in clips if is_path(clip.sound)):
        if (first := firsts.setdefault(clip.sound, clip)).text != clip.text:
            raise InputError(
                f"{clip.place}: this file has another transcript at {first.place}. A transcript covers its whole file, "
                "so cut a long recording into clips."
            )
    check_files((path, first.place) for path, first in firsts.items())
    return clips


def _in_table(table: Table, settings: TranscribeSettings) -> Iterator[Clip]:
    paths = path_column(table, settings.path_column)
    taken = [paths, *split_columns(table, settings.group_column)]
    usual = "text" if table.find("text") else None
    texts = table.texts(text_column(table, settings.text_column, usual, taken, _TRANSCRIPT_NAMES))
    return map(Clip, table.paths(paths), texts, table.places, splits_in(table), groups_in(table, settings.group_column))
