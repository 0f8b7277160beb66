"""Read and check all that a tagger will learn from, before PyTorch is even imported."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from seqwise.data.learned import Learned
from seqwise.data.sources import name_of
from seqwise.data.spelling import listed
from seqwise.data.splits import announce_dev, as_marked, train_and_dev, warn_if_little
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, learned_by
from seqwise.tasks.tag import corpus
from seqwise.tasks.tag.casing import case_for
from seqwise.tasks.tag.corpus import Sentence
from seqwise.tasks.tag.features import Lexicon
from seqwise.tasks.tag.preparation import Preparation
from seqwise.tasks.tag.records import RawText, Record, Tagged
from seqwise.tasks.tag.scheme import Scheme
from seqwise.tasks.tag.settings import TagSettings
from seqwise.training.continuing import check_old_labels, with_fitting_rate
from seqwise.training.pretrained import choose_vectors

MOST_SPAN_LABELS, MOST_PLAIN_LABELS = 250, 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    settings: TagSettings
    preparation: Preparation
    train: list[Sentence]
    dev: list[Sentence]
    vectors: np.ndarray  # (V, D), where D is 0 without --vectors
    inherited: dict[str, np.ndarray]  # the weights of --from
    learned: Learned


def prepare(data: list[Any], dev_data: list[Any] | None, settings: TagSettings, parent: Bundle | None) -> Course:
    name = name_of(data)
    records = corpus.read_records(data, settings)
    start = _starting_point(records, parent, name)
    scheme, tokenizer = start.scheme, start.tokenizer

    given = None if dev_data is None else corpus.read_records(dev_data, settings)
    if given:
        corpus.check_scheme(given, scheme, name_of(dev_data or []))
    choose = partial(corpus.choose_dev_records, scheme=scheme)
    split = train_and_dev(*as_marked(records, given, name), corpus.key_of, choose, learned_by(parent))
    train = _training_sentences(split.train, start)
    label_counts = Counter(span.label for sentence in train for span in sentence.spans)
    check_old_labels(start.labels, label_counts, len(records), learned_by(parent), name)
    labels = start.labels + sorted(label_counts.keys() - set(start.labels))
    _check_labels(labels, scheme, name)
    dev = corpus.respell_labels(corpus.to_sentences(split.dev, scheme, tokenizer, to_learn=False), labels, scheme)

    counts = Counter(word for sentence in train for word in sentence.words)
    kind = "a label for each token" if scheme.kind == "tokens" else "spans"
    log.info(
        "Learning %s (%s) from %s sentences, %s tokens.",
        kind,
        listed(labels),
        f"{len(split.train):,}",
        f"{counts.total():,}",
    )
    announce_dev(len(dev), "sentences", is_given=dev_data is not None)
    if not parent:
        warn_if_little(sum(len(sentence.spans) for sentence in train), 500, "labelled spans")

    sentences = [sentence.words for sentence in train]
    case = "marked" if start.lexicon.case == "marked" else case_for(sentences)
    lexicon = replace(start.lexicon, case=case).extended(sentences)
    vectors = parent.weights["vectors"] if parent else np.zeros((1, 0), np.float32)
    if settings.vectors:
        vector_words, vectors = choose_vectors(counts, settings)
        lexicon = replace(lexicon, vectors=vector_words)
    preparation = replace(start, lexicon=lexicon, labels=labels)
    inherited = parent.weights if parent else {}
    settings = with_fitting_rate(settings.sized_for(counts.total()), settings, len(split.train), split.learned)
    return Course(settings, preparation, train, dev, vectors, inherited, split.learned)


def _starting_point(records: list[Record], parent: Bundle | None, name: str) -> Preparation:
    tokenizer = corpus.tokenizer_of(records)
    if parent is None:
        return Preparation(tokenizer, Lexicon(), corpus.scheme_of(records, name), [])
    start = Preparation.restored(parent.preparation)
    corpus.check_scheme(records, start.scheme, name)
    # A model that knew only characters must now find words too. Chinese goes by character either way.
    has_words = any(isinstance(record.example, Tagged) for record in records) and not tokenizer.by_character
    return replace(start, tokenizer=tokenizer) if start.tokenizer.by_character and has_words else start


def _training_sentences(records: list[Record], start: Preparation) -> list[Sentence]:
    scheme, tokenizer = start.scheme, start.tokenizer
    annotated = [record for record in records if isinstance(record.example, RawText)]
    as_run = corpus.to_sentences(annotated, scheme, tokenizer, to_learn=False)
    if unreachable := sum(len(sentence.unreachable) for sentence in as_run):
        log.warning("%d entities begin or end inside a word, where `run` cannot. Check their offsets.", unreachable)
    sentences = corpus.to_sentences(records, scheme, tokenizer, to_learn=True)
    return list(corpus.training_pieces(corpus.respell_labels(sentences, start.labels, scheme), scheme, tokenizer))


def _check_labels(labels: list[str], scheme: Scheme, name: str) -> None:
    if len(labels) < (2 if scheme.kind == "tokens" else 1):
        raise InputError(f"{name}: every token has the same tag, so there is nothing to learn. Check --tag-column.")
    if len(labels) > (most := MOST_PLAIN_LABELS if scheme.kind == "tokens" else MOST_SPAN_LABELS):
        raise InputError(
            f"{name}: found {len(labels):,} labels, such as {labels[-1]!r}, but the limit is {most:,}. "
            "If those are not the tags, give --tag-column."
        )
