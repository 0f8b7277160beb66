"""Check all that a captioner will learn from, and work out each picture's features once."""

import logging
from collections.abc import Hashable
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock, with_time_estimate
from seqwise.data.batches import Ragged
from seqwise.data.disk_array import DiskArray
from seqwise.data.splits import Split, announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.decoding.beam import SearchOptions
from seqwise.decoding.generator import Generator, LengthLimit
from seqwise.features.image import ImageEncoder, as_sources, regions_of
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.io.sources import identity_of, name_of
from seqwise.metrics.bleu import text_scores
from seqwise.tasks.caption.formats import CaptionExample, read_pictures
from seqwise.tasks.caption.settings import CaptionSettings
from seqwise.training.continuing import learned_by, with_fitting_rate
from seqwise.training.seq2seq.dataset import Seq2SeqDataset, fit_tokenizer
from seqwise.training.trainer import fingerprint

MOST_DEV = 300  # pictures set aside

_USEFUL_PICTURES = 300
_ENCODED_AT_ONCE = 32  # pictures
_CAPTIONED_AT_ONCE = 256
_SPARE_TOKENS = 5  # how much longer a caption may be than any in training

log = logging.getLogger(__name__)


def split_pictures(
    data: list[Any], dev_data: list[Any] | None, settings: CaptionSettings, parent: Bundle | None
) -> Split[CaptionExample]:
    pictures = read_pictures(data, settings)
    given = None if dev_data is None else read_pictures(dev_data, settings)
    split = train_and_dev(*as_marked(pictures, given, name_of(data)), _key, _choose, learned_by(parent))
    captions = sum(len(picture.target) for picture in split.train)
    log.info("Learning %s captions of %s pictures.", f"{captions:,}", f"{len(split.train):,}")
    announce_dev(len(split.dev), "pictures", is_given=dev_data is not None)
    return split


def _key(picture: CaptionExample) -> Hashable:
    return identity_of(picture.input)


def _choose(pictures: list[CaptionExample], keys: list[Hashable]) -> np.ndarray:
    return choose_dev(keys, groups=[picture.group for picture in pictures], most=MOST_DEV)


def prepare(
    split: Split[CaptionExample],
    settings: CaptionSettings,
    parent: Bundle | None,
    encoder: ImageEncoder,
    disk_array: DiskArray,
    clock: Clock,
) -> Seq2SeqDataset:
    train = split.train
    dev = split.dev
    if not parent:
        warn_if_little(len(train), _USEFUL_PICTURES, "pictures")
    texts = [caption for picture in train for caption in picture.target]
    places = [picture.place for picture in train for _ in picture.target]
    start = ReversibleTokenizer.from_dict(parent.preprocessor, parent.weights["subwords"]) if parent else None
    tokenizer, targets = fit_tokenizer(texts, places, settings, start)
    longest = int(targets.lengths.max()) + _SPARE_TOKENS
    if parent:
        longest = max(longest, LengthLimit(*parent.preprocessor["reach"]).extra)
    length_limit = LengthLimit(0, longest)

    images = [picture.input for picture in (*train, *dev)]
    digests = []
    for first in with_time_estimate(
        range(0, len(images), _ENCODED_AT_ONCE), "Looking at the pictures", settings.minutes, clock
    ):
        regions = regions_of(images[first : first + _ENCODED_AT_ONCE], encoder, settings.threads).astype(np.float16)
        disk_array.append(regions.ravel())
        digests.append(fingerprint(regions[:, 0]))
    shape = regions.shape[1:]  # of each picture's features
    size = regions[0].size

    def sources(chosen: np.ndarray, _: object = None) -> Ragged:
        stored = [disk_array.read(index * size, size).reshape(shape) for index in chosen.tolist()]
        return as_sources(np.stack(stored))

    # A few thousand pictures are soon memorised, however many captions they have.
    sized = settings.with_defaults(dropout=0.4).sized_for(len(targets.values), len(tokenizer.vocabulary))
    settings = with_fitting_rate(sized, settings, len(train), split.learned)

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, subwords = tokenizer.to_dict()
        weights = weights | encoder.weights | {"subwords": subwords} | split.learned.arrays()
        bundle = Bundle(
            "caption", settings.to_dict(), facts | {"reach": length_limit}, weights, graphs | encoder.graphs
        )
        if dev:
            generator = Generator(bundle, tokenizer, length_limit, settings.threads)
            rows = np.arange(len(train), len(images))
            outputs = []
            for batch in np.array_split(rows, 1 + len(rows) // _CAPTIONED_AT_ONCE):
                outputs += [output.text for output in generator.generate(sources(batch), SearchOptions())]
            bundle.scores = text_scores(outputs, [picture.target for picture in dev], lower_case=True)
            del bundle.scores["exact_match"]
        return bundle

    return Seq2SeqDataset(
        settings=settings,
        sources=sources,
        source_lengths=np.full(len(train), shape[0]),
        targets=targets,
        target_counts=np.array([len(picture.target) for picture in train]),
        vocabulary=len(tokenizer.vocabulary),
        fingerprint=fingerprint(*digests, *targets, str([picture.target for picture in dev])),
        dev_size=len(dev),
        finish=finish,
        inherited=parent.weights if parent else {},
        chosen_by="bleu",
    )
