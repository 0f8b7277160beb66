"""Train small recurrent sequence models on a CPU in minutes, and ship them as one file.

tagger = seqwise.Tagger.train("train.conll", minutes=2)
tagger.save("names.seqwise")
seqwise.load("names.seqwise").predict(["Harry Potter invented a new spell."])
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from seqwise.errors import InputError, TrainingError

# ONNX Runtime reads this when it is imported. Without it, it sends telemetry and stores a device id.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from seqwise.exporting.folder import export
    from seqwise.reports.evaluation import report
    from seqwise.tasks import load
    from seqwise.tasks.caption.model import Captioner
    from seqwise.tasks.classify.model import Classifier
    from seqwise.tasks.embed.model import WordVectors
    from seqwise.tasks.lm.model import LanguageModel
    from seqwise.tasks.music.model import Composer
    from seqwise.tasks.tag.model import Tagger
    from seqwise.tasks.transcribe.model import Transcriber
    from seqwise.tasks.translate.model import Translator
    from seqwise.tasks.wake.model import WakeWord

__all__ = [
    "Captioner",
    "Classifier",
    "Composer",
    "InputError",
    "LanguageModel",
    "Tagger",
    "TrainingError",
    "Transcriber",
    "Translator",
    "WakeWord",
    "WordVectors",
    "export",
    "load",
    "report",
]


def __getattr__(name: str) -> Any:
    """Import a task when it is first named, so that each program pays only for those it uses."""
    if module := {"export": "exporting.folder", "load": "tasks", "report": "reports.evaluation"}.get(name):
        return getattr(importlib.import_module(f"seqwise.{module}"), name)
    if name in __all__:
        from seqwise.tasks import TASKS

        return next(task for task in TASKS if task.model == name).model_class()
    raise AttributeError(f"module 'seqwise' has no attribute {name!r}")
