"""Choose the pretrained vectors that go into a tagger."""

import dataclasses
import logging
from collections import Counter

import numpy as np

from seqwise.data.vector_files import read_vectors
from seqwise.data.vocabulary import UNKNOWN, Vocabulary
from seqwise.errors import InputError
from seqwise.tasks.tag.features import Lexicon, plain
from seqwise.tasks.tag.settings import TagSettings

log = logging.getLogger(__name__)


def add_vectors(lexicon: Lexicon, counts: Counter[str], settings: TagSettings) -> tuple[Lexicon, np.ndarray]:
    """Keep the training words' vectors and the most frequent others. Row 0, for unknown words, is zero."""
    assert settings.vectors is not None
    words = list(map(plain, counts))
    wanted = {spelling for word in words for spelling in (word, word.lower(), word.title())}
    entries, matrix = read_vectors(settings.vectors, keep=lambda rank, w: rank < settings.vector_words or w in wanted)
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
