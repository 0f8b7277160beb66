"""Choose the pretrained word vectors that go into a model."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from seqwise.core.bundle import Bundle, is_bundle
from seqwise.core.settings import VectorSettings
from seqwise.errors import InputError
from seqwise.features.text.vocabulary import UNKNOWN, Vocabulary, rows_in_any_case
from seqwise.io.text import Source
from seqwise.io.unicode import plain
from seqwise.io.vectors import Vectors, read_vectors

log = logging.getLogger(__name__)


def choose_vectors(counts: Counter[str], settings: VectorSettings) -> tuple[Vocabulary, np.ndarray]:
    """Keep the training words' vectors and the most frequent others. Row 0, for unknown words, is zero."""
    assert settings.vectors is not None
    words = list(map(plain, counts))
    wanted = {spelling for word in words for spelling in (word, word.lower(), word.title())}
    entries, matrix = _read(settings.vectors, lambda rank, word: rank < settings.vector_words or word in wanted)
    vocabulary = Vocabulary(entries).hashed()
    found = rows_in_any_case(vocabulary, words) != UNKNOWN
    if not found.any():
        raise InputError(f"{settings.vectors}: none of the training words has a vector here. Is the language right?")
    log.info(
        "Vectors cover %.1f%% of the training tokens and %.1f%% of the distinct words. The model keeps %s of them.",
        100 * np.average(found, weights=list(counts.values())),
        100 * found.mean(),
        f"{len(entries):,}",
    )
    # Files come at any scale, and the network should not have to care.
    matrix = matrix / (np.sqrt(np.mean(np.square(matrix), dtype=np.float64)).item() or 1)
    return vocabulary, np.pad(matrix, ((1, 0), (0, 0)))


def _read(path: Path, keep: Callable[[int, str], bool]) -> Vectors:
    if not is_bundle(path):
        return read_vectors(path, keep=keep)
    words, matrix = vectors_in(Bundle.load(path), path)
    rows = [row for row, word in enumerate(words) if keep(row, word)]
    return Vectors([words[row] for row in rows], matrix[rows])


def vectors_in(bundle: Bundle, path: Source) -> Vectors:
    if bundle.task == "embed":
        return Vectors(bundle.preprocessor["words"], bundle.weights["vectors"])
    if bundle.task != "lm" or bundle.preprocessor["unit"] == "subword":
        raise InputError(f"{path}: this model has no word vectors. Give an `embed` model, or an `lm` of words.")
    rows = {token: row for row, token in enumerate(bundle.preprocessor["tokens"], 1) if token.split() == [token]}
    return Vectors(list(rows), bundle.weights["tokens.weight"][list(rows.values())])
