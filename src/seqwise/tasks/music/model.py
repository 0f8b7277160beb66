"""The music model as users meet it."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation, Section
from seqwise.core.inputs import Inputs, read_paths
from seqwise.core.model import Model
from seqwise.core.results import Result
from seqwise.core.signatures import evaluate_method, sampling_method
from seqwise.data.batches import Ragged
from seqwise.data.disk_array import DiskArray
from seqwise.data.splits import marked_test
from seqwise.decoding.language_model import LanguageGraphs
from seqwise.decoding.sampling import Sampling, sample
from seqwise.errors import InputError, needing_extra
from seqwise.io.sources import Data, as_list, is_path
from seqwise.io.tables.table import Table
from seqwise.io.text import Source, suffix_of
from seqwise.tasks.music import midi
from seqwise.tasks.music.formats import (
    TABLE_SUFFIXES,
    MusicExample,
    as_piece,
    performances_in,
    piece_of,
    read_examples,
    read_rolls,
)
from seqwise.tasks.music.midi import Tune
from seqwise.tasks.music.piece import HOLD, MOST_STEPS, NEXT, Piece
from seqwise.tasks.music.report import ROLL_BEATS, ROLLS, sections
from seqwise.tasks.music.settings import MusicSettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

_MOST_BEATS = 256  # in a sample, unless a length is given
_LEAST_TOKENS = 64  # before a sample may end
_MOST_NOTES = 40  # in a step, on average, before a sample that never moves on is cut off


@dataclass
class PieceLikelihood(Result):
    log_probability: float | None  # None for an empty piece
    steps: int

    def cells(self) -> dict[str, Any]:
        rounded = None if self.log_probability is None else round(self.log_probability, 4)
        return {"log_probability": rounded, "steps": self.steps}

    def __str__(self) -> str:
        return "" if self.log_probability is None else f"{self.log_probability:.4f}\t{self.steps}"


class Composer(Model[PieceLikelihood]):
    """Learns polyphonic music, and writes more. A piece in memory is a piano roll: a list of pitches for each step."""

    task = "music"
    settings_class = MusicSettings
    train = TrainMethod(MusicSettings)
    reads = "roll"

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._graphs = LanguageGraphs(bundle, threads)
        self._grid = bundle.settings["steps_per_beat"]

    def predict(self, pieces: Iterable[Any], /) -> list[PieceLikelihood]:
        """Return the probability of each piece, given as a piano roll or as the path of a file that holds just one."""
        found = [self._piece(item, f"Piece {number}") for number, item in self._numbered(pieces)]
        return [
            PieceLikelihood(float(scores.sum()) if piece.steps else None, piece.steps)
            for piece, scores in zip(found, self._scores(found), strict=True)
        ]

    def examine(self, data: Data, *, encoding: str | None = None, path_column: str | None = None) -> Evaluation:
        """Where pieces are marked with a split, the test ones count."""
        settings = self._settings_to_read(encoding, path_column=path_column)
        examples = marked_test(self._read(as_list(data), settings), "pieces")
        pieces = [piece_of(example, self._grid) for example in examples]
        scores = self._scores(pieces)
        steps = sum(piece.steps for piece in pieces)
        totals = {"nll_per_step": float(-sum(map(np.sum, scores)) / steps), "pieces": len(pieces), "steps": steps}

        def shown() -> list[Section]:
            samples = self.sample(ROLLS, seed=0, length=ROLL_BEATS * self._grid)
            return sections([PurePath(example.place).name for example in examples], pieces, scores, samples, self._grid)

        return Evaluation(totals, shown)

    evaluate = evaluate_method(examine)

    def read_inputs(self, path: Source, *, encoding: str | None = None, text_column: str | None = None) -> Inputs:
        if suffix_of(path) in TABLE_SUFFIXES:
            return read_paths(path, encoding, self._column("path_column", text_column), midi.SUFFIXES, "MIDI files")
        examples = self._read([path], self._settings_to_read(encoding))
        listing = Table.listing(str(path), "piece", [example.place for example in examples])
        return Inputs([piece_of(example, self._grid) for example in examples], listing)

    @sampling_method(Sampling)
    def sample(self, n: int = 1, *, prefix: Any = None, **options: Any) -> list[Tune]:
        """Write `n` pieces that go on from `prefix`, a piano roll or a file. `options` are the fields of `Sampling`."""
        return list(self.stream(n, prefix=prefix, **options))

    @sampling_method(Sampling)
    def stream(self, n: int = 1, *, prefix: Any = None, **options: Any) -> Iterator[Tune]:
        """Yield the pieces of `sample`, each as it is ready."""
        sampling = Sampling(**options)
        length = sampling.length or _MOST_BEATS * self._grid
        if length > MOST_STEPS:
            raise InputError(f"--length is {length}, but a piece has at most {MOST_STEPS:,} steps.")
        opening = self._piece([] if prefix is None else prefix, "The prefix").tokens()[:-1]
        start = self._graphs.start(1, opening)
        for generator in sampling.generators(n):
            tokens = opening.tolist()
            steps = 0
            drawn = sample(self._graphs, *start, [generator], sampling, shortest=_LEAST_TOKENS)
            for _, (token,) in islice(drawn, _MOST_NOTES * length):
                tokens.append(token)
                if token in (NEXT, HOLD):
                    steps += 1
                if steps == length:
                    break
            yield Tune(*Piece.of_tokens(tokens), self._grid, self.bundle.preprocessor["tempo"])

    def summary(self) -> dict[str, Any]:
        return {"steps_per_beat": self._grid, "tempo": self.bundle.preprocessor["tempo"]}

    def _read(self, data: list[Any], settings: MusicSettings) -> list[MusicExample]:
        examples = read_examples(data, settings)
        performances = performances_in(examples)
        if performances:
            midi.best_grid(performances, self._grid)  # It says if the notes do not fit.
        return examples

    def _piece(self, item: Any, place: str) -> Piece:
        if not is_path(item):
            return as_piece(item, place)
        if isinstance(item, str) and item.lstrip()[:1] in ("", "["):  # A blank line, or a roll as `sample` prints it.
            return next(
                (piece_of(example, self._grid) for example in read_rolls(item.strip() or "[]", place)), Piece([], 0)
            )
        example, *others = self._read([item], MusicSettings())
        if others:
            raise InputError(f"{item}: there are {1 + len(others)} pieces here. Give a file with just one.")
        return piece_of(example, self._grid)

    def _scores(self, pieces: list[Piece]) -> list[np.ndarray]:
        """Return the log probability of each token of each piece."""
        if not pieces:
            return []
        tokens = Ragged.of([piece.tokens() for piece in pieces])
        return Ragged(self._graphs.log_probabilities(tokens), tokens.lengths).split()

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: MusicSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.music.dataset import prepare

        with DiskArray(np.int16) as disk_array:
            dataset = prepare(data, dev, settings, parent, disk_array)
            with needing_extra("train", "Training a music model"):
                from seqwise.training.language.module import trainer_for
            with trainer_for(dataset, clock) as trainer:
                yield trainer
