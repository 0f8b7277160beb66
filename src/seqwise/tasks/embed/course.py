"""Read the corpus and choose what learns from it."""

import contextlib
import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.corpus import Corpus, blocks_of_files, blocks_of_sentences, encode_corpus, files_in
from seqwise.data.sources import is_path, name_of
from seqwise.data.word_rules import WordRules, is_segmented
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.embed.scoring import Exam
from seqwise.tasks.embed.settings import EmbedSettings, default_epochs
from seqwise.tasks.embed.space import Space
from seqwise.training.learner import Workload, fingerprint

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    settings: EmbedSettings
    rules: WordRules
    corpus: Corpus
    exam: Exam | None  # --dev
    parent: Space | None  # --from

    def workload(self, unit: str, steps_per_epoch: int) -> Workload:
        corpus, inherited = self.corpus, self.parent.matrix if self.parent else ""
        return Workload(
            unit=unit,
            steps_per_epoch=steps_per_epoch,
            default_epochs=default_epochs(corpus.tokens),
            validation_steps=5 if self.exam else math.inf,
            fingerprint=fingerprint(str((corpus.checksum, self.exam)), "\n".join(corpus.words), inherited),
            announces_epochs=True,
        )

    def inherit(self, matrix: np.ndarray, share: float = 1.0) -> None:
        """Start the rows of words that `--from` knows at their old vectors."""
        if self.parent:
            rows = np.array([self.parent.rows.get(word, -1) for word in self.corpus.words])
            matrix[: len(rows)][rows >= 0, : self.settings.dim] = share * self.parent.matrix[rows[rows >= 0]]

    def bundle(self, matrix: np.ndarray) -> Bundle:
        words, matrix = self.corpus.words, np.array(matrix[: len(self.corpus.words), : self.settings.dim])
        if self.parent:  # Words that the new text lacks keep their vectors.
            seen = set(words)
            absent = [row for row, word in enumerate(self.parent.words) if word not in seen]
            words = words + [self.parent.words[row] for row in absent]
            matrix = np.concatenate([matrix, self.parent.matrix[absent]])
        bundle = Bundle(
            "embed", self.settings.saved(), {"words": words, "rules": asdict(self.rules)}, {"vectors": matrix}
        )
        if self.exam:
            scores = self.exam.score(Space(words, matrix), threads=self.settings.threads)
            bundle.scores = {name: scores[name] for name in ("accuracy", "spearman", "coverage") if name in scores}
        return bundle


@contextlib.contextmanager
def prepare(data: list[Any], dev: list[Any] | None, settings: EmbedSettings, parent: Bundle | None) -> Iterator[Course]:
    exam = None if dev is None else Exam.read(dev, settings.encoding)
    if parent:
        kept = {name: parent.settings[name] for name in ("tokenized", "keep_case") if name in parent.settings}
        settings = settings.inheriting(kept | {"dim": parent.weights["vectors"].shape[1]}, "the --from model")
    name, blocks, settings = _open(data, settings)
    first = next(blocks, "")
    settings = settings.with_defaults(chinese="words" if is_segmented(first[:100_000]) else "characters")
    rules = WordRules(settings.tokenized, settings.keep_case, settings.chinese == "words")
    with encode_corpus(chain([first], blocks), rules, settings.min_count_for) as corpus:
        settings = settings.with_defaults(min_count=settings.min_count_for(corpus.tokens))
        if len(corpus.words) < 2 or not corpus.has_neighbours:
            raise InputError(
                f"{name}: among {corpus.tokens:,} words, no line has two that occur {settings.min_count} times, "
                "so there is nothing to learn. Give more text, a sentence or paragraph a line, or lower --min-count."
            )
        log.info(
            "Read %s words%s. Learning the %s that occur at least %d times: %.1f%% of the text.",
            f"{corpus.tokens:,}",
            ", with Chinese as segmented words" * rules.segmented,
            f"{len(corpus.words):,}",
            settings.min_count,
            100 * corpus.counts.sum() / corpus.tokens,
        )
        if corpus.tokens < 100_000:
            log.warning("That is very little text. Useful vectors need a million words or more.")
        space = Space(parent.preparation["words"], parent.weights["vectors"]) if parent else None
        yield Course(settings.sized_for(corpus.tokens, len(corpus.words)), rules, corpus, exam, space)


def _open(data: list[Any], settings: EmbedSettings) -> tuple[str, Iterator[str], EmbedSettings]:
    if all(map(is_path, data)):
        return name_of(data), blocks_of_files(files_in(map(Path, data)), settings.encoding), settings
    return "The sentences", blocks_of_sentences(data), settings.inheriting({"tokenized": True}, "a list of words")
