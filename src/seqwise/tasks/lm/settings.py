"""The language model's settings."""

from dataclasses import dataclass, replace
from typing import Self

from seqwise.core.bundle import Bundle
from seqwise.core.settings import GroupColumnSettings, TextColumnSettings, VectorSettings, setting
from seqwise.features.text.reversible_tokenizer import Unit
from seqwise.training.language.settings import LanguageSettings


@dataclass(frozen=True, kw_only=True)
class LmSettings(TextColumnSettings, GroupColumnSettings, VectorSettings, LanguageSettings):
    architecture = (*LanguageSettings.architecture, "unit")

    unit: Unit | None = None
    """What a token is. By default: words if tokenised; characters for names, Chinese or little text; else subwords."""
    running_text: bool = False
    """Read lines as one text, with the state carried from each to the next. By default, each line stands alone."""
    vocabulary: int | None = setting(None, 2, 1_000_000)
    """The most tokens to know. By default 50,000 words or characters, and as many subwords as suit the corpus."""

    def continuing(self, parent: Bundle) -> Self:
        return replace(super().continuing(parent), running_text=self.running_text or parent.settings["running_text"])
