"""Read examples given as records: JSON lines, a JSON array, or Python values."""

import numbers
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from seqwise.data.splits import parse_split
from seqwise.errors import InputError
from seqwise.io.json_lines import json_records
from seqwise.io.sources import is_list
from seqwise.io.text import Source
from seqwise.tasks.tag.scheme import Span

_SPAN_KEYS = ("entities", "spans", "label", "labels")
_TAG_KEYS = ("tags", "ner_tags", "labels")
_SHAPE = 'Write {"text": "Ada left", "entities": [{"start": 0, "end": 3, "label": "PER"}]}, or "tokens" and "tags".'


class Tagged(NamedTuple):
    words: list[str]
    tags: list[str]


class RawText(NamedTuple):
    text: str
    spans: list[Span]  # in characters


class Record(NamedTuple):
    example: Tagged | RawText
    split: str = "train"


def read_json(lines: list[str], path: Source) -> Iterator[Record]:
    return (parse_record(value, place) for place, value in json_records("\n".join(lines), path))


def parse_record(value: Any, place: str) -> Record:
    """A mapping, a pair of tokens and tags, or a pair of a text and its spans."""
    if is_list(value) and len(value) == 2:
        first, second = value
        if not isinstance(first, str):
            value = {"tokens": first, "tags": second}
        else:
            value = {"text": first, **(second if isinstance(second, Mapping) else {"entities": second})}
    if not isinstance(value, Mapping):
        raise InputError(f"{place}: found {str(value)[:60]!r}, which is not an example. {_SHAPE}")
    fields = _lower_keys(value)
    split = "train" if fields.get("split") is None else parse_split(str(fields["split"]), place)
    lists: list[Any] = [[] if fields[key] is None else fields[key] for key in _SPAN_KEYS if key in fields]
    spans = max(filter(is_list, lists), key=len, default=None)
    tags: Any = next((fields[key] for key in _TAG_KEYS if key in fields), None)
    words = fields.get("tokens", fields.get("words"))
    has_tags = is_list(words) and is_list(tags) and not any(is_list(tag) or isinstance(tag, Mapping) for tag in tags)
    if has_tags and not ("entities" in fields and "text" in fields):
        if (
            "tags" not in fields
            and "ner_tags" in fields
            and any(isinstance(tag, numbers.Integral) and int(tag) > 1 for tag in tags)
        ):
            raise InputError(
                f"{place}: `ner_tags` are numbers, which hide where spans begin. Write their names: B-PER, O."
            )
        return Record(_tagged(words, tags, place), split)
    if isinstance(fields.get("text"), str) and is_list(spans):
        return Record(_annotated(fields["text"], spans, place), split)
    raise InputError(f"{place}: found the keys {list(value)}, without a text and a list of its entities. {_SHAPE}")


def _lower_keys(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}


def _is_label(value: object) -> bool:
    return isinstance(value, str | numbers.Integral) and bool(str(value).strip())


def _tagged(words: Any, tags: Any, place: str) -> Tagged:
    if len(words) != len(tags):
        raise InputError(f"{place}: there are {len(words)} tokens but {len(tags)} tags. Give each token one tag.")
    if not all(isinstance(word, str) and word for word in words) or not all(map(_is_label, tags)):
        raise InputError(f"{place}: a token or a tag is empty, or is not text. Fill it in or remove it.")
    return Tagged(list(map(str, words)), [str(tag).strip() for tag in tags])


def _annotated(text: str, items: Any, place: str) -> RawText:
    spans = sorted({_span(text, item, place) for item in items})
    for before, after in pairwise(spans):
        if after.start < before.end:
            first, second = (f"{text[span.start : span.end]!r} ({span.label})" for span in (before, after))
            raise InputError(f"{place}: {first} overlaps {second}. A token has one tag, so keep one of them.")
    return RawText(text, spans)


def _span(text: str, item: Any, place: str) -> Span:
    quoted = None
    if isinstance(item, Mapping):
        fields = _lower_keys(item)
        start, end = (fields.get(key, fields.get(f"{key}_offset")) for key in ("start", "end"))
        item = (start, end, fields.get("label", fields.get("type")))
        quoted = fields.get("text")
    is_triple = is_list(item) and len(item) == 3 and _is_label(item[2])
    if not is_triple or not all(str(offset).removesuffix(".0").isdecimal() for offset in item[:2]):
        raise InputError(f"{place}: the entity {str(item)[:60]} needs a start, an end and a label. {_SHAPE}")
    start, end = (int(str(offset).removesuffix(".0")[:20]) for offset in item[:2])
    found = text[start:end]
    if end > len(text) or not found.strip() or (isinstance(quoted, str) and quoted.split() != found.split()):
        raise InputError(
            f"{place}: the entity from {start} to {end} covers {found!r}{f', not {quoted!r}' * bool(quoted)}, in a "
            f"text of {len(text)} characters. Offsets count code points from 0, and the end is exclusive."
        )
    return Span(end - len(found.lstrip()), start + len(found.rstrip()), str(item[2]).strip())
