"""Read and check all that a translator will learn from, before PyTorch is even imported."""

import logging
from collections.abc import Hashable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged, starts_of
from seqwise.data.sources import name_of
from seqwise.data.splits import Split, announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.decoding.course import DecoderCourse, learn_units
from seqwise.decoding.scores import text_scores
from seqwise.decoding.writer import Reach, Writer
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, Graph, learned_by
from seqwise.runtime.threads import map_batches
from seqwise.search.beam import Search
from seqwise.tasks.translate.preparation import Preparation
from seqwise.tasks.translate.reading import Pair, PairReader
from seqwise.tasks.translate.respelling import Respeller
from seqwise.tasks.translate.settings import TranslateSettings
from seqwise.training.continuing import with_fitting_rate
from seqwise.training.learner import fingerprint

MOST_DEV = 1000  # set aside, since each validation translates them all

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: TranslateSettings, parent: Bundle | None
) -> tuple[DecoderCourse, Preparation]:
    start = Preparation.restored(parent) if parent else None
    reader = PairReader(settings, start.columns if start else None)
    split = _split(reader, data, dev_data, parent)
    train, dev = split.train, split.dev
    preparation, sources, targets = _encoded(train, start, reader)
    source_units, target_units = preparation.source, preparation.target
    sized = settings.sized_for(len(targets.values), len(target_units.vocabulary))
    settings = with_fitting_rate(sized, settings, len(train), split.learned)
    described = (
        f"{len(units.vocabulary):,} tokens of the unit `{units.unit}`" for units in (source_units, target_units)
    )
    log.info("Learning %s pairs, from %s to %s.", f"{len(train):,}", *described)
    announce_dev(len(dev), "pairs", is_given=dev_data is not None)
    if not parent:
        warn_if_little(len(train), 2000, "pairs")
    dev_texts = [preparation.respeller(pair.source) for pair in dev]
    dev_sources = preparation.encode(source_units.split(dev_texts), [pair.place for pair in dev])

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, arrays = preparation.saved()
        bundle = Bundle("translate", settings.saved(), facts, weights | arrays | split.learned.arrays(), graphs)
        if dev:
            outputs = Writer(bundle, target_units, preparation.reach, settings.threads).write(dev_sources, Search())
            bundle.scores = text_scores([output.text for output in outputs], [[pair.target] for pair in dev])
        return bundle

    starts = starts_of(sources.lengths)
    course = DecoderCourse(
        settings=settings,
        sources=lambda chosen, _: sources.take(chosen, starts),
        source_lengths=sources.lengths,
        targets=targets,
        target_counts=np.ones(len(train), int),
        vocabulary=len(target_units.vocabulary),
        fingerprint=fingerprint(*sources, *targets, str([pair[:2] for pair in dev]), str(preparation.saved()[0])),
        dev_size=len(dev),
        finish=finish,
        inherited=parent.weights if parent else {},
    )
    return course, preparation


def _encoded(train: list[Pair], start: Preparation | None, reader: PairReader) -> tuple[Preparation, Ragged, Ragged]:
    """The two sides learn their units side by side. A model that goes on from `start` keeps all its reach."""
    settings, places = reader.settings, [pair.place for pair in train]
    texts = [pair.source for pair in train]
    respeller = Respeller.fit(texts)
    if start:
        respeller = respeller.joined(start.respeller)
    sides = [
        partial(learn_units, texts, places, settings, start.source if start else None),
        partial(learn_units, [pair.target for pair in train], places, settings, start.target if start else None),
    ]
    (source_units, sources), (target_units, targets) = map_batches(lambda learn: learn(), sides, settings.threads)
    reach, longest = Reach.covering(sources.lengths, targets.lengths), int(sources.lengths.max())
    if start:
        reach = Reach(max(start.reach.ratio, reach.ratio), max(start.reach.extra, reach.extra))
        longest = max(start.longest_source, longest)
    return Preparation(source_units, target_units, reach, longest, reader.columns, respeller), sources, targets


def _split(reader: PairReader, data: list[Any], dev_data: list[Any] | None, parent: Bundle | None) -> Split[Pair]:
    settings = reader.settings
    if settings.dev_target and dev_data is None:
        raise InputError("--dev-target holds the outputs of --dev. Give both.")
    pairs = reader.read(data, settings.target)
    given = None if dev_data is None else reader.read(dev_data, settings.dev_target, "--dev-target")
    return train_and_dev(*as_marked(pairs, given, name_of(data)), attrgetter("source"), _choose, learned_by(parent))


def _choose(pairs: list[Pair], keys: list[Hashable]) -> np.ndarray:
    return choose_dev(keys, groups=[pair.group for pair in pairs], most=MOST_DEV)
