"""The music model as users meet it."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.sources import Data, as_list, is_path
from seqwise.data.spill import Spill
from seqwise.data.splits import marked_test
from seqwise.data.tables import Table
from seqwise.data.text import Source, suffix_of
from seqwise.errors import InputError, needing_extra
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.files import replace_atomically
from seqwise.runtime.language import LanguageGraphs
from seqwise.search.sampling import Sampling, sample
from seqwise.tasks.music import midi
from seqwise.tasks.music.piece import HOLD, MOST_STEPS, NEXT, Note, Piece
from seqwise.tasks.music.reading import Entry, as_piece, performances_in, read_entries, read_rolls
from seqwise.tasks.music.settings import MusicSettings
from seqwise.training.budget import Clock
from seqwise.training.evaluation import Cases, Evaluation, Panel, Roll
from seqwise.training.inputs import Inputs
from seqwise.training.learner import Learner
from seqwise.training.model import Model
from seqwise.training.results import Result

_MOST_BEATS = 256  # in a sample, unless a length is given
_LEAST_TOKENS = 64  # before a sample may end
_MOST_NOTES = 40  # in a step, on average, before a sample that never moves on is cut off
_ROLLS, _ROLL_BEATS = 4, 48  # in each panel of a report


@dataclass
class PieceLikelihood(Result):
    log_probability: float | None  # None for an empty piece
    steps: int

    def cells(self) -> dict[str, Any]:
        return {"log_probability": self.log_probability and round(self.log_probability, 4), "steps": self.steps}

    def __str__(self) -> str:
        return "" if self.log_probability is None else f"{self.log_probability:.4f}\t{self.steps}"


@dataclass
class Tune:
    notes: list[Note]
    steps: int
    steps_per_beat: int
    tempo: float  # beats a minute

    def roll(self) -> list[list[int]]:
        return Piece(self.notes, self.steps).roll()

    def save(self, path: Source) -> None:
        """Write a MIDI file, or a piano roll if the name ends in .json."""
        if suffix_of(path) not in midi.TUNE_SUFFIXES:
            raise InputError(f"{path}: music is written to .mid or .json files. Change the name.")
        piece, is_roll = Piece(self.notes, self.steps), suffix_of(path) == ".json"
        content = str(self).encode() if is_roll else midi.midi_bytes(piece, self.steps_per_beat, self.tempo)
        with replace_atomically(path) as file:
            file.write(content)

    def __str__(self) -> str:
        return json.dumps(self.roll())


class Composer(Model[PieceLikelihood]):
    """Learns polyphonic music, and writes more. A piece in memory is a piano roll: a list of pitches for each step."""

    task = "music"
    settings_class = MusicSettings
    reads = "roll"

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        self._graphs, self._grid = LanguageGraphs(bundle, threads), bundle.settings["steps_per_beat"]

    def predict(self, pieces: Iterable[Any], /) -> list[PieceLikelihood]:
        """The probability of each piece, given as a piano roll or as the path of a file that holds just one."""
        found = [self._piece(item, f"Piece {number}") for number, item in self._numbered(pieces)]
        return [
            PieceLikelihood(float(scores.sum()) if piece.steps else None, piece.steps)
            for piece, scores in zip(found, self._scores(found), strict=True)
        ]

    def examine(self, data: Data, *, encoding: str | None = None) -> Evaluation:
        """Where pieces are marked with a split, the test ones count."""
        entries = marked_test(self._read(as_list(data), encoding), "pieces")
        pieces = [entry.piece(self._grid) for entry in entries]
        scores, steps = self._scores(pieces), sum(piece.steps for piece in pieces)
        totals = {"nll_per_step": float(-sum(map(np.sum, scores)) / steps), "pieces": len(pieces), "steps": steps}
        return Evaluation(
            totals, lambda: self._panels([PurePath(entry.name).name for entry in entries], pieces, scores)
        )

    def read_inputs(self, path: Source, *, encoding: str | None = None) -> Inputs:  # type: ignore[override]
        entries = self._read([path], encoding)
        listing = Table.listing(str(path), "piece", [entry.name for entry in entries])
        return Inputs([entry.piece(self._grid) for entry in entries], listing)

    def sample(self, n: int = 1, *, prefix: Any = None, **options: Any) -> list[Tune]:
        """Write `n` pieces that go on from `prefix`, a piano roll or a file. `options` are the fields of `Sampling`."""
        return list(self.stream(n, prefix=prefix, **options))

    def stream(self, n: int = 1, *, prefix: Any = None, **options: Any) -> Iterator[Tune]:
        sampling = Sampling(**options)
        if (length := sampling.length or _MOST_BEATS * self._grid) > MOST_STEPS:
            raise InputError(f"--length is {length}, but a piece has at most {MOST_STEPS:,} steps.")
        opening = self._piece([] if prefix is None else prefix, "The prefix").tokens()[:-1]
        start = self._graphs.start(1, opening)
        for generator in sampling.generators(n):
            tokens, steps = opening.tolist(), 0
            drawn = sample(self._graphs, *start, [generator], sampling, shortest=_LEAST_TOKENS)
            for _, (token,) in islice(drawn, _MOST_NOTES * length):
                tokens.append(token)
                if (steps := steps + (token in (NEXT, HOLD))) == length:
                    break
            yield Tune(*Piece.of_tokens(tokens), self._grid, self.bundle.preparation["tempo"])

    def summary(self) -> dict[str, Any]:
        return {"steps_per_beat": self._grid, "tempo": self.bundle.preparation["tempo"]}

    def _read(self, data: list[Any], encoding: str | None) -> list[Entry]:
        entries = read_entries(data, encoding)
        if performances := performances_in(entries):
            midi.best_grid(performances, self._grid)  # It says if the notes do not fit.
        return entries

    def _piece(self, item: Any, place: str) -> Piece:
        if not is_path(item):
            return as_piece(item, place)
        if isinstance(item, str) and item.lstrip()[:1] in ("", "["):  # A blank line, or a roll as `sample` prints it.
            return next((entry.piece(self._grid) for entry in read_rolls(item.strip() or "[]", place)), Piece([], 0))
        entry, *others = self._read([item], None)
        if others:
            raise InputError(f"{item}: there are {1 + len(others)} pieces here. Give a file with just one.")
        return entry.piece(self._grid)

    def _scores(self, pieces: list[Piece]) -> list[np.ndarray]:
        """The log probability of each token of each piece."""
        if not pieces:
            return []
        tokens = Ragged.of([piece.tokens() for piece in pieces])
        return Ragged(self._graphs.log_probabilities(tokens), tokens.lengths).split()

    def _panels(self, names: list[str], pieces: list[Piece], scores: list[np.ndarray]) -> list[Panel]:
        shown = _ROLL_BEATS * self._grid
        losses = np.array([-own.sum() / max(piece.steps, 1) for piece, own in zip(pieces, scores, strict=True)])

        def rolls(title: str, chosen: np.ndarray) -> Cases:
            rows = [
                {
                    "piece": names[index],
                    "opening": Roll(pieces[index].notes, shown, self._grid),
                    "nll_per_step": losses[index],
                }
                for index in chosen[:_ROLLS]
            ]
            return Cases(
                title, "Time runs to the right, with a line every four beats. Higher notes are higher up.", rows
            )

        samples = [
            {"opening": Roll(tune.notes, shown, self._grid)} for tune in self.stream(_ROLLS, seed=0, length=shown)
        ]
        return [
            rolls("The most expected pieces", losses.argsort()),
            rolls("The most surprising pieces", (-losses).argsort()),
            Cases("Samples", "What the model writes by itself.", samples),
        ]

    @classmethod
    @contextlib.contextmanager
    def _learner(
        cls, data: list[Any], dev: list[Any] | None, settings: MusicSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator[Learner]:
        from seqwise.tasks.music.course import prepare

        with Spill(np.int16) as spill:
            course = prepare(data, dev, settings, parent, spill)
            with needing_extra("train", "Training a music model"):
                from seqwise.nn.language import learner_for
            with learner_for(course, clock) as learner:
                yield learner
