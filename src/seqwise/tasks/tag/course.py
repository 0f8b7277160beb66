"""Read and check all that a tagger will learn from, before PyTorch is even imported."""

import logging
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.tag import corpus
from seqwise.tasks.tag.corpus import Sentence
from seqwise.tasks.tag.features import Lexicon
from seqwise.tasks.tag.preparation import Preparation
from seqwise.tasks.tag.pretrained import add_vectors
from seqwise.tasks.tag.records import Annotated
from seqwise.tasks.tag.settings import ARCHITECTURE, TagSettings

MOST_STATES = 1001

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    settings: TagSettings
    preparation: Preparation
    train: list[Sentence]
    dev: list[Sentence]
    vectors: np.ndarray  # (V, D), where D is 0 without --vectors
    inherited: dict[str, np.ndarray]  # the weights of --from


def prepare(data: list[Any], dev_data: list[Any] | None, settings: TagSettings, parent: Bundle | None) -> Course:
    name = corpus.name_of(data)
    records = corpus.read_records(data, settings.encoding, settings.tag_column)
    if parent is None:
        start = Preparation(corpus.tokenizer_of(records), Lexicon(), corpus.scheme_of(records), [])
        vectors = np.zeros((1, 0), np.float32)
    else:
        start, vectors = Preparation.restored(parent.preparation), parent.weights["vectors"]
        settings = settings.inheriting({key: parent.settings[key] for key in ARCHITECTURE}, "the --from model")
        if settings.vectors:
            raise InputError("--from keeps the model's architecture, and with it its vectors. Leave out --vectors.")
        corpus.check_scheme(records, start.scheme, name)
    scheme, tokenizer = start.scheme, start.tokenizer

    records, dev_records = corpus.split_records(records, scheme, has_dev=dev_data is not None)
    if dev_data is not None:
        dev_records = corpus.read_records(dev_data, settings.encoding, settings.tag_column)
        corpus.check_scheme(dev_records, scheme, corpus.name_of(dev_data))
    sentences = corpus.respell_labels(
        corpus.to_sentences(records, scheme, tokenizer, to_learn=True), start.labels, scheme
    )
    annotated = [record for record in records if isinstance(record.example, Annotated)]
    raw = corpus.to_sentences(annotated, scheme, tokenizer, to_learn=False)
    if unreachable := sum(len(sentence.unreachable) for sentence in raw):
        log.warning("%d entities begin or end inside a word, where `run` cannot. Check their offsets.", unreachable)
    train = list(corpus.training_pieces(sentences, scheme, tokenizer))
    found = {span.label for sentence in train for span in sentence.spans}
    labels = start.labels + sorted(found.difference(start.labels))
    if not train or len(labels) < (2 if scheme.kind == "tokens" else 1):
        raise InputError(
            f"{name}: every training token has the same tag, so there is nothing to learn. Check --tag-column."
        )
    dev = corpus.respell_labels(corpus.to_sentences(dev_records, scheme, tokenizer, to_learn=False), labels, scheme)

    lexicon = start.lexicon.extended([sentence.words for sentence in train])
    if len(Preparation(tokenizer, lexicon, scheme, labels).states) > MOST_STATES:
        raise InputError(
            f"{name}: found {len(labels):,} labels, such as {labels[-1]!r}, but the limit is 250 kinds of span or "
            "1,000 plain labels. If those are not the tags, give --tag-column."
        )
    counts = Counter(word for sentence in train for word in sentence.words)
    log.info(
        "Learning %d labels from %s sentences, %s tokens.", len(labels), f"{len(sentences):,}", f"{counts.total():,}"
    )
    if not dev:
        log.warning("Too few sentences to set a dev split aside: all are learned, and the last weights are kept.")
    elif dev_data is None:
        log.info("%s other sentences are the dev split.", f"{len(dev):,}")
    if settings.vectors:
        lexicon, vectors = add_vectors(lexicon, counts, settings)
    preparation = Preparation(tokenizer, lexicon, scheme, labels, start.calibration)
    return Course(
        settings.sized_for(counts.total()), preparation, train, dev, vectors, parent.weights if parent else {}
    )
