"""The translator as users meet it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from seqwise.data.batches import Ragged, chunks
from seqwise.data.roles import TEXT_NAMES, text_column
from seqwise.data.sources import Data, as_list
from seqwise.data.splits import marked_test
from seqwise.data.tables import Table
from seqwise.data.text import Source
from seqwise.data.units import warn_of_unknown
from seqwise.decoding import diagnosis
from seqwise.decoding.scores import text_scores
from seqwise.decoding.writer import Output, Writer
from seqwise.errors import needing_extra
from seqwise.runtime.bundle import Bundle
from seqwise.search.beam import Search
from seqwise.tasks.translate import panels
from seqwise.tasks.translate.preparation import Preparation
from seqwise.tasks.translate.reading import SOURCE_NAMES, PairReader, tidy
from seqwise.tasks.translate.settings import TranslateSettings
from seqwise.training.budget import Clock
from seqwise.training.evaluation import Evaluation, Panel
from seqwise.training.inputs import Inputs, read_texts
from seqwise.training.learner import Learner
from seqwise.training.model import Model

log = logging.getLogger(__name__)


class Translator(Model[Output]):
    """Turns one text into another. Examples in memory are `(input, output)` pairs, or mappings like a table's rows."""

    task = "translate"
    settings_class = TranslateSettings

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._preparation = preparation = Preparation.restored(bundle)
        bundle.check_rows("encoder.table", len(preparation.source.vocabulary), "tokens")
        self._writer = Writer(bundle, preparation.target, preparation.reach, threads)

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
        search, results = Search(beam, alpha, alternatives), list[Output]()
        for chunk in chunks(map(self._preparation.respeller, map(tidy, self._texts(texts)))):
            sources, outputs = self._translate(
                chunk, [f"The input that starts {text[:30]!r}" for text in chunk], search
            )
            if attention and self.bundle.settings["attention"] != "none":
                written = [output.text for output in outputs]
                looks = panels.attention_of(self._writer, self._preparation.source, sources, chunk, written)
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
        search, preparation, trained = Search(beam, alpha), self._preparation, self.bundle.settings
        settings = TranslateSettings(encoding=encoding, source_column=source_column, target_column=target_column)
        pairs = marked_test(PairReader(settings, preparation.columns).read(as_list(data), target), "pairs")
        texts = [preparation.respeller(pair.source) for pair in pairs]
        references = [[pair.target] for pair in pairs]
        sources, outputs = self._translate(texts, [pair.place for pair in pairs], search)
        written = [output.text for output in outputs]
        mistakes = diagnosis.find_mistakes(self._writer, sources, texts, outputs, references, search)
        by_length = {"per_input_length": panels.scores_by_length(sources.lengths - 1, written, references)}

        def shown() -> list[Panel]:
            maps = panels.attention_maps(self._writer, preparation.source, texts, sources, written)
            return [*[maps] * (trained["attention"] != "none"), *diagnosis.fault_panels(mistakes)]

        return Evaluation(text_scores(written, references) | by_length | diagnosis.verdict(mistakes, search), shown)

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        return read_texts(path, encoding, text_column, self._source_column(), SOURCE_NAMES)

    def summary(self) -> dict[str, Any]:
        sides = {"source": self._preparation.source, "target": self._preparation.target}
        return {name: {"unit": units.unit, "vocabulary": len(units.vocabulary)} for name, units in sides.items()}

    def _source_column(self) -> str | None:
        return self._preparation.columns[0] if self._preparation.columns else None

    def _inputs_in(self, table: Table) -> Iterable[Any]:
        return table.texts(text_column(table, None, self._source_column(), names=[*SOURCE_NAMES, *TEXT_NAMES]))

    def _translate(self, texts: list[str], places: list[str], search: Search) -> tuple[Ragged, list[Output]]:
        preparation = self._preparation
        lines, known = preparation.source.split(texts), preparation.source.vocabulary.rows
        sources = preparation.encode(lines, places)
        outputs = self._writer.write(sources, search)
        for output, line in zip(outputs, lines, strict=True):
            output.unknown = [preparation.source.spell(token) for token in line if token not in known] or None
        warn_of_unknown(token for output in outputs for token in output.unknown or ())
        if too_long := (sources.lengths > 1.2 * preparation.longest_source).sum():
            log.warning("%d inputs are longer than any in training, so outputs may lack parts. Split them.", too_long)
        return sources, outputs

    @classmethod
    @contextlib.contextmanager
    def _learner(
        cls, data: list[Any], dev: list[Any] | None, settings: TranslateSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator[Learner]:
        from seqwise.tasks.translate.course import prepare

        course, preparation = prepare(data, dev, settings, parent)
        with needing_extra("train", "Training a translator"):
            from seqwise.tasks.translate.network import learner_for
        with learner_for(course, len(preparation.source.vocabulary), clock) as learner:
            yield learner
