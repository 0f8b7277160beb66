"""The recogniser as users meet it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.inputs import Inputs, read_paths
from seqwise.core.model import Model
from seqwise.core.signatures import evaluate_method
from seqwise.core.threads import map_batches
from seqwise.data.batches import chunks_of
from seqwise.data.splits import marked_test
from seqwise.decoding.fusion import LMScorer
from seqwise.errors import InputError, needing_extra
from seqwise.features.audio.spectrogram import SILENCE, log_mels
from seqwise.io.audio.reading import SUFFIXES_WITH_SOUND, name_of_sound, read_sound
from seqwise.io.sources import Data, as_list, is_path
from seqwise.io.text import Source
from seqwise.metrics.error_rates import error_rates
from seqwise.tasks.transcribe.formats import read_clips
from seqwise.tasks.transcribe.predictor import DecodeOptions, Recogniser, Transcript
from seqwise.tasks.transcribe.report import sections
from seqwise.tasks.transcribe.settings import TranscribeSettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

USUAL_WEIGHT = 0.5

_CHUNK = 32  # files
_SMALL_FILE = 1_000_000  # bytes
_LEAST_COVERAGE = 0.3  # the share of this model's letters that a language model must know

log = logging.getLogger(__name__)


class Transcriber(Model[Transcript]):
    """Writes down speech. A sound is a path, samples at 16 kHz, or a pair of samples and their rate.

    Examples in memory are `(sound, text)` pairs. `lm` is a language model or its path.
    """

    task = "transcribe"
    settings_class = TranscribeSettings
    train = TrainMethod(TranscribeSettings)
    reads = "sound"

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._recogniser = Recogniser(bundle, threads)
        self._cached_lm: tuple[object, LMScorer | None] = None, None

    def predict(
        self, sounds: Iterable[Any], /, *, beam: int | None = None, lm: Any = None, lm_weight: float = USUAL_WEIGHT
    ) -> list[Transcript]:
        """Transcribe recordings of any length. With CTC and no `lm`, the search is greedy unless `beam` is given."""
        options = DecodeOptions.checked(
            beam, self._lm_scorer(lm), lm_weight, has_decoder=bool(self._recogniser.decoder)
        )
        if lm is None and lm_weight != USUAL_WEIGHT:
            raise InputError("--lm-weight says how much --lm counts. Give both.")
        chunks = chunks_of((sound for _, sound in self._numbered(sounds)), _CHUNK)
        spectrograms = (one for chunk in chunks for one in map_batches(_spectrogram_ahead, chunk, self.threads))
        return self._recogniser.transcribe(spectrograms, options)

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
        heard = self.predict([clip.input for clip in clips], beam=beam, lm=lm, lm_weight=lm_weight)
        return Evaluation(
            error_rates([clip.target for clip in clips], [one.text for one in heard]), lambda: sections(clips, heard)
        )

    evaluate = evaluate_method(examine)

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_paths(path, encoding, self._column("path_column", text_column), SUFFIXES_WITH_SOUND, "sound files")

    def summary(self) -> dict[str, Any]:
        return {"decoder": self.bundle.settings["decoder"], "symbols": len(self._recogniser.tokenizer.vocabulary) - 2}

    def _lm_scorer(self, lm: Any) -> LMScorer | None:
        """Return the scorer for `lm`. The last one is kept, since `run` asks again for each batch."""
        if lm is not None and lm != self._cached_lm[0]:
            bundle = lm.bundle if isinstance(lm, Model) else Bundle.load(lm)
            if bundle.task != "lm":
                raise InputError(f"--lm is a `{bundle.task}` model. Give one made by `seqwise train lm`.")
            lm_scorer = LMScorer(bundle, self._recogniser.tokenizer)
            if lm_scorer.coverage < _LEAST_COVERAGE:
                raise InputError("--lm knows few of the letters that this model writes. Is the language right?")
            self._cached_lm = lm, lm_scorer
        return None if lm is None else self._cached_lm[1]

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: TranscribeSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.transcribe.dataset import prepare

        dataset = prepare(data, dev, settings, parent, clock)
        with needing_extra("train", "Training a recogniser"):
            from seqwise.tasks.transcribe.module import trainer_for
        with trainer_for(dataset, clock) as trainer:
            yield trainer


def _spectrogram_ahead(sound: Any) -> Iterable[np.ndarray]:
    """Decoding a file takes longer than recognising it, so small ones are read side by side. Large ones stream."""
    is_small = is_path(sound) and Path(sound).is_file() and Path(sound).stat().st_size < _SMALL_FILE
    return list(_spectrogram(sound)) if is_small else _spectrogram(sound)


def _spectrogram(sound: Any) -> Iterator[np.ndarray]:
    """Yield a sound's frames in blocks. A blank line is an empty input."""
    if isinstance(sound, str) and not sound.strip():
        return
    loudest = -np.inf
    for frames in log_mels(read_sound(sound)):
        loudest = frames.max(initial=loudest)
        yield frames
    if loudest < SILENCE:
        log.warning("%s: it is silent, or far too quiet to hear.", name_of_sound(sound))
