"""From spectrograms to words with their times."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from seqwise.data.batches import Ragged, chunks_of, sorted_batches, starts_of
from seqwise.data.frames import windows
from seqwise.data.mels import FRAMES_A_SECOND, levelled
from seqwise.data.tokenizer import is_unspaced
from seqwise.data.units import Units
from seqwise.data.vocabulary import END
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.decoder import DecoderGraphs
from seqwise.runtime.session import Session
from seqwise.runtime.threads import Job, blas_threads, run_all
from seqwise.search import ctc
from seqwise.search.beam import Hypothesis, Search, beam_search
from seqwise.tasks.transcribe.fusion import Fuser, Judge
from seqwise.tasks.transcribe.segments import Segment, segments_of
from seqwise.training.results import Result

WIDTH = 12  # frames that each of the network's steps sees
CTC_SHARE = 0.5  # in the attention decoder's choice among its outputs

_BATCH_FRAMES, _GROUP_FRAMES = 4000, 40_000  # in a call of the network, and in what is sorted by length for that


@dataclass
class Word:
    text: str
    start: float  # seconds
    end: float


@dataclass
class Transcript(Result):
    text: str
    words: list[Word]

    def __str__(self) -> str:
        return self.text


class Listening(NamedTuple):
    """How to search."""

    beam: int
    judge: Judge | None = None
    weight: float = 0.0

    @classmethod
    def checked(cls, beam: int | None, judge: Judge | None, weight: float, has_decoder: bool) -> "Listening":
        if not 0 <= weight <= 10:
            raise InputError(f"--lm-weight is {weight}. Give a number from 0 to 10.")
        usual = 8 if has_decoder else 32 if judge else 1
        return cls(Search(usual if beam is None else beam).beam, judge, weight)


class Recogniser:
    def __init__(self, bundle: Bundle, threads: int | None) -> None:
        self.units, self.threads = Units.restored(bundle.preparation, bundle.weights["subwords"]), threads
        bundle.check_rows("output.bias", len(self.units.vocabulary), "symbols")
        self.stride, self.longest = bundle.settings["stride"], bundle.preparation["longest"]
        self.decoder = DecoderGraphs(bundle) if bundle.settings["decoder"] == "attention" else None
        self._encode, self._spell = Session(bundle, "encode"), Session(bundle, "spell")

    def transcribe(self, recordings: Iterable[Iterable[np.ndarray]], listening: Listening) -> list[Transcript]:
        """Each recording comes as blocks of its spectrogram. Only a few minutes of them are held at a time."""
        parts: list[dict[int, Transcript]] = []  # of each recording, by where they start

        def pieces() -> Iterator[tuple[int, Segment]]:
            for owner, blocks in enumerate(recordings):
                parts.append({})
                yield from ((owner, segment) for segment in segments_of(blocks, self.longest))

        def hear(batch: list[tuple[int, Segment]]) -> None:
            heard = self._hear([segment for _, segment in batch], listening)
            for (owner, segment), transcript in zip(batch, heard, strict=True):
                parts[owner][segment.start] = transcript

        def jobs() -> Iterator[Job]:
            for group in chunks_of(pieces(), max(4, _GROUP_FRAMES // self.longest)):
                for batch in sorted_batches(np.array([len(segment.frames) for _, segment in group]), _BATCH_FRAMES, 64):
                    yield partial(hear, [group[row] for row in batch])

        with blas_threads(1):
            run_all(jobs(), self.threads)
        return list(map(self._joined, parts))

    @staticmethod
    def _joined(by_start: dict[int, Transcript]) -> Transcript:
        text, parts = "", [by_start[start] for start in sorted(by_start)]
        for part in filter(lambda part: part.text, parts):
            text += " " * bool(text and not is_unspaced(text[-1] + part.text[0])) + part.text
        return Transcript(text, [word for part in parts for word in part.words])

    def _scores(self, segments: Sequence[Segment]) -> tuple[Ragged, list[np.ndarray]]:
        """The encoder's memory, and each segment's log probabilities (T, C) of a symbol at each step."""
        steps = windows(levelled(Ragged.of([segment.frames for segment in segments])), WIDTH, self.stride)
        (memory,) = self._encode(*steps)
        (scores,) = self._spell(memory)
        scores[:, END] = -np.inf
        return Ragged(memory, steps.lengths), Ragged(scores, steps.lengths).split()

    def _hear(self, segments: list[Segment], listening: Listening) -> list[Transcript]:
        memory, scores = self._scores(segments)
        readings = (
            self._by_attention(memory, scores, listening)
            if self.decoder
            else (_by_ctc(own, listening) for own in scores)
        )
        return [self._transcript(reading, segment) for reading, segment in zip(readings, segments, strict=True)]

    def _by_attention(self, memory: Ragged, scores: list[np.ndarray], listening: Listening) -> Iterator[ctc.Reading]:
        """Attention can skip or repeat words, which CTC cannot. So CTC adds its own reading, and has a say."""
        assert self.decoder is not None
        search, state = Search(listening.beam, alpha=0, alternatives=listening.beam), self.decoder.attending(memory)
        spelled = [_by_ctc(own, listening).ids for own in scores]
        targets = Ragged.of([np.array([*ids, END]) for ids in spelled])
        followed = np.add.reduceat(self.decoder.follow(state, targets)[0], starts_of(targets.lengths))
        found = beam_search(self.decoder, state, memory.lengths, search)
        for own, outputs, ids, score in zip(scores, found, spelled, followed, strict=True):
            outputs.append(Hypothesis(ids, score))
            readings = [ctc.aligned(own, output.ids) for output in outputs]
            totals = [
                (1 - CTC_SHARE) * output.score + CTC_SHARE * reading.score + _opinion(output.ids, listening)
                for output, reading in zip(outputs, readings, strict=True)
            ]
            yield readings[int(np.argmax(totals))]

    def _transcript(self, reading: ctc.Reading, segment: Segment) -> Transcript:
        def seconds(step: int) -> float:
            return (segment.start + min(step * self.stride, len(segment.frames))) / FRAMES_A_SECOND

        tokens = list(map(self.units.token, reading.ids))
        words = [
            Word(text, seconds(reading.starts[places[0]]), seconds(reading.ends[places[-1]]))
            for text, places in zip(*self.units.words_in(tokens), strict=True)
        ]
        return Transcript(" ".join("".join(self.units.spellings(tokens)).split()), words)


def _by_ctc(scores: np.ndarray, listening: Listening) -> ctc.Reading:
    if listening.beam == 1 and not listening.judge:
        return ctc.greedy(scores)
    fuser = Fuser(listening.judge, listening.weight) if listening.judge else None
    return ctc.aligned(
        scores, ctc.prefix_search(scores, listening.beam, fuser, margin=1e-5 if fuser else ctc.MARGIN)[0]
    )


def _opinion(ids: list[int], listening: Listening) -> float:
    if listening.judge is None:
        return 0.0
    fuser = Fuser(listening.judge, listening.weight)
    return math.fsum([*(fuser.extend([at], [symbol])[0] for at, symbol in enumerate(ids)), fuser.finish([len(ids)])[0]])
