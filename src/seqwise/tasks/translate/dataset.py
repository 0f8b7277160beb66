"""Read and check all that a translator will learn from, before PyTorch is even imported."""

import logging
from collections.abc import Hashable
from operator import attrgetter
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.threads import map_batches
from seqwise.data.batches import Ragged, starts_of
from seqwise.data.splits import Split, announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.decoding.beam import SearchOptions
from seqwise.decoding.generator import Generator, LengthLimit
from seqwise.errors import InputError
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.truecasing import Truecaser
from seqwise.features.text.vectors import initial_embeddings
from seqwise.io.sources import name_of
from seqwise.metrics.bleu import text_scores
from seqwise.tasks.translate.formats import PairReader, TranslateExample
from seqwise.tasks.translate.preprocessor import Preprocessor
from seqwise.tasks.translate.settings import TranslateSettings
from seqwise.training.continuing import learned_by, with_fitting_rate
from seqwise.training.seq2seq.dataset import Seq2SeqDataset, fit_tokenizer
from seqwise.training.trainer import fingerprint

MOST_DEV = 1000  # set aside, since each validation translates them all

_USEFUL_PAIRS = 2000

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: TranslateSettings, parent: Bundle | None
) -> tuple[Seq2SeqDataset, Preprocessor]:
    start = Preprocessor.from_bundle(parent) if parent else None
    reader = PairReader(settings, start.columns if start else None)
    split = _split(reader, data, dev_data, parent)
    train = split.train
    dev = split.dev
    preprocessor, sources, targets = _fit_and_encode(train, start, reader)
    source_tokenizer = preprocessor.source
    target_tokenizer = preprocessor.target
    sized = settings.sized_for(len(targets.values), len(target_tokenizer.vocabulary))
    settings = with_fitting_rate(sized, settings, len(train), split.learned)
    log.info(
        "Learning %s pairs, from %s to %s.", f"{len(train):,}", _describe(source_tokenizer), _describe(target_tokenizer)
    )
    announce_dev(len(dev), "pairs", is_given=dev_data is not None)
    if not parent:
        warn_if_little(len(train), _USEFUL_PAIRS, "pairs")
    dev_texts = [preprocessor.truecaser(pair.input) for pair in dev]
    dev_sources = preprocessor.encode(source_tokenizer.split(dev_texts), [pair.place for pair in dev])

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, arrays = preprocessor.to_dict()
        bundle = Bundle("translate", settings.to_dict(), facts, weights | arrays | split.learned.arrays(), graphs)
        if dev:
            generator = Generator(bundle, target_tokenizer, preprocessor.length_limit, settings.threads)
            outputs = generator.generate(dev_sources, SearchOptions())
            bundle.scores = text_scores([output.text for output in outputs], [[pair.target] for pair in dev])
        return bundle

    inherited = parent.weights if parent else {}
    if settings.vectors:
        words = [source_tokenizer.whole_words(), target_tokenizer.whole_words()]
        source_table, target_table = initial_embeddings(settings.vectors, words, settings.sizes().hidden, settings.seed)
        inherited = {"encoder.table": source_table, "decoder.tokens.weight": target_table}
    starts = starts_of(sources.lengths)
    dev_pairs = [(pair.input, pair.target) for pair in dev]
    facts, _ = preprocessor.to_dict()
    dataset = Seq2SeqDataset(
        settings=settings,
        sources=lambda chosen, _: sources.take(chosen, starts),
        source_lengths=sources.lengths,
        targets=targets,
        target_counts=np.ones(len(train), int),
        vocabulary=len(target_tokenizer.vocabulary),
        fingerprint=fingerprint(*sources, *targets, str(dev_pairs), str(facts)),
        dev_size=len(dev),
        finish=finish,
        inherited=inherited,
    )
    return dataset, preprocessor


def _fit_and_encode(
    train: list[TranslateExample], start: Preprocessor | None, reader: PairReader
) -> tuple[Preprocessor, Ragged, Ragged]:
    """Fit the preprocessor, and encode both sides. A model that goes on from `start` keeps its length limits."""
    settings = reader.settings
    places = [pair.place for pair in train]
    source_texts = [pair.input for pair in train]
    target_texts = [pair.target for pair in train]
    truecaser = Truecaser.fit(source_texts)
    if start:
        truecaser = truecaser.merged(start.truecaser)

    def fit_side(side: tuple[list[str], ReversibleTokenizer | None]) -> tuple[ReversibleTokenizer, Ragged]:
        texts, earlier = side
        prefers_words = settings.vectors is not None  # Letters have no vectors.
        return fit_tokenizer(texts, places, settings, earlier, prefers_words)

    sides = [(source_texts, start.source if start else None), (target_texts, start.target if start else None)]
    (source_tokenizer, sources), (target_tokenizer, targets) = map_batches(fit_side, sides, settings.threads)

    length_limit = LengthLimit.covering(sources.lengths, targets.lengths)
    longest = int(sources.lengths.max())
    if start:
        ratio = max(start.length_limit.ratio, length_limit.ratio)
        extra = max(start.length_limit.extra, length_limit.extra)
        length_limit = LengthLimit(ratio, extra)
        longest = max(start.longest_source, longest)
    preprocessor = Preprocessor(source_tokenizer, target_tokenizer, length_limit, longest, reader.columns, truecaser)
    return preprocessor, sources, targets


def _describe(tokenizer: ReversibleTokenizer) -> str:
    return f"{len(tokenizer.vocabulary):,} tokens of the unit `{tokenizer.unit}`"


def _split(
    reader: PairReader, data: list[Any], dev_data: list[Any] | None, parent: Bundle | None
) -> Split[TranslateExample]:
    settings = reader.settings
    if settings.dev_target and dev_data is None:
        raise InputError("--dev-target holds the outputs of --dev. Give both.")
    pairs = reader.read(data, settings.target)
    given = None if dev_data is None else reader.read(dev_data, settings.dev_target, "--dev-target")
    return train_and_dev(*as_marked(pairs, given, name_of(data)), attrgetter("input"), _choose, learned_by(parent))


def _choose(pairs: list[TranslateExample], keys: list[Hashable]) -> np.ndarray:
    return choose_dev(keys, groups=[pair.group for pair in pairs], most=MOST_DEV)
