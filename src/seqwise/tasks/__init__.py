"""The table of tasks. Each has a folder of its name, with a `model` module and a `settings` module."""

import importlib
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

from seqwise.errors import InputError
from seqwise.io.text import Source

if TYPE_CHECKING:
    from seqwise.core.model import Model

    class AnyModel(Model[Any], Any):
        """What a type checker knows of a model whose task only its file can tell. It allows any task's methods."""

        def predict(self, inputs: Any, /, **options: Any) -> list[Any]: ...
        def examine(self, data: Any, *args: Any, **kwargs: Any) -> Any: ...
        def save(self, path: Source, format: Any = None, *, force: bool = False) -> None: ...
        def read_inputs(self, path: Source, **options: Any) -> Any: ...


Expected = TypeVar("Expected", bound="Model[Any]")


class Task(NamedTuple):
    name: str
    model: str
    summary: str

    def model_class(self) -> type["Model[Any]"]:
        return getattr(importlib.import_module(f"seqwise.tasks.{self.name}.model"), self.model)


TASKS = [
    Task("tag", "Tagger", "Find names, or label every token. Learns from CoNLL columns, CoNLL-U or JSONL spans."),
    Task("classify", "Classifier", "Label whole texts, DNA, series, sound or video. Learns from tables and folders."),
    Task("embed", "WordVectors", "Learn word vectors from files or folders of plain text."),
    Task("lm", "LanguageModel", "Score, rank and write text. Learns from files or folders of plain text."),
    Task("music", "Composer", "Write polyphonic music. Learns from MIDI files or piano rolls."),
    Task("translate", "Translator", "Turn one text into another. Learns from two-column tables or line-aligned files."),
    Task("caption", "Captioner", "Describe pictures. Learns from a table of paths and captions."),
    Task("transcribe", "Transcriber", "Write down speech. Learns from a table of paths and transcripts."),
    Task("wake", "WakeWord", "Listen for a phrase. Learns from recordings of it or its spelling, and other sound."),
]


@overload
def load(path: Source, *, threads: int | None = None, encoding: str | None = None) -> "AnyModel": ...
@overload
def load(
    path: Source, model_class: type[Expected], *, threads: int | None = None, encoding: str | None = None
) -> Expected: ...
def load(path: Source, model_class: Any = None, *, threads: int | None = None, encoding: str | None = None) -> Any:
    """Open a model of any task, or a word2vec or GloVe file. `threads` limits the cores that it predicts on.

    With a `model_class`, such as `Tagger`, a model of another task is refused, and type checkers know the result.
    """
    if model_class is None:
        return _load_any(path, threads, encoding)
    if model_class.task == "embed":  # Only word vectors may be text.
        return model_class.load(path, threads=threads, encoding=encoding)
    return model_class.load(path, threads=threads)


def _load_any(path: Source, threads: int | None, encoding: str | None) -> "Model[Any]":
    from seqwise.core.bundle import VOICE, Bundle, is_bundle

    if not is_bundle(path):
        from seqwise.tasks.embed.model import WordVectors

        try:
            return WordVectors.load(path, threads=threads, encoding=encoding)
        except InputError as error:
            raise InputError(
                f"{path}: this is not a Seqwise model, and it cannot be read as word vectors. {error}"
            ) from None
    bundle = Bundle.load(path)
    for task in TASKS:
        if task.name == bundle.task:
            return task.model_class().from_bundle(bundle, path, threads)
    if bundle.task == VOICE:
        raise InputError(f"{path}: this holds a wake word's utterances. Give the model beside it.")
    raise InputError(f"{path}: this Seqwise does not know the task {bundle.task!r}. Upgrade Seqwise.")
