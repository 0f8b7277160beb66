"""Choose the pretrained vectors that go into a tagger."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from seqwise.data.vector_files import Vectors, read_vectors
from seqwise.data.vocabulary import UNKNOWN, Vocabulary
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, is_bundle
from seqwise.tasks.tag.features import Lexicon, plain
from seqwise.tasks.tag.settings import TagSettings

log = logging.getLogger(__name__)


def add_vectors(lexicon: Lexicon, counts: Counter[str], settings: TagSettings) -> tuple[Lexicon, np.ndarray]:
    """Keep the training words' vectors and the most frequent others. Row 0, for unknown words, is zero."""
    assert settings.vectors is not None
    words = list(map(plain, counts))
    wanted = {spelling for word in words for spelling in (word, word.lower(), word.title())}
    entries, matrix = _read(settings.vectors, lambda rank, word: rank < settings.vector_words or word in wanted)
    lexicon = dataclasses.replace(lexicon, vectors=Vocabulary(entries))
    found = lexicon.vector_rows(words) != UNKNOWN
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
    return lexicon, np.pad(matrix, ((1, 0), (0, 0)))


def _read(path: Path, keep: Callable[[int, str], bool]) -> Vectors:
    if not is_bundle(path):
        return read_vectors(path, keep=keep)
    bundle = Bundle.load(path)
    if bundle.task != "embed":
        raise InputError(f"{path}: this is a `{bundle.task}` model. --vectors takes one made by `seqwise train embed`.")
    words = bundle.preparation["words"]
    rows = [row for row, word in enumerate(words) if keep(row, word)]
    return Vectors([words[row] for row in rows], bundle.weights["vectors"][rows])
