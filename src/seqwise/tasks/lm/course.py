"""Choose a language model's units and vocabulary, and set up what it learns from."""

import logging
from collections import Counter
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.learned import Learned, hashes_of
from seqwise.data.sources import name_of
from seqwise.data.spill import Spill
from seqwise.data.splits import SAME_AS_TRAIN, announce_dev, dev_part, unlearned, warn_if_little
from seqwise.data.units import UNKNOWN_WORD, Unit, Units, is_tokenized
from seqwise.data.vocabulary import UNKNOWN
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, Graph, learned_by
from seqwise.runtime.language import tempered
from seqwise.tasks.lm.passes import Written, setting_aside, survey, write_tokens
from seqwise.tasks.lm.reading import Corpus
from seqwise.tasks.lm.scoring import Preparation, Scorer
from seqwise.tasks.lm.settings import LmSettings
from seqwise.training.continuing import with_fitting_rate
from seqwise.training.language import LanguageCourse, Tokens
from seqwise.training.learner import fingerprint

LONGEST_PIECE = 10_000  # characters; training breaks longer ones

_TEMPERING_TOKENS = 4000
_TELLING = 20  # characters. Shorter lines, such as headings, recur in text that is new.

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: LmSettings, parent: Bundle | None, spill: Spill
) -> LanguageCourse:
    start = Preparation.restored(parent) if parent else None
    corpus = Corpus(data, settings.encoding, settings.text_column, settings.running_text, LONGEST_PIECE)
    sample, characters = survey(corpus, name_of(data))
    units = start.units if start else _units(sample, characters, settings)
    learned = learned_by(parent)
    dev = corpus.lines("dev") if dev_data is None else _given_dev(replace(corpus, data=dev_data))
    is_marked = bool(dev)
    chunks = corpus.chunks() if is_marked else setting_aside(corpus, characters, dev, learned)
    written = write_tokens(chunks, units, spill)
    if is_marked:
        dev = _unlearned(dev, written, learned)
    learned = learned.adding(written.line_hashes)
    counts = written.counts
    if len(spill) < 2:
        raise InputError(f"{name_of(data)}: a corpus is read twice, so it cannot come from a pipe. Save it to a file.")

    units = _with_vocabulary(units, written, settings.vocabulary or 50_000)
    rows = np.append(UNKNOWN, units.vocabulary.lookup(counts))
    row_counts = np.bincount(rows, [len(spill) - counts.total(), *counts.values()], len(units.vocabulary))
    sized = replace(settings, unit=units.unit).sized_for(len(spill), len(row_counts))
    settings = with_fitting_rate(sized, settings, len(written.line_hashes), learned)
    preparation = Preparation(units, len(spill) + (start.corpus_size if start else 0))
    how = "as running text" if settings.running_text else "a line at a time"
    log.info(
        "Learning %s tokens of the unit `%s`, %s of them distinct, %s.",
        f"{len(spill):,}",
        units.unit,
        f"{len(row_counts):,}",
        how,
    )
    announce_dev(len(dev), "lines", is_given=dev_data is not None)
    if not parent:
        warn_if_little(len(spill), 20_000, "tokens")

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, arrays = preparation.saved()
        bundle = Bundle("lm", settings.saved(), facts, weights | arrays | learned.arrays(), graphs)
        if dev:
            ids, lengths = units.encode(units.split(dev[: 1 + len(dev) * _TEMPERING_TOKENS // (dev_size + 1)]))
            bundle = tempered(
                bundle, Ragged(ids, lengths.sum(keepdims=True) if settings.running_text else lengths), settings.threads
            )
            scores = Scorer(bundle, preparation, settings.threads).score(dev).totals()
            bundle.scores = {name: scores[name] for name in ("perplexity", "bits_per_character")}
        return bundle

    dev_size = round(sum(map(len, dev)) * len(spill) / characters)
    return LanguageCourse(
        settings,
        Tokens(spill, rows),
        row_counts,
        fingerprint(written.digest, str(dev), str(units.vocabulary.entries)),
        dev_size,
        finish,
        parent.weights if parent else {},
        settings.running_text,
    )


def _given_dev(given: Corpus) -> list[str]:
    splits = {split for split in ("train", "dev", "test") if any(map(any, given.chunks(split)))}
    if not splits:
        raise InputError(f"{name_of(given.data)}: there is no text here. Give some, or leave out --dev.")
    return given.lines(dev_part(splits))


def _unlearned(dev: list[str], train: Written, learned: Learned) -> list[str]:
    hashes = hashes_of(dev)
    if np.array_equal(hashes, train.line_hashes):
        raise InputError(SAME_AS_TRAIN)
    is_kept = np.ones(len(dev), bool)
    is_telling = np.array([len(line) >= _TELLING for line in dev])
    is_telling |= not is_telling.any()
    is_kept[is_telling] = unlearned(hashes[is_telling], learned)
    return list(compress(dev, is_kept)) if is_kept[is_telling].any() else []


def _units(sample: list[str], characters: int, settings: LmSettings) -> Units:
    lines = list(filter(str.strip, sample))
    words = sum(len(line.split()) for line in lines)
    has_words = words > 3 * len(lines) and sum(map(len, lines)) < 12 * words
    unit: Unit = (
        "char" if not has_words else "word" if is_tokenized(lines) else "subword" if characters > 300_000 else "char"
    )
    size = settings.vocabulary or int(np.clip(2 * characters**0.5, 200, 8000))
    return Units.learned(settings.unit or unit, sample, size, settings.threads)


def _with_vocabulary(units: Units, written: Written, most: int) -> Units:
    """Words that only one line has stand in for those never seen, unless the corpus marks such words itself."""
    wanted = written.counts.copy()
    if units.unit == "word":
        is_marked = units.tokenized and wanted.pop(UNKNOWN_WORD, 0) > 0
        if not is_marked:
            wanted = Counter({word: wanted[word] for word in written.shared})
    return units.knowing(wanted, most)
