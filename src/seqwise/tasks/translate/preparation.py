"""Everything besides the weights that a translator needs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.units import Units
from seqwise.decoding.course import checked
from seqwise.decoding.writer import Reach
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.translate.respelling import Respeller


@dataclass(frozen=True)
class Preparation:
    source: Units
    target: Units
    reach: Reach
    longest_source: int  # in training
    columns: list[str] | None
    respeller: Respeller

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        (source, source_subwords), (target, target_subwords) = self.source.saved(), self.target.saved()
        arrays = {"source.subwords": source_subwords, "target.subwords": target_subwords}
        return vars(self) | {"source": source, "target": target, "respeller": asdict(self.respeller)}, arrays

    @classmethod
    def restored(cls, bundle: Bundle) -> "Preparation":
        saved = bundle.preparation
        source, target = (
            Units.restored(saved[side], bundle.weights[f"{side}.subwords"]) for side in ("source", "target")
        )
        respeller = Respeller(**saved.get("respeller", {}))
        return cls(source, target, Reach(*saved["reach"]), saved["longest_source"], saved["columns"], respeller)

    def encode(self, lines: Sequence[Sequence[str]], places: Sequence[str]) -> Ragged:
        """Sources that have been split. An empty one stays empty, without even an END."""
        ids, lengths = checked(self.source.encode(lines), places)
        return Ragged(ids[(lengths > 1).repeat(lengths)], lengths * (lengths > 1))
