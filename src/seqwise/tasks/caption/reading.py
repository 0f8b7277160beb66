"""Read pictures' paths and their captions."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from seqwise.data import tables
from seqwise.data.cells import as_text
from seqwise.data.images import check_image
from seqwise.data.sources import is_path, name_of
from seqwise.data.splits import groups_in, splits_in
from seqwise.data.tables import Table, read_table
from seqwise.errors import InputError, check_each
from seqwise.tasks.caption.settings import CaptionSettings

_CAPTION_NAMES = ("caption", "captions", "description", "描述", *tables.TEXT_NAMES)


class Picture(NamedTuple):
    image: Any  # a path, or a picture in memory
    captions: list[str]
    place: str
    split: str = "train"
    group: str | None = None


def read_pictures(data: list[Any], settings: CaptionSettings) -> list[Picture]:
    """Each picture once, with all its captions."""
    items = [item for item in data if not is_path(item)]
    names = [settings.text_column, *_CAPTION_NAMES, *tables.PATH_NAMES, "split"]
    rows = list(_in_memory(items, settings))
    for path in filter(is_path, data):
        rows += _in_table(read_table(path, settings.encoding, names), settings)
    pictures: dict[Any, Picture] = {}
    for row in rows:
        if not (captions := [" ".join(as_text(caption).split()) for caption in row.captions]) or not all(captions):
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


def _in_memory(items: list[Any], settings: CaptionSettings) -> Iterator[Picture]:
    places = [f"Example {number}" for number in range(1, len(items) + 1)]
    if items and isinstance(items[0], Mapping):
        yield from _in_table(Table.of_records("The examples", zip(places, items, strict=True)), settings)
        return
    for place, item in zip(places, items, strict=True):
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise InputError(
                f"{place}: found {str(item)[:60]!r}. Give a pair of a picture and its caption or captions."
            )
        yield Picture(item[0], _listed(item[1]), place)


def _in_table(table: Table, settings: CaptionSettings) -> Iterator[Picture]:
    paths = table.path_column()
    column = table.text_column(settings.text_column, None, [paths, *table.find("split")], _CAPTION_NAMES)
    captions, groups = (_listed(row[column]) for row in table.rows), groups_in(table, settings.group_column or "none")
    return map(Picture, table.paths(paths), captions, table.places, splits_in(table), groups)


def _listed(captions: Any) -> list[Any]:
    return list(captions) if isinstance(captions, list | tuple) else [captions]
