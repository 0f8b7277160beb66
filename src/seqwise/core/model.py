"""What the models of all tasks have in common: training from Python, saving, loading and describing themselves."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from seqwise.core.bundle import Bundle, damaged, voice_path
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.inputs import Inputs, read_texts
from seqwise.core.outputs import check_output
from seqwise.core.ranks import rank
from seqwise.core.results import Result
from seqwise.core.settings import Settings
from seqwise.core.threads import blas_threads
from seqwise.errors import InputError
from seqwise.io.sources import Data, as_list, is_frame, is_path, rows_of_frame
from seqwise.io.tables.columns import path_column, text_column
from seqwise.io.tables.table import ColumnRef, Table
from seqwise.io.text import Source
from seqwise.training.checkpoint import Checkpoint
from seqwise.training.loop import Loop, Progress
from seqwise.training.trainer import Trainer

Answer = TypeVar("Answer", bound=Result)


class Model(ABC, Generic[Answer]):
    task: ClassVar[str]
    settings_class: ClassVar[type[Settings]]
    needs_data: ClassVar[bool] = True  # to train
    reads: str = "text"  # what an input is; or else series, roll, sound, picture or video

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"--threads is {threads}. Give a whole number of at least 1.")
        self.bundle = bundle
        self.threads = threads

    @abstractmethod
    def predict(self, inputs: Iterable[Any], /) -> list[Answer]:
        """One result for each input, in order."""

    @abstractmethod
    def examine(self, data: Data, *, encoding: str | None = None) -> Evaluation:
        """The scores on labelled data, and what a report shows of them."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What `info` says that is particular to the task."""

    @classmethod
    @abstractmethod
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: Any, parent: Bundle | None, clock: Clock
    ) -> AbstractContextManager[Trainer]:
        """Read the data and set up what learns from it. `parent` is the model given with `--from`."""

    def evaluate(self, data: Data, **options: Any) -> dict[str, Any]:
        """Score the model on labelled data. `options` are the keywords of `examine`."""
        return self.examine(data, **options).scores

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        """What a file holds for `predict`."""
        return read_texts(path, encoding, self._column("text_column", text_column))

    @classmethod
    def train(
        cls,
        data: Data = (),
        *,
        dev: Data | None = None,
        from_model: Source | None = None,
        output: Source | None = None,
        progress: Callable[[Progress], None] | None = None,
        clock: Clock | None = None,
        **options: Any,
    ) -> Self:
        """Train a model. `options` are the fields of `settings_class`: the command's flags, with underscores.

        `from_model` is `--from`. With `output`, checkpoints are kept beside that path and the finished model
        is saved to it. `progress` is called after every step. A `clock` that started earlier counts the caller's
        own time towards `minutes`.
        """
        clock = clock or Clock()
        settings = cls.settings_class(**options)
        data = as_list(data)
        dev = None if dev is None else as_list(dev)
        checkpoint = None
        if output is not None:
            inputs: list[Any] = [*data, *(dev or ()), *settings.paths()]
            cls.check_destination(output, filter(is_path, inputs), force=settings.force)
            checkpoint = Checkpoint(Path(output))
            checkpoint.check(filter(is_path, [*inputs, from_model]), force=settings.force)
        if settings.resume:
            if checkpoint is None:
                raise InputError("To resume, give the `output` path of the interrupted run.")
            settings = settings.resuming(cls._own(checkpoint.load()[0], checkpoint.path).settings)
        parent = None if from_model is None else cls.load(from_model).bundle.with_voice_from(from_model)
        settings = settings.continuing(parent).remembering(parent.settings) if parent else settings

        def save(finished: Bundle, path: Path) -> None:
            cls(finished).save(path, force=settings.force)

        # NumPy's own threads would spin on the cores that the kernels need.
        with blas_threads(1), ExitStack() as stack:
            if checkpoint and rank() == 0:
                stack.enter_context(checkpoint.claimed())
            with _without_full_collections():
                trainer = stack.enter_context(cls._trainer(data, dev, settings, parent, clock))
            loop = Loop(trainer, settings, checkpoint, clock)
            bundle = loop.train(progress or (lambda _: None), save)
        return cls(bundle, settings.threads)

    @classmethod
    def check_destination(cls, path: Source, inputs: Iterable[Source] = (), *, force: bool) -> None:
        """Refuse a path that `save` could not or should not write."""
        check_output(path, inputs, force=force, is_model=True)

    @classmethod
    def load(cls, path: Source, *, threads: int | None = None) -> Self:
        return cls.from_bundle(Bundle.load(path), path, threads)

    @classmethod
    def from_bundle(cls, bundle: Bundle, path: Source, threads: int | None) -> Self:
        try:
            return cls(cls._own(bundle, path), threads)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # The parts are there, but do not fit together.
            raise damaged(path, error) from None

    @classmethod
    def _own(cls, bundle: Bundle, path: Source) -> Bundle:
        if bundle.task != cls.task:
            raise InputError(f"{path}: this is a `{bundle.task}` model, but a `{cls.task}` model is needed.")
        return bundle

    def _column(self, name: str, given: str | None) -> str | None:
        """The one `given`, or else the one that training was given."""
        trained = self.bundle.settings.get(name)
        return str(given) if given is not None else None if trained is None else ColumnRef(trained)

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
        """The column that `run` would read, were this table in a file."""
        if self.reads == "text":
            return table.texts(text_column(table, self._column("text_column", None)))
        return table.paths_or_blanks(path_column(table, self._column("path_column", None)))

    def _texts(self, texts: Iterable[str]) -> Iterator[str]:
        for number, text in self._numbered(texts):
            if not isinstance(text, str):
                raise TypeError(f"Text {number} is {text!r:.60}, but predict takes strings.")
            yield text

    def exported(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The facts and arrays that another runtime needs besides the graphs."""
        weights = self.bundle.weights
        return self.bundle.preprocessor, {
            name: w for name, w in weights.items() if name.endswith("subwords") and w.size
        }

    def save(self, path: Source, *, force: bool = False) -> None:
        """Write the model's file. Only with `force` does it replace a file that Seqwise did not write."""
        check_output(path, force=force, is_model=True)
        if self.bundle.voice:
            check_output(voice_path(path), force=force, is_model=True)
        self.bundle.save(path)

    def info(self) -> dict[str, Any]:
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


@contextmanager
def _without_full_collections() -> Iterator[None]:
    """Reading data makes millions of lasting objects. Searching them again and again would double its time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], 1 << 30)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
