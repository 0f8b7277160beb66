"""Everything besides the weights that a classifier needs to read its inputs and to name its answers."""

from dataclasses import asdict, dataclass
from typing import Any

from seqwise.runtime.bundle import Bundle
from seqwise.tasks.classify.blend import Blend
from seqwise.tasks.classify.dna import Dna
from seqwise.tasks.classify.front_end import FrontEnd
from seqwise.tasks.classify.labels import Labels
from seqwise.tasks.classify.series import Series
from seqwise.tasks.classify.sound import Sound
from seqwise.tasks.classify.text import Text
from seqwise.tasks.classify.video import Video

FRONT_ENDS: dict[str, type[FrontEnd]] = {"text": Text, "dna": Dna, "series": Series, "audio": Sound, "video": Video}


@dataclass(frozen=True)
class Preparation:
    kind: str
    front_end: FrontEnd
    labels: Labels
    columns: dict[str, Any]  # the names of those that training read
    blend: Blend = Blend()

    def saved(self) -> dict[str, Any]:
        return vars(self) | {"front_end": self.front_end.saved(), "labels": asdict(self.labels)}

    @classmethod
    def restored(cls, bundle: Bundle, threads: int | None) -> "Preparation":
        saved = bundle.preparation
        front_end = FRONT_ENDS[saved["kind"]].restored(bundle, threads)
        return cls(saved["kind"], front_end, Labels(**saved["labels"]), saved["columns"], Blend(*saved["blend"]))
