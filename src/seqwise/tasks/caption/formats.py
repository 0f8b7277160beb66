"""Read pictures' paths and their captions."""

import re
from pathlib import Path
from typing import Any

from seqwise.data.examples import Example
from seqwise.data.splits import examples_in, split_columns
from seqwise.errors import InputError, check_each
from seqwise.io.image import check_image
from seqwise.io.sources import is_path, name_of, pairs_in
from seqwise.io.tables.cells import as_text, name_key
from seqwise.io.tables.columns import PATH_NAMES, TEXT_NAMES, path_column, text_column
from seqwise.io.tables.table import Table, is_given, tables_in
from seqwise.io.unicode import visible
from seqwise.tasks.caption.settings import CaptionSettings

CaptionExample = Example[Any, list[str]]  # a path or a picture in memory, and its captions

_CAPTION_NAMES = ("caption", "captions", "description", "描述", *TEXT_NAMES)
_NUMBERED_CAPTION = re.compile(r"caption_?\d*")


def read_pictures(data: list[Any], settings: CaptionSettings) -> list[CaptionExample]:
    """Return each picture once, with all its captions."""
    pairs = pairs_in(data, "a picture and its captions")
    rows = [Example(image, _as_list(captions), place=place) for image, captions, place in pairs]
    names = [*settings.column_names(), *_CAPTION_NAMES, *PATH_NAMES]
    for table in tables_in(data, settings.encoding, names):
        rows += _in_table(table, settings)
    pictures = _merge_rows(rows)
    if not pictures:
        raise InputError(
            f"{name_of(data)}: there are no captions here. Give a table with the columns path and caption."
        )
    check_each(check_image, [picture.input for picture in pictures])
    return pictures


def _merge_rows(rows: list[Example[Any, list[Any]]]) -> list[CaptionExample]:
    """Join the rows that show the same picture, and tidy their captions."""
    pictures: dict[Any, CaptionExample] = {}
    for row in rows:
        captions = [" ".join(visible(as_text(caption)).split()) for caption in row.target]
        if not captions or not all(captions):
            raise InputError(f"{row.place}: the caption is empty. Fill it in or remove the row.")
        key = Path(row.input).resolve() if is_path(row.input) else id(row.input)
        first = pictures.setdefault(key, row._replace(target=[]))
        if first.split != row.split:
            raise InputError(f"{row.place}: this picture is in another split at {first.place}. Keep it in one.")
        first.target.extend(captions)
    return list(pictures.values())


def _in_table(table: Table, settings: CaptionSettings) -> list[Example[Any, list[Any]]]:
    paths = path_column(table, settings.path_column)
    columns = _caption_columns(table, paths, settings)
    captions = []
    for row in table.rows:
        cells = [caption for column in columns for caption in _as_list(row[column])]
        captions.append([caption for caption in cells if as_text(caption).strip()])
    return examples_in(table, table.paths(paths), captions, settings.group_column)


def _caption_columns(table: Table, paths: int, settings: CaptionSettings) -> list[int]:
    """Return `caption_1`, `caption_2` and so on, unless there are none or the user named one column."""
    numbered = [column for column, name in enumerate(table.header) if _NUMBERED_CAPTION.fullmatch(name_key(name))]
    is_named = is_given(settings.text_column) or bool(table.find(settings.text_column))
    if numbered and not is_named:
        return numbered
    taken = [paths, *split_columns(table, settings.group_column)]
    return [text_column(table, settings.text_column, None, taken, _CAPTION_NAMES)]


def _as_list(captions: Any) -> list[Any]:
    return list(captions) if isinstance(captions, list | tuple) else [captions]
