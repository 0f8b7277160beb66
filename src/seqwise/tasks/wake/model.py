"""The wake word as users meet it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from seqwise.data.audio import RATE, SUFFIXES_WITH_SOUND, read_sound
from seqwise.data.mels import MELS, Spectrogram
from seqwise.data.sources import Data, as_list, name_of
from seqwise.data.splits import marked_test
from seqwise.data.text import Source
from seqwise.errors import InputError, needing_extra
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.threads import map_batches
from seqwise.tasks.wake.listener import TRAILING, Detection, Ear, Listener
from seqwise.tasks.wake.panels import panels
from seqwise.tasks.wake.reading import Clip, check_apart, read_background, read_recordings
from seqwise.tasks.wake.scoring import Hearing, scores
from seqwise.tasks.wake.settings import WakeSettings
from seqwise.tasks.wake.spans import LONGEST_SOUND, utterances
from seqwise.training.budget import Clock
from seqwise.training.evaluation import Evaluation
from seqwise.training.inputs import Inputs, read_paths
from seqwise.training.learner import Learner
from seqwise.training.model import Model
from seqwise.training.recordings import check_duration
from seqwise.training.results import Result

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
    reads = "sound"
    needs_data = False

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._ear, self.threshold = Ear(bundle), float(bundle.preparation["threshold"])

    def stream(self, *, threshold: float | None = None) -> Listener:
        """A new stream, with a state of its own.

        listener = model.stream()
        for chunk in microphone:
            for detection in listener(chunk): ...
        """
        return Listener(self._ear, self._threshold(threshold))

    def predict(self, sounds: Iterable[Any], /, *, threshold: float | None = None) -> list[Detections]:
        """Every time that the phrase is said, in recordings of any length."""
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
        level, data = self._threshold(threshold), as_list(data)
        settings = self._settings_to_read(encoding, path_column=path_column)
        said = marked_test(read_recordings(data, settings), "recordings")
        others = []
        if background is not None:
            others = marked_test(read_background(as_list(background), settings), "background sounds")
        if not said:
            raise InputError(f"{name_of(data)}: there are no recordings here. Give some of the phrase.")
        check_apart(said, others)
        recordings = map_batches(partial(self._hear, is_recording=True), said, self.threads)
        heard = map_batches(self._hear, others, self.threads)
        if not any(one.seconds for one in heard):
            log.warning("With no sound in --background, false accepts are not counted. Misses alone prove little.")
        for doubt in islice(filter(None, (one.doubt(level) for one in recordings)), _MOST_NAMED):
            log.warning(doubt)
        return Evaluation(scores(recordings, heard, level), lambda: panels(recordings, heard, level))

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_paths(path, encoding, self._column("path_column", text_column), SUFFIXES_WITH_SOUND, "sound files")

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in self.bundle.preparation.items() if value is not None}

    def _threshold(self, given: float | None) -> float:
        if not 0 < (threshold := self.threshold if given is None else given) < 1:
            raise InputError(f"--threshold is {threshold}. Give a number between 0 and 1.")
        return threshold

    def _detect(self, threshold: float, sound: Any) -> Detections:
        if isinstance(sound, str) and not sound.strip():  # A blank line is an empty input.
            return Detections([])
        listener = self.stream(threshold=threshold)
        return Detections([*(found for block in read_sound(sound) for found in listener(block)), *listener.finish()])

    def _hear(self, clip: Clip, is_recording: bool = False) -> Hearing:
        listener, spectrogram, samples = self.stream(), Spectrogram(), 0
        odds, kept = list[np.ndarray](), [np.zeros((0, MELS), np.float32)]
        for block in read_sound(clip.sound):
            odds.append(listener.odds(frames := spectrogram(block)))
            samples += len(block)
            if is_recording:
                kept.append(frames)
                check_duration(clip.sound, samples / RATE, LONGEST_SOUND)
        odds.append(listener.odds(spectrogram(TRAILING)))
        return Hearing(clip.name, np.concatenate(odds), samples / RATE, utterances(np.concatenate(kept)))

    @classmethod
    @contextlib.contextmanager
    def _learner(
        cls, data: list[Any], dev: list[Any] | None, settings: WakeSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator[Learner]:
        from seqwise.tasks.wake.course import WakeCourse

        course = WakeCourse(data, dev, settings, parent, clock)
        with needing_extra("train", "Training a wake word"):
            from seqwise.tasks.wake.learner import learner_for
        with learner_for(course, clock) as learner:
            yield learner
