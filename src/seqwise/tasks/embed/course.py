"""Read the corpus and choose what learns from it."""

import contextlib
import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.corpus import Corpus, blocks_of_files, blocks_of_sentences, encode_corpus
from seqwise.data.documents import texts_in
from seqwise.data.sources import is_path, name_of
from seqwise.data.splits import warn_if_little
from seqwise.data.tables import tables_in_memory
from seqwise.data.word_rules import WordRules
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.embed.exam import Exam
from seqwise.tasks.embed.inheritance import Inheritance
from seqwise.tasks.embed.scoring import score
from seqwise.tasks.embed.settings import EmbedSettings, default_epochs
from seqwise.tasks.embed.space import Space
from seqwise.training.learner import Workload, fingerprint

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    settings: EmbedSettings
    corpus: Corpus
    exam: Exam | None  # --dev
    inheritance: Inheritance | None  # --from

    def workload(self, unit: str, steps_per_epoch: int) -> Workload:
        corpus, inherited = self.corpus, self.inheritance.parent.matrix if self.inheritance else ""
        return Workload(
            unit=unit,
            steps_per_epoch=steps_per_epoch,
            default_epochs=default_epochs(corpus.tokens),
            validation_steps=5 if self.exam else math.inf,
            fingerprint=fingerprint(str((corpus.checksum, self.exam)), "\n".join(corpus.words), inherited),
            announces_epochs=True,
        )

    def inherit(self, table: np.ndarray, share: float = 1.0) -> None:
        """Start the rows of words that `--from` knows at their earlier vectors."""
        if self.inheritance:
            self.inheritance.start(table, share)

    def bundle(self, table: np.ndarray) -> Bundle:
        trained = np.array(table[: len(self.corpus.words), : self.settings.dim])
        space = self.inheritance.merge(trained) if self.inheritance else Space(self.corpus.words, trained)
        preparation = {"words": space.words, "rules": asdict(self.corpus.rules)}
        bundle = Bundle("embed", self.settings.saved(), preparation, {"vectors": space.matrix})
        if self.exam:
            scores = score(self.exam, space, threads=self.settings.threads)
            bundle.scores = {name: scores[name] for name in ("accuracy", "spearman", "coverage") if name in scores}
        return bundle


@contextlib.contextmanager
def prepare(data: list[Any], dev: list[Any] | None, settings: EmbedSettings, parent: Bundle | None) -> Iterator[Course]:
    exam = None if dev is None else Exam.read(dev, settings.encoding)
    if all(map(is_path, data)):
        blocks = blocks_of_files(list(map(Path, data)), settings.encoding, settings.text_column)
    elif all(isinstance(item, Mapping) for item in data):
        blocks = blocks_of_sentences(texts_in(tables_in_memory(data)[0], settings.text_column, "train"))
    else:
        sentences = (item if isinstance(item, str) else list(item) for item in data)
        blocks, settings = blocks_of_sentences(sentences), replace(settings, tokenized=True)
    segmented = None if settings.chinese is None else settings.chinese == "words"
    rules = WordRules(settings.tokenized, settings.keep_case, segmented)

    with encode_corpus(blocks, rules, settings.min_count) as corpus:
        _report(corpus, name_of(data))
        inheritance = None
        if parent:
            inheritance = Inheritance(Space(parent.preparation["words"], parent.weights["vectors"]), corpus)
        course = Course(settings.sized_for(corpus.tokens, len(corpus.words)), corpus, exam, inheritance)
        if exam:  # A file whose words the corpus lacks should fail now, not at the first validation.
            words = corpus.words + (parent.preparation["words"] if parent else [])
            exam.check_coverage(set(map(str.upper, words)))
        yield course


def _report(corpus: Corpus, name: str) -> None:
    if len(corpus.words) < 2 or not corpus.has_neighbours:
        raise InputError(
            f"{name}: among {corpus.tokens:,} words, no line has two that are common enough to learn. "
            "Give more text, a sentence or paragraph a line, or give --min-count 1."
        )
    chinese = {None: "", True: ", with Chinese as segmented words", False: ", with Chinese by character"}
    log.info(
        "Read %s words%s. Learning %s that occur %d times or more: %.1f%% of the text.",
        f"{corpus.tokens:,}",
        chinese[corpus.rules.segmented],
        f"{len(corpus.words):,}",
        corpus.min_count,
        100 * corpus.counts.sum() / corpus.tokens,
    )
    warn_if_little(corpus.tokens, 100_000, "words")
