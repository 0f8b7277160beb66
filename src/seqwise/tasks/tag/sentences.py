"""Tagged data from any source, as sentences of words and spans."""

import logging
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, compress, count, pairwise
from typing import NamedTuple

import numpy as np

from seqwise.data.labels import label_spellings
from seqwise.data.splits import choose_dev
from seqwise.errors import InputError
from seqwise.features.text.tokenizer import UNSPACED, Tokenizer, bounds_in
from seqwise.tasks.tag.formats.records import AnnotatedText, TagExample
from seqwise.tasks.tag.scheme import Scheme, Span, is_outside, prefixed_label

LONGEST_PIECE = 256  # tokens; longer sentences are learned in pieces

_LEAST_DEV_SPANS = 10
_UNSPACED_WORD = re.compile(f"[{UNSPACED}].|.[{UNSPACED}]")

log = logging.getLogger(__name__)


class Sentence(NamedTuple):
    words: list[str]
    spans: list[Span]
    unreachable: tuple[str, ...] = ()  # labels of spans that begin or end inside a token, which no tagging finds


def scheme_of(examples: list[TagExample], name: str) -> Scheme:
    tags = _tag_counts(examples)
    scheme = Scheme.of(tags)
    if scheme.kind == "tokens" and any(isinstance(example.input, str) for example in examples):
        raise InputError(f"{name}: found both spans and a plain label for every token. Train on one kind.")
    if scheme.kind == "prefixes" and any(map(prefixed_label, tags)):
        bare = [f"{tag} ({seen})" for tag, seen in tags.items() if not (is_outside(tag) or prefixed_label(tag))]
        if bare:
            log.warning("%s: these tags have no prefix, and are read as whole labels: %s.", name, ", ".join(bare[:10]))
    return scheme


def check_scheme(examples: list[TagExample], scheme: Scheme, name: str) -> None:
    """Refuse tags of another kind than the model's, which would be learned or scored as nonsense."""
    tags = _tag_counts(examples)
    found = Scheme.of(tags).kind
    if scheme.kind == "prefixes" and found == "tokens" and len(tags) > 5:  # A few bare labels may just be spans.
        raise InputError(f"{name}: found plain labels, but the model tags spans, such as B-PER. Check --tag-column.")
    has_spans = any(map(prefixed_label, tags)) or (not tags and scheme.kind == "tokens")
    if scheme.kind != "prefixes" and found == "prefixes" and has_spans:
        raise InputError(f"{name}: found spans, such as B-PER, but the model tags plain labels. Check --tag-column.")


def _tag_counts(examples: list[TagExample]) -> Counter[str]:
    return Counter(chain.from_iterable(example.target for example in examples if isinstance(example.input, list)))


def tokenizer_of(examples: list[TagExample]) -> Tokenizer:
    sentences = [example.input for example in examples if isinstance(example.input, list)]
    tokenizer = Tokenizer.imitating(Counter(chain.from_iterable(sentences)))
    # Abbreviations are saved as they are spelled, so one that only a single sentence has is left out.
    abbreviations = set(tokenizer.abbreviations)
    counts = Counter(chain.from_iterable(map(abbreviations.intersection, sentences)))
    return replace(tokenizer, abbreviations=tuple(word for word in tokenizer.abbreviations if counts[word] > 1))


def key_of(example: TagExample) -> str:
    return "".join(example.input)


def choose_dev_examples(train: list[TagExample], keys: Sequence[Hashable], scheme: Scheme) -> np.ndarray:
    """Stratified by each example's rarest label. None, if they would hold too few spans to score."""
    spans = [example.target if isinstance(example.input, str) else scheme.spans(example.target) for example in train]
    counts = Counter(span.label for found in spans for span in found)
    rarest = [min((span.label for span in found), key=counts.__getitem__, default="") for found in spans]
    in_dev = choose_dev(keys, rarest, [example.group for example in train])
    return in_dev & (sum(map(len, compress(spans, in_dev))) >= _LEAST_DEV_SPANS)


def to_sentences(
    examples: Sequence[TagExample], scheme: Scheme, tokenizer: Tokenizer, *, to_learn: bool
) -> list[Sentence]:
    """To learn from raw text, tokens are also cut at the edges of spans. To be scored, they are cut as `run` does."""
    return [
        Sentence(example.input, scheme.spans(example.target))
        if isinstance(example.input, list)
        else _align(example, tokenizer, to_learn)
        for example in examples
    ]


def _align(example: AnnotatedText, tokenizer: Tokenizer, cut_at_spans: bool) -> Sentence:
    text = example.input
    spans = example.target
    edges = [0, *(edge for span in spans for edge in span[:2] if cut_at_spans), len(text)]
    words = [word for start, end in pairwise(edges) for word in tokenizer.split(text[start:end])]
    firsts, lasts = bounds_in(text, words)
    starts = dict(zip(firsts.tolist(), count()))
    ends = dict(zip(lasts.tolist(), count(1)))
    return Sentence(
        words,
        [Span(starts[start], ends[end], label) for start, end, label in spans if start in starts and end in ends],
        tuple(label for start, end, label in spans if start not in starts or end not in ends),
    )


def respell_labels(sentences: list[Sentence], known: Iterable[str], scheme: Scheme) -> list[Sentence]:
    if scheme.kind == "tokens":  # Some part-of-speech sets tell `Ng` from `ng`.
        return sentences
    changed = label_spellings(Counter(span.label for sentence in sentences for span in sentence.spans), known)
    if not changed:
        return sentences
    return [s._replace(spans=[x._replace(label=changed.get(x.label, x.label)) for x in s.spans]) for s in sentences]


def training_pieces(sentences: Iterable[Sentence], scheme: Scheme, tokenizer: Tokenizer) -> Iterator[Sentence]:
    for sentence in sentences:
        yield from _cut(sentence)
        # Raw Chinese is tagged by character, so text that came in words is learned both ways.
        if not "".join(sentence.words).isascii() and any(map(_UNSPACED_WORD.search, sentence.words)):
            yield from _cut(_by_character(sentence, scheme, tokenizer))


def _by_character(sentence: Sentence, scheme: Scheme, tokenizer: Tokenizer) -> Sentence:
    pieces = [tokenizer.split(word) or [word] for word in sentence.words]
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
        start = end
        first = last
