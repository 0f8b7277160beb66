"""Read and check all that a wake word will learn from, before PyTorch is even imported."""

import logging
from collections.abc import Sequence
from itertools import compress, islice
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock
from seqwise.data.batches import starts_of
from seqwise.data.examples import Example
from seqwise.errors import InputError
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, spectrograms
from seqwise.tasks.wake import replay_examples
from seqwise.tasks.wake.audio_pool import AudioPool, Region, Utterance
from seqwise.tasks.wake.endpointing import LONGEST_SOUND
from seqwise.tasks.wake.formats import Sound, WakeExample, read_all
from seqwise.tasks.wake.listener import WakeSession, logit_of
from seqwise.tasks.wake.settings import WakeSettings, default_epochs
from seqwise.tasks.wake.synthesis import synthesise
from seqwise.tasks.wake.threshold import hold_out, is_too_like_phrase, peak_logits, threshold_above
from seqwise.tasks.wake.utterances import aligned_utterances
from seqwise.training.trainer import fingerprint

# The weights of the kinds of negative sound
_BACKGROUND_WEIGHT = 1.0
_SYNTHETIC_WEIGHT = 0.25  # for each kind of voice

_MIN_SENTENCE = 2 * FRAMES_A_SECOND  # A synthetic line that is shorter may be a sound-alike.
_HOLD_OUT_EVERY = 5  # synthetic sentences, when there is no background to hold out
_ADVISED_MINUTES = 20  # of background
_MAX_REVIEWED = 200  # utterances of each kind
_MAX_MISS_RATE = 0.15  # among those

log = logging.getLogger(__name__)


class WakeDataset:
    """The pool that training draws from, and the held-out sound that sets the threshold."""

    def __init__(
        self, data: list[Any], dev_data: list[Any] | None, settings: WakeSettings, parent: Bundle | None, clock: Clock
    ) -> None:
        self.settings = settings.sized(is_continued=parent is not None)
        self.parent = parent
        recordings, dev, background, self._learned = read_all(data, dev_data, settings, parent)
        if parent and not parent.voice and not recordings and settings.phrase is None:
            raise InputError(
                "The --from model's .voice file is not beside it, so there is no utterance of the phrase to learn. "
                "Put that file there, or give the recordings."
            )
        speech = [] if settings.phrase is None else synthesise(settings, clock)

        clip_lists = [recordings, dev, background]
        for voice_kind in speech:
            clip_lists += [_unnamed(voice_kind.phrases), _unnamed(voice_kind.negatives)]
        frames, regions = _read_spectrograms(clip_lists, settings, clock)
        recorded, self._dev, background_regions, *synthetic = regions
        synthetic_phrases = synthetic[::2]
        synthetic_negatives = synthetic[1::2]

        positives = [recorded, *synthetic_phrases]
        if parent and parent.voice:
            frames, replayed = replay_examples.from_bundle(parent, frames)
            positives.append(replayed)
        utterances = aligned_utterances(frames, positives)
        negatives = self._split_negatives(background, background_regions, synthetic_negatives)

        self.pool = AudioPool.of(frames, utterances, negatives)
        self.has_new_utterances = bool(recordings or speech)
        self.dev_size = len(dev)
        self.epochs = default_epochs(len(utterances[0]), is_synthetic=bool(speech), is_continued=parent is not None)
        self.validation_seconds = 60 * (_minutes(self._held_out) + _minutes(self._dev))
        real_sound_end = max((region.end for region in (*recorded, *background_regions)), default=0)
        self.fingerprint = fingerprint(frames[:real_sound_end], str(settings.voice))
        self._replay_examples = replay_examples.to_dict(frames, utterances)
        self._announce(recorded=utterances[0], synthetic=utterances[1 : 1 + len(speech)])

    def _split_negatives(
        self, clips: list[WakeExample], background: list[Region], synthetic: list[list[Region]]
    ) -> list[tuple[list[Region], float]]:
        """Hold some negative sound out, and return each kind of the rest with its weight."""
        self._held_out: list[Region] = []
        if self.parent:  # Each false accept is to be learned, and the earlier threshold still holds.
            self._background = background
        else:
            self._background, self._held_out = hold_out(clips, background)
        negatives = [(self._background, _BACKGROUND_WEIGHT)]
        for lines in synthetic:
            held_out = []
            if not self.parent and not background:
                sentences = [line for line in lines if line.length > _MIN_SENTENCE]
                held_out = sentences[::_HOLD_OUT_EVERY]
            negatives.append((sorted(set(lines) - set(held_out)), _SYNTHETIC_WEIGHT))
            self._held_out += held_out
        if not any(_minutes(regions) for regions, _ in negatives):
            raise InputError("--background holds no sound. Give recordings of talk and noise without the phrase.")
        return negatives

    def _announce(self, recorded: list[Utterance], synthetic: list[list[Utterance]]) -> None:
        counts = {"recorded": len(recorded), "synthetic": sum(map(len, synthetic))}
        kinds = [f"{count:,} {kind}" for kind, count in counts.items() if count]
        what = " and ".join(kinds) if kinds else "the --from model's own"
        minutes = _minutes(self._background)
        log.info("Learning %s utterances, against %.1f minutes of background.", what, minutes)
        if self.parent:
            return
        if minutes < _ADVISED_MINUTES:
            log.warning(
                "Expect false accepts: --background should hold %d minutes of real talk, or more.", _ADVISED_MINUTES
            )
        if _minutes(self._held_out) < 1:
            log.warning("There is too little sound to hold enough out, so the threshold is a guess.")

    def finish(self, weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        """Return the model with these weights, its threshold and its dev score."""
        bundle = Bundle(
            "wake", self.settings.to_dict(), {}, weights | self._learned.arrays(), graphs, voice=self._replay_examples
        )
        session = WakeSession(bundle)
        if self.parent:
            earlier = self.parent.preprocessor
            bundle.preprocessor = {
                "phrase": self.settings.phrase or earlier["phrase"],
                "threshold": earlier["threshold"],
            }
        else:
            bundle.preprocessor = {
                "phrase": self.settings.phrase,
                "threshold": threshold_above(peak_logits(session, self.pool.frames, self._held_out)),
                "held_out_minutes": round(_minutes(self._held_out), 1),
            }
        if self._dev:
            is_missed = ~self._detects(session, self._dev, bundle.preprocessor["threshold"])
            bundle.scores = {"miss_rate": float(is_missed.mean())}
        return bundle

    def review(self, bundle: Bundle) -> None:
        """Report how the finished model does on its own data, which reveals short training and mislabelled sound."""
        session = WakeSession(bundle)
        threshold = bundle.preprocessor["threshold"]
        self._warn_of_misses(session, threshold)
        if self.parent and self._background:
            before = self._detects(WakeSession(self.parent), self._background, threshold).sum()
            after = self._detects(session, self._background, threshold).sum()
            log.info("%d of the background's sounds set the model off before, and %d do now.", before, after)
        peaks = peak_logits(session, self.pool.frames, self._held_out)
        for sound, peak in zip(self._held_out, peaks, strict=True):
            if sound.name and is_too_like_phrase(peak):
                log.warning(
                    "%s: this background sets the model off. If the phrase is said in it, remove it.", sound.name
                )
        if self._held_out:
            log.info(
                "The threshold is %.2f, set on %.1f minutes of held-out sound.", threshold, _minutes(self._held_out)
            )
        log.info("`seqwise eval` counts misses and false accepts on new recordings and --background.")

    def _warn_of_misses(self, session: WakeSession, threshold: float) -> None:
        reviewed = []
        for kind in self.pool.utterances:
            stride = 1 + len(kind) // _MAX_REVIEWED
            reviewed += [utterance.context for utterance in kind[::stride]]
        missed = list(compress(reviewed, ~self._detects(session, reviewed, threshold)))
        names = [sound.name for sound in missed if sound.name]
        if len(missed) > _MAX_MISS_RATE * len(reviewed):
            advice = "Is the phrase said in --background?" if self.parent else "Training was too short: give it longer."
            log.warning(
                "The model misses %d of %d utterances that it learned from. %s", len(missed), len(reviewed), advice
            )
        elif names:
            log.warning(
                "%d recorded utterances are not detected, as in %s. Do they say the phrase?", len(names), names[0]
            )

    def _detects(self, session: WakeSession, sounds: list[Region], threshold: float) -> np.ndarray:
        """Return whether the phrase is detected in each sound."""
        return peak_logits(session, self.pool.frames, sounds) >= logit_of(threshold)


def _unnamed(sounds: Sequence[np.ndarray]) -> list[WakeExample]:
    """Wrap synthetic sounds as clips. With no place, they are never blamed in a warning."""
    return [Example(Sound(sound), None) for sound in sounds]


def _read_spectrograms(
    clip_lists: list[list[WakeExample]], settings: WakeSettings, clock: Clock
) -> tuple[np.ndarray, list[list[Region]]]:
    """Return the concatenated frames of all the clips, and for each list, where its clips lie."""
    clips = [clip for clip_list in clip_lists for clip in clip_list]
    sounds = [clip.input.audio for clip in clips]
    frames, lengths = spectrograms(sounds, LONGEST_SOUND, settings.threads, settings.minutes, clock)
    names = [clip.place for clip in clips]
    regions = map(Region, starts_of(lengths).tolist(), lengths.cumsum().tolist(), names)
    return frames, [list(islice(regions, len(clip_list))) for clip_list in clip_lists]


def _minutes(regions: list[Region]) -> float:
    return sum(region.length for region in regions) / FRAMES_A_SECOND / 60
