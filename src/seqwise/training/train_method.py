"""Each model's `train`, which takes the fields of its settings as keywords. Training is imported when it is called."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from seqwise.core.clock import Clock
from seqwise.core.settings import Settings
from seqwise.core.signatures import Keywords, checking_keywords, signature_with_fields
from seqwise.io.sources import Data
from seqwise.io.text import Source

if TYPE_CHECKING:
    from seqwise.training.loop import Progress

Trained = TypeVar("Trained")
Trained_co = TypeVar("Trained_co", covariant=True)


class Train(Protocol[Keywords, Trained_co]):
    """The type of `train`. A `ParamSpec` cannot follow `*`, so the keywords after `data` look positional here."""

    def __call__(
        self,
        data: Data = (),
        dev: Data | None = None,
        from_model: Source | None = None,
        output: Source | None = None,
        progress: "Callable[[Progress], object] | None" = None,
        clock: Clock | None = None,
        *arguments: Keywords.args,
        **settings: Keywords.kwargs,
    ) -> Trained_co:
        """Train a model. The settings are the flags of `seqwise train`, with underscores.

        `dev` chooses the best weights, and `from_model` is a model to go on from. With `output`, checkpoints are
        kept beside that path and the finished model is saved to it. `progress` is called after every step.
        A `clock` that started earlier counts the caller's own time towards `minutes`.
        """


class TrainMethod(Generic[Keywords]):
    """A class method that trains. In a model's class, write `train = TrainMethod(TagSettings)`."""

    def __init__(self, settings_class: Callable[Keywords, Settings]) -> None:
        self._settings_class = settings_class
        self._method: Any = None

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner = owner

    def __get__(self, instance: object, owner: type[Trained]) -> Train[Keywords, Trained]:
        if self._method is None:  # Built on first use, so that prediction does not pay for it.
            self._method = classmethod(self._function())
        return self._method.__get__(instance, owner)

    def _function(self) -> Callable[..., Any]:
        def train(
            cls: Any,
            data: Data = (),
            *,
            dev: Data | None = None,
            from_model: Source | None = None,
            output: Source | None = None,
            progress: "Callable[[Progress], object] | None" = None,
            clock: Clock | None = None,
            **options: Any,
        ) -> Any:
            clock = clock or Clock()
            from seqwise.training.run import train_model

            return train_model(cls, data, dev, from_model, output, progress, clock, cls.settings_class(**options))

        signature = signature_with_fields(train, self._settings_class)
        vars(train)["__signature__"] = signature.replace(return_annotation=self._owner)
        train.__doc__ = inspect.getdoc(Train.__call__)
        train.__module__ = self._owner.__module__
        train.__qualname__ = f"{self._owner.__qualname__}.train"
        return checking_keywords(train)
