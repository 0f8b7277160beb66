"""The captioner as users meet it."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged, chunks_of
from seqwise.data.images import IMAGE_SUFFIXES
from seqwise.data.sources import Data, as_list, is_path
from seqwise.data.spill import Spill
from seqwise.data.splits import marked_test
from seqwise.data.text import Source
from seqwise.data.units import Units
from seqwise.decoding import diagnosis
from seqwise.decoding.scores import text_scores
from seqwise.decoding.writer import Output, Reach, Writer
from seqwise.errors import needing_extra
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.vision import ImageEncoder
from seqwise.search.beam import Search
from seqwise.tasks.caption.panels import gazes
from seqwise.tasks.caption.reading import read_pictures
from seqwise.tasks.caption.regions import as_sources, regions_of
from seqwise.tasks.caption.settings import USUAL_ENCODER, CaptionSettings
from seqwise.training.budget import Clock
from seqwise.training.evaluation import Evaluation, Panel
from seqwise.training.inputs import Inputs, read_paths
from seqwise.training.learner import Learner
from seqwise.training.model import Model

_CHUNK = 128  # pictures
_SHOWN = 6


class Captioner(Model[Output]):
    """Describes pictures: paths, Pillow images or arrays (H, W, 3). In memory, examples are `(picture, captions)`."""

    task = "caption"
    settings_class = CaptionSettings
    reads = "picture"

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._encoder = ImageEncoder.restored(bundle)
        units = Units.restored(bundle.preparation, bundle.weights["subwords"])
        self._writer = Writer(bundle, units, Reach(*bundle.preparation["reach"]), threads)

    def predict(
        self, images: Iterable[Any], /, *, beam: int = 5, alpha: float = 1.0, alternatives: int = 0
    ) -> list[Output]:
        search, results = Search(beam, alpha, alternatives), list[Output]()
        for chunk in chunks_of((image for _, image in self._numbered(images)), _CHUNK):
            is_given = [not isinstance(image, str) or bool(image.strip()) for image in chunk]
            given = [image for image, is_there in zip(chunk, is_given, strict=True) if is_there]
            outputs = iter(self._writer.write(self._sources(given), search) if given else ())
            results += [next(outputs) if is_there else Output("", None, []) for is_there in is_given]
        return results

    def examine(
        self,
        data: Data,
        *,
        encoding: str | None = None,
        text_column: str | None = None,
        path_column: str | None = None,
        beam: int = 5,
        alpha: float = 1.0,
    ) -> Evaluation:
        """BLEU and chrF in lower case, with each of a picture's captions as a reference."""
        settings = self._settings_to_read(encoding, text_column=text_column, path_column=path_column)
        pictures, search = marked_test(read_pictures(as_list(data), settings), "pictures"), Search(beam, alpha)
        written: list[str] = []
        mistakes: list[dict[str, Any]] = []
        for chunk in chunks_of(pictures, _CHUNK):
            sources = self._sources([picture.image for picture in chunk])
            outputs = self._writer.write(sources, search)
            names = [PurePath(picture.image).name if is_path(picture.image) else picture.place for picture in chunk]
            references = [picture.captions for picture in chunk]
            mistakes += diagnosis.find_mistakes(
                self._writer, sources, names, outputs, references, search, lower_case=True
            )
            written += [output.text for output in outputs]
        scores = text_scores(written, [picture.captions for picture in pictures], lower_case=True)

        def panels() -> list[Panel]:
            sources = self._sources([picture.image for picture in pictures[:_SHOWN]])
            return [
                gazes(self._writer, pictures[:_SHOWN], sources, written[:_SHOWN]),
                *diagnosis.fault_panels(mistakes),
            ]

        return Evaluation(scores | diagnosis.verdict(mistakes, search), panels)

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_paths(path, encoding, self._column("path_column", text_column), IMAGE_SUFFIXES, "pictures")

    def summary(self) -> dict[str, Any]:
        return {"unit": self._writer.units.unit, "vocabulary": len(self._writer.units.vocabulary)}

    def _sources(self, images: list[Any]) -> Ragged:
        return as_sources(regions_of(images, self._encoder, self.threads))

    @classmethod
    @contextlib.contextmanager
    def _learner(
        cls, data: list[Any], dev: list[Any] | None, settings: CaptionSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator[Learner]:
        from seqwise.tasks.caption.course import prepare, split_pictures

        split = split_pictures(data, dev, settings, parent)
        with needing_extra("train", "Training a captioner"):
            from seqwise.nn.pretrained_cnn import load_encoder
            from seqwise.tasks.caption.network import learner_for
        encoder = ImageEncoder.restored(parent) if parent else load_encoder(settings.encoder or USUAL_ENCODER, clock)
        with (
            Spill(np.float16) as spill,
            learner_for(prepare(split, settings, parent, encoder, spill, clock), clock) as learner,
        ):
            yield learner
