"""Everything besides the weights that a tagger needs to read text and to name what it finds."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from seqwise.data.tokenizer import Tokenizer
from seqwise.search.calibration import Calibration
from seqwise.tasks.tag.features import Lexicon
from seqwise.tasks.tag.scheme import Scheme, States


@dataclass(frozen=True)
class Preparation:
    tokenizer: Tokenizer
    lexicon: Lexicon
    scheme: Scheme
    labels: list[str]
    calibration: Calibration = Calibration()

    @cached_property
    def states(self) -> States:
        return States(self.scheme, self.labels)

    def saved(self) -> dict[str, Any]:
        return {
            "tokenizer": asdict(self.tokenizer),
            "lexicon": self.lexicon.saved(),
            "scheme": asdict(self.scheme),
            "labels": self.labels,
            "calibration": self.calibration,
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> "Preparation":
        return cls(
            Tokenizer(**saved["tokenizer"]),
            Lexicon.restored(saved["lexicon"]),
            Scheme(**saved["scheme"]),
            saved["labels"],
            Calibration(*saved["calibration"]),
        )
