"""Choose a language model's units and vocabulary, and set up what it learns from."""

import logging
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.sources import name_of
from seqwise.data.spill import Spill
from seqwise.data.splits import announce_dev, warn_if_little
from seqwise.data.units import Unit, Units, is_tokenized
from seqwise.data.vocabulary import UNKNOWN
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, Graph
from seqwise.runtime.language import tempered
from seqwise.tasks.lm.passes import setting_aside, survey, write_tokens
from seqwise.tasks.lm.reading import Corpus
from seqwise.tasks.lm.scoring import Preparation, Scorer
from seqwise.tasks.lm.settings import LmSettings
from seqwise.training.language import LanguageCourse, Tokens
from seqwise.training.learner import fingerprint

LONGEST_PIECE = 10_000  # characters; training breaks longer ones
UNKNOWN_WORD = "<unk>"  # what tokenised corpora call the words that their makers left out

_TEMPERING_TOKENS = 4000

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: LmSettings, parent: Bundle | None, spill: Spill
) -> LanguageCourse:
    start = Preparation.restored(parent) if parent else None
    corpus = Corpus(data, settings.encoding, settings.text_column, settings.running_text, LONGEST_PIECE)
    sample, characters = survey(corpus, name_of(data))
    units = start.units if start else _units(sample, characters, settings)
    if start and units.tokenized and not is_tokenized(sample):
        log.warning("The --from model splits words at spaces only, so put spaces around this text's punctuation.")
    dev = corpus.lines("dev") if dev_data is None else replace(corpus, data=dev_data).lines("dev", "train")
    if dev_data is not None and not dev:
        raise InputError(f"{name_of(dev_data)}: there is no text here. Give some, or leave out --dev.")
    counts, digest = write_tokens(corpus.chunks() if dev else setting_aside(corpus, characters, dev), units, spill)
    if len(spill) < 2:
        raise InputError(f"{name_of(data)}: a corpus is read twice, so it cannot come from a pipe. Save it to a file.")

    units = _with_vocabulary(units, counts, settings.vocabulary or 50_000)
    rows = np.append(UNKNOWN, units.vocabulary.lookup(counts))
    row_counts = np.bincount(rows, [len(spill) - counts.total(), *counts.values()], len(units.vocabulary))
    settings = replace(settings, unit=units.unit).sized_for(len(spill), len(row_counts))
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
        bundle = Bundle("lm", settings.saved(), facts, weights | arrays, graphs)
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
        fingerprint(digest, str(dev), str(units.vocabulary.entries)),
        dev_size,
        finish,
        parent.weights if parent else {},
        settings.running_text,
    )


def _units(sample: list[str], characters: int, settings: LmSettings) -> Units:
    lines = list(filter(str.strip, sample))
    words = sum(len(line.split()) for line in lines)
    has_words = words > 3 * len(lines) and sum(map(len, lines)) < 12 * words
    unit: Unit = (
        "char" if not has_words else "word" if is_tokenized(lines) else "subword" if characters > 300_000 else "char"
    )
    size = settings.vocabulary or int(np.clip(2 * characters**0.5, 200, 8000))
    return Units.learned(settings.unit or unit, sample, size, settings.threads)


def _with_vocabulary(units: Units, counts: Counter[str], most: int) -> Units:
    """Words seen only once stand in for those never seen, unless the corpus marks such words itself or is tiny."""
    wanted, least = counts.copy(), 1
    if units.unit == "word":
        is_marked = units.tokenized and wanted.pop(UNKNOWN_WORD, 0) > 0
        least = 1 if is_marked or counts.total() < 20_000 else 2
    return units.knowing(wanted, least, most)
