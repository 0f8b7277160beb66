"""The tagger as users meet it."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.model import Model
from seqwise.core.results import Result
from seqwise.core.signatures import evaluate_method
from seqwise.data.batches import chunks, starts_of
from seqwise.errors import InputError, needing_extra
from seqwise.features.text.tokenizer import bounds_in
from seqwise.features.text.words import WordFeatures
from seqwise.io.sources import Data, as_list, name_of
from seqwise.tasks.tag import report, scoring
from seqwise.tasks.tag.formats.reading import read_examples
from seqwise.tasks.tag.predictor import Preprocessor, SpanFinder, Spans
from seqwise.tasks.tag.sentences import check_scheme, respell_labels, to_sentences
from seqwise.tasks.tag.settings import TagSettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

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
        """Return the text with its entities marked: `[Harry Potter](PER) invented a new spell.`"""
        pieces = []
        at = 0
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
    train = TrainMethod(TagSettings)  # It runs the loop on what `_trainer` gives.

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._preprocessor = Preprocessor.from_bundle(bundle, threads)
        featurizer = self._preprocessor.featurizer
        bundle.check_rows("output.bias", len(self._preprocessor.states), "labels")
        bundle.check_rows("words.weight", len(featurizer.words), "words")
        bundle.check_rows("cues.weight", len(featurizer.affixes), "affixes")
        bundle.check_rows("vectors", len(featurizer.vectors), "vectors")
        self._find = SpanFinder(bundle, self._preprocessor, threads)

    @property
    def labels(self) -> list[str]:
        return list(self._preprocessor.labels)

    def predict(self, texts: Iterable[str], *, tokenized: bool = False) -> list[Tagging]:
        """Tag each text. With `tokenized`, white space alone separates tokens."""
        batches = chunks(self._texts(texts), size=self._preprocessor.featurizer.chunk_size)
        return [result for chunk in batches for result in self._tag(chunk, tokenized)]

    def examine(
        self, data: Data, *, encoding: str | None = None, tag_column: str | None = None, word_column: str | None = None
    ) -> Evaluation:
        """Exact-span scores, overall and `per_label`. Where records are marked with a `split`, the test ones count."""
        preprocessor = self._preprocessor
        data = as_list(data)
        settings = self._settings_to_read(encoding, tag_column=tag_column, word_column=word_column, group_column=None)
        examples = read_examples(data, settings, to_test=True)
        check_scheme(examples, preprocessor.scheme, name_of(data))
        truth = to_sentences(examples, preprocessor.scheme, preprocessor.tokenizer, to_learn=False)
        truth = respell_labels(truth, preprocessor.labels, preprocessor.scheme)
        batches = chunks((sentence.words for sentence in truth), size=self._preprocessor.featurizer.chunk_size)
        encoded = map(self._encode, batches)
        found = list(chain.from_iterable(map(self._find.by_sentence, encoded)))
        return Evaluation(
            scoring.score(truth, found, preprocessor.scheme),
            lambda: report.sections(truth, found, preprocessor.labels, spaced=not preprocessor.tokenizer.by_character),
        )

    evaluate = evaluate_method(examine)

    def summary(self) -> dict[str, Any]:
        featurizer = self._preprocessor.featurizer
        return {
            "labels": self.labels,
            "words": len(featurizer.words.entries),
            "vector_words": len(featurizer.vectors.entries),
            **featurizer.summary(),
        }

    def exported(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        featurizer = self._preprocessor.featurizer.to_dict()
        facts = self.bundle.preprocessor | {"lexicon": featurizer, "states": self._preprocessor.states.names()}
        return facts, {"crf.transitions": self._find.transitions}

    def _tag(self, texts: list[str], tokenized: bool) -> list[Tagging]:
        """Tag texts. For speed, spans are located in all of them at once, and only then split by text."""
        sentences = [self._preprocessor.tokenizer.split(text, tokenized) for text in texts]
        inputs = self._encode(sentences)
        spans = self._find(inputs)
        token_edges = np.append(0, inputs.lengths.cumsum())  # where each text's tokens start, and the last one's end
        span_edges = spans.starts.searchsorted(token_edges)  # the same for its spans

        triples = zip(spans.starts.tolist(), spans.ends.tolist(), spans.labels, strict=True)
        tags = self._preprocessor.scheme.tags(triples, len(inputs.tokens))
        entities = _entities(texts, sentences, spans, np.diff(span_edges))
        return list(map(Tagging, texts, _parts(entities, span_edges), sentences, _parts(tags, token_edges)))

    def _encode(self, sentences: Sequence[list[str]]) -> WordFeatures:
        longest = max(map(len, sentences))
        if longest > MOST_TOKENS:
            raise InputError(f"A text has {longest:,} tokens, but the limit is {MOST_TOKENS:,}. Split it into lines.")
        return self._preprocessor.featurizer.encode(sentences)

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: TagSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.tag.dataset import prepare
        from seqwise.tasks.tag.student import student_dataset
        from seqwise.training.distillation import train_teacher

        dataset = prepare(data, dev, settings.for_teacher(parent), parent, clock)
        with needing_extra("train", "Training a tagger"):
            from seqwise.tasks.tag.module import trainer_for
        if settings.unlabelled:
            teacher = train_teacher(trainer_for(dataset, clock), dataset.settings, clock)
            dataset = student_dataset(dataset, teacher, settings, clock)
        with trainer_for(dataset, clock) as trainer:
            yield trainer


def _entities(texts: list[str], sentences: list[list[str]], spans: Spans, span_counts: np.ndarray) -> list[Entity]:
    """Turn spans of tokens, numbered through all the texts, into entities with offsets in their own text."""
    joined = " ".join(texts)
    token_starts, token_ends = bounds_in(joined, chain.from_iterable(sentences))
    starts = token_starts[spans.starts]
    ends = token_ends[spans.ends - 1]
    quoted = [joined[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    text_starts = starts_of(np.fromiter(map(len, texts), np.int64) + 1).repeat(span_counts)
    own_starts = (starts - text_starts).tolist()
    own_ends = (ends - text_starts).tolist()
    return list(map(Entity, own_starts, own_ends, quoted, spans.labels, spans.confidences))


def _parts(items: list[Any], edges: np.ndarray) -> list[list[Any]]:
    return [items[start:end] for start, end in pairwise(edges.tolist())]
