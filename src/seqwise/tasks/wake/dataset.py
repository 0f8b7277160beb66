"""Read and check all that a wake word will learn from, before PyTorch is even imported."""

import logging
from itertools import compress
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock
from seqwise.data.batches import starts_of
from seqwise.errors import InputError
from seqwise.features.audio.spectrogram import FRAMES_A_SECOND, spectrograms
from seqwise.tasks.wake import replay_examples
from seqwise.tasks.wake.audio_pool import AudioPool, Stretch
from seqwise.tasks.wake.endpointing import LONGEST_SOUND
from seqwise.tasks.wake.formats import read_all
from seqwise.tasks.wake.listener import WakeSession, log_odds
from seqwise.tasks.wake.settings import WakeSettings, default_epochs
from seqwise.tasks.wake.synthesis import synthesise
from seqwise.tasks.wake.threshold import highest_odds, hold_out, is_too_like, threshold_above
from seqwise.tasks.wake.utterances import takes_in
from seqwise.training.trainer import fingerprint

_SYNTHETIC_SHARE = 0.25  # of the other sound, for each kind of voice, beside 1 for the background
_SENTENCE = 2 * FRAMES_A_SECOND  # A synthetic line that is shorter may be a sound-alike.
_ADVISED_MINUTES = 20
# utterances of each kind, and how many may be missed
_MOST_REVIEWED = 200
_MISSED_SHARE = 0.15

log = logging.getLogger(__name__)


class WakeDataset:
    def __init__(
        self, data: list[Any], dev_data: list[Any] | None, settings: WakeSettings, parent: Bundle | None, clock: Clock
    ) -> None:
        self.settings = settings.sized(is_continued=parent is not None)
        self.parent = parent
        recordings, dev, background, self._learned = read_all(data, dev_data, settings, parent)
        clips = recordings, dev, background
        if parent and not parent.voice and not recordings and settings.phrase is None:
            raise InputError(
                "The --from model's .voice file is not beside it, so there is no utterance of the phrase to learn. "
                "Put that file there, or give the recordings."
            )
        speech = [] if settings.phrase is None else synthesise(settings, clock)
        named = [[(clip.sound, clip.name) for clip in part] for part in clips]
        named += [[(sound, "") for sound in part] for kind in speech for part in kind]
        frames, (said, self._dev, around, *synthetic) = _heard(named, settings, clock)
        spoken = list(zip(synthetic[::2], synthetic[1::2], strict=True))

        kinds = [said, *(phrases for phrases, _ in spoken)]
        if parent and parent.voice:
            frames, kept = replay_examples.from_dict(parent, frames)
            kinds.append(kept)
        takes = takes_in(frames, kinds)
        # Each false trigger is to be learned, and the earlier threshold still holds.
        learned, self._held_out = (around, []) if parent else hold_out(background, around)
        others = [(learned, 1.0)]
        for _, lines in spoken:
            held = [] if parent or around else [line for line in lines if line.end - line.start > _SENTENCE][::5]
            others.append((sorted(set(lines) - set(held)), _SYNTHETIC_SHARE))
            self._held_out += held
        if not any(_minutes(stretches) for stretches, _ in others):
            raise InputError("--background holds no sound. Give recordings of talk and noise without the phrase.")

        self.pool = AudioPool.of(frames, takes, others)
        self._background = learned
        self.has_new_takes = bool(recordings or speech)
        self.dev_size = len(dev)
        self.epochs = default_epochs(len(takes[0]), is_synthetic=bool(speech), is_continued=parent is not None)
        self.validation_seconds = 60 * (_minutes(self._held_out) + _minutes(self._dev))
        self.fingerprint = fingerprint(
            frames[: max((one.end for one in (*said, *around)), default=0)], str(settings.voice)
        )
        self._replay_examples = replay_examples.to_dict(frames, takes)
        self._announce([len(kind) for kind in takes[: 1 + len(speech)]], _minutes(learned))

    def finish(self, weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        bundle = Bundle(
            "wake", self.settings.to_dict(), {}, weights | self._learned.arrays(), graphs, voice=self._replay_examples
        )
        wake_session = WakeSession(bundle)
        if self.parent:
            earlier = self.parent.preprocessor
            bundle.preprocessor = {
                "phrase": self.settings.phrase or earlier["phrase"],
                "threshold": earlier["threshold"],
            }
        else:
            bundle.preprocessor = {
                "phrase": self.settings.phrase,
                "threshold": threshold_above(highest_odds(wake_session, self.pool.frames, self._held_out)),
                "held_out_minutes": round(_minutes(self._held_out), 1),
            }
        if self._dev:
            is_missed = highest_odds(wake_session, self.pool.frames, self._dev) < log_odds(
                bundle.preprocessor["threshold"]
            )
            bundle.scores = {"miss_rate": float(is_missed.mean())}
        return bundle

    def review(self, bundle: Bundle) -> None:
        """Say what the finished model makes of its own data, which shows short training and sound on the wrong side."""
        wake_session = WakeSession(bundle)
        frames = self.pool.frames
        threshold = bundle.preprocessor["threshold"]

        def fires(wake_session: WakeSession, sounds: list[Stretch]) -> np.ndarray:
            return highest_odds(wake_session, frames, sounds) >= log_odds(threshold)

        heard = [take.around for kind in self.pool.takes for take in kind[:: 1 + len(kind) // _MOST_REVIEWED]]
        missed = list(compress(heard, ~fires(wake_session, heard)))
        if len(missed) > _MISSED_SHARE * len(heard):
            advice = "Is the phrase said in --background?" if self.parent else "Training was too short: give it longer."
            log.warning(
                "The model misses %d of %d utterances that it learned from. %s", len(missed), len(heard), advice
            )
        elif names := [one.name for one in missed if one.name]:
            log.warning(
                "%d recorded utterances are not detected, as in %s. Do they say the phrase?", len(names), names[0]
            )
        if self.parent and self._background:
            before, after = (fires(one, self._background).sum() for one in (WakeSession(self.parent), wake_session))
            log.info("%d of the background's sounds set the model off before, and %d do now.", before, after)
        for one, odds in zip(self._held_out, highest_odds(wake_session, frames, self._held_out), strict=True):
            if is_too_like(odds) and one.name:
                log.warning("%s: this background sets the model off. If the phrase is said in it, remove it.", one.name)
        if self._held_out:
            log.info(
                "The threshold is %.2f, set on %.1f minutes of held-out sound.", threshold, _minutes(self._held_out)
            )
        log.info("`seqwise eval` counts misses and false accepts on new recordings and --background.")

    def _announce(self, counts: list[int], minutes: float) -> None:
        kinds = [
            f"{count:,} {kind}" for count, kind in ((counts[0], "recorded"), (sum(counts[1:]), "synthetic")) if count
        ]
        what = " and ".join(kinds) or "the --from model's own"
        log.info("Learning %s utterances, against %.1f minutes of background.", what, minutes)
        if minutes < _ADVISED_MINUTES and not self.parent:
            log.warning(
                "Expect false accepts: --background should hold %d minutes of real talk, or more.", _ADVISED_MINUTES
            )
        if _minutes(self._held_out) < 1 and not self.parent:
            log.warning("There is too little sound to hold enough out, so the threshold is a guess.")


def _heard(
    parts: list[list[tuple[Any, str]]], settings: WakeSettings, clock: Clock
) -> tuple[np.ndarray, list[list[Stretch]]]:
    """The frames of all these named sounds, and where each part's are."""
    sounds = [sound for part in parts for sound, _ in part]
    frames, lengths = spectrograms(sounds, LONGEST_SOUND, settings.threads, settings.minutes, clock)
    places = zip(starts_of(lengths).tolist(), lengths.cumsum().tolist(), strict=True)
    return frames, [[Stretch(*next(places), name) for _, name in part] for part in parts]


def _minutes(stretches: list[Stretch]) -> float:
    return sum(one.end - one.start for one in stretches) / FRAMES_A_SECOND / 60
