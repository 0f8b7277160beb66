"""Settings: one frozen dataclass per task gives the Python keywords, flags, help, range checks and saved values."""

import dataclasses
import math
import numbers
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

from seqwise.core.bundle import Bundle
from seqwise.errors import InputError
from seqwise.flags import option_name
from seqwise.io.sources import Data, as_list, is_path
from seqwise.io.tables.table import column_to_read
from seqwise.io.text import Source

# The command line's parser reads the plain types at run time. Type checkers are told that a Python caller may also
# give a string for a path, or one item for a list: they take a field's keyword from the type of its `__set__`.
if TYPE_CHECKING:
    Given = TypeVar("Given")
    Held = TypeVar("Held")

    class _Field(Generic[Given, Held]):
        def __get__(self, instance: object, owner: Any) -> Held | None: ...
        def __set__(self, instance: object, value: Given | None) -> None: ...

    OptionalPath = _Field[Source, Path]
    OptionalPaths = _Field[Data, list[Path]]
    OptionalNames = _Field[str | list[str], list[str]]
else:
    OptionalPath = Path | None
    OptionalPaths = list[Path] | None
    OptionalNames = list[str] | None

_SIZE_STEP = 32  # The kernels are fastest on multiples of this.


class NetworkSizes(NamedTuple):
    cell: str
    layers: int
    hidden: int
    dropout: float


def setting(default: Any, low: float | None = None, high: float = math.inf, *, saved: bool = True) -> Any:
    """Return a field with its range. Fields that describe the machine, such as paths, are not `saved` in the model."""
    return dataclasses.field(default=default, metadata={"low": low, "high": high, "saved": saved})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every task's training takes."""

    remembered: ClassVar[tuple[str, ...]] = ("text_column", "path_column", "group_column", "word_column", "tag_column")

    minutes: float | None = setting(None, 0.001, 1e6)
    """Finish the whole command in this time."""
    epochs: int | None = setting(None, 1)
    """Pass over the data this many times."""
    steps: int | None = setting(None, 1)
    """Take this many steps. With none of these three, the data's size decides."""
    seed: int = setting(0, 0, 2**32 - 1)
    """Equal seeds and threads give equal weights."""
    threads: int | None = setting(None, 1, 1024, saved=False)
    """How many cores to use. All of them by default."""
    encoding: str | None = setting(None, saved=False)
    """The text files' encoding. Detected by default."""
    resume: bool = setting(False, saved=False)
    """Go on from the checkpoint that an interrupted run left beside the output."""
    force: bool = setting(False, saved=False)
    """Replace an output file that Seqwise did not write."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, value))
        budgets = [budget for budget in (self.minutes, self.epochs, self.steps) if budget is not None]
        if len(budgets) > 1:
            raise InputError("Give only one of --minutes, --epochs and --steps.")

    def to_dict(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)
        return {field.name: getattr(self, field.name) for field in fields if field.metadata.get("saved", True)}

    def paths(self) -> list[Path]:
        """Return the files and folders that these settings name, all of them inputs."""
        paths = []
        for field in dataclasses.fields(self):
            if "Path" in str(field.type):
                given = as_list(getattr(self, field.name) or [])
                paths += [Path(path) for path in given if is_path(path)]
        return paths

    def column_names(self) -> list[str]:
        """Return the names of the columns that the user gave."""
        return [value for name, value in vars(self).items() if name.endswith("_column") and value is not None]

    def continuing(self, parent: Bundle) -> Self:
        """Return these settings with whatever must stay as it is in the model given as `from_model`."""
        return self

    def remembering(self, earlier: Mapping[str, Any]) -> Self:
        """Return these settings with an earlier model's columns, where the user names no others."""
        columns: dict[str, Any] = {}
        for name in vars(self).keys() & self.remembered:
            columns[name] = column_to_read(getattr(self, name), earlier.get(name))
        return dataclasses.replace(self, **columns)

    def resuming(self, earlier: Mapping[str, Any]) -> Self:
        others = {name: value for name, value in earlier.items() if name not in self.remembered}
        return self.inheriting(others, "the checkpoint").remembering(earlier)

    def inheriting(self, values: Mapping[str, Any], source: str) -> Self:
        """Take `values` from an earlier model or run. A setting that was given and disagrees is an error."""
        for field in dataclasses.fields(self):
            given = getattr(self, field.name)
            if field.name in values and given not in (field.default, values[field.name]):
                had = "none" if values[field.name] is None else values[field.name]
                raise InputError(f"{option_name(field.name)} is {given}, but {source} has {had}. Leave it out.")
        return dataclasses.replace(self, **values)

    def with_defaults(self, **defaults: Any) -> Self:
        """Return these settings with `defaults` for those that were left open."""
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **missing)


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    """What every recurrent network's training takes. Sizes that are not given follow the data."""

    architecture: ClassVar[tuple[str, ...]] = ("cell", "layers", "hidden")

    cell: Literal["rnn", "gru", "gru-simple", "gru-cudnn", "lstm"] | None = None
    """The recurrent cell. LSTM by default."""
    layers: int | None = setting(None, 1, 16)
    """How many recurrent layers."""
    hidden: int | None = setting(None, 1, 4096)
    """Units in each direction of a layer."""
    dropout: float | None = setting(None, 0, 0.95)
    """The share of activations dropped in training."""
    learning_rate: float | None = setting(None, 1e-8, 1)
    """The peak learning rate."""
    batch_tokens: int | None = setting(None, 1, 1_000_000)
    """About how many tokens each step learns from."""
    clip_norm: float = setting(1.0, 0)
    """Scale the gradient down to this norm. 0 turns that off."""
    clip_value: float = setting(0.0, 0)
    """Clip each number in the gradient to this size. 0 turns that off."""
    device: str = setting("auto", saved=False)
    """cpu, cuda or cuda:N. By default, CUDA if there is a GPU."""

    def continuing(self, parent: Bundle) -> Self:
        return self.inheriting({name: parent.settings[name] for name in self.architecture}, "the --from model")

    def sizes(self) -> NetworkSizes:
        """Return the network's sizes, once the data has decided those that were left open."""
        assert self.cell and self.layers and self.hidden and self.dropout is not None
        return NetworkSizes(self.cell, self.layers, self.hidden, self.dropout)


@dataclass(frozen=True, kw_only=True)
class TextColumnSettings(Settings):
    text_column: str | None = None
    """The name or number of a table's column of text. Found by default."""


@dataclass(frozen=True, kw_only=True)
class GroupColumnSettings(Settings):
    group_column: str | None = None
    """Rows with the same value here stay on one side of the dev split. `speaker` by default, or `none`."""


@dataclass(frozen=True, kw_only=True)
class PathColumnSettings(GroupColumnSettings):
    path_column: str | None = None
    """The name or number of a table's column of files. Found by default."""


@dataclass(frozen=True, kw_only=True)
class VectorSettings(NetworkSettings):
    vectors: OptionalPath = setting(None, saved=False)
    """Pretrained word vectors: word2vec text or binary, GloVe text, or an `embed` model."""

    def continuing(self, parent: Bundle) -> Self:
        if self.vectors:
            raise InputError("--from keeps the model's architecture, and with it its vectors. Leave out --vectors.")
        return super().continuing(parent)


@dataclass(frozen=True, kw_only=True)
class FrozenVectorSettings(VectorSettings):
    """The settings of models that freeze pretrained vectors, and so can use those of words that training never saw."""

    vector_words: int = setting(100_000, 0)
    """Keep the vectors of this many frequent words, besides those in the training data."""


@dataclass(frozen=True, kw_only=True)
class PretrainedTextSettings(FrozenVectorSettings):
    pretrained: bool = False
    """Build on a pretrained encoder, which is fetched once. Far more accurate on little data."""
    encoder: str | None = setting(None, saved=False)
    """That encoder's name on the Hugging Face hub, or its folder. By default, the data decides."""
    unlabelled: OptionalPaths = setting(None, saved=False)
    """Texts without labels. The encoder then only teaches, and the model is a small, fast student."""
    most_unlabelled: int | None = setting(None, 1)
    """Read at most this many of those texts. By default, as many as --minutes allows."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoder:
            object.__setattr__(self, "encoder", str(self.encoder))
            object.__setattr__(self, "pretrained", True)
        if self.most_unlabelled and not self.unlabelled:
            raise InputError(
                "A student needs --unlabelled texts. Give them, or leave out --most-unlabelled and --resume."
            )

    def resuming(self, earlier: Mapping[str, Any]) -> Self:
        # The checkpoint does not say which encoder it had, so --resume alone must not fetch one.
        return super().resuming({name: value for name, value in earlier.items() if name != "pretrained"})

    def continuing(self, parent: Bundle) -> Self:
        was_pretrained = parent.settings.get("pretrained", False)
        if self.encoder or (self.pretrained and not was_pretrained):
            raise InputError("--from keeps the model's architecture. Leave out --pretrained and --encoder, or --from.")
        own = self if self.unlabelled else super().continuing(parent)  # A student inherits no weights.
        return dataclasses.replace(own, pretrained=was_pretrained)

    def for_teacher(self, parent: Bundle | None) -> Self:
        """Return a teacher's settings, since the network's flags are for its student. With no student, return these."""
        if not self.unlabelled:
            return self
        flags: dict[str, Any] = dict.fromkeys(["cell", "layers", "hidden", "dropout", "learning_rate", "batch_tokens"])
        left_open = dataclasses.replace(self, **flags)
        return left_open if parent is None else FrozenVectorSettings.continuing(left_open, parent)


def rounded_size(size: float) -> int:
    """Round a layer's size to one that suits the kernels."""
    return max(_SIZE_STEP, _SIZE_STEP * round(size / _SIZE_STEP))


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """Return a setting's value as its field's type, or refuse one that is not among its choices or in its range."""
    kind = _without_none(field.type)
    if typing.get_origin(kind) is Literal and value not in typing.get_args(kind):
        raise InputError(f"{option_name(field.name)} is {value!r}. Choose one of: {', '.join(typing.get_args(kind))}.")
    if field.name.endswith("_column"):  # A number is as good as its digits.
        return value if isinstance(value, str) else str(value)
    if kind not in (int, float):
        return value
    low = field.metadata["low"]
    high = field.metadata["high"]
    is_number = isinstance(value, numbers.Integral if kind is int else numbers.Real)
    if not is_number or not low <= value <= high or value == math.inf:
        number = "whole number" if kind is int else "number"
        limits = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise InputError(f"{option_name(field.name)} is {value!r}. Give a {number} {limits}.")
    return kind(value)


def _without_none(annotation: Any) -> Any:
    """Return `X` for `X | None`, and any other type as it is."""
    members = typing.get_args(annotation)
    return members[0] if type(None) in members else annotation
