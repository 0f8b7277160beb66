"""Choose a language model's tokenizer and vocabulary, and write its corpus to disk as tokens."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress, count, repeat
from typing import Any, NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.data.batches import Ragged
from seqwise.data.disk_array import DiskArray
from seqwise.data.learned import hashes_of
from seqwise.data.splits import (
    announce_dev,
    warn_if_little,
)
from seqwise.decoding.language_model import tempered
from seqwise.errors import InputError
from seqwise.features.text.rare_tokens import LineSpread
from seqwise.features.text.reversible_tokenizer import END_TOKEN, UNKNOWN_WORD, ReversibleTokenizer, Unit, is_tokenized
from seqwise.features.text.vectors import initial_embeddings
from seqwise.features.text.vocabulary import END, UNKNOWN, Vocabulary
from seqwise.io.sources import name_of
from seqwise.io.tables.table import column_to_read
from seqwise.tasks.lm.formats import Corpus
from seqwise.tasks.lm.predictor import Preprocessor, Scorer
from seqwise.tasks.lm.settings import LmSettings
from seqwise.tasks.lm.splits import given_dev_lines, training_chunks, unlearned_lines
from seqwise.training.continuing import learned_by, with_fitting_rate
from seqwise.training.language.dataset import LanguageDataset, Tokens
from seqwise.training.trainer import fingerprint

_SAMPLE = 3_000_000  # characters that choose the units
_MOST_DISTINCT = 2_000_000  # Tokens that first occur after this many others are rare enough to be unknown.

LONGEST_PIECE = 10_000  # characters; training breaks longer ones

_TEMPERING_TOKENS = 4000

log = logging.getLogger(__name__)


class Written(NamedTuple):
    counts: Counter[str]
    line_hashes: np.ndarray
    digest: str


def survey(corpus: Corpus, name: str) -> tuple[list[str], int]:
    """Lines from all over the corpus, and how many characters it has."""
    sample: list[str] = []
    characters = 0
    size = 0
    stride = 1
    has_text = False
    for chunk in corpus.chunks():
        characters = characters + sum(map(len, chunk)) + len(chunk)
        has_text = has_text or any(chunk)
        sample += chunk[::stride]
        if (size := size + sum(map(len, chunk[::stride]))) > 2 * _SAMPLE:
            sample = sample[::2]
            stride = 2 * stride
            size = sum(map(len, sample))
    if not has_text:
        raise InputError(f"{name}: the corpus is empty. Give some text to learn from.")
    return sample, characters


def write_tokens(chunks: Iterator[list[str]], tokenizer: ReversibleTokenizer, disk_array: DiskArray) -> Written:
    """Store each token as its place among the counts, from 1."""
    line_hashes = [hashes_of([])]
    numbers = {END_TOKEN: END}
    totals = np.zeros(2, np.int64)
    digest = hashlib.sha256()
    for lines in chunks:
        split = tokenizer.split(lines)
        tokens = list(chain.from_iterable(split))
        if len(numbers) < _MOST_DISTINCT:
            new = [token for token in dict.fromkeys(tokens) if token not in numbers]
            numbers.update(zip(new, count(len(numbers) + 1)))
        stored = np.fromiter(map(numbers.get, tokens, repeat(UNKNOWN)), np.int32, len(tokens))
        stored = np.insert(stored, np.cumsum(list(map(len, split)), dtype=int), END)
        totals = np.pad(totals, (0, len(numbers) + 1 - len(totals))) + np.bincount(stored, minlength=len(numbers) + 1)
        disk_array.append(stored)
        digest.update(stored.data)
        line_hashes.append(hashes_of(lines))
    counts = Counter(dict(zip(numbers, totals[1:].tolist(), strict=True)))
    return Written(counts, np.concatenate(line_hashes), digest.hexdigest())


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: LmSettings, parent: Bundle | None, disk_array: DiskArray
) -> LanguageDataset:
    start = Preprocessor.from_dict(parent) if parent else None
    corpus = Corpus(
        data, settings.encoding, settings.text_column, settings.group_column, settings.running_text, LONGEST_PIECE
    )
    # A cell is one record, so a word that several of its lines have is still private to it.
    records = replace(corpus, joins_cells=True)
    sample, characters = survey(records, name_of(data))
    tokenizer = start.tokenizer if start else _tokenizer(sample, characters, settings)
    learned = learned_by(parent)
    if dev_data is None:
        dev = corpus.lines("dev")
    else:  # It is not split any further, so it need not have the column of groups.
        dev = given_dev_lines(replace(corpus, data=dev_data, group_column=column_to_read(None, settings.group_column)))
    is_marked = bool(dev)
    chunks = corpus.chunks() if is_marked else training_chunks(corpus, characters, dev, learned)
    written = write_tokens(chunks, tokenizer, disk_array)
    if is_marked:
        dev = unlearned_lines(dev, written.line_hashes, learned)
    learned = learned.adding(written.line_hashes)
    counts = written.counts
    if len(disk_array) < 2:
        raise InputError(f"{name_of(data)}: a corpus is read twice, so it cannot come from a pipe. Save it to a file.")

    tokenizer = _with_vocabulary(tokenizer, counts, records, settings.vocabulary or 50_000)
    rows = np.append(UNKNOWN, tokenizer.vocabulary.lookup(counts))
    row_counts = np.bincount(rows, [len(disk_array) - counts.total(), *counts.values()], len(tokenizer.vocabulary))
    sized = replace(settings, unit=tokenizer.unit).sized_for(len(disk_array), len(row_counts))
    settings = with_fitting_rate(sized, settings, len(written.line_hashes), learned)
    preprocessor = Preprocessor(tokenizer, len(disk_array) + (start.corpus_size if start else 0))
    how = "as running text" if settings.running_text else "a line at a time"
    log.info(
        "Learning %s tokens of the unit `%s`, %s of them distinct, %s.",
        f"{len(disk_array):,}",
        tokenizer.unit,
        f"{len(row_counts):,}",
        how,
    )
    announce_dev(len(dev), "lines", is_given=dev_data is not None)
    if not parent:
        warn_if_little(len(disk_array), 20_000, "tokens")

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, arrays = preprocessor.to_dict()
        bundle = Bundle("lm", settings.to_dict(), facts, weights | arrays | learned.arrays(), graphs)
        if dev:
            ids, lengths = tokenizer.encode(tokenizer.split(dev[: 1 + len(dev) * _TEMPERING_TOKENS // (dev_size + 1)]))
            bundle = tempered(
                bundle, Ragged(ids, lengths.sum(keepdims=True) if settings.running_text else lengths), settings.threads
            )
            scores = Scorer(bundle, preprocessor, settings.threads).score(dev).totals()
            bundle.scores = {name: scores[name] for name in ("perplexity", "bits_per_character")}
        return bundle

    inherited = parent.weights if parent else {}
    if settings.vectors:
        assert settings.dim is not None
        (table,) = initial_embeddings(settings.vectors, [tokenizer.whole_words()], settings.dim, settings.seed)
        inherited = {"tokens.weight": table}
    dev_size = round(sum(map(len, dev)) * len(disk_array) / characters)
    return LanguageDataset(
        settings,
        Tokens(disk_array, rows),
        row_counts,
        fingerprint(written.digest, str(dev), str(tokenizer.vocabulary.entries)),
        dev_size,
        finish,
        inherited,
        settings.running_text,
    )


def _tokenizer(sample: list[str], characters: int, settings: LmSettings) -> ReversibleTokenizer:
    lines = list(filter(str.strip, sample))
    words = sum(len(line.split()) for line in lines)
    has_words = words > 3 * len(lines) and sum(map(len, lines)) < 12 * words
    unit: Unit = (
        "char"
        if not has_words
        else "word"
        if is_tokenized(lines)
        else "subword"
        if characters > 300_000 or settings.vectors
        else "char"
    )
    size = settings.vocabulary or int(np.clip(2 * characters**0.5, 200, 8000))
    return ReversibleTokenizer.learned(settings.unit or unit, sample, size, settings.threads)


def _shared_words(tokenizer: ReversibleTokenizer, records: Corpus, counts: Counter[str]) -> list[str]:
    """Return the counted words that are in more than one record."""
    known = replace(tokenizer, vocabulary=Vocabulary([END_TOKEN, *(word for word in counts if word != END_TOKEN)]))
    spread = LineSpread()
    for lines in records.chunks():
        ids = known.encode(tokenizer.split(lines)).values
        spread.add(ids, ids == END)
    return list(compress(known.vocabulary.entries, spread.is_shared()[1:]))


def _with_vocabulary(
    tokenizer: ReversibleTokenizer, counts: Counter[str], records: Corpus, most: int
) -> ReversibleTokenizer:
    """Words that only one record has stand in for those never seen, unless the corpus marks such words itself."""
    wanted = counts.copy()
    if tokenizer.unit == "word":
        is_marked = tokenizer.tokenized and wanted.pop(UNKNOWN_WORD, 0) > 0
        if not is_marked:
            wanted = Counter({word: wanted[word] for word in _shared_words(tokenizer, records, counts)})
    return tokenizer.knowing(wanted, most)
