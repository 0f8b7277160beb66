"""Read examples given as records: JSON lines, a JSON array, or Python values."""

import numbers
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from seqwise.data.examples import Example
from seqwise.data.splits import groups_in, parse_split
from seqwise.errors import InputError
from seqwise.io.sources import is_list
from seqwise.io.tables.table import Table
from seqwise.tasks.tag.scheme import Span

TaggedWords = Example[list[str], list[str]]  # words, and a tag for each
AnnotatedText = Example[str, list[Span]]  # a raw text, and its spans in characters
TagExample = TaggedWords | AnnotatedText

_SPAN_KEYS = ("entities", "spans", "label", "labels")
_TAG_KEYS = ("tags", "ner_tags", "labels")
_SHAPE = 'Write {"text": "Ada left", "entities": [{"start": 0, "end": 3, "label": "PER"}]}, or "tokens" and "tags".'
_MOST_DIGITS = 20  # of an offset. Python refuses to convert very long numbers.


def parse_records(records: Iterable[tuple[str, Any]], name: str, group_column: str | None) -> list[TagExample]:
    """Parse records, each of which is given after its place. A record's group is one of its fields."""
    examples = []
    mappings = []
    for place, value in records:
        examples.append(parse_record(value, place))
        mappings.append((place, value if isinstance(value, Mapping) else {}))
    if not examples or group_column == "none":
        return examples
    groups = groups_in(Table.of_records(name, mappings), group_column)
    if not any(groups):
        return examples
    return [example._replace(group=group) for example, group in zip(examples, groups, strict=True)]


def parse_record(value: Any, place: str) -> TagExample:
    """Parse a mapping, a pair of tokens and tags, or a pair of a text and its spans."""
    record = _as_mapping(value, place)
    fields = _lower_keys(record)
    split = "train" if fields.get("split") is None else parse_split(str(fields["split"]), place)
    words = fields.get("tokens", fields.get("words"))
    tags: Any = next((fields[key] for key in _TAG_KEYS if key in fields), None)
    prefers_spans = "entities" in fields and "text" in fields
    if is_list(words) and _is_flat_list(tags) and not prefers_spans:
        if "ner_tags" in fields and "tags" not in fields:
            _check_not_numbered(tags, place)
        _check_tokens(words, tags, place)
        return Example(list(map(str, words)), [str(tag).strip() for tag in tags], split=split, place=place)
    text = fields.get("text")
    entities = _entities_in(fields)
    if isinstance(text, str) and entities is not None:
        return Example(text, _parse_spans(text, entities, place), split=split, place=place)
    raise InputError(f"{place}: found the keys {list(record)}, without a text and a list of its entities. {_SHAPE}")


def _as_mapping(value: Any, place: str) -> Mapping[Any, Any]:
    if is_list(value) and len(value) == 2:
        first, second = value
        if not isinstance(first, str):
            return {"tokens": first, "tags": second}
        if isinstance(second, Mapping):
            return {"text": first, **second}
        return {"text": first, "entities": second}
    if not isinstance(value, Mapping):
        raise InputError(f"{place}: found {str(value)[:60]!r}, which is not an example. {_SHAPE}")
    return value


def _lower_keys(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}


def _is_flat_list(tags: Any) -> bool:
    return is_list(tags) and not any(is_list(tag) or isinstance(tag, Mapping) for tag in tags)


def _is_label(value: object) -> bool:
    return isinstance(value, str | numbers.Integral) and bool(str(value).strip())


def _check_not_numbered(tags: Any, place: str) -> None:
    if any(isinstance(tag, numbers.Integral) and int(tag) > 1 for tag in tags):
        raise InputError(f"{place}: `ner_tags` are numbers, which hide where spans begin. Write their names: B-PER, O.")


def _check_tokens(words: Any, tags: Any, place: str) -> None:
    if len(words) != len(tags):
        raise InputError(f"{place}: there are {len(words)} tokens but {len(tags)} tags. Give each token one tag.")
    if not all(isinstance(word, str) and word for word in words) or not all(map(_is_label, tags)):
        raise InputError(f"{place}: a token or a tag is empty, or is not text. Fill it in or remove it.")


def _entities_in(fields: dict[str, Any]) -> Any:
    """Return the longest list under any of the usual keys, or None. A null stands for an empty list."""
    values = [fields[key] for key in _SPAN_KEYS if key in fields]
    lists: list[Any] = [[] if value is None else value for value in values]
    return max(filter(is_list, lists), key=len, default=None)


def _parse_spans(text: str, entities: Any, place: str) -> list[Span]:
    spans = sorted({_parse_span(text, entity, place) for entity in entities})
    for before, after in pairwise(spans):
        if after.start < before.end:
            first, second = (f"{text[span.start : span.end]!r} ({span.label})" for span in (before, after))
            raise InputError(f"{place}: {first} overlaps {second}. A token has one tag, so keep one of them.")
    return spans


def _parse_span(text: str, entity: Any, place: str) -> Span:
    """Parse a mapping or a triple of start, end and label. White space at the span's edges is left out."""
    quoted = None
    if isinstance(entity, Mapping):
        fields = _lower_keys(entity)
        quoted = fields.get("text")
        entity = (
            fields.get("start", fields.get("start_offset")),
            fields.get("end", fields.get("end_offset")),
            fields.get("label", fields.get("type")),
        )
    is_triple = is_list(entity) and len(entity) == 3 and _is_label(entity[2])
    offsets = [str(offset).removesuffix(".0") for offset in entity[:2]] if is_triple else []
    if not is_triple or not all(map(str.isdecimal, offsets)):
        raise InputError(f"{place}: the entity {str(entity)[:60]} needs a start, an end and a label. {_SHAPE}")
    start, end = (int(offset[:_MOST_DIGITS]) for offset in offsets)
    found = text[start:end]
    differs_from_quote = isinstance(quoted, str) and quoted.split() != found.split()
    if end > len(text) or not found.strip() or differs_from_quote:
        instead = f", not {quoted!r}" if quoted else ""
        raise InputError(
            f"{place}: the entity from {start} to {end} covers {found!r}{instead}, in a "
            f"text of {len(text)} characters. Offsets count code points from 0, and the end is exclusive."
        )
    return Span(end - len(found.lstrip()), start + len(found.rstrip()), str(entity[2]).strip())
