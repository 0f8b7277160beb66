"""Read JSON, and its records: one a line, or all in one array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from seqwise.errors import InputError
from seqwise.io.text import Source

LOOKS_LIKE_JSON = re.compile(r'[\s\[]*\{\s*"[^"]*"\s*:|\s*\[\s*"[^"]*"\s*[,\]]')


def parse_json(text: str, path: Source, fault: str = "not valid JSON") -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is {fault} ({str(error)[:80]}). Mend it, or give another file.") from None


def json_records(text: str, path: Source) -> Iterator[tuple[str, Any]]:
    """Yield each record, after its place in the file."""
    decoder = json.JSONDecoder()
    at = 0
    line = 1
    while at < len(text):
        if text[at].isspace() or text[at] == "\ufeff":  # Joined files keep their byte-order marks.
            if text[at] == "\n":
                line += 1
            at += 1
            continue
        try:
            value, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is nested too deeply or has a huge number")
            raise InputError(f"{path}:{line}: this is not valid JSON ({reason}). Mend or remove the line.") from None
        holds_records = isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict | list)
        if holds_records and not text[end:].strip():
            for count, item in enumerate(value, 1):
                yield f"{path}: item {count}", item
        else:
            yield f"{path}:{line}", value
        line += text.count("\n", at, end)
        at = end
