"""Word vectors as users meet them."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np

from seqwise.core.bundle import Bundle, is_bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.model import Model
from seqwise.core.outputs import check_output, open_output
from seqwise.core.results import Result
from seqwise.core.signatures import evaluate_method
from seqwise.core.threads import blas_threads
from seqwise.errors import InputError
from seqwise.features.text.vectors import vectors_in
from seqwise.features.text.word_rules import WordRules, is_unspaced_word
from seqwise.io.sources import Data, as_list
from seqwise.io.text import Source
from seqwise.io.vectors import VectorFormat, Vectors, format_of, read_vectors, write_vectors
from seqwise.tasks.embed.formats import WordBenchmark
from seqwise.tasks.embed.scoring import score
from seqwise.tasks.embed.settings import EmbedSettings
from seqwise.tasks.embed.space import Neighbour, VectorSpace
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer


@dataclass
class Embedding(Result):
    text: str
    vector: list[float]  # empty if no word is known
    unknown: list[str]

    def __str__(self) -> str:
        return " ".join(f"{number:.6g}" for number in self.vector)


class WordVectors(Model[Embedding]):
    """A vector for each word. Sentences in memory are lists of words.

    >>> vectors = WordVectors.from_arrays(["cat", "dog", "car"], np.array([[1, 0], [4, 3], [0, 1]]))
    >>> vectors.similar("cat", 1)
    [Neighbour(word='dog', similarity=0.8)]
    """

    task = "embed"
    settings_class = EmbedSettings
    train = TrainMethod(EmbedSettings)

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self.space = VectorSpace(bundle.preprocessor["words"], bundle.weights["vectors"])
        self._rules = WordRules(**bundle.preprocessor["rules"])

    @classmethod
    def from_arrays(cls, words: Iterable[str], matrix: np.ndarray, *, threads: int | None = None) -> Self:
        words = list(words)
        if not np.isfinite(matrix).all():
            raise InputError("Some of these vectors hold NaN or infinity. Remove or replace them.")
        rules = WordRules(keep_case=True, segmented=any(map(is_unspaced_word, words[:5000])))
        preprocessor = {"words": words, "rules": asdict(rules)}
        return cls(Bundle(cls.task, {}, preprocessor, {"vectors": np.asarray(matrix, np.float32)}), threads)

    @classmethod
    def load(cls, path: Source, *, threads: int | None = None, encoding: str | None = None) -> Self:
        """Open a model, a language model's embeddings, or a file in word2vec's or GloVe's format."""
        if is_bundle(path):
            bundle = Bundle.load(path)
            if bundle.task == "lm":
                return cls.from_arrays(*vectors_in(bundle, path), threads=threads)
            return cls.from_bundle(bundle, path, threads)
        return cls.from_arrays(*read_vectors(path, encoding), threads=threads)

    @classmethod
    def check_destination(cls, path: Source, inputs: Iterable[Source] = (), *, force: bool) -> None:
        check_output(path, inputs, force=force, is_model=format_of(path) == "seqwise")

    def save(self, path: Source, format: VectorFormat | None = None, *, force: bool = False) -> None:
        """Write the `format` given, or else the one that the name implies: .txt or .vec, .bin, or anything else."""
        if format not in (None, *get_args(VectorFormat)):
            raise InputError(f"There is no format {format!r}. Choose one of: {', '.join(get_args(VectorFormat))}.")
        format = format or format_of(path)
        if format == "seqwise":
            super().save(path, force=force)
        else:
            with open_output(path, force=force) as file:
                write_vectors(file, path, Vectors(self.words, self.matrix), format)

    @property
    def words(self) -> list[str]:
        """The words that have vectors, the most frequent first."""
        return self.space.words

    @property
    def matrix(self) -> np.ndarray:
        """The vectors (V, D), with a row for each of `words`."""
        return self.space.matrix

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self.space.find(word) is not None

    def __getitem__(self, word: str) -> np.ndarray:
        return self.matrix[self.space.row(word)]

    def with_matrix(self, matrix: np.ndarray) -> Self:
        return type(self)(replace(self.bundle, weights={"vectors": matrix}, scores={}), self.threads)

    def similar(self, word: str, count: int = 10) -> list[Neighbour]:
        with blas_threads(self.threads):
            return self.space.nearest([word], [], count)

    def analogy(self, a: str, b: str, c: str, count: int = 10) -> list[Neighbour]:
        """`a` is to `b` as `c` is to what?"""
        with blas_threads(self.threads):
            return self.space.nearest([b, c], [a], count)

    def predict(self, texts: Iterable[str], *, tokenized: bool = False) -> list[Embedding]:
        """Return a word's vector, or the mean of the vectors of a text's words."""
        results = []
        rules = WordRules(tokenized=True) if tokenized else self._rules
        for text in self._texts(texts):
            words = []
            for chunk in text.split():
                words += [chunk] if chunk in self else rules.split(chunk)
            if len(words) > 1 and text.strip() in self:  # A phrase may have a vector of its own.
                words = [text.strip()]
            rows = list(map(self.space.find, words))
            known = [row for row in rows if row is not None]
            vector = self.matrix[known].mean(0).tolist() if known else []
            results.append(
                Embedding(text, vector, [word for word, row in zip(words, rows, strict=True) if row is None])
            )
        return results

    def examine(self, data: Data, *, encoding: str | None = None, restrict: int | None = None) -> Evaluation:
        """Score analogies, `(a, b, c, d)`, and rated pairs, `(a, b, rating)`, with the first `restrict` words."""
        if restrict is not None and restrict < 1:
            raise InputError(f"--restrict is {restrict}. Give a number of words, or leave it out to use all.")
        return Evaluation(score(WordBenchmark.read(as_list(data), encoding), self.space, restrict, self.threads))

    evaluate = evaluate_method(examine)

    def summary(self) -> dict[str, Any]:
        return {"words": len(self), "dim": self.matrix.shape[1]}

    @classmethod
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: EmbedSettings, parent: Bundle | None, clock: Clock
    ) -> contextlib.AbstractContextManager["Trainer"]:
        from seqwise.tasks.embed.trainers import trainer_for

        return trainer_for(data, dev, settings, parent, clock)
