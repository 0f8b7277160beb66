"""The corpus that word vectors learn from, and the earlier vectors that they start from."""

import contextlib
import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.documents import text_rows
from seqwise.data.splits import warn_if_little
from seqwise.errors import InputError
from seqwise.features.text.corpus import Corpus, blocks_of_files, blocks_of_sentences, encode_corpus
from seqwise.features.text.word_rules import WordRules
from seqwise.io.sources import is_path, name_of
from seqwise.io.tables.table import tables_in_memory
from seqwise.tasks.embed.formats import WordBenchmark
from seqwise.tasks.embed.scoring import score
from seqwise.tasks.embed.settings import EmbedSettings, default_epochs
from seqwise.tasks.embed.space import VectorSpace
from seqwise.training.trainer import TrainingPlan, fingerprint

_EVIDENCE = 1000  # A word seen this often in the new text moves half of the way to its new vector.
_RIDGE = 1e-3  # as a share of the Gram matrix's mean diagonal
_USEFUL_WORDS = 100_000
_VALIDATION_STEPS = 5  # what scoring --dev costs, in training steps

log = logging.getLogger(__name__)


class WarmStart:
    """Starts training from the vectors of the --from model, and merges the result back into them."""

    def __init__(self, parent: VectorSpace, corpus: Corpus) -> None:
        self.parent = parent
        self.corpus = corpus
        rows = [parent.find(word) for word in corpus.words]
        self._is_known = np.array([row is not None for row in rows])
        self._rows = np.array([row for row in rows if row is not None], int)  # of the known words, in `parent`
        log.info("%s of these words start from their earlier vectors.", f"{len(self._rows):,}")

    def start(self, table: np.ndarray, share: float) -> None:
        known = np.flatnonzero(self._is_known)
        table[known, : self.parent.matrix.shape[1]] = share * self.parent.matrix[self._rows]

    def merge(self, trained: np.ndarray) -> VectorSpace:
        """Return the earlier words in their order, then the new ones.

        Training drifts the whole space, so the new vectors are first mapped back onto the earlier ones.
        """
        old = self.parent.matrix[self._rows]
        aligned = self._align(trained, old)
        matrix = np.concatenate([self.parent.matrix, aligned[~self._is_known]], dtype=np.float32)
        counts = self.corpus.counts[self._is_known, None]
        step = counts / (counts + _EVIDENCE)
        matrix[self._rows] = old + step * (aligned[self._is_known] - old)
        new_words = list(compress(self.corpus.words, ~self._is_known))
        return VectorSpace(self.parent.words + new_words, matrix)

    def _align(self, trained: np.ndarray, old: np.ndarray) -> np.ndarray:
        """Return all the trained vectors under the affine map that takes the known words nearest to `old`."""
        inputs = np.pad(trained.astype(float), ((0, 0), (0, 1)), constant_values=1)  # with a column for the bias
        known = inputs[self._is_known]
        identity = np.eye(inputs.shape[1], trained.shape[1])
        # Ridge regression towards the identity, which leaves alone the directions that too few shared words span.
        gram = known.T @ known
        penalty = _RIDGE * gram.diagonal().mean() + 1e-9  # never 0, even with no shared words
        residuals = old - known @ identity
        correction = np.linalg.solve(gram + penalty * np.eye(len(gram)), known.T @ residuals)
        return inputs @ (identity + correction)


@dataclass(frozen=True)
class Dataset:
    settings: EmbedSettings
    corpus: Corpus
    benchmark: WordBenchmark | None  # --dev
    warm_start: WarmStart | None  # --from

    def plan(self, unit: str, steps_per_epoch: int) -> TrainingPlan:
        corpus = self.corpus
        inherited = self.warm_start.parent.matrix if self.warm_start else ""
        return TrainingPlan(
            unit=unit,
            steps_per_epoch=steps_per_epoch,
            default_epochs=default_epochs(corpus.tokens),
            validation_steps=_VALIDATION_STEPS if self.benchmark else math.inf,
            fingerprint=fingerprint(str((corpus.checksum, self.benchmark)), "\n".join(corpus.words), inherited),
            announces_epochs=True,
        )

    def inherit(self, table: np.ndarray, share: float = 1.0) -> None:
        """Start the rows of words that `--from` knows at their earlier vectors."""
        if self.warm_start:
            self.warm_start.start(table, share)

    def bundle(self, table: np.ndarray) -> Bundle:
        trained = np.array(table[: len(self.corpus.words), : self.settings.dim])
        space = self.warm_start.merge(trained) if self.warm_start else VectorSpace(self.corpus.words, trained)
        preprocessor = {"words": space.words, "rules": asdict(self.corpus.rules)}
        bundle = Bundle("embed", self.settings.to_dict(), preprocessor, {"vectors": space.matrix})
        if self.benchmark:
            scores = score(self.benchmark, space, threads=self.settings.threads)
            bundle.scores = {name: scores[name] for name in ("accuracy", "spearman", "coverage") if name in scores}
        return bundle


@contextlib.contextmanager
def prepare(
    data: list[Any], dev: list[Any] | None, settings: EmbedSettings, parent: Bundle | None
) -> Iterator[Dataset]:
    benchmark = None if dev is None else WordBenchmark.read(dev, settings.encoding)
    if all(map(is_path, data)):
        blocks = blocks_of_files(list(map(Path, data)), settings.encoding, settings.text_column, settings.group_column)
    elif all(isinstance(item, Mapping) for item in data):
        rows = text_rows(tables_in_memory(data)[0], settings.text_column, settings.group_column, "train")
        blocks = blocks_of_sentences(rows.cells())
    else:
        sentences = (item if isinstance(item, str) else list(item) for item in data)
        blocks = blocks_of_sentences(sentences)
        settings = replace(settings, tokenized=True)
    segmented = None if settings.chinese is None else settings.chinese == "words"
    rules = WordRules(settings.tokenized, settings.keep_case, segmented)

    with encode_corpus(blocks, rules, settings.min_count) as corpus:
        _report(corpus, name_of(data))
        warm_start = None
        if parent:
            warm_start = WarmStart(VectorSpace(parent.preprocessor["words"], parent.weights["vectors"]), corpus)
        dataset = Dataset(settings.sized_for(corpus.tokens, len(corpus.words)), corpus, benchmark, warm_start)
        if benchmark:  # A file whose words the corpus lacks should fail now, not at the first validation.
            words = corpus.words + (parent.preprocessor["words"] if parent else [])
            benchmark.check_coverage(set(map(str.upper, words)))
        yield dataset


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
    warn_if_little(corpus.tokens, _USEFUL_WORDS, "words")
