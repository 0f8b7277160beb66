"""Check all that a captioner will learn from, and work out each picture's features once."""

import logging
from collections.abc import Hashable
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.sources import identity_of, name_of
from seqwise.data.spill import Spill
from seqwise.data.splits import Split, announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.data.units import Units
from seqwise.decoding.course import DecoderCourse, learn_units
from seqwise.decoding.scores import text_scores
from seqwise.decoding.writer import Reach, Writer
from seqwise.runtime.bundle import Bundle, Graph, learned_by
from seqwise.runtime.vision import ImageEncoder
from seqwise.search.beam import Search
from seqwise.tasks.caption.reading import Picture, read_pictures
from seqwise.tasks.caption.regions import as_sources, regions_of
from seqwise.tasks.caption.settings import CaptionSettings
from seqwise.training.budget import Clock, preparing
from seqwise.training.continuing import with_fitting_rate
from seqwise.training.learner import fingerprint

MOST_DEV = 300  # pictures set aside

_CHUNK = 32  # pictures

log = logging.getLogger(__name__)


def split_pictures(
    data: list[Any], dev_data: list[Any] | None, settings: CaptionSettings, parent: Bundle | None
) -> Split[Picture]:
    pictures, given = read_pictures(data, settings), None if dev_data is None else read_pictures(dev_data, settings)
    split = train_and_dev(*as_marked(pictures, given, name_of(data)), _key, _choose, learned_by(parent))
    train, dev = split.train, split.dev
    log.info(
        "Learning %s captions of %s pictures.",
        f"{sum(len(picture.captions) for picture in train):,}",
        f"{len(train):,}",
    )
    announce_dev(len(dev), "pictures", is_given=dev_data is not None)
    return split


def _key(picture: Picture) -> Hashable:
    return identity_of(picture.image)


def _choose(pictures: list[Picture], keys: list[Hashable]) -> np.ndarray:
    return choose_dev(keys, groups=[picture.group for picture in pictures], most=MOST_DEV)


def prepare(
    split: Split[Picture],
    settings: CaptionSettings,
    parent: Bundle | None,
    encoder: ImageEncoder,
    spill: Spill,
    clock: Clock,
) -> DecoderCourse:
    train, dev = split.train, split.dev
    if not parent:
        warn_if_little(len(train), 300, "pictures")
    texts, places = zip(*((caption, picture.place) for picture in train for caption in picture.captions), strict=True)
    start = Units.restored(parent.preparation, parent.weights["subwords"]) if parent else None
    units, targets = learn_units(texts, places, settings, start)
    reach = Reach(0, max(int(targets.lengths.max()) + 5, parent.preparation["reach"][1] if parent else 0))
    images, digests = [picture.image for picture in (*train, *dev)], []
    for first in preparing(range(0, len(images), _CHUNK), "Looking at the pictures", settings.minutes, clock):
        regions = regions_of(images[first : first + _CHUNK], encoder, settings.threads).astype(np.float16)
        spill.append(regions.ravel())
        digests.append(fingerprint(regions[:, 0]))
    shape, size = regions.shape[1:], regions[0].size

    def sources(chosen: np.ndarray, _: object = None) -> Ragged:
        return as_sources(np.stack([spill.read(index * size, size).reshape(shape) for index in chosen.tolist()]))

    # A few thousand pictures are soon memorised, however many captions they have.
    sized = settings.with_defaults(dropout=0.4).sized_for(len(targets.values), len(units.vocabulary))
    settings = with_fitting_rate(sized, settings, len(train), split.learned)

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, subwords = units.saved()
        weights = weights | encoder.weights | {"subwords": subwords} | split.learned.arrays()
        bundle = Bundle("caption", settings.saved(), facts | {"reach": reach}, weights, graphs | encoder.graphs)
        if dev:
            writer, rows = Writer(bundle, units, reach, settings.threads), np.arange(len(train), len(images))
            outputs = [
                o.text
                for part in np.array_split(rows, 1 + len(rows) // 256)
                for o in writer.write(sources(part), Search())
            ]
            bundle.scores = text_scores(outputs, [picture.captions for picture in dev], lower_case=True)
            del bundle.scores["exact_match"]
        return bundle

    return DecoderCourse(
        settings=settings,
        sources=sources,
        source_lengths=np.full(len(train), shape[0]),
        targets=targets,
        target_counts=np.array([len(picture.captions) for picture in train]),
        vocabulary=len(units.vocabulary),
        fingerprint=fingerprint(*digests, *targets, str([picture.captions for picture in dev])),
        dev_size=len(dev),
        finish=finish,
        inherited=parent.weights if parent else {},
        chosen_by="bleu",
    )
