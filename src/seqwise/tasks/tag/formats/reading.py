"""Read a tagger's data, in whichever format it is."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from seqwise.core.inputs import read_texts
from seqwise.data.folders import files_under
from seqwise.data.splits import marked_test
from seqwise.errors import InputError
from seqwise.io.json_lines import json_records
from seqwise.io.sources import is_path, name_of
from seqwise.io.tables.table import is_table
from seqwise.io.text import Source, read_lines
from seqwise.tasks.tag.formats.conll import read_columns
from seqwise.tasks.tag.formats.records import TagExample, parse_records
from seqwise.tasks.tag.settings import TagSettings

_JSON = re.compile(r'^[\s\[]*\{\s*"[^"]*"\s*:|\A\s*\[[\s\[]*"[^"\n]*"\s*,', re.MULTILINE)
_SAMPLE_LINES = 20
_SHAPE_LINES = 1000


def read_examples(
    data: list[Any], settings: TagSettings, *, to_test: bool = False, with_groups: bool = False
) -> list[TagExample]:
    """Return the examples that are not blank.

    With `to_test`, a source that marks some of its examples `test` gives only those. Only data that is still to be
    split is read `with_groups`, so other data need not have the column.
    """
    in_memory = [(f"Example {number}", item) for number, item in enumerate(data, 1) if not is_path(item)]
    sources = [parse_records(in_memory, "The examples", settings.group_column if with_groups else "none")]
    sources += [_read_file(path, settings, with_groups) for path in filter(is_path, data)]
    examples = []
    for source in sources:
        wanted = marked_test(source, "records") if to_test else source
        examples += [example for example in wanted if "".join(example.input).strip()]
    if not examples:
        raise InputError(f"{name_of(data)}: there are no sentences here. Give some tagged text.")
    return examples


def read_raw_texts(path: Path, settings: TagSettings) -> Iterator[str]:
    """Yield the texts of a file or a folder: lines, a table's cells, or the sentences of columns without their tags."""
    for file in files_under(path) if path.is_dir() else [path]:
        if not is_table(file) and _has_a_token_a_line(file, settings.encoding):
            yield from (" ".join(example.input) for example in read_examples([file], settings))
        else:
            yield from read_texts(file, settings.encoding, None).items


def _has_a_token_a_line(path: Path, encoding: str | None) -> bool:
    """Return whether nearly all lines have one number of fields, and end in one of a few tags."""
    lines = list(islice(read_lines(path, encoding), _SHAPE_LINES))
    rows = [line.split() for line in lines if line.strip()]
    if len(rows) in (0, len(lines)):  # Sentences have blank lines between them.
        return False
    ((width, count),) = Counter(map(len, rows)).most_common(1)
    endings = {row[-1] for row in rows}
    return width > 1 and count > 0.8 * len(rows) and len(endings) < len(rows) / 2


def _read_file(path: Source, settings: TagSettings, with_groups: bool) -> list[TagExample]:
    # Files that were joined have a byte-order mark at the start of each.
    lines = [line.removeprefix("\ufeff") for line in read_lines(path, settings.encoding)]
    if not _JSON.search("\n".join(lines[:_SAMPLE_LINES])):
        return read_columns(lines, path, settings, with_groups)
    records = json_records("\n".join(lines), path)
    return parse_records(records, str(path), settings.group_column if with_groups else "none")
