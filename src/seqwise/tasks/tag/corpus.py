"""Tagged data from any source, as sentences of words and spans."""

import logging
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from seqwise.data.splits import choose_dev
from seqwise.data.text import read_lines
from seqwise.data.tokenizer import UNSPACED, Tokenizer
from seqwise.errors import InputError
from seqwise.tasks.tag.columns import Tagged, read_columns
from seqwise.tasks.tag.records import Annotated, Record, parse_record, read_json
from seqwise.tasks.tag.scheme import Scheme, Span
from seqwise.training.model import is_path

LONGEST_PIECE = 256  # tokens; longer sentences are learned in pieces

_JSON = re.compile(r'^[\s\[]*\{\s*"[^"]*"\s*:|\A\s*\[[\s\[]*"[^"\n]*"\s*,', re.MULTILINE)
_UNSPACED_WORD = re.compile(f"[{UNSPACED}].|.[{UNSPACED}]")

log = logging.getLogger(__name__)


class Sentence(NamedTuple):
    words: list[str]
    spans: list[Span]
    unreachable: tuple[str, ...] = ()  # labels of spans that begin or end inside a token, which no tagging finds


def read_records(data: list[Any], encoding: str | None, tag_column: int | None) -> list[Record]:
    records: list[Record] = []
    for number, item in enumerate(data, 1):
        if not is_path(item):
            records.append(parse_record(item, f"Example {number}"))
            continue
        lines = [line.removeprefix("\ufeff") for line in read_lines(item, encoding)]  # Joined files keep their marks.
        if _JSON.search("\n".join(lines[:20])):
            records += read_json(lines, item)
        else:
            records += map(Record, read_columns(lines, item, tag_column))
    records = [record for record in records if "".join(record.example[0]).strip()]
    if not records:
        raise InputError(f"{name_of(data)}: there are no sentences here. Give some tagged text.")
    return records


def name_of(data: list[Any]) -> str:
    return ", ".join(map(str, filter(is_path, data))) or "The examples"


def scheme_of(records: list[Record]) -> Scheme:
    tagged = [example.tags for example, _ in records if isinstance(example, Tagged)]
    return Scheme.of(Counter(tag for tags in tagged for tag in tags)) if len(tagged) == len(records) else Scheme()


def check_scheme(records: list[Record], scheme: Scheme, name: str) -> None:
    """Refuse tags of another kind than the model's, which would be learned or scored as nonsense."""
    tags = Counter(tag for example, _ in records if isinstance(example, Tagged) for tag in example.tags)
    found = scheme_of(records).kind
    is_mostly_inside = found == "tokens" and len(tags) > 5
    if (scheme.kind == "prefixes" and is_mostly_inside) or (scheme.kind != found == "prefixes" and set(tags) != {"O"}):
        kinds = {"prefixes": "spans, such as B-PER", "runs": "plain labels", "tokens": "plain labels"}
        raise InputError(f"{name}: found {kinds[found]}, but the model tags {kinds[scheme.kind]}. Check --tag-column.")


def tokenizer_of(records: list[Record]) -> Tokenizer:
    return Tokenizer.imitating(
        Counter(w for example, _ in records if isinstance(example, Tagged) for w in example.words)
    )


def split_records(records: list[Record], scheme: Scheme, has_dev: bool) -> tuple[list[Record], list[Record]]:
    """Training and dev records. Those marked `test` are in neither."""
    train = [record for record in records if record.split in (None, "train")]
    dev = [record for record in records if record.split == "dev"]
    if has_dev or dev or not train:
        return train, dev
    spans = [e.spans if isinstance(e, Annotated) else scheme.spans(e.tags) for e, _ in train]
    counts = Counter(span.label for found in spans for span in found)
    rarest = [min((span.label for span in found), key=counts.__getitem__, default="") for found in spans]
    in_dev = choose_dev(["".join(record.example[0]) for record in train], rarest)
    return tuple([record for record, flag in zip(train, in_dev, strict=True) if flag == side] for side in (False, True))  # type: ignore[return-value]


def to_sentences(records: list[Record], scheme: Scheme, tokenizer: Tokenizer, *, to_learn: bool) -> list[Sentence]:
    """To learn from raw text, tokens are also cut at the edges of spans. To be scored, they are cut as `run` does."""
    return [
        Sentence(example.words, scheme.spans(example.tags))
        if isinstance(example, Tagged)
        else _align(example, tokenizer, to_learn)
        for example, _ in records
    ]


def _align(example: Annotated, tokenizer: Tokenizer, cut_at_spans: bool) -> Sentence:
    text, spans = example
    edges = [0, *(edge for span in spans for edge in span[:2] if cut_at_spans), len(text)]
    bounds = [
        (start + token.start(), start + token.end())
        for start, end in pairwise(edges)
        for token in tokenizer.find(text[start:end])
    ]
    starts = {start: index for index, (start, _) in enumerate(bounds)}
    ends = {end: index + 1 for index, (_, end) in enumerate(bounds)}
    return Sentence(
        [text[start:end] for start, end in bounds],
        [Span(starts[start], ends[end], label) for start, end, label in spans if start in starts and end in ends],
        tuple(label for start, end, label in spans if start not in starts or end not in ends),
    )


def respell_labels(sentences: list[Sentence], known: Iterable[str], scheme: Scheme) -> list[Sentence]:
    """`per` and `PER` are one kind of entity: the known spelling wins, or else the commonest."""
    counts = Counter(span.label for sentence in sentences for span in sentence.spans)
    spelling = {label.casefold(): label for label in reversed([*known, *(label for label, _ in counts.most_common())])}
    changed = {label: spelling[label.casefold()] for label in counts if spelling[label.casefold()] != label}
    if not changed or scheme.kind == "tokens":  # Some part-of-speech sets tell `Ng` from `ng`.
        return sentences
    log.warning("Labels that differ only in case are merged: %s.", ", ".join(map(" is ".join, changed.items())))
    return [s._replace(spans=[x._replace(label=changed.get(x.label, x.label)) for x in s.spans]) for s in sentences]


def training_pieces(sentences: Iterable[Sentence], scheme: Scheme, tokenizer: Tokenizer) -> Iterator[Sentence]:
    for sentence in sentences:
        yield from _cut(sentence)
        # Raw Chinese is tagged by character, so text that came in words is learned both ways.
        if not "".join(sentence.words).isascii() and any(map(_UNSPACED_WORD.search, sentence.words)):
            yield from _cut(_by_character(sentence, scheme, tokenizer))


def _by_character(sentence: Sentence, scheme: Scheme, tokenizer: Tokenizer) -> Sentence:
    pieces = [[token[0] for token in tokenizer.find(word)] or [word] for word in sentence.words]
    edges = [0, *accumulate(map(len, pieces))]
    spans = [Span(edges[start], edges[end], label) for start, end, label in sentence.spans]
    if scheme.kind == "tokens":
        spans = [Span(index, index + 1, label) for start, end, label in spans for index in range(start, end)]
    return Sentence([piece for word in pieces for piece in word], spans)


def _cut(sentence: Sentence) -> Iterator[Sentence]:
    words, spans, _ = sentence
    start = first = 0
    while start < len(words):
        end = start + LONGEST_PIECE
        last = bisect_left(spans, end, key=lambda span: span.start)
        end = max(end, spans[last - 1].end if last else 0)  # never inside a span
        yield Sentence(words[start:end], [Span(a - start, b - start, label) for a, b, label in spans[first:last]])
        start, first = end, last
