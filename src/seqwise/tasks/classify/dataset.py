"""Read, split and featurize a classifier's data, before PyTorch is imported."""

import logging
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.data.batches import Ragged
from seqwise.data.labels import ClassifyExample, Labels
from seqwise.data.learned import Learned
from seqwise.data.splits import LEAST_DEV, announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.errors import InputError, listed, needing_extra
from seqwise.features.audio.featurizer import AudioFeaturizer
from seqwise.features.dna import DnaFeaturizer, is_dna
from seqwise.features.featurizer import Featurizer, check_text
from seqwise.features.series import SeriesFeaturizer, as_series
from seqwise.features.text.featurizer import WORD, TextFeaturizer, ids_in
from seqwise.features.video import SIZE, USUAL_ENCODER, VideoFeaturizer
from seqwise.io.sources import identity_of, name_of
from seqwise.linear.stacking import Stacker
from seqwise.tasks.classify.formats.cells import media_kind, usable
from seqwise.tasks.classify.formats.reading import read_examples
from seqwise.tasks.classify.formats.tables import Columns
from seqwise.tasks.classify.predictor import Preprocessor
from seqwise.tasks.classify.ratings import are_ratings
from seqwise.tasks.classify.settings import ClassifySettings
from seqwise.training.continuing import check_old_labels, learned_by, mixed_shares, with_fitting_rate

# Below this, cross-validating the n-gram path tells more than a dev split, and costs no data.
_LEAST_DEV_WITH_NGRAMS = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    settings: ClassifySettings
    preprocessor: Preprocessor
    inputs: Ragged
    targets: np.ndarray  # (B, K)
    dev: list[ClassifyExample]
    vectors: np.ndarray  # (V, D), where D is 0 without --vectors
    inherited: dict[str, np.ndarray]  # the weights of --from
    is_new: np.ndarray  # (B,) false for what that model may have learned
    learned: Learned


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: ClassifySettings, parent: Bundle | None, clock: Clock
) -> Dataset:
    name = name_of(data)
    start = parent and Preprocessor.from_dict(parent, settings.threads)
    columns = Columns(settings, dict(start.columns) if start else {}, reads_test=False)
    examples = read_examples(data, columns)
    settings = _with_kind(settings, examples)
    labels = start.labels if start else Labels([])
    given = None if dev_data is None else read_examples(dev_data, replace(columns, reads_test=True))
    train, dev = as_marked(examples, given, name)
    featurizer = start.featurizer if start else _featurizer(settings, train, columns, clock)
    examples = usable(labels.respelled([*train, *(example._replace(split="dev") for example in dev)]), featurizer, name)
    least = _LEAST_DEV_WITH_NGRAMS if featurizer.has_parts else LEAST_DEV
    choose = partial(_choose_dev, least=least)
    split = train_and_dev(*as_marked(examples, None, name), _key, choose, learned_by(parent))
    train = split.train
    dev = split.dev
    is_new = split.is_new
    if settings.shuffled_negatives:
        train, dev = with_negatives(train, dev, name)
        is_new = np.tile(is_new, 2)
    if start:
        counts = Counter(label for example in examples if example.split == "train" for label in example.target)
        counts.update(label for example in train[len(split.train) :] for label in example.target)  # made negatives
        check_old_labels(dict(zip(labels.names, labels.shares, strict=True)), counts, learned_by(parent), name)
    labels = labels.extended(train, settings.order, settings.kind == "text", name)
    if start:
        labels = replace(
            labels, shares=mixed_shares(start.labels.shares, labels.shares, len(split.train) / split.learned.count)
        )

    items = [example.input for example in train]
    vectors = np.zeros((1, 0), np.float32)
    if isinstance(featurizer, TextFeaturizer):
        sentences = featurizer.split(items)
        featurizer = featurizer.with_words_of(sentences)
        if parent:
            vectors = parent.weights["reader.vectors"]
        else:
            featurizer, vectors = featurizer.with_pretrained(sentences, settings)
    inputs = featurizer.encode(items)
    if not inputs.lengths.all():
        raise InputError(
            f"{train[int(inputs.lengths.argmin())].place}: the input is too short to learn from. Remove it."
        )
    targets = labels.targets(train)
    if labels.ratings and settings.order is None and not parent:
        tokens = ids_in(inputs, WORD)
        if not are_ratings(
            labels.names, labels.ratings, columns.remembered.get("label", ""), tokens, targets.argmax(1)
        ):
            log.info(
                "These numbers are taken as names of classes. If they are ratings, give --order %s.",
                ",".join(labels.names),
            )
            labels = replace(labels, ratings=None)
    _announce(settings, labels, len(train))
    announce_dev(len(dev), "examples", is_given=dev_data is not None)
    if not parent:
        warn_if_little(len(train), 10 * len(labels.names), "examples")
    preprocessor = Preprocessor(
        str(settings.kind), featurizer, labels, columns.remembered, start.stacker if start else Stacker()
    )
    sized = settings.sized_for(len(train), len(inputs.values))
    settings = with_fitting_rate(sized, settings, len(split.train), split.learned)
    inherited = parent.weights if parent else {}
    return Dataset(settings, preprocessor, inputs, targets, dev, vectors, inherited, is_new, split.learned)


def _with_kind(settings: ClassifySettings, examples: list[ClassifyExample]) -> ClassifySettings:
    texts = [example.input for example in examples if isinstance(example.input, str)]
    found = Counter(media_kind(example.input) for example in examples[:1000]).most_common(1)[0][0] or (
        "series" if not texts else "dna" if is_dna(texts) else "text"
    )
    settings = settings.with_defaults(kind=found)
    for flag, is_given, kind in (
        ("--vectors", settings.vectors, "text"),
        ("--encoder", settings.encoder, "video"),
        ("--both-strands", settings.both_strands, "dna"),
        ("--shuffled-negatives", settings.shuffled_negatives, "dna"),
    ):
        if is_given and settings.kind != kind:
            raise InputError(
                f"{flag} is for inputs of the kind `{kind}`, but these are `{settings.kind}`. Leave it out."
            )
    return settings


def _featurizer(
    settings: ClassifySettings, examples: list[ClassifyExample], columns: Columns, clock: Clock
) -> Featurizer:
    if settings.kind == "video":
        with needing_extra("train", "Training a classifier"):
            from seqwise.nn.embedders.pretrained_cnn import load_encoder
        return VideoFeaturizer(load_encoder(settings.encoder or USUAL_ENCODER, clock, SIZE), settings.threads)
    if settings.kind == "audio":
        return AudioFeaturizer(settings.threads)
    if settings.kind == "series":
        series = SeriesFeaturizer.fit([as_series(example.input, example.place) for example in examples])
        return replace(series, names=columns.remembered.get("channels", ()))
    texts = [check_text(example.input, example.place) for example in examples]
    return DnaFeaturizer.fit(texts, settings.both_strands) if settings.kind == "dna" else TextFeaturizer.fit(texts)


def _key(example: ClassifyExample) -> Hashable:
    return example.input.strip().lower() if isinstance(example.input, str) else identity_of(example.input)


def _choose_dev(examples: list[ClassifyExample], keys: list[Hashable], least: int) -> np.ndarray:
    return choose_dev(keys, [e.target[:1] for e in examples], [e.group for e in examples], least)


def _announce(settings: ClassifySettings, labels: Labels, count: int) -> None:
    how = "any of the labels" if labels.several else "the ordered labels" if labels.ratings else "the labels"
    log.info(
        "Learning %s %s from %s examples of the kind `%s`.", how, listed(labels.names), f"{count:,}", settings.kind
    )


def with_negatives(
    train: list[ClassifyExample], dev: list[ClassifyExample], name: str
) -> tuple[list[ClassifyExample], list[ClassifyExample]]:
    """Each split, then a shuffled twin of each of its positives. A dev split that has negatives is left as it is."""
    positive, *others = {example.target for example in train}
    if others or len(positive) != 1:
        raise InputError(
            f"{name}: --shuffled-negatives is for positives alone, but there are several labels. Leave it out."
        )
    negative = ({"1": "0", "positive": "negative", "true": "false"}.get(positive[0].lower(), "shuffled"),)
    random = np.random.default_rng(0)

    def twins(examples: list[ClassifyExample]) -> list[ClassifyExample]:
        from seqwise.kernels.shuffling import shuffle_keeping_pairs

        letters = Ragged.of([np.frombuffer(example.input.upper().encode(), np.uint8) for example in examples])
        shuffled = Ragged(shuffle_keeping_pairs(*letters, random), letters.lengths).split()
        return [
            e._replace(input=new.tobytes().decode(), target=negative) for e, new in zip(examples, shuffled, strict=True)
        ]

    lacks_negatives = dev and all(example.target == positive for example in dev)
    return train + twins(train), dev + twins(dev) if lacks_negatives else dev
