"""Read a corpus twice: once to choose its units, and once to write its tokens to disk."""

import hashlib
import logging
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, count, repeat
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.sources import name_of
from seqwise.data.spill import Spill
from seqwise.data.splits import DEV_SHARE, LEAST_DEV, announce_dev
from seqwise.data.units import END_TOKEN, Unit, Units, is_tokenized
from seqwise.data.vocabulary import END, UNKNOWN
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, Graph
from seqwise.runtime.language import tempered
from seqwise.tasks.lm.reading import lines_in
from seqwise.tasks.lm.scoring import Preparation, Scorer
from seqwise.tasks.lm.settings import LmSettings
from seqwise.training.language import LanguageCourse, Tokens
from seqwise.training.learner import fingerprint

LONGEST_LINE = 10_000  # characters; training breaks longer ones
UNKNOWN_WORD = "<unk>"  # what tokenised corpora call the words that their makers left out

_SAMPLE = 3_000_000  # characters that choose the units
_DEV_CHARACTERS = 50_000
_LEAST_DEV_CHARACTERS = 1000
_TEMPERING_TOKENS = 4000
_MOST_DISTINCT = 2_000_000  # Tokens that first occur after this many others are rare enough to be unknown.

Lines = Callable[[], Iterator[list[str]]]

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: LmSettings, parent: Bundle | None, spill: Spill
) -> LanguageCourse:
    if parent:
        is_running = settings.running_text or parent.settings["running_text"]
        settings = replace(settings.continuing(parent.settings), running_text=is_running)

    def reader(sources: list[Any]) -> Lines:
        found = lambda: lines_in(sources, settings.encoding, settings.text_column, LONGEST_LINE)  # noqa: E731
        return found if settings.running_text else lambda: (list(filter(str.strip, lines)) for lines in found())

    sample, characters = _survey(reader(data), name_of(data))
    units = Preparation.restored(parent).units if parent else _units(sample, characters, settings)
    dev = [] if dev_data is None else list(chain.from_iterable(reader(dev_data)()))
    if dev_data is not None and not any(map(str.strip, dev)):
        raise InputError(f"{name_of(dev_data)}: there is no text here. Give some, or leave out --dev.")
    train = reader(data)() if dev else _setting_aside(reader(data), characters, settings.running_text, dev)
    counts, digest = _write(train, units, spill)
    if len(spill) < 2:
        raise InputError(f"{name_of(data)}: a corpus is read twice, so it cannot come from a pipe. Save it to a file.")

    units = _with_vocabulary(units, counts, settings.vocabulary or 50_000)
    rows = np.append(UNKNOWN, units.vocabulary.lookup(counts))
    row_counts = np.bincount(rows, [len(spill) - counts.total(), *counts.values()], len(units.vocabulary))
    settings = replace(settings, unit=units.unit).sized_for(len(spill), len(row_counts))
    preparation = Preparation(units, len(spill))
    how = "as running text" if settings.running_text else "a line at a time"
    log.info(
        "Learning %s tokens of the unit `%s`, %s of them distinct, %s.",
        f"{len(spill):,}",
        units.unit,
        f"{len(row_counts):,}",
        how,
    )
    announce_dev(len(dev), "lines", is_given=dev_data is not None)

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


def _survey(lines: Lines, name: str) -> tuple[list[str], int]:
    """Lines from all over the corpus, and how many characters it has."""
    sample: list[str] = []
    characters, size, stride, has_text = 0, 0, 1, False
    for chunk in lines():
        characters, has_text = characters + sum(map(len, chunk)) + len(chunk), has_text or any(map(str.strip, chunk))
        sample += chunk[::stride]
        if (size := size + sum(map(len, chunk[::stride]))) > 2 * _SAMPLE:
            sample, stride = sample[::2], 2 * stride
            size = sum(map(len, sample))
    if not has_text:
        raise InputError(f"{name}: the corpus is empty. Give some text to learn from.")
    return sample, characters


def _units(sample: list[str], characters: int, settings: LmSettings) -> Units:
    lines = list(filter(str.strip, sample))
    words = sum(len(line.split()) for line in lines)
    has_words = words > 3 * len(lines) and sum(map(len, lines)) < 12 * words
    unit: Unit = (
        "char" if not has_words else "word" if is_tokenized(lines) else "subword" if characters > 300_000 else "char"
    )
    size = settings.vocabulary or int(np.clip(2 * characters**0.5, 200, 8000))
    return Units.learned(settings.unit or unit, sample, size, settings.threads)


def _setting_aside(lines: Lines, characters: int, is_running: bool, dev: list[str]) -> Iterator[list[str]]:
    """The training lines. The others are added to `dev`: running text's end, or else lines chosen by their hash."""
    share, read = min(DEV_SHARE, _DEV_CHARACTERS / characters), 0
    for chunk in lines():
        ends = read + np.cumsum([len(line) + 1 for line in chunk], dtype=int)
        read = ends.max(initial=read)
        if is_running:
            in_dev = [
                end - len(line) > (1 - share) * characters for line, end in zip(chunk, ends.tolist(), strict=True)
            ]
        else:
            in_dev = [zlib.crc32(line.strip().encode(errors="replace")) < share * 2**32 for line in chunk]
        dev += [line for line, is_dev in zip(chunk, in_dev, strict=True) if is_dev]
        yield [line for line, is_dev in zip(chunk, in_dev, strict=True) if not is_dev]
    size = sum(map(len, dev))
    is_varied = len(set(dev)) >= LEAST_DEV or sum(map(len, set(dev))) > 5 * _LEAST_DEV_CHARACTERS
    if size < _LEAST_DEV_CHARACTERS or not is_varied or size > characters / 2:
        yield dev.copy()
        dev.clear()


def _write(chunks: Iterator[list[str]], units: Units, spill: Spill) -> tuple[Counter[str], str]:
    """Store each token as its place among the counts, from 1. Returns those counts, and a digest of the corpus."""
    numbers, totals, digest = {END_TOKEN: END}, np.zeros(2, np.int64), hashlib.sha256()
    for lines in chunks:
        split = units.split(lines)
        tokens = list(chain.from_iterable(split))
        if len(numbers) < _MOST_DISTINCT:
            new = [token for token in dict.fromkeys(tokens) if token not in numbers]
            numbers.update(zip(new, count(len(numbers) + 1)))
        stored = np.fromiter(map(numbers.get, tokens, repeat(UNKNOWN)), np.int32, len(tokens))
        stored = np.insert(stored, np.cumsum(list(map(len, split)), dtype=int), END)
        totals = np.pad(totals, (0, len(numbers) + 1 - len(totals))) + np.bincount(stored, minlength=len(numbers) + 1)
        spill.append(stored)
        digest.update(stored.data)
    return Counter(dict(zip(numbers, totals[1:].tolist(), strict=True))), digest.hexdigest()


def _with_vocabulary(units: Units, counts: Counter[str], most: int) -> Units:
    """Words seen only once stand in for those never seen, unless the corpus marks such words itself or is tiny."""
    wanted, least = counts.copy(), 1
    if units.unit == "word":
        is_marked = units.tokenized and wanted.pop(UNKNOWN_WORD, 0) > 0
        least = 1 if is_marked or counts.total() < 20_000 else 2
    return units.knowing(wanted, least, most)
