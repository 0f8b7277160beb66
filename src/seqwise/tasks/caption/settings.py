"""The captioner's settings."""

from dataclasses import dataclass

from seqwise.decoding.settings import DecoderSettings
from seqwise.training.settings import setting

USUAL_ENCODER = "microsoft/resnet-50"


@dataclass(frozen=True, kw_only=True)
class CaptionSettings(DecoderSettings):
    encoder: str | None = setting(None, saved=False)
    """A pretrained CNN: its name on the Hugging Face hub, or its folder. microsoft/resnet-50 by default."""
    text_column: str | None = None
    """The name or number of the column of captions. Found by default."""
    group_column: str | None = None
    """Pictures with the same value here stay on one side of the dev split."""
