"""Read a tagger's data, in whichever format it is."""

import re
from typing import Any

from seqwise.data.splits import marked_test
from seqwise.errors import InputError
from seqwise.io.sources import is_path, name_of
from seqwise.io.text import Source, read_lines
from seqwise.tasks.tag.formats.conll import read_columns
from seqwise.tasks.tag.formats.records import Record, parse_record, read_json
from seqwise.tasks.tag.settings import TagSettings

_JSON = re.compile(r'^[\s\[]*\{\s*"[^"]*"\s*:|\A\s*\[[\s\[]*"[^"\n]*"\s*,', re.MULTILINE)


def read_records(data: list[Any], settings: TagSettings, *, to_test: bool = False) -> list[Record]:
    """With `to_test`, a source that marks some of its records `test` gives only those."""
    in_memory = [parse_record(item, f"Example {number}") for number, item in enumerate(data, 1) if not is_path(item)]
    records = []
    for found in [in_memory, *(_read_file(path, settings) for path in filter(is_path, data))]:
        found = marked_test(found, "records") if to_test else found
        records += [record for record in found if "".join(record.example[0]).strip()]
    if not records:
        raise InputError(f"{name_of(data)}: there are no sentences here. Give some tagged text.")
    return records


def _read_file(path: Source, settings: TagSettings) -> list[Record]:
    lines = [line.removeprefix("\ufeff") for line in read_lines(path, settings.encoding)]  # as in joined files
    return list(read_json(lines, path)) if _JSON.search("\n".join(lines[:20])) else read_columns(lines, path, settings)
