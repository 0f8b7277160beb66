"""Read, split and featurize a tagger's data, before PyTorch is imported."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.data.batches import ranges, starts_of
from seqwise.data.learned import SeenExamples
from seqwise.data.splits import LEAST_DEV, announce_dev, as_marked, train_and_dev, warn_if_little
from seqwise.errors import InputError, listed
from seqwise.features.text.affixes import AffixesAndShapes
from seqwise.features.text.casing import case_for
from seqwise.features.text.words import WordFeaturizer
from seqwise.io.sources import name_of
from seqwise.tasks.tag.formats.reading import read_examples, read_raw_texts
from seqwise.tasks.tag.formats.records import TagExample
from seqwise.tasks.tag.predictor import Preprocessor
from seqwise.tasks.tag.scheme import Scheme, States
from seqwise.tasks.tag.sentences import (
    Sentence,
    check_scheme,
    choose_dev_examples,
    key_of,
    respell_labels,
    scheme_of,
    to_sentences,
    tokenizer_of,
    training_pieces,
)
from seqwise.tasks.tag.settings import TagSettings
from seqwise.training.continuing import check_old_labels, learned_by, mixed_shares, with_fitting_rate
from seqwise.training.distillation import LEAST_STUDENT_DEV, read_unlabelled
from seqwise.training.pretrained import suggest_encoder, with_encoder

MOST_SPAN_LABELS = 250
MOST_PLAIN_LABELS = 1000

_USEFUL_SPANS = 500
_USEFUL_PRETRAINED_SPANS = 100
_SWAPPED_SHARE = 0.8
_LEAST_MEAN_LENGTH = 3  # tokens. Swapping short entities loses more in meaning than it teaches about edges.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    settings: TagSettings
    preprocessor: Preprocessor
    train: list[Sentence]
    dev: list[Sentence]
    vectors: np.ndarray  # (V, D), where D is 0 without --vectors
    inherited: dict[str, np.ndarray]  # the weights of --from
    learned: SeenExamples
    unlabelled: list[str]  # for a student
    teacher_scores: dict[str, float] | None = None  # Only a student's dataset has them.
    soft_targets: np.ndarray | None = None  # (N, K) the teacher's marginals, for the last N tokens of `train`

    @property
    def is_student(self) -> bool:
        return self.teacher_scores is not None


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: TagSettings, parent: Bundle | None, clock: Clock
) -> Dataset:
    name = name_of(data)
    examples = read_examples(data, settings, with_groups=dev_data is None)
    start = _starting_point(examples, parent, name, settings.threads)
    scheme = start.scheme
    tokenizer = start.tokenizer

    given = None if dev_data is None else read_examples(dev_data, settings)
    if given:
        check_scheme(given, scheme, name_of(dev_data or []))
    choose = partial(choose_dev_examples, scheme=scheme, least=LEAST_STUDENT_DEV if settings.unlabelled else LEAST_DEV)
    split = train_and_dev(*as_marked(examples, given, name), key_of, choose, learned_by(parent))
    train = _training_sentences(split.train, start)
    label_counts = Counter(span.label for sentence in train for span in sentence.spans)

    def own_shares(labels: list[str]) -> list[float]:
        return [label_counts[label] / len(split.train) for label in labels]

    if parent:
        if not start.shares:  # A model of format 1 did not record them.
            start = replace(start, shares=own_shares(start.labels))
        check_old_labels(dict(zip(start.labels, start.shares, strict=True)), label_counts, learned_by(parent), name)
    labels = start.labels + sorted(label_counts.keys() - set(start.labels))
    _check_labels(labels, scheme, name)
    dev = respell_labels(to_sentences(split.dev, scheme, tokenizer, to_learn=False), labels, scheme)

    tokens = sum(len(sentence.words) for sentence in train)
    kind = "a label for each token" if scheme.kind == "tokens" else "spans"
    log.info(
        "Learning %s (%s) from %s sentences, %s tokens.",
        kind,
        listed(labels),
        f"{len(split.train):,}",
        f"{tokens:,}",
    )
    announce_dev(len(dev), "sentences", is_given=dev_data is not None)
    if not parent:
        warn_if_little(
            label_counts.total(), _USEFUL_PRETRAINED_SPANS if settings.pretrained else _USEFUL_SPANS, "labelled spans"
        )
        suggest_encoder(len(train), settings)

    sentences = [sentence.words for sentence in train]
    case = "marked" if start.featurizer.case == "marked" else case_for(sentences)
    featurizer = replace(start.featurizer, case=case).fit(sentences)
    if parent:
        vectors = parent.weights["vectors"]
    else:
        featurizer, vectors = featurizer.with_pretrained(sentences, settings)
    unlabelled = read_unlabelled(
        settings, parent, map(key_of, examples + (given or [])), partial(read_raw_texts, settings=settings)
    )
    featurizer = with_encoder(featurizer, sentences, unlabelled, "tag", settings, clock)
    shares = mixed_shares(start.shares, own_shares(labels), len(split.train) / split.learned.count)
    preprocessor = replace(start, featurizer=featurizer, labels=labels, shares=shares)
    inherited = parent.weights if parent else {}
    sized = settings.sized_for(tokens, has_encoder=featurizer.is_contextual)
    settings = with_fitting_rate(sized, settings, len(split.train), split.learned)
    return Dataset(settings, preprocessor, train, dev, vectors, inherited, split.learned, unlabelled)


def _starting_point(examples: list[TagExample], parent: Bundle | None, name: str, threads: int | None) -> Preprocessor:
    """Return the preprocessor of the --from model, or else one that knows no words or labels yet."""
    tokenizer = tokenizer_of(examples)
    if parent is None:
        return Preprocessor(tokenizer, WordFeaturizer(AffixesAndShapes()), scheme_of(examples, name), [], [])
    start = Preprocessor.from_bundle(parent, threads)
    check_scheme(examples, start.scheme, name)
    # A model that knew only characters must now find words too. Chinese goes by character either way.
    has_words = any(isinstance(example.input, list) for example in examples) and not tokenizer.by_character
    return replace(start, tokenizer=tokenizer) if start.tokenizer.by_character and has_words else start


def _training_sentences(examples: list[TagExample], start: Preprocessor) -> list[Sentence]:
    scheme = start.scheme
    tokenizer = start.tokenizer
    annotated = [example for example in examples if isinstance(example.input, str)]
    as_run = to_sentences(annotated, scheme, tokenizer, to_learn=False)
    unreachable = sum(len(sentence.unreachable) for sentence in as_run)
    if unreachable:
        log.warning("%d entities begin or end inside a word, where `run` cannot. Check their offsets.", unreachable)
    sentences = to_sentences(examples, scheme, tokenizer, to_learn=True)
    return list(training_pieces(respell_labels(sentences, start.labels, scheme), scheme, tokenizer))


def _check_labels(labels: list[str], scheme: Scheme, name: str) -> None:
    least = 2 if scheme.kind == "tokens" else 1
    most = MOST_PLAIN_LABELS if scheme.kind == "tokens" else MOST_SPAN_LABELS
    if len(labels) < least:
        raise InputError(f"{name}: every token has the same tag, so there is nothing to learn. Check --tag-column.")
    if len(labels) > most:
        raise InputError(
            f"{name}: found {len(labels):,} labels, such as {labels[-1]!r}, but the limit is {most:,}. "
            "If those are not the tags, give --tag-column."
        )


class EntitySwapper:
    """Augments a corpus by exchanging entities of the same label between sentences.

    The corpus is held as segments: each entity, and each stretch between entities or sentence edges.
    """

    def __init__(self, states: States, path: np.ndarray, lengths: np.ndarray) -> None:
        entity_starts, entity_ends, labels = states.decode(path)
        sentence_starts = starts_of(lengths)
        edges = np.unique(np.concatenate([entity_starts, entity_ends, sentence_starts, [len(path)]]))
        self._starts = edges[:-1]
        self._lengths = np.diff(edges)
        self._first_segments = edges.searchsorted(sentence_starts)  # of each sentence
        self._segments_by_label = []
        entity_tokens = (entity_ends - entity_starts).sum()
        if entity_tokens >= _LEAST_MEAN_LENGTH * len(labels):
            for label in np.unique(labels):
                self._segments_by_label.append(edges.searchsorted(entity_starts[labels == label]))

    def swap(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the corpus with entities exchanged: its tokens' rows, and its sentences' lengths."""
        segments = np.arange(len(self._starts))
        for entities in self._segments_by_label:
            swapped = entities[random.random(len(entities)) < _SWAPPED_SHARE]
            segments[swapped] = random.permutation(swapped)
        lengths = self._lengths[segments]
        return ranges(self._starts[segments], lengths), np.add.reduceat(lengths, self._first_segments)
