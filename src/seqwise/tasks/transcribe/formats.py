"""Read clips' paths and their transcripts."""

from typing import Any

from seqwise.data.examples import Example
from seqwise.data.splits import examples_in, split_columns
from seqwise.errors import InputError
from seqwise.io.sources import check_files, is_path, name_of, pairs_in
from seqwise.io.tables.cells import as_text
from seqwise.io.tables.columns import PATH_NAMES, TEXT_NAMES, path_column, text_column
from seqwise.io.tables.table import Table, tables_in
from seqwise.io.unicode import visible
from seqwise.tasks.transcribe.settings import TranscribeSettings

TranscribeExample = Example[Any, str]  # a path or samples in memory, and what is said

_TRANSCRIPT_NAMES = (*TEXT_NAMES, "transcript", "transcription", "words", "转写")


def read_clips(data: list[Any], settings: TranscribeSettings) -> list[TranscribeExample]:
    """Return each clip with its transcript. An empty transcript means that nothing is said."""
    pairs = pairs_in(data, "a sound and its transcript")
    clips = [Example(sound, as_text(text), place=place) for sound, text, place in pairs]
    names = [*settings.column_names(), *_TRANSCRIPT_NAMES, *PATH_NAMES, "speaker"]
    for table in tables_in(data, settings.encoding, names):
        clips += _in_table(table, settings)
    clips = [clip._replace(target=" ".join(visible(clip.target).split())) for clip in clips]
    if not any(clip.target for clip in clips):
        raise InputError(
            f"{name_of(data)}: there are no transcripts here. Give a table with the columns path and text."
        )
    _check_files([clip for clip in clips if is_path(clip.input)])
    return clips


def _in_table(table: Table, settings: TranscribeSettings) -> list[TranscribeExample]:
    paths = path_column(table, settings.path_column)
    taken = [paths, *split_columns(table, settings.group_column)]
    usual = "text" if table.find("text") else None
    transcripts = text_column(table, settings.text_column, usual, taken, _TRANSCRIPT_NAMES)
    return examples_in(table, table.paths(paths), table.texts(transcripts), settings.group_column)


def _check_files(clips: list[TranscribeExample]) -> None:
    """Refuse a file that has two transcripts, or that is missing."""
    first_clips: dict[Any, TranscribeExample] = {}
    for clip in clips:
        first = first_clips.setdefault(clip.input, clip)
        if first.target != clip.target:
            raise InputError(
                f"{clip.place}: this file has another transcript at {first.place}. A transcript covers its whole file, "
                "so cut a long recording into clips."
            )
    check_files((path, first.place) for path, first in first_clips.items())
