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
from seqwise.training.seq2seq.dataset import check_token_counts


@dataclass(frozen=True)
class Preprocessor:
    source: ReversibleTokenizer
    target: ReversibleTokenizer
    length_limit: LengthLimit
    longest_source: int  # in training
    columns: list[str] | None
    truecaser: Truecaser

    def to_dict(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        source, source_subwords = self.source.to_dict()
        target, target_subwords = self.target.to_dict()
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
    def from_bundle(cls, bundle: Bundle) -> "Preprocessor":
        saved = bundle.preprocessor
        source = ReversibleTokenizer.from_dict(saved["source"], bundle.weights["source.subwords"])
        target = ReversibleTokenizer.from_dict(saved["target"], bundle.weights["target.subwords"])
        truecaser = Truecaser(**saved.get("respeller", {}))
        return cls(source, target, LengthLimit(*saved["reach"]), saved["longest_source"], saved["columns"], truecaser)

    def encode(self, lines: Sequence[Sequence[str]], places: Sequence[str]) -> Ragged:
        """Return the ids of tokenised sources. An empty one stays empty, without even an END."""
        ids, lengths = check_token_counts(self.source.encode(lines), places)
        has_tokens = lengths > 1
        return Ragged(ids[has_tokens.repeat(lengths)], np.where(has_tokens, lengths, 0))
