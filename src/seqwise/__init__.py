"""Train small recurrent sequence models on a CPU in minutes, and ship them as one file.

tagger = seqwise.Tagger.train("train.conll", minutes=2)
tagger.save("names.seqwise")
seqwise.load("names.seqwise").predict(["Harry Potter invented a new spell."])
"""

import importlib
import logging
import os
from typing import TYPE_CHECKING, Any

from seqwise.errors import InputError, TrainingError
from seqwise.flags import KeywordHandler

# ONNX Runtime reads this when it is imported. Without it, it sends telemetry and stores a device id.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

logging.getLogger(__name__).addHandler(KeywordHandler())

if TYPE_CHECKING:
    from seqwise.core.clock import Clock
    from seqwise.core.model import Model
    from seqwise.core.results import Result
    from seqwise.core.settings import Settings
    from seqwise.core.signatures import ReportFunction
    from seqwise.data.examples import Example
    from seqwise.decoding.generator import Alternative, Attention, Output
    from seqwise.decoding.sampling import Sampling
    from seqwise.exporting.folder import export
    from seqwise.tasks import load
    from seqwise.tasks.caption.model import Captioner
    from seqwise.tasks.caption.settings import CaptionSettings
    from seqwise.tasks.classify.model import Classification, Classifier
    from seqwise.tasks.classify.predictor import Evidence
    from seqwise.tasks.classify.settings import ClassifySettings
    from seqwise.tasks.embed.model import Embedding, WordVectors
    from seqwise.tasks.embed.settings import EmbedSettings
    from seqwise.tasks.embed.space import Neighbour
    from seqwise.tasks.lm.model import LanguageModel, Likelihood
    from seqwise.tasks.lm.settings import LmSettings
    from seqwise.tasks.music.midi import Tune
    from seqwise.tasks.music.model import Composer, PieceLikelihood
    from seqwise.tasks.music.piece import Note
    from seqwise.tasks.music.settings import MusicSettings
    from seqwise.tasks.tag.model import Entity, Tagger, Tagging
    from seqwise.tasks.tag.settings import TagSettings
    from seqwise.tasks.transcribe.model import Transcriber
    from seqwise.tasks.transcribe.predictor import Transcript, Word
    from seqwise.tasks.transcribe.settings import TranscribeSettings
    from seqwise.tasks.translate.model import Translator
    from seqwise.tasks.translate.settings import TranslateSettings
    from seqwise.tasks.wake.listener import Detection, Listener
    from seqwise.tasks.wake.model import Detections, WakeWord
    from seqwise.tasks.wake.settings import WakeSettings
    from seqwise.training.loop import Progress

    report: ReportFunction

# Type checkers read the imports above and `__all__`, and Python reads this table. A test keeps the three in step.
_MODULES = {
    "Alternative": "decoding.generator",
    "Attention": "decoding.generator",
    "CaptionSettings": "tasks.caption.settings",
    "Captioner": "tasks.caption.model",
    "Classification": "tasks.classify.model",
    "Classifier": "tasks.classify.model",
    "ClassifySettings": "tasks.classify.settings",
    "Clock": "core.clock",
    "Composer": "tasks.music.model",
    "Detection": "tasks.wake.listener",
    "Detections": "tasks.wake.model",
    "EmbedSettings": "tasks.embed.settings",
    "Embedding": "tasks.embed.model",
    "Entity": "tasks.tag.model",
    "Evidence": "tasks.classify.predictor",
    "Example": "data.examples",
    "LanguageModel": "tasks.lm.model",
    "Likelihood": "tasks.lm.model",
    "Listener": "tasks.wake.listener",
    "LmSettings": "tasks.lm.settings",
    "Model": "core.model",
    "MusicSettings": "tasks.music.settings",
    "Neighbour": "tasks.embed.space",
    "Note": "tasks.music.piece",
    "Output": "decoding.generator",
    "PieceLikelihood": "tasks.music.model",
    "Progress": "training.loop",
    "Result": "core.results",
    "Sampling": "decoding.sampling",
    "Settings": "core.settings",
    "TagSettings": "tasks.tag.settings",
    "Tagger": "tasks.tag.model",
    "Tagging": "tasks.tag.model",
    "TranscribeSettings": "tasks.transcribe.settings",
    "Transcriber": "tasks.transcribe.model",
    "Transcript": "tasks.transcribe.predictor",
    "TranslateSettings": "tasks.translate.settings",
    "Translator": "tasks.translate.model",
    "Tune": "tasks.music.midi",
    "WakeSettings": "tasks.wake.settings",
    "WakeWord": "tasks.wake.model",
    "Word": "tasks.transcribe.predictor",
    "WordVectors": "tasks.embed.model",
    "export": "exporting.folder",
    "load": "tasks",
    "report": "reports.evaluation",
}

__all__ = [
    "Alternative",
    "Attention",
    "CaptionSettings",
    "Captioner",
    "Classification",
    "Classifier",
    "ClassifySettings",
    "Clock",
    "Composer",
    "Detection",
    "Detections",
    "EmbedSettings",
    "Embedding",
    "Entity",
    "Evidence",
    "Example",
    "InputError",
    "LanguageModel",
    "Likelihood",
    "Listener",
    "LmSettings",
    "Model",
    "MusicSettings",
    "Neighbour",
    "Note",
    "Output",
    "PieceLikelihood",
    "Progress",
    "Result",
    "Sampling",
    "Settings",
    "TagSettings",
    "Tagger",
    "Tagging",
    "TrainingError",
    "TranscribeSettings",
    "Transcriber",
    "Transcript",
    "TranslateSettings",
    "Translator",
    "Tune",
    "WakeSettings",
    "WakeWord",
    "Word",
    "WordVectors",
    "export",
    "load",
    "report",
]


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        """Import a name when it is first used, so that each program pays only for those it uses."""
        if name not in _MODULES:
            raise AttributeError(f"module 'seqwise' has no attribute {name!r}")
        return getattr(importlib.import_module(f"seqwise.{_MODULES[name]}"), name)
