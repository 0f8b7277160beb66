"""Decode spectrograms into words with their times."""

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
from seqwise.decoding.beam import Hypothesis, SearchOptions, beam_search
from seqwise.decoding.fusion import LMScorer, ShallowFusion
from seqwise.errors import InputError
from seqwise.features.audio.segments import Segment, segments_of
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, normalize_gain
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.tokenizer import is_unspaced
from seqwise.features.text.vocabulary import END
from seqwise.features.windows import windows

WIDTH = 12  # frames that each of the network's steps sees
_CTC_WEIGHT = 0.5  # in rescoring the attention decoder's hypotheses

_MAX_LM_WEIGHT = 10
_ATTENTION_BEAM = 8
_FUSION_BEAM = 32
_FUSION_MARGIN = 1e-5  # The language model can rescue a symbol that CTC alone would prune.

# In one call of the network
_BATCH_FRAMES = 4000
_BATCH_SEGMENTS = 64
# In a group that is sorted by length to make batches
_GROUP_FRAMES = 40_000
_MIN_GROUP_SEGMENTS = 4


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
    """The width of the search, and the language model to fuse with its weight."""

    beam: int
    lm_scorer: LMScorer | None = None
    weight: float = 0.0

    @classmethod
    def checked(cls, beam: int | None, lm_scorer: LMScorer | None, weight: float, has_decoder: bool) -> "DecodeOptions":
        if not 0 <= weight <= _MAX_LM_WEIGHT:
            raise InputError(f"--lm-weight is {weight}. Give a number from 0 to {_MAX_LM_WEIGHT}.")
        if beam is None:
            beam = _default_beam(has_decoder, has_lm=lm_scorer is not None)
        return cls(SearchOptions(beam).beam, lm_scorer, weight)  # Search checks the width.


def _default_beam(has_decoder: bool, has_lm: bool) -> int:
    if has_decoder:
        return _ATTENTION_BEAM
    return _FUSION_BEAM if has_lm else 1


class Recogniser:
    """Runs a transcriber's graphs, and decodes their output."""

    def __init__(self, bundle: Bundle, threads: int | None) -> None:
        self.tokenizer = ReversibleTokenizer.from_dict(bundle.preprocessor, bundle.weights["subwords"])
        self.threads = threads
        bundle.check_rows("output.bias", len(self.tokenizer.vocabulary), "symbols")
        self.stride = bundle.settings["stride"]
        self.longest = bundle.preprocessor["longest"]
        self.decoder = DecoderGraphs(bundle) if bundle.settings["decoder"] == "attention" else None
        self._encode = Session(bundle, "encode")
        self._ctc_head = Session(bundle, "spell")

    def transcribe(self, recordings: Iterable[Iterable[np.ndarray]], options: DecodeOptions) -> list[Transcript]:
        """Transcribe recordings that come as blocks of spectrogram. Only a few minutes are held at a time."""
        parts: list[dict[int, Transcript]] = []  # of each recording, by where they start

        def numbered_segments() -> Iterator[tuple[int, Segment]]:
            for recording, blocks in enumerate(recordings):
                parts.append({})
                yield from ((recording, segment) for segment in segments_of(blocks, self.longest))

        def decode(batch: list[tuple[int, Segment]]) -> None:
            transcripts = self._decode([segment for _, segment in batch], options)
            for (recording, segment), transcript in zip(batch, transcripts, strict=True):
                parts[recording][segment.start] = transcript

        def jobs() -> Iterator[Job]:
            group_size = max(_MIN_GROUP_SEGMENTS, _GROUP_FRAMES // self.longest)
            for group in chunks_of(numbered_segments(), group_size):
                lengths = np.array([len(segment.frames) for _, segment in group])
                for batch in sorted_batches(lengths, _BATCH_FRAMES, _BATCH_SEGMENTS):
                    yield partial(decode, [group[row] for row in batch])

        with blas_threads(1):
            run_all(jobs(), self.threads)
        return list(map(_joined, parts))

    def encode(self, segments: Sequence[Segment]) -> tuple[Ragged, list[np.ndarray]]:
        """Return the encoder's memory, and each segment's log probabilities (T, C) of a symbol at each step."""
        clips = normalize_gain(Ragged.of([segment.frames for segment in segments]))
        steps = windows(clips, WIDTH, self.stride)
        (memory,) = self._encode(*steps)
        (scores,) = self._ctc_head(memory)
        scores[:, END] = -np.inf
        return Ragged(memory, steps.lengths), Ragged(scores, steps.lengths).split()

    def _decode(self, segments: list[Segment], options: DecodeOptions) -> list[Transcript]:
        memory, scores = self.encode(segments)
        if self.decoder:
            readings = list(self._by_attention(memory, scores, options))
        else:
            readings = [_by_ctc(log_probs, options) for log_probs in scores]
        return [self._transcript(reading, segment) for reading, segment in zip(readings, segments, strict=True)]

    def _by_attention(
        self, memory: Ragged, scores: list[np.ndarray], options: DecodeOptions
    ) -> Iterator[ctc.Alignment]:
        """Rescore the decoder's hypotheses, and CTC's own, with CTC, which cannot skip or repeat words."""
        assert self.decoder is not None
        search = SearchOptions(options.beam, alpha=0, alternatives=options.beam)
        state = self.decoder.attending(memory)
        ctc_outputs = [_by_ctc(log_probs, options).ids for log_probs in scores]
        targets = Ragged.of([np.array([*ids, END]) for ids in ctc_outputs])
        token_scores = self.decoder.score_targets(state, targets)[0]
        decoder_scores = np.add.reduceat(token_scores, starts_of(targets.lengths))
        beams = beam_search(self.decoder, state, memory.lengths, search)
        for log_probs, outputs, ids, score in zip(scores, beams, ctc_outputs, decoder_scores, strict=True):
            outputs.append(Hypothesis(ids, score))
            readings = [ctc.aligned(log_probs, output.ids) for output in outputs]
            totals = [
                (1 - _CTC_WEIGHT) * output.score + _CTC_WEIGHT * reading.score + _lm_score(output.ids, options)
                for output, reading in zip(outputs, readings, strict=True)
            ]
            yield readings[int(np.argmax(totals))]

    def _transcript(self, reading: ctc.Alignment, segment: Segment) -> Transcript:
        def seconds(step: int) -> float:
            return (segment.start + min(step * self.stride, len(segment.frames))) / FRAMES_A_SECOND

        tokens = list(map(self.tokenizer.token, reading.ids))
        words = [
            Word(text, seconds(reading.starts[positions[0]]), seconds(reading.ends[positions[-1]]))
            for text, positions in zip(*self.tokenizer.words_in(tokens), strict=True)
        ]
        text = "".join(self.tokenizer.spellings(tokens))
        return Transcript(" ".join(text.split()), words)


def _joined(by_start: dict[int, Transcript]) -> Transcript:
    """Join the transcripts of a recording's segments, with spaces where the script has them."""
    text = ""
    words = []
    for start in sorted(by_start):
        part = by_start[start]
        if text and part.text and not is_unspaced(text[-1] + part.text[0]):
            text += " "
        text += part.text
        words += part.words
    return Transcript(text, words)


def _by_ctc(scores: np.ndarray, options: DecodeOptions) -> ctc.Alignment:
    if options.beam == 1 and not options.lm_scorer:
        return ctc.greedy(scores)
    fusion = ShallowFusion(options.lm_scorer, options.weight) if options.lm_scorer else None
    margin = _FUSION_MARGIN if fusion else ctc.MARGIN
    best = ctc.prefix_search(scores, options.beam, fusion, margin=margin)[0]
    return ctc.aligned(scores, best)


def _lm_score(ids: list[int], options: DecodeOptions) -> float:
    if options.lm_scorer is None:
        return 0.0
    fusion = ShallowFusion(options.lm_scorer, options.weight)
    symbol_scores = [fusion.extend([position], [symbol])[0] for position, symbol in enumerate(ids)]
    end_score = fusion.finish([len(ids)])[0]
    return math.fsum([*symbol_scores, end_score])
