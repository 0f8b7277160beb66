"""The classifier as users meet it."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.inputs import Inputs
from seqwise.core.model import Model
from seqwise.core.results import Result, optional
from seqwise.core.signatures import evaluate_method
from seqwise.data.batches import Ragged, chunks, chunks_of
from seqwise.errors import InputError, needing_extra
from seqwise.io.sources import Data, as_list, name_of
from seqwise.io.tables.columns import path_column
from seqwise.io.tables.table import Table
from seqwise.io.text import Source
from seqwise.linear.stacking import trend_of
from seqwise.tasks.classify import report, scoring
from seqwise.tasks.classify.formats import reading
from seqwise.tasks.classify.formats.cells import MEDIA, usable
from seqwise.tasks.classify.formats.tables import Columns
from seqwise.tasks.classify.predictor import Evidence, Preprocessor, Scorer, explain
from seqwise.tasks.classify.settings import ClassifySettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

_EVIDENCE_SHOWN = 6
_SCORES_AT_ONCE = 1_000_000


@dataclass
class Classification(Result):
    label: str | None  # the likeliest; None for an empty input, or a series that lacks a channel
    confidence: float | None
    probabilities: dict[str, float]
    rating: float | None = optional()  # the expected one, if labels are ordered
    labels: list[str] | None = optional()  # all that apply, if an input may have several
    explanation: list[Evidence] | None = optional()

    @classmethod
    def of(cls, names: list[str], row: np.ndarray, best: int, confidence: float) -> "Classification":
        """Return a result that builds `probabilities` on demand, since with many classes that is most of its cost."""
        result = cls(names[best], confidence, {})
        del result.probabilities
        result.__dict__["_scores"] = names, row
        return result

    def __getattr__(self, name: str) -> dict[str, float]:
        if name != "probabilities":
            raise AttributeError(name)
        self.probabilities = self._by_label()
        return self.probabilities

    def as_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("rating", "labels", "explanation")}
        probabilities = self.probabilities if "probabilities" in vars(self) else self._by_label()
        answer = {"label": self.label, "confidence": self.confidence, "probabilities": probabilities}
        return answer | {name: value for name, value in fields.items() if value is not None}

    def _by_label(self) -> dict[str, float]:
        names, row = vars(self)["_scores"]
        return dict(zip(names, row.astype(float).round(6).tolist(), strict=True))

    def cells(self) -> dict[str, Any]:
        cells: dict[str, Any] = {
            "prediction": self.label if self.labels is None else ", ".join(self.labels),
            "confidence": None if self.confidence is None else round(self.confidence, 4),
        }
        if self.rating is not None:
            cells["expected_rating"] = round(self.rating, 2)
        if self.explanation is not None:
            strongest = sorted(self.explanation, key=lambda evidence: -abs(evidence.weight))[:_EVIDENCE_SHOWN]
            cells["explanation"] = "  ".join(f"{evidence.text} ({evidence.weight:+.2f})" for evidence in strongest)
        return cells

    def __str__(self) -> str:
        return "" if self.label is None else "\t".join(map(str, self.cells().values()))


class Classifier(Model[Classification]):
    """Gives a text, a DNA sequence or a time series its label, or its several labels.

    Examples in memory are `(input, label)` pairs, or mappings like the rows of a table. A series is an array of
    shape (steps, channels).
    """

    task = "classify"
    takes_examples = True
    settings_class = ClassifySettings
    train = TrainMethod(ClassifySettings)

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._preprocessor = Preprocessor.from_bundle(bundle, threads)
        self._featurizer = self._preprocessor.featurizer
        self._labels = self._preprocessor.labels
        names = self._labels.names
        for listed in (names, set(names), self._labels.shares, self._labels.ratings or names):
            bundle.check_rows("output.bias", len(listed), "labels")
        self._scorer = Scorer(bundle, self._preprocessor, threads)
        self.reads = {"dna": "text", "audio": "sound"}.get(self._preprocessor.kind, self._preprocessor.kind)

    @property
    def labels(self) -> list[str]:
        return list(self._labels.names)

    def predict(self, inputs: Iterable[Any], /, *, explain: bool = False) -> list[Classification]:
        """Classify each input. With `explain`, also say how much each word or base counted."""
        if explain and not self._featurizer.has_parts:
            raise InputError(
                f"--explain is for text and DNA, but this model reads `{self._preprocessor.kind}`. Leave it out."
            )
        items = (self._featurizer.check(item, f"Input {number}") for number, item in self._numbered(inputs))
        return [result for chunk in self._chunks(items) for result in self._classify(chunk, explain)]

    def examine(
        self,
        data: Data,
        *,
        encoding: str | None = None,
        text_column: str | None = None,
        path_column: str | None = None,
        label_column: str | None = None,
        id_column: str | None = None,
    ) -> Evaluation:
        """Scores overall and `per_label`. Where examples are marked with a `split`, the test ones count."""
        data = as_list(data)
        columns = self._columns(
            encoding=encoding,
            text_column=text_column,
            path_column=path_column,
            label_column=label_column,
            id_column=id_column,
        )
        examples = usable(reading.read_examples(data, columns, to_test=True), self._featurizer, name_of(data))
        examples = self._labels.respelled(examples)
        self._labels.check_coverage(examples, name_of(data))
        encoded = map(self._featurizer.encode, self._chunks(example.input for example in examples))
        probabilities = np.concatenate(list(map(self._probabilities, encoded)))
        return Evaluation(
            scoring.score(examples, probabilities, self._labels),
            lambda: report.sections(examples, probabilities, self._scorer),
        )

    evaluate = evaluate_method(examine)

    def read_inputs(
        self, path: Source, *, encoding: str | None = None, text_column: str | None = None, id_column: str | None = None
    ) -> Inputs:
        columns = self._columns(encoding=encoding, text_column=text_column, id_column=id_column)
        items, table = reading.read_inputs(Path(path), columns)
        places = table.places if table else (f"{path}:{line}" for line in count(1))
        return Inputs(map(self._featurizer.check, items, places), table)

    def summary(self) -> dict[str, Any]:
        labels = self._labels
        facts: dict[str, Any] = {"kind": self._preprocessor.kind, "labels": self.labels, "ratings": labels.ratings}
        facts |= {"several_labels": labels.several, "ngrams": len(self._scorer.ngrams.hashes)}
        return facts | self._featurizer.summary()

    def exported(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        facts = {"log_prior": self._labels.log_prior().tolist(), "trend": trend_of(self._labels).tolist()}
        facts["front_end"] = self._featurizer.to_dict()
        arrays = self._scorer.ngrams.arrays() | self._featurizer.arrays()
        if self._scorer.probe:
            arrays |= self._scorer.probe.arrays()
        return self.bundle.preprocessor | facts, arrays

    def _columns(self, **flags: Any) -> Columns:
        trained = self.bundle.settings
        flags |= {name: trained[name] for name in ("kind", "label_separator", "time_column")} | {"group_column": "none"}
        return Columns(ClassifySettings(**flags), dict(self._preprocessor.columns))

    def _inputs_in(self, table: Table) -> Iterable[Any]:
        columns = self._columns()
        if self._preprocessor.kind in MEDIA:
            return table.paths_or_blanks(path_column(table, columns.named("path")))
        return columns.inputs(table).items

    def _chunks(self, items: Iterable[Any]) -> Iterator[list[Any]]:
        most = _SCORES_AT_ONCE // len(self._labels.names)
        size = self._featurizer.chunk_size
        return (part for chunk in chunks(items, size=size) for part in chunks_of(chunk, most))

    def _probabilities(self, inputs: Ragged) -> np.ndarray:
        return np.exp(self._scorer.log_probabilities(inputs)).astype(np.float32)

    def _classify(self, items: list[Any], explained: bool) -> list[Classification]:
        labels = self._labels
        inputs = self._featurizer.encode(items)
        probabilities = self._probabilities(inputs)
        answers = probabilities.argmax(1)
        confidences = probabilities.max(1).astype(float).round(6).tolist()
        results = list(map(Classification.of, repeat(labels.names), probabilities, answers.tolist(), confidences))
        if labels.ratings:
            for result, rating in zip(results, (probabilities @ labels.ratings).round(6).tolist(), strict=True):
                result.rating = rating
        if labels.several:
            for result, row, chosen in zip(results, probabilities, labels.chosen(probabilities), strict=True):
                result.labels = [labels.names[index] for index in (-row).argsort(kind="stable") if chosen[index]]
        if explained:
            for result, evidence in zip(results, explain(self._scorer, items, answers), strict=True):
                result.explanation = evidence
        return [
            result if size else Classification(None, None, {})
            for result, size in zip(results, inputs.lengths, strict=True)
        ]

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: ClassifySettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.classify.dataset import prepare
        from seqwise.tasks.classify.student import student_dataset
        from seqwise.training.distillation import train_teacher

        dataset = prepare(data, dev, settings.for_teacher(parent), parent, clock)
        with needing_extra("train", "Training a classifier"):
            from seqwise.tasks.classify.module import trainer_for
        if settings.unlabelled:
            teacher = train_teacher(trainer_for(dataset, clock), dataset.settings, clock)
            dataset = student_dataset(dataset, teacher, settings, clock)
        with trainer_for(dataset, clock) as trainer:
            yield trainer
