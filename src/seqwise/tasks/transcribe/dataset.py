"""Read and check all that a recogniser will learn from, before PyTorch is even imported."""

import logging
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock
from seqwise.data.batches import Ragged, starts_of
from seqwise.data.splits import Split, announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.decoding.ctc import frames_needed
from seqwise.errors import InputError, raise_faults
from seqwise.features.audio.augmentation import augment, spec_augment
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, SILENCE, normalize_gain, spectrograms
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.windows import windows
from seqwise.io.sources import identity_of, name_of
from seqwise.metrics.error_rates import error_rates
from seqwise.tasks.transcribe.formats import TranscribeExample, read_clips
from seqwise.tasks.transcribe.predictor import WIDTH, DecodeOptions, Recogniser
from seqwise.tasks.transcribe.settings import TranscribeSettings, default_epochs
from seqwise.training.continuing import learned_by, with_fitting_rate
from seqwise.training.seq2seq.dataset import Seq2SeqDataset, fit_tokenizer
from seqwise.training.trainer import fingerprint

LONGEST_CLIP = 120  # seconds, to learn from

_MOST_DEV = 300
_USEFUL_SECONDS = 300
_SPECIAL_TOKENS = 2  # the end, and the unknown token
_STRIDES = (4, 3, 2)
_FITTING_SHARE = 0.98  # of the clips, which must have a step for each symbol
# Prediction cuts sound into segments, which may be this much longer than any clip in training.
_SEGMENT_MARGIN = 1.5
_SEGMENT_FRAMES = (200, 3000)  # at least and at most
_ATTENTION_CTC_SHARE = 0.4  # of the loss

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: TranscribeSettings, parent: Bundle | None, clock: Clock
) -> Seq2SeqDataset:
    has_decoder = settings.stepwise or settings.attention is not None
    settings = settings.with_defaults(decoder="attention" if has_decoder else "ctc", unit="char")
    split = _split(data, dev_data, settings, parent)
    train = split.train
    dev = split.dev
    start = ReversibleTokenizer.from_dict(parent.preprocessor, parent.weights["subwords"]) if parent else None
    texts = [clip.target for clip in train]
    tokenizer, targets = fit_tokenizer(texts, [clip.place for clip in train], settings, start)

    sounds = [clip.input for clip in (*train, *dev)]
    mels = spectrograms(sounds, LONGEST_CLIP, settings.threads, settings.minutes, clock)
    starts = starts_of(mels.lengths)
    lengths = mels.lengths[: len(train)]
    transcripts = [ids[:-1] for ids in targets.split()]  # without their end tokens
    needed = np.array([max(frames_needed(ids), 1) for ids in transcripts])  # CTC's steps
    _check_audible(train, mels)
    stride = _stride(train, lengths, needed, settings.stride)
    seconds = lengths.sum() / FRAMES_A_SECOND
    sized = replace(settings, stride=stride).sized_for_speech(seconds, len(targets.values))
    settings = with_fitting_rate(sized, settings, len(train), split.learned)
    symbols = len(tokenizer.vocabulary) - _SPECIAL_TOKENS
    log.info("Learning %s clips, %.1f minutes of speech, with %d symbols.", f"{len(train):,}", seconds / 60, symbols)
    announce_dev(len(dev), "clips", is_given=dev_data is not None)
    if not parent:
        warn_if_little(seconds, _USEFUL_SECONDS, "seconds of speech")
    longest = int(np.clip(_SEGMENT_MARGIN * lengths.max(), *_SEGMENT_FRAMES))
    if parent:
        longest = max(longest, parent.preprocessor["longest"])

    def sources(chosen: np.ndarray, random: np.random.Generator) -> Ragged:
        clips = augment(mels.take(chosen, starts), random, shortest=stride * needed[chosen])
        return windows(spec_augment(normalize_gain(clips), random), WIDTH, stride)

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        facts, subwords = tokenizer.to_dict()
        weights = weights | {"subwords": subwords} | split.learned.arrays()
        bundle = Bundle("transcribe", settings.to_dict(), facts | {"longest": longest}, weights, graphs)
        if dev:
            dev_mels = mels.take(np.arange(len(train), len(starts)), starts)
            bundle.scores = _scores(bundle, dev, dev_mels, settings.threads)
        return bundle

    return Seq2SeqDataset(
        settings=settings,
        sources=sources,
        source_lengths=lengths,
        targets=targets,
        target_counts=np.ones(len(train), int),
        vocabulary=len(tokenizer.vocabulary),
        fingerprint=fingerprint(mels.values, *targets, str([clip.target for clip in dev])),
        dev_size=len(dev),
        finish=finish,
        inherited=parent.weights if parent else {},
        chosen_by="cer",
        ctc_share=1 if settings.decoder == "ctc" else _ATTENTION_CTC_SHARE,
        epochs=default_epochs(seconds),
    )


def _split(
    data: list[Any], dev_data: list[Any] | None, settings: TranscribeSettings, parent: Bundle | None
) -> Split[TranscribeExample]:
    clips = read_clips(data, settings)
    given = None if dev_data is None else read_clips(dev_data, settings)
    split = train_and_dev(*as_marked(clips, given, name_of(data)), _key, _choose, learned_by(parent))
    if not any(clip.target for clip in split.train):
        raise InputError(f"{name_of(data)}: every transcript to learn from is empty. Fill them in.")
    if silent := [clip.place for clip in split.train if not clip.target]:
        log.warning(
            "%s: the transcript is empty. All %d such clips are learned as saying nothing.", silent[0], len(silent)
        )
    return split


def _key(clip: TranscribeExample) -> Hashable:
    return identity_of(clip.input)


def _choose(clips: list[TranscribeExample], keys: list[Hashable]) -> np.ndarray:
    return choose_dev(keys, groups=[clip.group for clip in clips], most=_MOST_DEV)


def _check_audible(clips: list[TranscribeExample], mels: Ragged) -> None:
    faults = []
    for clip, frames in zip(clips, mels.split(), strict=False):  # The dev split's frames follow these clips'.
        if clip.target and frames.max(initial=-np.inf) < SILENCE:
            faults.append(
                f"{clip.place}: the clip is silent, but its transcript is {clip.target[:60]!r}. Mend or remove the row."
            )
    raise_faults(faults)


def _scores(bundle: Bundle, clips: list[TranscribeExample], mels: Ragged, threads: int | None) -> dict[str, float]:
    recogniser = Recogniser(bundle, threads)
    options = DecodeOptions.checked(None, None, 0, has_decoder=bool(recogniser.decoder))
    outputs = recogniser.transcribe(([frames] for frames in mels.split()), options)
    rates = error_rates([clip.target for clip in clips], [output.text for output in outputs])
    return {name: rates[name] for name in ("wer", "cer")}


def _stride(clips: list[TranscribeExample], frames: np.ndarray, needed: np.ndarray, given: int | None) -> int:
    """Return the largest stride that leaves nearly all clips a step for each symbol. The rest are slowed down."""
    faults = []
    for clip, count, steps in zip(clips, frames.tolist(), needed.tolist(), strict=True):
        if count < min(_STRIDES) * steps:
            faults.append(
                f"{clip.place}: the clip lasts {count / FRAMES_A_SECOND:.2f} s, which is too short for "
                f"{clip.target[:60]!r}. Mend the transcript, or remove the row."
            )
    raise_faults(faults)
    if given:
        return given
    return next(stride for stride in _STRIDES if np.mean(frames >= stride * needed) > _FITTING_SHARE)
