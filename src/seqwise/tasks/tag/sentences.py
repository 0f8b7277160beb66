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
_MOST_BARE_SPAN_LABELS = 5  # A few labels without prefixes may just be spans.
_UNSPACED_WORD = re.compile(f"[{UNSPACED}].|.[{UNSPACED}]")

log = logging.getLogger(__name__)


class Sentence(NamedTuple):
    words: list[str]
    spans: list[Span]
    unreachable: tuple[str, ...] = ()  # labels of spans that begin or end inside a token, which no tagging finds


def scheme_of(examples: list[TagExample], name: str) -> Scheme:
    """Return the scheme that the examples' tags follow."""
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
    if scheme.kind == "prefixes" and found == "tokens" and len(tags) > _MOST_BARE_SPAN_LABELS:
        raise InputError(f"{name}: found plain labels, but the model tags spans, such as B-PER. Check --tag-column.")
    has_spans = any(map(prefixed_label, tags)) or (not tags and scheme.kind == "tokens")
    if scheme.kind != "prefixes" and found == "prefixes" and has_spans:
        raise InputError(f"{name}: found spans, such as B-PER, but the model tags plain labels. Check --tag-column.")


def _tag_counts(examples: list[TagExample]) -> Counter[str]:
    tag_lists = [example.target for example in examples if isinstance(example.input, list)]
    return Counter(chain.from_iterable(tag_lists))


def tokenizer_of(examples: list[TagExample]) -> Tokenizer:
    """Return a tokenizer that splits raw text as these examples' words were split."""
    sentences = [example.input for example in examples if isinstance(example.input, list)]
    tokenizer = Tokenizer.fit(Counter(chain.from_iterable(sentences)))
    # Abbreviations are saved as they are spelled, so one that only a single sentence has is left out.
    abbreviations = set(tokenizer.abbreviations)
    counts = Counter(chain.from_iterable(map(abbreviations.intersection, sentences)))
    return replace(tokenizer, abbreviations=tuple(word for word in tokenizer.abbreviations if counts[word] > 1))


def key_of(example: TagExample) -> str:
    """Return what copies of a sentence have in common."""
    return "".join(example.input)


def choose_dev_examples(train: list[TagExample], keys: Sequence[Hashable], scheme: Scheme, least: int) -> np.ndarray:
    """Return which examples go to dev, stratified by their rarest labels. With too few spans to score, none goes."""
    span_lists = [_spans_of(example, scheme) for example in train]
    counts = Counter(span.label for spans in span_lists for span in spans)
    rarest_labels = []
    for spans in span_lists:
        labels = [span.label for span in spans]
        rarest_labels.append(min(labels, key=counts.__getitem__, default=""))
    in_dev = choose_dev(keys, rarest_labels, [example.group for example in train], least)
    dev_spans = sum(map(len, compress(span_lists, in_dev)))
    return in_dev if dev_spans >= _LEAST_DEV_SPANS else np.zeros_like(in_dev)


def _spans_of(example: TagExample, scheme: Scheme) -> list[Span]:
    if isinstance(example.input, str):
        return example.target
    return scheme.spans(example.target)


def to_sentences(
    examples: Sequence[TagExample], scheme: Scheme, tokenizer: Tokenizer, *, to_learn: bool
) -> list[Sentence]:
    """Return each example as words and spans of words.

    To be scored, raw text is split as `run` splits it. To be learned, it is also split at the edges of its spans.
    """
    sentences = []
    for example in examples:
        if isinstance(example.input, str):
            sentences.append(_align(example, tokenizer, cut_at_spans=to_learn))
        else:
            sentences.append(Sentence(example.input, scheme.spans(example.target)))
    return sentences


def _align(example: AnnotatedText, tokenizer: Tokenizer, cut_at_spans: bool) -> Sentence:
    """Split a raw text into words, and turn its spans of characters into spans of words."""
    text = example.input
    cuts = [0]
    if cut_at_spans:
        for span in example.target:
            cuts += [span.start, span.end]
    cuts.append(len(text))
    words = [word for start, end in pairwise(cuts) for word in tokenizer.split(text[start:end])]
    word_starts, word_ends = bounds_in(text, words)
    token_start_at = dict(zip(word_starts.tolist(), count()))
    token_end_at = dict(zip(word_ends.tolist(), count(1)))
    spans = []
    unreachable = []
    for start, end, label in example.target:
        if start in token_start_at and end in token_end_at:
            spans.append(Span(token_start_at[start], token_end_at[end], label))
        else:
            unreachable.append(label)
    return Sentence(words, spans, tuple(unreachable))


def respell_labels(sentences: list[Sentence], known: Iterable[str], scheme: Scheme) -> list[Sentence]:
    """Return the sentences with one spelling for each label of spans."""
    if scheme.kind == "tokens":  # Some part-of-speech sets tell `Ng` from `ng`.
        return sentences
    counts = Counter(span.label for sentence in sentences for span in sentence.spans)
    changed = label_spellings(counts, known)
    if not changed:
        return sentences
    respelled = []
    for sentence in sentences:
        spans = [span._replace(label=changed.get(span.label, span.label)) for span in sentence.spans]
        respelled.append(sentence._replace(spans=spans))
    return respelled


def training_pieces(sentences: Iterable[Sentence], scheme: Scheme, tokenizer: Tokenizer) -> Iterator[Sentence]:
    for sentence in sentences:
        yield from cut_sentence(sentence)
        # Raw Chinese is tagged by character, so text that came in words is learned both ways.
        if not "".join(sentence.words).isascii() and any(map(_UNSPACED_WORD.search, sentence.words)):
            yield from cut_sentence(_by_character(sentence, scheme, tokenizer))


def _by_character(sentence: Sentence, scheme: Scheme, tokenizer: Tokenizer) -> Sentence:
    pieces = [tokenizer.split(word) or [word] for word in sentence.words]
    edges = [0, *accumulate(map(len, pieces))]
    spans = [Span(edges[start], edges[end], label) for start, end, label in sentence.spans]
    if scheme.kind == "tokens":
        spans = [Span(index, index + 1, label) for start, end, label in spans for index in range(start, end)]
    return Sentence([piece for word in pieces for piece in word], spans)


def cut_sentence(sentence: Sentence) -> Iterator[Sentence]:
    """Yield pieces of about LONGEST_PIECE words, never cut inside a span."""
    words, spans, _ = sentence
    start = 0
    first_span = 0
    while start < len(words):
        end = start + LONGEST_PIECE
        end_span = bisect_left(spans, end, key=lambda span: span.start)
        if end_span > 0:
            end = max(end, spans[end_span - 1].end)
        shifted = [Span(span.start - start, span.end - start, span.label) for span in spans[first_span:end_span]]
        yield Sentence(words[start:end], shifted)
        start = end
        first_span = end_span
