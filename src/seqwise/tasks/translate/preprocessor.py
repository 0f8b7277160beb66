"""Everything besides the weights that a translator needs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged
from seqwise.decoding.generator import LengthLimit
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.truecasing import Truecaser
from seqwise.training.seq2seq.dataset import checked


@dataclass(frozen=True)
class Preprocessor:
    source: ReversibleTokenizer
    target: ReversibleTokenizer
    length_limit: LengthLimit
    longest_source: int  # in training
    columns: list[str] | None
    truecaser: Truecaser

    def to_dict(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        (source, source_subwords) = self.source.to_dict()
        (target, target_subwords) = self.target.to_dict()
        arrays = {"source.subwords": source_subwords, "target.subwords": target_subwords}
        saved = {
            "source": source,
            "target": target,
            "reach": self.length_limit,
            "longest_source": self.longest_source,
            "columns": self.columns,
            "respeller": asdict(self.truecaser),
        }
        return saved, arrays

    @classmethod
    def from_dict(cls, bundle: Bundle) -> "Preprocessor":
        saved = bundle.preprocessor
        source, target = (
            ReversibleTokenizer.from_dict(saved[side], bundle.weights[f"{side}.subwords"])
            for side in ("source", "target")
        )
        truecaser = Truecaser(**saved.get("respeller", {}))
        return cls(source, target, LengthLimit(*saved["reach"]), saved["longest_source"], saved["columns"], truecaser)

    def encode(self, lines: Sequence[Sequence[str]], places: Sequence[str]) -> Ragged:
        """Sources that have been split. An empty one stays empty, without even an END."""
        ids, lengths = checked(self.source.encode(lines), places)
        return Ragged(ids[(lengths > 1).repeat(lengths)], lengths * (lengths > 1))
