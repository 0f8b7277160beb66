"""What the models of all tasks have in common: saving, loading and describing themselves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from seqwise.core.bundle import Bundle, damaged, voice_path
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.inputs import Inputs, read_texts
from seqwise.core.outputs import check_output
from seqwise.core.results import Result
from seqwise.core.settings import Settings
from seqwise.core.signatures import checking_keywords
from seqwise.errors import InputError
from seqwise.io.sources import Data, is_frame, is_path, rows_of_frame
from seqwise.io.tables.columns import path_column, text_column
from seqwise.io.tables.table import Table, column_to_read
from seqwise.io.text import Source

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

Answer = TypeVar("Answer", bound=Result)


class Model(ABC, Generic[Answer]):
    """The base of every task's model. A model can be pickled and copied, and used in a forked process.

    Each task adds `train` and `evaluate`, with `TrainMethod` and `evaluate_method`, so that they have its keywords.
    """

    task: ClassVar[str]
    settings_class: ClassVar[type[Settings]]
    needs_data: ClassVar[bool] = True  # to train
    takes_examples: ClassVar[bool] = False  # `Example`s that a caller made, with their weights and soft targets
    reads: str = "text"  # what an input is; or else series, roll, sound, picture or video

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name in ("predict", "examine"):
            if name in vars(cls):
                setattr(cls, name, checking_keywords(vars(cls)[name]))

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"--threads is {threads}. Give a whole number of at least 1.")
        self.bundle = bundle
        self.threads = threads

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle just the bundle, since ONNX Runtime's sessions cannot be pickled and are quick to open again."""
        return type(self), (self.bundle, self.threads)

    @abstractmethod
    def predict(self, inputs: Iterable[Any], /) -> list[Answer]:
        """Return one result for each input, in order."""

    @abstractmethod
    def examine(self, data: Data, *, encoding: str | None = None) -> Evaluation:
        """Return the scores on labelled data, and what a report shows of them."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Return the part of `info` that is particular to the task."""

    @classmethod
    @abstractmethod
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: Any, parent: Bundle | None, clock: Clock
    ) -> AbstractContextManager["Trainer"]:
        """Read the data and set up what learns from it. `parent` is the model given as `from_model`."""

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        """Read the inputs that a file holds for `predict`."""
        return read_texts(path, encoding, self._column("text_column", text_column))

    @classmethod
    def check_destination(cls, path: Source, inputs: Iterable[Source] = (), *, force: bool) -> None:
        """Refuse a path that `save` could not or should not write."""
        check_output(path, inputs, force=force, is_model=True)

    @classmethod
    def load(cls, path: Source, *, threads: int | None = None) -> Self:
        """Open a model of this class's task. `threads` limits the cores that it predicts on."""
        return cls.from_bundle(Bundle.load(path), path, threads)

    @classmethod
    def from_bundle(cls, bundle: Bundle, path: Source, threads: int | None) -> Self:
        try:
            bundle.check_task(cls.task, path)
            return cls(bundle, threads)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # The parts are there, but do not fit together.
            raise damaged(path, error) from None

    def _column(self, name: str, given: str | None) -> str | None:
        """Return the column that is `given`, or else the one that training was given."""
        return column_to_read(given, self.bundle.settings.get(name))

    def _settings_to_read(self, encoding: str | None, **given: str | None) -> Any:
        columns: dict[str, Any] = {name: self._column(name, column) for name, column in given.items()}
        return self.settings_class(encoding=encoding, **columns)

    def _numbered(self, inputs: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        if is_path(inputs) or isinstance(inputs, Mapping):
            raise TypeError("predict takes a list of inputs, or a data frame. For one input, write predict([item])[0].")
        if is_frame(inputs):
            rows = [(f"Row {number}", row) for number, row in enumerate(rows_of_frame(inputs), 1)]
            inputs = self._inputs_in(Table.of_records("The data frame", rows)) if rows else []
        return enumerate(inputs, 1)

    def _inputs_in(self, table: Table) -> Iterable[Any]:
        """Return the column that `run` would read, were this table in a file."""
        if self.reads == "text":
            return table.texts(text_column(table, self._column("text_column", None)))
        return table.paths_or_blanks(path_column(table, self._column("path_column", None)))

    def _texts(self, texts: Iterable[str]) -> Iterator[str]:
        for number, text in self._numbered(texts):
            if not isinstance(text, str):
                raise TypeError(f"Text {number} is {text!r:.60}, but predict takes strings.")
            yield text

    def exported(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the facts and arrays that another runtime needs besides the graphs."""
        subwords = {name: array for name, array in self.bundle.weights.items() if name.endswith("subwords")}
        return self.bundle.preprocessor, {name: array for name, array in subwords.items() if array.size}

    def save(self, path: Source, *, force: bool = False) -> None:
        """Write the model's file. Only with `force` does it replace a file that Seqwise did not write."""
        check_output(path, force=force, is_model=True)
        if self.bundle.voice:
            check_output(voice_path(path), force=force, is_model=True)
        self.bundle.save(path)

    def info(self) -> dict[str, Any]:
        """Return the model's task, size, settings, dev scores and training history."""
        bundle = self.bundle
        return {
            "task": self.task,
            "format": bundle.format,
            "parameters": sum(array.size for array in bundle.weights.values()),
            **self.summary(),
            "settings": bundle.settings,
            "scores": bundle.scores,
            **bundle.history,
        }
