"""The translator as users meet it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation, Section
from seqwise.core.inputs import Inputs, read_texts
from seqwise.core.model import Model
from seqwise.core.signatures import evaluate_method
from seqwise.data.batches import Ragged, chunks
from seqwise.data.splits import marked_test
from seqwise.decoding import error_analysis
from seqwise.decoding.beam import SearchOptions
from seqwise.decoding.generator import Generator, Output
from seqwise.errors import needing_extra
from seqwise.features.text.reversible_tokenizer import warn_of_unknown
from seqwise.io.sources import Data, as_list
from seqwise.io.tables.columns import TEXT_NAMES, text_column
from seqwise.io.tables.table import Table
from seqwise.io.text import Source
from seqwise.metrics.bleu import text_scores
from seqwise.tasks.translate import report
from seqwise.tasks.translate.formats import SOURCE_NAMES, PairReader, tidy
from seqwise.tasks.translate.preprocessor import Preprocessor
from seqwise.tasks.translate.settings import TranslateSettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

_LENGTH_TOLERANCE = 1.2  # times the longest input in training

log = logging.getLogger(__name__)


class Translator(Model[Output]):
    """Turns one text into another. Examples in memory are `(input, output)` pairs, or mappings like a table's rows."""

    task = "translate"
    settings_class = TranslateSettings
    train = TrainMethod(TranslateSettings)

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        preprocessor = Preprocessor.from_bundle(bundle)
        self._preprocessor = preprocessor
        bundle.check_rows("encoder.table", len(preprocessor.source.vocabulary), "tokens")
        self._generator = Generator(bundle, preprocessor.target, preprocessor.length_limit, threads)

    def predict(
        self,
        texts: Iterable[str],
        /,
        *,
        beam: int = 5,
        alpha: float = 1.0,
        alternatives: int = 0,
        attention: bool = False,
    ) -> list[Output]:
        """Translate each text. Outputs are ranked by their log probability over their length to the power `alpha`.

        With `attention`, each output also says where it looked, if the model has attention.
        """
        search = SearchOptions(beam, alpha, alternatives)
        results = list[Output]()
        for chunk in chunks(map(self._preprocessor.truecaser, map(tidy, self._texts(texts)))):
            sources, outputs = self._translate(
                chunk, [f"The input that starts {text[:30]!r}" for text in chunk], search
            )
            if attention and self.bundle.settings["attention"] != "none":
                written = [output.text for output in outputs]
                looks = report.attention_of(self._generator, self._preprocessor.source, sources, chunk, written)
                for output, look in zip(outputs, looks, strict=True):
                    output.attention = look if look.weights else None
            results += outputs
        return results

    def examine(
        self,
        data: Data,
        *,
        encoding: str | None = None,
        target: Any = None,
        source_column: str | None = None,
        target_column: str | None = None,
        beam: int = 5,
        alpha: float = 1.0,
    ) -> Evaluation:
        """Scores, and whether the search or the model is at fault for each of the `mistakes`."""
        search = SearchOptions(beam, alpha)
        preprocessor = self._preprocessor
        trained = self.bundle.settings
        settings = TranslateSettings(encoding=encoding, source_column=source_column, target_column=target_column)
        pairs = marked_test(PairReader(settings, preprocessor.columns).read(as_list(data), target), "pairs")
        texts = [preprocessor.truecaser(pair.input) for pair in pairs]
        references = [[pair.target] for pair in pairs]
        sources, outputs = self._translate(texts, [pair.place for pair in pairs], search)
        written = [output.text for output in outputs]
        mistakes = error_analysis.find_mistakes(self._generator, sources, texts, outputs, references, search)
        by_length = {"per_input_length": report.scores_by_length(sources.lengths - 1, written, references)}

        def shown() -> list[Section]:
            maps = report.attention_maps(self._generator, preprocessor.source, texts, sources, written)
            return [*[maps] * (trained["attention"] != "none"), *error_analysis.fault_sections(mistakes)]

        return Evaluation(
            text_scores(written, references) | by_length | error_analysis.verdict(mistakes, search), shown
        )

    evaluate = evaluate_method(examine)

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_texts(path, encoding, text_column, self._source_column(), SOURCE_NAMES)

    def summary(self) -> dict[str, Any]:
        sides = {"source": self._preprocessor.source, "target": self._preprocessor.target}
        return {
            name: {"unit": tokenizer.unit, "vocabulary": len(tokenizer.vocabulary)} for name, tokenizer in sides.items()
        }

    def _source_column(self) -> str | None:
        return self._preprocessor.columns[0] if self._preprocessor.columns else None

    def _inputs_in(self, table: Table) -> Iterable[Any]:
        return table.texts(text_column(table, None, self._source_column(), names=[*SOURCE_NAMES, *TEXT_NAMES]))

    def _translate(self, texts: list[str], places: list[str], search: SearchOptions) -> tuple[Ragged, list[Output]]:
        preprocessor = self._preprocessor
        lines = preprocessor.source.split(texts)
        known = preprocessor.source.vocabulary.rows
        sources = preprocessor.encode(lines, places)
        outputs = self._generator.generate(sources, search)
        for output, line in zip(outputs, lines, strict=True):
            output.unknown = [preprocessor.source.spell(token) for token in line if token not in known] or None
        warn_of_unknown(token for output in outputs for token in output.unknown or ())
        too_long = (sources.lengths > _LENGTH_TOLERANCE * preprocessor.longest_source).sum()
        if too_long:
            log.warning("%d inputs are longer than any in training, so outputs may lack parts. Split them.", too_long)
        return sources, outputs

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: TranslateSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.translate.dataset import prepare

        dataset, preprocessor = prepare(data, dev, settings, parent)
        with needing_extra("train", "Training a translator"):
            from seqwise.tasks.translate.module import trainer_for
        with trainer_for(dataset, len(preprocessor.source.vocabulary), clock) as trainer:
            yield trainer
