"""Choose the pretrained word vectors that go into a model."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from seqwise.core.bundle import Bundle, is_bundle
from seqwise.errors import InputError
from seqwise.features.text.vocabulary import UNKNOWN, Vocabulary, rows_in_any_case
from seqwise.io.text import Source
from seqwise.io.unicode import plain
from seqwise.io.vectors import Vectors, read_vectors

EMBEDDING_SCALE = 0.05  # The standard deviation that a table of tokens starts with.

log = logging.getLogger(__name__)


def choose_vectors(counts: Counter[str], path: Source, frequent: int) -> tuple[Vocabulary, np.ndarray]:
    """Keep the training words' vectors and those of the `frequent` first others. Row 0, for unknown words, is zero."""
    words = list(map(plain, counts))
    wanted = _in_any_case(words)
    entries, matrix = _read(path, lambda rank, word: rank < frequent or word in wanted)
    vocabulary = Vocabulary(entries).hashed()
    has_vector = rows_in_any_case(vocabulary, words) != UNKNOWN
    if not has_vector.any():
        raise InputError(f"{path}: none of the training words has a vector here. Is the language right?")
    log.info(
        "Vectors cover %.1f%% of the training tokens and %.1f%% of the distinct words. The model keeps %s of them.",
        100 * np.average(has_vector, weights=list(counts.values())),
        100 * has_vector.mean(),
        f"{len(entries):,}",
    )
    # Files come at any scale, and the network should not have to care.
    root_mean_square = np.sqrt(np.mean(np.square(matrix), dtype=np.float64)).item()
    if root_mean_square > 0:
        matrix = matrix / root_mean_square
    return vocabulary, np.pad(matrix, ((1, 0), (0, 0)))


def initial_embeddings(path: Source, vocabularies: Sequence[Sequence[str]], size: int, seed: int) -> list[np.ndarray]:
    """Return a table (V, size) to start from for each vocabulary. Tokens that are no word in the file are random.

    Row 0 is for unknown tokens, as in every vocabulary.
    """
    wanted = _in_any_case(map(plain, chain.from_iterable(vocabularies)))
    entries, matrix = _read(path, lambda _, word: word in wanted)
    if len(entries) < 2:
        raise InputError(
            f"{path}: none of the tokens has a vector here. Check the language, and that --unit is not char."
        )
    # The principal components fit vectors of any length into the table.
    centred = matrix - matrix.mean(0)
    components = np.linalg.svd(centred, full_matrices=False).Vh[:size]
    pretrained = centred @ components.T
    deviation = pretrained.std()
    if deviation > 0:
        pretrained /= deviation
    known = Vocabulary(entries)
    random = np.random.default_rng(seed)
    tables = []
    for words in vocabularies:
        rows = np.append(UNKNOWN, rows_in_any_case(known, list(map(plain, words))))
        has_vector = rows != UNKNOWN
        table = random.standard_normal((len(rows), size), np.float32)
        table[has_vector, : len(components)] = pretrained[rows[has_vector] - 1]
        tables.append(EMBEDDING_SCALE * table)
        log.info("%s of %s tokens start from their vectors.", f"{has_vector.sum():,}", f"{len(words):,}")
    return tables


def vectors_in(bundle: Bundle, path: Source) -> Vectors:
    """Return the word vectors of an `embed` model, or the embeddings of a language model."""
    if bundle.task == "embed":
        return Vectors(bundle.preprocessor["words"], bundle.weights["vectors"])
    if bundle.task != "lm" or bundle.preprocessor["unit"] == "subword":
        raise InputError(f"{path}: this model has no word vectors. Give an `embed` model, or an `lm` of words.")
    rows = {}
    for row, token in enumerate(bundle.preprocessor["tokens"], 1):
        is_word = token.split() == [token]  # It is not empty, and has no white space.
        if is_word:
            rows[token] = row
    return Vectors(list(rows), bundle.weights["tokens.weight"][list(rows.values())])


def _read(path: Source, keep: Callable[[int, str], bool]) -> Vectors:
    """Read the vectors for which `keep(rank, word)` holds, from a file of vectors or from a model."""
    if not is_bundle(path):
        return read_vectors(path, keep=keep)
    words, matrix = vectors_in(Bundle.load(path), path)
    rows = [row for row, word in enumerate(words) if keep(row, word)]
    return Vectors([words[row] for row in rows], matrix[rows])


def _in_any_case(words: Iterable[str]) -> set[str]:
    """Return every spelling under which `rows_in_any_case` looks for these words."""
    spellings: set[str] = set()
    for word in words:
        spellings.update((word, word.lower(), word.title()))
    return spellings
