"""The captioner as users meet it."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation, Section
from seqwise.core.inputs import Inputs, read_paths
from seqwise.core.model import Model
from seqwise.core.signatures import evaluate_method
from seqwise.data.batches import Ragged, chunks_of
from seqwise.data.disk_array import DiskArray
from seqwise.data.splits import marked_test
from seqwise.decoding import error_analysis
from seqwise.decoding.beam import SearchOptions
from seqwise.decoding.generator import Generator, LengthLimit, Output
from seqwise.errors import needing_extra
from seqwise.features.image import ImageEncoder, as_sources, regions_of
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.io.image import IMAGE_SUFFIXES
from seqwise.io.sources import Data, as_list, is_path
from seqwise.io.text import Source
from seqwise.metrics.bleu import text_scores
from seqwise.tasks.caption.formats import read_pictures
from seqwise.tasks.caption.report import attention_maps
from seqwise.tasks.caption.settings import DEFAULT_ENCODER, CaptionSettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

_CHUNK = 128  # pictures
_SHOWN = 6


class Captioner(Model[Output]):
    """Describes pictures: paths, Pillow images or arrays (H, W, 3). In memory, examples are `(picture, captions)`."""

    task = "caption"
    settings_class = CaptionSettings
    train = TrainMethod(CaptionSettings)
    reads = "picture"

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._encoder = ImageEncoder.from_bundle(bundle)
        tokenizer = ReversibleTokenizer.from_dict(bundle.preprocessor, bundle.weights["subwords"])
        self._generator = Generator(bundle, tokenizer, LengthLimit(*bundle.preprocessor["reach"]), threads)

    def predict(
        self, images: Iterable[Any], /, *, beam: int = 5, alpha: float = 1.0, alternatives: int = 0
    ) -> list[Output]:
        search = SearchOptions(beam, alpha, alternatives)
        results = list[Output]()
        for chunk in chunks_of((image for _, image in self._numbered(images)), _CHUNK):
            is_given = [not isinstance(image, str) or bool(image.strip()) for image in chunk]
            given = [image for image, is_there in zip(chunk, is_given, strict=True) if is_there]
            outputs = iter(self._generator.generate(self._sources(given), search) if given else ())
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
        pictures = marked_test(read_pictures(as_list(data), settings), "pictures")
        search = SearchOptions(beam, alpha)
        written: list[str] = []
        mistakes: list[dict[str, Any]] = []
        for chunk in chunks_of(pictures, _CHUNK):
            sources = self._sources([picture.input for picture in chunk])
            outputs = self._generator.generate(sources, search)
            names = [PurePath(picture.input).name if is_path(picture.input) else picture.place for picture in chunk]
            references = [picture.target for picture in chunk]
            mistakes += error_analysis.find_mistakes(
                self._generator, sources, names, outputs, references, search, lower_case=True
            )
            written += [output.text for output in outputs]
        scores = text_scores(written, [picture.target for picture in pictures], lower_case=True)

        def sections() -> list[Section]:
            sources = self._sources([picture.input for picture in pictures[:_SHOWN]])
            return [
                attention_maps(self._generator, pictures[:_SHOWN], sources, written[:_SHOWN]),
                *error_analysis.fault_sections(mistakes),
            ]

        return Evaluation(scores | error_analysis.verdict(mistakes, search), sections)

    evaluate = evaluate_method(examine)

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_paths(path, encoding, self._column("path_column", text_column), IMAGE_SUFFIXES, "pictures")

    def summary(self) -> dict[str, Any]:
        return {"unit": self._generator.tokenizer.unit, "vocabulary": len(self._generator.tokenizer.vocabulary)}

    def _sources(self, images: list[Any]) -> Ragged:
        return as_sources(regions_of(images, self._encoder, self.threads))

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: CaptionSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.caption.dataset import prepare, split_pictures

        split = split_pictures(data, dev, settings, parent)
        with needing_extra("train", "Training a captioner"):
            from seqwise.nn.embedders.pretrained_cnn import load_encoder
            from seqwise.tasks.caption.module import trainer_for
        encoder = (
            ImageEncoder.from_bundle(parent) if parent else load_encoder(settings.encoder or DEFAULT_ENCODER, clock)
        )
        with (
            DiskArray(np.float16) as disk_array,
            trainer_for(prepare(split, settings, parent, encoder, disk_array, clock), clock) as trainer,
        ):
            yield trainer
