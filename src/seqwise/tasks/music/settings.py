"""The music model's settings."""

from dataclasses import dataclass

from seqwise.core.settings import PathColumnSettings, setting
from seqwise.training.language.settings import LanguageSettings


@dataclass(frozen=True, kw_only=True)
class MusicSettings(PathColumnSettings, LanguageSettings):
    architecture = (*LanguageSettings.architecture, "steps_per_beat")

    steps_per_beat: int | None = setting(None, 1, 48)
    """The grid that notes are moved to. By default, the coarsest that fits the music."""
    transpose: int = setting(2, 0, 12)
    """Also learn each piece up to this many semitones higher and lower."""
