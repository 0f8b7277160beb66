"""The wake word as users meet it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.inputs import Inputs, read_paths
from seqwise.core.model import Model
from seqwise.core.results import Result
from seqwise.core.signatures import checking_keywords, evaluate_method
from seqwise.core.threads import map_batches
from seqwise.data.splits import marked_test
from seqwise.errors import InputError, needing_extra
from seqwise.features.audio.spectrogram import MELS, Spectrogram, check_duration
from seqwise.io.audio.reading import RATE, SUFFIXES_WITH_SOUND, read_sound
from seqwise.io.sources import Data, as_list, name_of
from seqwise.io.text import Source
from seqwise.tasks.wake.endpointing import LONGEST_SOUND, find_utterances
from seqwise.tasks.wake.formats import WakeExample, check_apart, read_background, read_recordings
from seqwise.tasks.wake.listener import TRAILING_SILENCE, Detection, Listener, WakeSession
from seqwise.tasks.wake.report import sections
from seqwise.tasks.wake.scoring import ClipScores, scores
from seqwise.tasks.wake.settings import WakeSettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

_MOST_NAMED = 10

log = logging.getLogger(__name__)


@dataclass
class Detections(Result):
    detections: list[Detection]

    def __str__(self) -> str:
        return ", ".join(map(str, self.detections))


class WakeWord(Model[Detections]):
    """Listens for one phrase. A sound is a path, samples at 16 kHz, or a pair of samples and their rate."""

    task = "wake"
    settings_class = WakeSettings
    train = TrainMethod(WakeSettings)
    reads = "sound"
    needs_data = False

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._wake_session = WakeSession(bundle)
        self.threshold = float(bundle.preprocessor["threshold"])

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep the threshold too, which the user may have changed."""
        return *super().__reduce__(), {"threshold": self.threshold}

    @checking_keywords
    def stream(self, *, threshold: float | None = None) -> Listener:
        """Return a new stream, with a state of its own.

        listener = model.stream()
        for chunk in microphone:
            for detection in listener(chunk): ...
        """
        return Listener(self._wake_session, self._threshold(threshold))

    def predict(self, sounds: Iterable[Any], /, *, threshold: float | None = None) -> list[Detections]:
        """Find every time that the phrase is said, in recordings of any length."""
        detect = partial(self._detect, self._threshold(threshold))
        return map_batches(detect, [sound for _, sound in self._numbered(sounds)], self.threads)

    def examine(
        self,
        data: Data,
        *,
        encoding: str | None = None,
        path_column: str | None = None,
        background: Data | None = None,
        threshold: float | None = None,
    ) -> Evaluation:
        """Stream recordings of the phrase, and `background` that is without it."""
        level = self._threshold(threshold)
        data = as_list(data)
        settings = self._settings_to_read(encoding, path_column=path_column)
        said = marked_test(read_recordings(data, settings), "recordings")
        others = []
        if background is not None:
            others = marked_test(read_background(as_list(background), settings), "background sounds")
        if not said:
            raise InputError(f"{name_of(data)}: there are no recordings here. Give some of the phrase.")
        check_apart(said, others)
        recordings = map_batches(partial(self._score_clip, is_recording=True), said, self.threads)
        heard = map_batches(self._score_clip, others, self.threads)
        if not any(one.seconds for one in heard):
            log.warning("With no sound in --background, false accepts are not counted. Misses alone prove little.")
        for doubt in islice(filter(None, (one.warning(level) for one in recordings)), _MOST_NAMED):
            log.warning(doubt)
        return Evaluation(scores(recordings, heard, level), lambda: sections(recordings, heard, level))

    evaluate = evaluate_method(examine)

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_paths(path, encoding, self._column("path_column", text_column), SUFFIXES_WITH_SOUND, "sound files")

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in self.bundle.preprocessor.items() if value is not None}

    def _threshold(self, given: float | None) -> float:
        threshold = self.threshold if given is None else given
        if not 0 < threshold < 1:
            raise InputError(f"--threshold is {threshold}. Give a number between 0 and 1.")
        return threshold

    def _detect(self, threshold: float, sound: Any) -> Detections:
        if isinstance(sound, str) and not sound.strip():  # A blank line is an empty input.
            return Detections([])
        listener = self.stream(threshold=threshold)
        return Detections([*(found for block in read_sound(sound) for found in listener(block)), *listener.finish()])

    def _score_clip(self, clip: WakeExample, is_recording: bool = False) -> ClipScores:
        listener = self.stream()
        spectrogram = Spectrogram()
        samples = 0
        logits = list[np.ndarray]()
        kept = [np.zeros((0, MELS), np.float32)]
        for block in read_sound(clip.input.audio):
            frames = spectrogram(block)
            logits.append(listener.logits(frames))
            samples += len(block)
            if is_recording:
                kept.append(frames)
                check_duration(clip.input.audio, samples / RATE, LONGEST_SOUND)
        logits.append(listener.logits(spectrogram(TRAILING_SILENCE)))
        return ClipScores(clip.place, np.concatenate(logits), samples / RATE, find_utterances(np.concatenate(kept)))

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: WakeSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.wake.dataset import WakeDataset

        dataset = WakeDataset(data, dev, settings, parent, clock)
        with needing_extra("train", "Training a wake word"):
            from seqwise.tasks.wake.module import trainer_for
        with trainer_for(dataset, clock) as trainer:
            yield trainer
