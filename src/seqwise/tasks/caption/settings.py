"""The captioner's settings."""

from dataclasses import dataclass
from typing import Self

from seqwise.core.bundle import Bundle
from seqwise.core.settings import PathColumnSettings, TextColumnSettings, setting
from seqwise.errors import InputError
from seqwise.training.seq2seq.settings import DecoderSettings

DEFAULT_ENCODER = "microsoft/resnet-50"


@dataclass(frozen=True, kw_only=True)
class CaptionSettings(TextColumnSettings, PathColumnSettings, DecoderSettings):
    encoder: str | None = setting(None, saved=False)
    """A pretrained CNN: its name on the Hugging Face hub, or its folder. microsoft/resnet-50 by default."""

    def continuing(self, parent: Bundle) -> Self:
        if self.encoder:
            raise InputError("--from keeps the model's architecture, and with it its encoder. Leave out --encoder.")
        return super().continuing(parent)
