"""The recogniser as users meet it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.audio import SUFFIXES_WITH_SOUND, name_of_sound, read_sound
from seqwise.data.batches import chunks_of
from seqwise.data.mels import SILENCE, log_mels
from seqwise.data.sources import Data, as_list, is_path
from seqwise.data.splits import marked_test
from seqwise.data.text import Source
from seqwise.errors import InputError, needing_extra
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.threads import map_batches
from seqwise.tasks.transcribe.fusion import Judge
from seqwise.tasks.transcribe.panels import panels
from seqwise.tasks.transcribe.reading import read_clips
from seqwise.tasks.transcribe.recogniser import Listening, Recogniser, Transcript
from seqwise.tasks.transcribe.scoring import error_rates
from seqwise.tasks.transcribe.settings import TranscribeSettings
from seqwise.training.budget import Clock
from seqwise.training.evaluation import Evaluation
from seqwise.training.inputs import Inputs, read_paths
from seqwise.training.learner import Learner
from seqwise.training.model import Model

USUAL_WEIGHT = 0.5

_CHUNK, _SMALL_FILE = 32, 1_000_000  # files, and bytes

log = logging.getLogger(__name__)


class Transcriber(Model[Transcript]):
    """Writes down speech. A sound is a path, samples at 16 kHz, or a pair of samples and their rate.

    Examples in memory are `(sound, text)` pairs. `lm` is a language model or its path.
    """

    task = "transcribe"
    settings_class = TranscribeSettings
    reads = "sound"

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._recogniser = Recogniser(bundle, threads)
        self._judged: tuple[object, Judge | None] = None, None

    def predict(
        self, sounds: Iterable[Any], /, *, beam: int | None = None, lm: Any = None, lm_weight: float = USUAL_WEIGHT
    ) -> list[Transcript]:
        """Transcribe recordings of any length. With CTC and no `lm`, the search is greedy unless `beam` is given."""
        listening = Listening.checked(beam, self._judge(lm), lm_weight, has_decoder=bool(self._recogniser.decoder))
        if lm is None and lm_weight != USUAL_WEIGHT:
            raise InputError("--lm-weight says how much --lm counts. Give both.")
        chunks = chunks_of((sound for _, sound in self._numbered(sounds)), _CHUNK)
        spectrograms = (one for chunk in chunks for one in map_batches(_spectrogram_ahead, chunk, self.threads))
        return self._recogniser.transcribe(spectrograms, listening)

    def examine(
        self,
        data: Data,
        *,
        encoding: str | None = None,
        text_column: str | None = None,
        path_column: str | None = None,
        beam: int | None = None,
        lm: Any = None,
        lm_weight: float = USUAL_WEIGHT,
    ) -> Evaluation:
        settings = self._settings_to_read(encoding, text_column=text_column, path_column=path_column)
        clips = marked_test(read_clips(as_list(data), settings), "clips")
        heard = self.predict([clip.sound for clip in clips], beam=beam, lm=lm, lm_weight=lm_weight)
        return Evaluation(
            error_rates([clip.text for clip in clips], [one.text for one in heard]), lambda: panels(clips, heard)
        )

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_paths(path, encoding, self._column("path_column", text_column), SUFFIXES_WITH_SOUND, "sound files")

    def summary(self) -> dict[str, Any]:
        return {"decoder": self.bundle.settings["decoder"], "symbols": len(self._recogniser.units.vocabulary) - 2}

    def _judge(self, lm: Any) -> Judge | None:
        """The last one is kept, since `run` asks again for each batch."""
        if lm is not None and lm != self._judged[0]:
            bundle = lm.bundle if isinstance(lm, Model) else Bundle.load(lm)
            if bundle.task != "lm":
                raise InputError(f"--lm is a `{bundle.task}` model. Give one made by `seqwise train lm`.")
            if (judge := Judge(bundle, self._recogniser.units)).coverage < 0.3:
                raise InputError("--lm knows few of the letters that this model writes. Is the language right?")
            self._judged = lm, judge
        return None if lm is None else self._judged[1]

    @classmethod
    @contextlib.contextmanager
    def _learner(
        cls, data: list[Any], dev: list[Any] | None, settings: TranscribeSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator[Learner]:
        from seqwise.tasks.transcribe.course import prepare

        course = prepare(data, dev, settings, parent, clock)
        with needing_extra("train", "Training a recogniser"):
            from seqwise.tasks.transcribe.network import learner_for
        with learner_for(course, clock) as learner:
            yield learner


def _spectrogram_ahead(sound: Any) -> Iterable[np.ndarray]:
    """Decoding a file takes longer than recognising it, so small ones are read side by side. Large ones stream."""
    is_small = is_path(sound) and Path(sound).is_file() and Path(sound).stat().st_size < _SMALL_FILE
    return list(_spectrogram(sound)) if is_small else _spectrogram(sound)


def _spectrogram(sound: Any) -> Iterator[np.ndarray]:
    """A blank line is an empty input."""
    if isinstance(sound, str) and not sound.strip():
        return
    loudest = -np.inf
    for frames in log_mels(read_sound(sound)):
        loudest = frames.max(initial=loudest)
        yield frames
    if loudest < SILENCE:
        log.warning("%s: it is silent, or far too quiet to hear.", name_of_sound(sound))
