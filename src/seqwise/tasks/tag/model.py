"""The tagger as users meet it."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqwise.data.batches import chunks
from seqwise.data.sources import Data, as_list, name_of
from seqwise.data.tokenizer import starts_in
from seqwise.errors import InputError, needing_extra
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.tag import corpus, panels, scoring
from seqwise.tasks.tag.decoder import Decoder
from seqwise.tasks.tag.preparation import Preparation
from seqwise.tasks.tag.scheme import Span
from seqwise.tasks.tag.settings import TagSettings
from seqwise.training.budget import Clock
from seqwise.training.evaluation import Evaluation
from seqwise.training.learner import Learner
from seqwise.training.model import Model
from seqwise.training.results import Result

MOST_TOKENS = 2_000_000  # in one text


@dataclass
class Entity:
    start: int
    end: int
    text: str
    label: str
    confidence: float


@dataclass
class Tagging(Result):
    text: str
    entities: list[Entity]
    tokens: list[str]
    tags: list[str]

    def __str__(self) -> str:
        """The text with its entities marked: `[Harry Potter](PER) invented a new spell.`"""
        pieces, at = [], 0
        for entity in self.entities:
            pieces.append(f"{self.text[at : entity.start]}[{entity.text}]({entity.label})")
            at = entity.end
        return "".join(pieces) + self.text[at:]


class Tagger(Model[Tagging]):
    """Finds names or other spans in text, or labels each token.

    Examples in memory are `(tokens, tags)` pairs, `(text, [(start, end, label), ...])` pairs, or mappings like
    the lines of a JSONL file.
    """

    task = "tag"
    settings_class = TagSettings

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._preparation = Preparation.restored(bundle.preparation)
        self._decode = Decoder(bundle, self._preparation, threads)

    @property
    def labels(self) -> list[str]:
        return list(self._preparation.labels)

    def predict(self, texts: Iterable[str], *, tokenized: bool = False) -> list[Tagging]:
        """Tag each text. With `tokenized`, white space alone separates tokens."""
        return [result for chunk in chunks(self._texts(texts)) for result in self._tag(chunk, tokenized)]

    def examine(
        self, data: Data, *, encoding: str | None = None, tag_column: int | None = None, word_column: int | None = None
    ) -> Evaluation:
        """Exact-span scores, overall and `per_label`. Where records are marked with a `split`, the test ones count."""
        preparation, data = self._preparation, as_list(data)
        columns = TagSettings(tag_column=tag_column, word_column=word_column).columns(self.bundle.settings)
        records = corpus.read_records(data, encoding, columns, to_test=True)
        corpus.check_scheme(records, preparation.scheme, name_of(data))
        truth = corpus.to_sentences(records, preparation.scheme, preparation.tokenizer, to_learn=False)
        truth = corpus.respell_labels(truth, preparation.labels, preparation.scheme)
        found = [spans for chunk in chunks(sentence.words for sentence in truth) for spans in self._find(chunk)]
        return Evaluation(
            scoring.score(truth, found, preparation.scheme),
            lambda: panels.panels(truth, found, preparation.labels, spaced=not preparation.tokenizer.by_character),
        )

    def summary(self) -> dict[str, Any]:
        lexicon = self._preparation.lexicon
        return {
            "labels": self.labels,
            "words": len(lexicon.words.entries),
            "vector_words": len(lexicon.vectors.entries),
        }

    def exported(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        facts = self.bundle.preparation | {"states": self._preparation.states.names()}
        return facts, {"crf.transitions": self._decode.transitions}

    def _tag(self, texts: list[str], tokenized: bool) -> list[Tagging]:
        sentences = [self._preparation.tokenizer.split(text, tokenized) for text in texts]
        results = []
        for text, words, spans in zip(texts, sentences, self._find(sentences), strict=True):
            entities, starts = [], starts_in(text, words) if spans else []
            for (first, last, label), confidence in spans.items():
                start, end = starts[first], starts[last - 1] + len(words[last - 1])
                entities.append(Entity(start, end, text[start:end], label, confidence))
            results.append(Tagging(text, entities, words, self._preparation.scheme.tags(spans, len(words))))
        return results

    def _find(self, sentences: Sequence[list[str]]) -> list[dict[Span, float]]:
        if (longest := max(map(len, sentences))) > MOST_TOKENS:
            raise InputError(f"A text has {longest:,} tokens, but the limit is {MOST_TOKENS:,}. Split it into lines.")
        if not longest:
            return [{} for _ in sentences]
        return self._decode(self._preparation.lexicon.encode(sentences))

    @classmethod
    @contextlib.contextmanager
    def _learner(
        cls, data: list[Any], dev: list[Any] | None, settings: TagSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator[Learner]:
        from seqwise.tasks.tag.course import prepare

        course = prepare(data, dev, settings, parent)
        with needing_extra("train", "Training a tagger"):
            from seqwise.tasks.tag.learner import learner_for
        with learner_for(course, clock) as learner:
            yield learner
