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
from seqwise.decoding.language_model import temperature_scaled
from seqwise.errors import InputError
from seqwise.features.text.rare_tokens import TokenPositions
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

LONGEST_PIECE = 10_000  # characters; training breaks longer lines

_SAMPLE = 3_000_000  # characters that choose the units
_MOST_DISTINCT = 2_000_000  # Tokens that first occur after this many others are rare enough to be unknown.
_TEMPERING_TOKENS = 4000
_USEFUL_TOKENS = 20_000

# The default unit and vocabulary
_LEAST_WORDS_PER_LINE = 3
_MOST_CHARACTERS_PER_WORD = 12
_LEAST_FOR_SUBWORDS = 300_000  # characters
_SUBWORDS = (200, 8000)  # at least and at most
_MOST_WORDS = 50_000

log = logging.getLogger(__name__)


class WrittenTokens(NamedTuple):
    """What was found while a corpus's tokens were written to disk."""

    counts: Counter[str]
    line_hashes: np.ndarray
    digest: str


def sample_lines(corpus: Corpus, name: str) -> tuple[list[str], int]:
    """Return lines from all over the corpus, and how many characters it has."""
    sample: list[str] = []
    sample_size = 0
    stride = 1
    characters = 0
    has_text = False
    for chunk in corpus.chunks():
        characters += sum(map(len, chunk)) + len(chunk)  # with the line ends
        has_text = has_text or any(chunk)
        taken = chunk[::stride]
        sample += taken
        sample_size += sum(map(len, taken))
        if sample_size > 2 * _SAMPLE:
            stride *= 2
            sample = sample[::2]
            sample_size = sum(map(len, sample))
    if not has_text:
        raise InputError(f"{name}: the corpus is empty. Give some text to learn from.")
    return sample, characters


def write_tokens(chunks: Iterator[list[str]], tokenizer: ReversibleTokenizer, disk_array: DiskArray) -> WrittenTokens:
    """Store each token as its place among the counts, from 1, since the vocabulary is not yet chosen."""
    line_hashes = [hashes_of([])]
    ids_of = {END_TOKEN: END}
    totals = np.zeros(0, np.int64)
    digest = hashlib.sha256()
    for lines in chunks:
        token_lists = tokenizer.split(lines)
        tokens = list(chain.from_iterable(token_lists))
        if len(ids_of) < _MOST_DISTINCT:
            new = [token for token in dict.fromkeys(tokens) if token not in ids_of]
            ids_of.update(zip(new, count(len(ids_of) + 1)))
        ids = np.fromiter(map(ids_of.get, tokens, repeat(UNKNOWN)), np.int32, len(tokens))
        line_ends = np.cumsum(list(map(len, token_lists)), dtype=int)
        ids = np.insert(ids, line_ends, END)
        size = len(ids_of) + 1
        totals = np.pad(totals, (0, size - len(totals))) + np.bincount(ids, minlength=size)
        disk_array.append(ids)
        digest.update(ids.data)
        line_hashes.append(hashes_of(lines))
    counts = Counter(dict(zip(ids_of, totals[1:].tolist(), strict=True)))
    return WrittenTokens(counts, np.concatenate(line_hashes), digest.hexdigest())


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: LmSettings, parent: Bundle | None, disk_array: DiskArray
) -> LanguageDataset:
    start = Preprocessor.from_bundle(parent) if parent else None
    corpus = Corpus(
        data, settings.encoding, settings.text_column, settings.group_column, settings.running_text, LONGEST_PIECE
    )
    # A cell is one record, so a word that several of its lines have is still private to it.
    records = replace(corpus, joins_cells=True)
    sample, characters = sample_lines(records, name_of(data))
    tokenizer = start.tokenizer if start else _fit_tokenizer(sample, characters, settings)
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

    tokenizer = _with_vocabulary(tokenizer, counts, records, settings.vocabulary or _MOST_WORDS)
    rows = np.append(UNKNOWN, tokenizer.vocabulary.lookup(counts))  # each stored id's row in the vocabulary
    uncounted = len(disk_array) - counts.total()
    row_counts = np.bincount(rows, weights=[uncounted, *counts.values()], minlength=len(tokenizer.vocabulary))
    sized = replace(settings, unit=tokenizer.unit).sized_for(len(disk_array), len(row_counts))
    settings = with_fitting_rate(sized, settings, len(written.line_hashes), learned)
    earlier_tokens = start.corpus_size if start else 0
    preprocessor = Preprocessor(tokenizer, earlier_tokens + len(disk_array))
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
        warn_if_little(len(disk_array), _USEFUL_TOKENS, "tokens")

    dev_size = round(sum(map(len, dev)) * len(disk_array) / characters)  # in tokens, roughly

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, arrays = preprocessor.to_dict()
        bundle = Bundle("lm", settings.to_dict(), facts, weights | arrays | learned.arrays(), graphs)
        if dev:
            lines = 1 + len(dev) * _TEMPERING_TOKENS // (dev_size + 1)
            bundle = _calibrated(bundle, tokenizer, dev[:lines], settings)
            scores = Scorer(bundle, preprocessor, settings.threads).score(dev).totals()
            bundle.scores = {name: scores[name] for name in ("perplexity", "bits_per_character")}
        return bundle

    inherited = parent.weights if parent else {}
    if settings.vectors:
        assert settings.dim is not None
        (table,) = initial_embeddings(settings.vectors, [tokenizer.whole_words()], settings.dim, settings.seed)
        inherited = {"tokens.weight": table}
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


def _fit_tokenizer(sample: list[str], characters: int, settings: LmSettings) -> ReversibleTokenizer:
    unit = settings.unit or _default_unit(sample, characters, settings)
    size = settings.vocabulary or int(np.clip(2 * characters**0.5, *_SUBWORDS))
    return ReversibleTokenizer.fit(unit, sample, size, settings.threads)


def _default_unit(sample: list[str], characters: int, settings: LmSettings) -> Unit:
    lines = list(filter(str.strip, sample))
    words = sum(len(line.split()) for line in lines)
    has_sentences = words > _LEAST_WORDS_PER_LINE * len(lines)  # unlike a list of names
    has_spaces = sum(map(len, lines)) < _MOST_CHARACTERS_PER_WORD * words  # unlike Chinese
    if not (has_sentences and has_spaces):
        return "char"
    if is_tokenized(lines):
        return "word"
    return "subword" if characters > _LEAST_FOR_SUBWORDS or settings.vectors else "char"


def _calibrated(bundle: Bundle, tokenizer: ReversibleTokenizer, lines: list[str], settings: LmSettings) -> Bundle:
    """Return the model with the temperature that suits these lines best."""
    ids, lengths = tokenizer.encode(tokenizer.split(lines))
    if settings.running_text:
        lengths = lengths.sum(keepdims=True)
    return temperature_scaled(bundle, Ragged(ids, lengths), settings.threads)


def _shared_words(tokenizer: ReversibleTokenizer, records: Corpus, counts: Counter[str]) -> list[str]:
    """Return the counted words that are in more than one record."""
    known = replace(tokenizer, vocabulary=Vocabulary([END_TOKEN, *(word for word in counts if word != END_TOKEN)]))
    spread = TokenPositions()
    for lines in records.chunks():
        ids = known.encode(tokenizer.split(lines)).values
        spread.add(ids, ids == END)
    return list(compress(known.vocabulary.entries, spread.is_shared()[1:]))


def _with_vocabulary(
    tokenizer: ReversibleTokenizer, counts: Counter[str], records: Corpus, most: int
) -> ReversibleTokenizer:
    """Return the tokenizer with up to `most` tokens.

    Words that only one record has stand in for those never seen, unless the corpus marks such words itself.
    """
    wanted = counts.copy()
    if tokenizer.unit == "word":
        marked_unknown = wanted.pop(UNKNOWN_WORD, 0) if tokenizer.tokenized else 0
        if not marked_unknown:
            wanted = Counter({word: wanted[word] for word in _shared_words(tokenizer, records, counts)})
    return tokenizer.extended(wanted, most)
