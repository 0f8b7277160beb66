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
from seqwise.data.labels import ClassifyExample, Labels, hard_labels, label_counts
from seqwise.data.learned import SeenExamples
from seqwise.data.splits import LEAST_DEV, announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.errors import InputError, listed, needing_extra
from seqwise.features.audio.featurizer import AudioFeaturizer
from seqwise.features.dna import DnaFeaturizer, is_dna
from seqwise.features.featurizer import Featurizer, check_text
from seqwise.features.series import SeriesFeaturizer, as_series
from seqwise.features.text.encoder_choice import FEW_LABELS, Purpose
from seqwise.features.text.featurizer import WORD, TextFeaturizer, ids_in
from seqwise.features.text.words import Sentences
from seqwise.features.video import DEFAULT_ENCODER, SIZE, VideoFeaturizer
from seqwise.io.sources import identity_of, name_of
from seqwise.linear.stacking import Stacker
from seqwise.tasks.classify.formats.cells import media_kind, usable
from seqwise.tasks.classify.formats.reading import read_examples, read_inputs
from seqwise.tasks.classify.formats.tables import Columns
from seqwise.tasks.classify.predictor import Preprocessor
from seqwise.tasks.classify.ratings import are_ratings
from seqwise.tasks.classify.settings import ClassifySettings
from seqwise.training.continuing import check_old_labels, learned_by, mixed_shares, with_fitting_rate
from seqwise.training.distillation import LEAST_STUDENT_DEV, read_unlabelled
from seqwise.training.pretrained import suggest_encoder, with_encoder

# Below this, cross-validating the linear model tells more than a dev split, and costs no data.
_LEAST_DEV_WITH_NGRAMS = 100
_USEFUL_EXAMPLES = 10  # of each label
_USEFUL_PRETRAINED_EXAMPLES = 3
_KIND_SAMPLE = 1000  # examples that show whether the inputs are recordings
_OPPOSITES = {"1": "0", "positive": "negative", "true": "false"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    settings: ClassifySettings
    preprocessor: Preprocessor
    inputs: Ragged
    targets: np.ndarray  # (B, K) whether each example has each label
    soft_targets: np.ndarray | None  # (B, K) what the network learns instead, if any example has a soft target
    sample_weight: np.ndarray  # (B,) with a mean of 1
    dev: list[ClassifyExample]
    vectors: np.ndarray  # (V, D), where D is 0 without --vectors
    inherited: dict[str, np.ndarray]  # the weights of --from
    is_new: np.ndarray  # (B,) false for what that model may have learned
    learned: SeenExamples
    train: list[ClassifyExample]  # those that people labelled
    unlabelled: list[str]  # for a student
    teacher_scores: dict[str, float] | None = None  # Only a student's dataset has them.

    def probabilities(self, indices: np.ndarray) -> np.ndarray:
        """Return these examples' targets (B, K), soft or hard."""
        targets = self.targets if self.soft_targets is None else self.soft_targets
        return targets[indices].astype(np.float32)

    @property
    def is_student(self) -> bool:
        return self.teacher_scores is not None


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: ClassifySettings, parent: Bundle | None, clock: Clock
) -> Dataset:
    name = name_of(data)
    start = Preprocessor.from_bundle(parent, settings.threads) if parent else None
    columns = Columns(settings, dict(start.columns) if start else {}, reads_test=False)
    examples = read_examples(data, columns)
    settings = _with_kind(settings, examples)
    given = None if dev_data is None else read_examples(dev_data, replace(columns, reads_test=True))
    train, dev = as_marked(examples, given, name)
    featurizer = start.featurizer if start else _fit_featurizer(settings, train, columns, clock)
    labels = start.labels if start else Labels([])
    dev = [example._replace(split="dev") for example in dev]
    examples = usable(labels.respelled(train + dev), featurizer, name)

    marked_train, marked_dev = as_marked(examples, None, name)
    least_dev = _LEAST_DEV_WITH_NGRAMS if featurizer.has_parts else LEAST_DEV
    choose = partial(_choose_dev, least=LEAST_STUDENT_DEV if settings.unlabelled else least_dev)
    split = train_and_dev(marked_train, marked_dev, _key, choose, learned_by(parent))
    train = split.train
    dev = split.dev
    is_new = split.is_new
    if settings.shuffled_negatives:
        train, dev = with_negatives(train, dev, name)
        is_new = np.tile(is_new, 2)

    if start:
        negatives = train[len(split.train) :]
        old_shares = dict(zip(labels.names, labels.shares, strict=True))
        check_old_labels(old_shares, label_counts(marked_train + negatives), learned_by(parent), name)
    labels = labels.extended(train, settings.order, settings.kind == "text", name)
    if start:
        new_share = len(split.train) / split.learned.count
        labels = replace(labels, shares=mixed_shares(start.labels.shares, labels.shares, new_share))

    known = [example.input for example in examples]
    unlabelled = read_unlabelled(
        settings, parent, known, lambda path: read_inputs(path, Columns(settings, dict(columns.remembered))).items
    )
    vectors = np.zeros((1, 0), np.float32)
    if isinstance(featurizer, TextFeaturizer):
        sentences = featurizer.split([example.input for example in train])
        featurizer, vectors = _fit_vocabulary(featurizer, sentences, settings, parent)
        purpose: Purpose = "few labels" if len(labels.names) <= FEW_LABELS else "many labels"
        words = with_encoder(featurizer.words, sentences, unlabelled, purpose, settings, clock)
        featurizer = replace(featurizer, words=words)
    inputs = _encode(featurizer, train)
    targets = labels.targets(train)
    if settings.order is None and not parent:
        labels = _without_false_ratings(labels, columns.remembered.get("label", ""), inputs, targets)

    _announce(settings, labels, len(train))
    announce_dev(len(dev), "examples", is_given=dev_data is not None)
    if not parent:
        useful = _USEFUL_PRETRAINED_EXAMPLES if settings.pretrained else _USEFUL_EXAMPLES
        warn_if_little(len(train), useful * len(labels.names), "examples")
    if not parent and isinstance(featurizer, TextFeaturizer) and not featurizer.by_character:
        suggest_encoder(len(train), settings)
    stacker = start.stacker if start else Stacker()
    sized = settings.sized_for(len(train), len(inputs.values))
    weights = np.array([example.weight for example in train], float)
    return Dataset(
        settings=with_fitting_rate(sized, settings, len(split.train), split.learned),
        preprocessor=Preprocessor(str(settings.kind), featurizer, labels, columns.remembered, stacker),
        inputs=inputs,
        targets=targets,
        soft_targets=labels.soft_targets(train),
        sample_weight=weights / weights.mean(),  # Their scale must not change the learning rate or the penalty.
        dev=dev,
        vectors=vectors,
        inherited=parent.weights if parent else {},
        is_new=is_new,
        learned=split.learned,
        train=train,
        unlabelled=unlabelled,
    )


def with_negatives(
    train: list[ClassifyExample], dev: list[ClassifyExample], name: str
) -> tuple[list[ClassifyExample], list[ClassifyExample]]:
    """Add a shuffled copy of each positive to its split. A dev split that has negatives is left as it is."""
    positive, *others = {tuple(example.target) for example in train}
    if others or len(positive) != 1:
        raise InputError(
            f"{name}: --shuffled-negatives is for positives alone, but there are several labels. Leave it out."
        )
    negative = _OPPOSITES.get(positive[0].lower(), "shuffled")
    random = np.random.default_rng(0)
    train = train + _shuffled_copies(train, negative, random)
    if dev and all(hard_labels(example) == positive for example in dev):
        dev = dev + _shuffled_copies(dev, negative, random)
    return train, dev


def _shuffled_copies(examples: list[ClassifyExample], label: str, random: np.random.Generator) -> list[ClassifyExample]:
    from seqwise.kernels.shuffling import shuffle_keeping_pairs

    letters = Ragged.of([np.frombuffer(example.input.upper().encode(), np.uint8) for example in examples])
    shuffled = Ragged(shuffle_keeping_pairs(*letters, random), letters.lengths)
    texts = [sequence.tobytes().decode() for sequence in shuffled.split()]
    return [example._replace(input=text, target=(label,)) for example, text in zip(examples, texts, strict=True)]


def _with_kind(settings: ClassifySettings, examples: list[ClassifyExample]) -> ClassifySettings:
    """Return the settings with the inputs' kind, and refuse any that are for another kind."""
    settings = settings.with_defaults(kind=_guess_kind(examples))
    for flag, is_given, kinds in (
        ("--vectors", settings.vectors, ["text"]),
        ("--unlabelled", settings.unlabelled, ["text"]),
        ("--encoder", settings.encoder, ["text", "video"]),
        ("--pretrained", settings.pretrained, ["text", "video"]),
        ("--both-strands", settings.both_strands, ["dna"]),
        ("--shuffled-negatives", settings.shuffled_negatives, ["dna"]),
    ):
        if is_given and settings.kind not in kinds:
            wanted = "` or `".join(kinds)
            raise InputError(
                f"{flag} is for inputs of the kind `{wanted}`, but these are `{settings.kind}`. Leave it out."
            )
    return settings


def _guess_kind(examples: list[ClassifyExample]) -> str:
    media_kinds = Counter(media_kind(example.input) for example in examples[:_KIND_SAMPLE])
    commonest, _ = media_kinds.most_common(1)[0]
    if commonest:
        return commonest
    texts = [example.input for example in examples if isinstance(example.input, str)]
    if not texts:
        return "series"
    return "dna" if is_dna(texts) else "text"


def _fit_featurizer(
    settings: ClassifySettings, examples: list[ClassifyExample], columns: Columns, clock: Clock
) -> Featurizer:
    if settings.kind == "video":
        with needing_extra("train", "Training a classifier"):
            from seqwise.nn.embedders.pretrained_cnn import load_encoder
        return VideoFeaturizer(load_encoder(settings.encoder or DEFAULT_ENCODER, clock, SIZE), settings.threads)
    if settings.kind == "audio":
        return AudioFeaturizer(settings.threads)
    if settings.kind == "series":
        series = SeriesFeaturizer.fit([as_series(example.input, example.place) for example in examples])
        return replace(series, names=columns.remembered.get("channels", ()))
    texts = [check_text(example.input, example.place) for example in examples]
    if settings.kind == "dna":
        return DnaFeaturizer.fit(texts, settings.both_strands)
    return TextFeaturizer.fit(texts, needs_words=settings.pretrained)


def _fit_vocabulary(
    featurizer: TextFeaturizer, sentences: Sentences, settings: ClassifySettings, parent: Bundle | None
) -> tuple[TextFeaturizer, np.ndarray]:
    """Return the featurizer with the training words, and its pretrained vectors."""
    featurizer = featurizer.with_words_of(sentences)
    if parent:
        return featurizer, parent.weights["reader.vectors"]
    return featurizer.with_pretrained(sentences, settings)


def _encode(featurizer: Featurizer, train: list[ClassifyExample]) -> Ragged:
    inputs = featurizer.encode([example.input for example in train])
    if not inputs.lengths.all():
        place = train[int(inputs.lengths.argmin())].place
        raise InputError(f"{place}: the input is too short to learn from. Remove it.")
    return inputs


def _without_false_ratings(labels: Labels, column: str, inputs: Ragged, targets: np.ndarray) -> Labels:
    """Return the labels without their order, if they are numbers that only name classes."""
    if not labels.ratings or are_ratings(labels.names, labels.ratings, column, ids_in(inputs, WORD), targets.argmax(1)):
        return labels
    log.info(
        "These numbers are taken as names of classes. If they are ratings, give --order %s.", ",".join(labels.names)
    )
    return replace(labels, ratings=None)


def _key(example: ClassifyExample) -> Hashable:
    return example.input.strip().lower() if isinstance(example.input, str) else identity_of(example.input)


def _choose_dev(examples: list[ClassifyExample], keys: list[Hashable], least: int) -> np.ndarray:
    first_labels = [hard_labels(example)[:1] for example in examples]
    return choose_dev(keys, first_labels, [example.group for example in examples], least)


def _announce(settings: ClassifySettings, labels: Labels, count: int) -> None:
    if labels.several:
        what = "any of the labels"
    elif labels.ratings:
        what = "the ordered labels"
    else:
        what = "the labels"
    log.info(
        "Learning %s %s from %s examples of the kind `%s`.", what, listed(labels.names), f"{count:,}", settings.kind
    )
