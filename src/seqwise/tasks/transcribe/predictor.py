"""From spectrograms to words with their times."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.results import Result
from seqwise.core.session import Session
from seqwise.core.threads import Job, blas_threads, run_all
from seqwise.data.batches import Ragged, chunks_of, sorted_batches, starts_of
from seqwise.decoding import ctc
from seqwise.decoding.attention_decoder import DecoderGraphs
from seqwise.decoding.beam import Hypothesis, Search, beam_search
from seqwise.decoding.fusion import LMScorer, ShallowFusion
from seqwise.errors import InputError
from seqwise.features.audio.segments import Segment, segments_of
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, normalize_gain
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.tokenizer import is_unspaced
from seqwise.features.text.vocabulary import END
from seqwise.features.windows import windows

WIDTH = 12  # frames that each of the network's steps sees
CTC_SHARE = 0.5  # in the attention decoder's choice among its outputs

# in a call of the network, and in what is sorted by length for that
_BATCH_FRAMES = 4000
_GROUP_FRAMES = 40_000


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


class DecodeOptions(NamedTuple):
    """How to search."""

    beam: int
    lm_scorer: LMScorer | None = None
    weight: float = 0.0

    @classmethod
    def checked(cls, beam: int | None, lm_scorer: LMScorer | None, weight: float, has_decoder: bool) -> "DecodeOptions":
        if not 0 <= weight <= 10:
            raise InputError(f"--lm-weight is {weight}. Give a number from 0 to 10.")
        usual = 8 if has_decoder else 32 if lm_scorer else 1
        return cls(Search(usual if beam is None else beam).beam, lm_scorer, weight)


class Recogniser:
    def __init__(self, bundle: Bundle, threads: int | None) -> None:
        self.tokenizer = ReversibleTokenizer.from_dict(bundle.preprocessor, bundle.weights["subwords"])
        self.threads = threads
        bundle.check_rows("output.bias", len(self.tokenizer.vocabulary), "symbols")
        self.stride = bundle.settings["stride"]
        self.longest = bundle.preprocessor["longest"]
        self.decoder = DecoderGraphs(bundle) if bundle.settings["decoder"] == "attention" else None
        self._encode = Session(bundle, "encode")
        self._spell = Session(bundle, "spell")

    def transcribe(self, recordings: Iterable[Iterable[np.ndarray]], options: DecodeOptions) -> list[Transcript]:
        """Each recording comes as blocks of its spectrogram. Only a few minutes of them are held at a time."""
        parts: list[dict[int, Transcript]] = []  # of each recording, by where they start

        def pieces() -> Iterator[tuple[int, Segment]]:
            for owner, blocks in enumerate(recordings):
                parts.append({})
                yield from ((owner, segment) for segment in segments_of(blocks, self.longest))

        def hear(batch: list[tuple[int, Segment]]) -> None:
            heard = self._hear([segment for _, segment in batch], options)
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
        text = ""
        parts = [by_start[start] for start in sorted(by_start)]
        for part in filter(lambda part: part.text, parts):
            text += " " * bool(text and not is_unspaced(text[-1] + part.text[0])) + part.text
        return Transcript(text, [word for part in parts for word in part.words])

    def _scores(self, segments: Sequence[Segment]) -> tuple[Ragged, list[np.ndarray]]:
        """The encoder's memory, and each segment's log probabilities (T, C) of a symbol at each step."""
        steps = windows(normalize_gain(Ragged.of([segment.frames for segment in segments])), WIDTH, self.stride)
        (memory,) = self._encode(*steps)
        (scores,) = self._spell(memory)
        scores[:, END] = -np.inf
        return Ragged(memory, steps.lengths), Ragged(scores, steps.lengths).split()

    def _hear(self, segments: list[Segment], options: DecodeOptions) -> list[Transcript]:
        memory, scores = self._scores(segments)
        readings = (
            self._by_attention(memory, scores, options) if self.decoder else (_by_ctc(own, options) for own in scores)
        )
        return [self._transcript(reading, segment) for reading, segment in zip(readings, segments, strict=True)]

    def _by_attention(self, memory: Ragged, scores: list[np.ndarray], options: DecodeOptions) -> Iterator[ctc.Reading]:
        """Attention can skip or repeat words, which CTC cannot. So CTC adds its own reading, and has a say."""
        assert self.decoder is not None
        search = Search(options.beam, alpha=0, alternatives=options.beam)
        state = self.decoder.attending(memory)
        spelled = [_by_ctc(own, options).ids for own in scores]
        targets = Ragged.of([np.array([*ids, END]) for ids in spelled])
        followed = np.add.reduceat(self.decoder.score_targets(state, targets)[0], starts_of(targets.lengths))
        found = beam_search(self.decoder, state, memory.lengths, search)
        for own, outputs, ids, score in zip(scores, found, spelled, followed, strict=True):
            outputs.append(Hypothesis(ids, score))
            readings = [ctc.aligned(own, output.ids) for output in outputs]
            totals = [
                (1 - CTC_SHARE) * output.score + CTC_SHARE * reading.score + _opinion(output.ids, options)
                for output, reading in zip(outputs, readings, strict=True)
            ]
            yield readings[int(np.argmax(totals))]

    def _transcript(self, reading: ctc.Reading, segment: Segment) -> Transcript:
        def seconds(step: int) -> float:
            return (segment.start + min(step * self.stride, len(segment.frames))) / FRAMES_A_SECOND

        tokens = list(map(self.tokenizer.token, reading.ids))
        words = [
            Word(text, seconds(reading.starts[places[0]]), seconds(reading.ends[places[-1]]))
            for text, places in zip(*self.tokenizer.words_in(tokens), strict=True)
        ]
        return Transcript(" ".join("".join(self.tokenizer.spellings(tokens)).split()), words)


def _by_ctc(scores: np.ndarray, options: DecodeOptions) -> ctc.Reading:
    if options.beam == 1 and not options.lm_scorer:
        return ctc.greedy(scores)
    fusion = ShallowFusion(options.lm_scorer, options.weight) if options.lm_scorer else None
    return ctc.aligned(
        scores, ctc.prefix_search(scores, options.beam, fusion, margin=1e-5 if fusion else ctc.MARGIN)[0]
    )


def _opinion(ids: list[int], options: DecodeOptions) -> float:
    if options.lm_scorer is None:
        return 0.0
    fusion = ShallowFusion(options.lm_scorer, options.weight)
    return math.fsum(
        [*(fusion.extend([at], [symbol])[0] for at, symbol in enumerate(ids)), fusion.finish([len(ids)])[0]]
    )
