"""A wake word's settings."""

from dataclasses import dataclass
from typing import Self

from seqwise.core.settings import NetworkSettings, OptionalNames, OptionalPaths, PathColumnSettings, setting
from seqwise.errors import InputError
from seqwise.io.sources import as_list


@dataclass(frozen=True, kw_only=True)
class WakeSettings(PathColumnSettings, NetworkSettings):
    background: OptionalPaths = setting(None, saved=False)
    """Sound without the phrase: files, folders or tables of paths. May be repeated."""
    phrase: str | None = None
    """The phrase as it is spelled, for synthetic voices to say."""
    language: str | None = None
    """The language of --phrase, as espeak-ng names it. By default Mandarin for Chinese characters, or else English."""
    voice: OptionalNames = setting(None, saved=False)
    """A Piper voice, by its name on the hub or its .onnx file; or `none`, for espeak-ng alone. May be repeated."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("background", "voice"):
            value = getattr(self, name)
            if value is not None:
                object.__setattr__(self, name, as_list(value))
        if self.phrase is None and (self.voice or self.language):
            raise InputError("--voice and --language say how --phrase is spoken. Give that too.")

    def sized(self, is_continued: bool) -> Self:
        """Fill in what was left open. The network is as large as a listener can afford, whatever the data."""
        rate = 1e-3 if is_continued else 4e-3
        return self.with_defaults(cell="lstm", layers=2, hidden=96, dropout=0.1, learning_rate=rate, batch_tokens=1600)


def default_epochs(utterances: int, is_synthetic: bool, is_continued: bool) -> int:
    """Return how many epochs of 100 steps to train. Few utterances are soon memorised, and other voices then missed."""
    if is_continued:
        return 4
    fewest = 25 if is_synthetic else 10
    return min(150, max(round(4 * utterances**0.6), fewest))
