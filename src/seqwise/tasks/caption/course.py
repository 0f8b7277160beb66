"""Check all that a captioner will learn from, and work out each picture's features once."""

import logging
import zlib
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.sources import is_path, name_of
from seqwise.data.spill import Spill
from seqwise.data.splits import announce_dev, choose_dev
from seqwise.data.units import Units
from seqwise.decoding.course import DecoderCourse, learn_units
from seqwise.decoding.scores import text_scores
from seqwise.decoding.writer import Reach, Writer
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, Graph
from seqwise.runtime.vision import ImageEncoder
from seqwise.search.beam import Search
from seqwise.tasks.caption.reading import Picture, read_pictures
from seqwise.tasks.caption.regions import as_sources, regions_of
from seqwise.tasks.caption.settings import CaptionSettings
from seqwise.training.budget import Clock, preparing
from seqwise.training.learner import fingerprint

MOST_DEV = 300  # pictures set aside

_CHUNK = 32  # pictures

log = logging.getLogger(__name__)


def split_pictures(
    data: list[Any], dev_data: list[Any] | None, settings: CaptionSettings
) -> tuple[list[Picture], list[Picture]]:
    pictures = read_pictures(data, settings)
    train, dev = ([picture for picture in pictures if picture.split == split] for split in ("train", "dev"))
    if not train:
        raise InputError(f"{name_of(data)}: every picture is marked `dev` or `test`. Mark some as `train`.")
    if dev_data is not None:
        given = read_pictures(dev_data, settings)
        dev = [picture for picture in given if picture.split == "dev"] or given
    elif not dev:
        contents = [zlib.crc32(Path(p.image).read_bytes()) if is_path(p.image) else id(p.image) for p in train]
        in_dev = choose_dev(contents, [0] * len(train), [picture.group for picture in train], most=MOST_DEV)
        train, dev = list(compress(train, ~in_dev)), list(compress(train, in_dev))
    log.info(
        "Learning %s captions of %s pictures.",
        f"{sum(len(picture.captions) for picture in train):,}",
        f"{len(train):,}",
    )
    announce_dev(len(dev), "pictures", is_given=dev_data is not None)
    return train, dev


def prepare(
    train: list[Picture],
    dev: list[Picture],
    settings: CaptionSettings,
    parent: Bundle | None,
    encoder: ImageEncoder,
    spill: Spill,
    clock: Clock,
) -> DecoderCourse:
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
    settings = settings.with_defaults(dropout=0.4).sized_for(len(targets.values), len(units.vocabulary))

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, subwords = units.saved()
        weights = weights | encoder.weights | {"subwords": subwords}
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

    course = DecoderCourse(
        settings,
        sources,
        np.full(len(train), shape[0]),
        targets,
        np.array([len(picture.captions) for picture in train]),
        len(units.vocabulary),
        fingerprint(*digests, *targets, str([picture.captions for picture in dev])),
        len(dev),
        finish,
        parent.weights if parent else {},
    )
    return replace(course, chosen_by="bleu")
