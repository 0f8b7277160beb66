"""Read pictures' paths and their captions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from seqwise.data.splits import groups_in, split_columns, splits_in
from seqwise.errors import InputError, check_each
from seqwise.io.image import check_image
from seqwise.io.sources import is_path, name_of, pairs_in
from seqwise.io.tables.cells import as_text, name_key
from seqwise.io.tables.columns import PATH_NAMES, TEXT_NAMES, path_column, text_column
from seqwise.io.tables.table import Table, is_given, tables_in
from seqwise.io.unicode import visible
from seqwise.tasks.caption.settings import CaptionSettings

_CAPTION_NAMES = ("caption", "captions", "description", "描述", *TEXT_NAMES)


class Picture(NamedTuple):
    image: Any  # a path, or a picture in memory
    captions: list[str]
    place: str
    split: str = "train"
    group: str | None = None


def read_pictures(data: list[Any], settings: CaptionSettings) -> list[Picture]:
    """Each picture once, with all its captions."""
    names = [*settings.column_names(), *_CAPTION_NAMES, *PATH_NAMES]
    rows = [
        Picture(image, _listed(captions), place)
        for image, captions, place in pairs_in(data, "a picture and its captions")
    ]
    for table in tables_in(data, settings.encoding, names):
        rows += _in_table(table, settings)
    pictures: dict[Any, Picture] = {}
    for row in rows:
        captions = [" ".join(visible(as_text(caption)).split()) for caption in row.captions]
        if not captions or not all(captions):
            raise InputError(f"{row.place}: the caption is empty. Fill it in or remove the row.")
        key = Path(row.image).resolve() if is_path(row.image) else id(row.image)
        first = pictures.setdefault(key, row._replace(captions=[]))
        if first.split != row.split:
            raise InputError(f"{row.place}: this picture is in another split at {first.place}. Keep it in one.")
        first.captions.extend(captions)
    if not pictures:
        raise InputError(
            f"{name_of(data)}: there are no captions here. Give a table with the columns path and caption."
        )
    check_each(check_image, [picture.image for picture in pictures.values()])
    return list(pictures.values())


def _in_table(table: Table, settings: CaptionSettings) -> Iterator[Picture]:
    paths = path_column(table, settings.path_column)
    numbered = [column for column, name in enumerate(table.header) if re.fullmatch(r"caption_?\d*", name_key(name))]
    if is_given(settings.text_column) or table.find(settings.text_column) or not numbered:
        taken = [paths, *split_columns(table, settings.group_column)]
        numbered = [text_column(table, settings.text_column, None, taken, _CAPTION_NAMES)]
    captions = (
        [text for column in numbered for text in _listed(row[column]) if as_text(text).strip()] for row in table.rows
    )
    groups = groups_in(table, settings.group_column)
    return map(Picture, table.paths(paths), captions, table.places, splits_in(table), groups)


def _listed(captions: Any) -> list[Any]:
    return list(captions) if isinstance(captions, list | tuple) else [captions]
