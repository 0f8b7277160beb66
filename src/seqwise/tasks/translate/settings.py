"""The translator's settings."""

from dataclasses import dataclass

from seqwise.core.settings import GroupColumnSettings, OptionalPaths, VectorSettings, setting
from seqwise.training.seq2seq.settings import DecoderSettings


@dataclass(frozen=True, kw_only=True)
class TranslateSettings(GroupColumnSettings, VectorSettings, DecoderSettings):
    target: OptionalPaths = setting(None, saved=False)
    """For each file of DATA, the file with its outputs, line by line. Without this, DATA are tables."""
    dev_target: OptionalPaths = setting(None, saved=False)
    """The same for each --dev file."""
    source_column: str | None = None
    """The name or number of a table's column of inputs. By default `source`, or the first with text."""
    target_column: str | None = None
    """The name or number of the column of outputs. By default `target`, or the next with text."""
