"""Have synthetic voices say the phrase, and other things."""

import logging
import random
import re
import shutil
from collections.abc import Callable
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from seqwise.core.clock import Clock, with_time_estimate
from seqwise.core.threads import map_batches
from seqwise.errors import InputError
from seqwise.tasks.wake.settings import WakeSettings
from seqwise.tasks.wake.voices import Espeak, Piper, Voice, accents_of, fetch_voice, phonemes_of, phonemised

_HAN = re.compile("[\u3400-\u9fff]")
_ENDINGS = [".", ".", ".", "!", "?", ","]

USUAL_VOICES = {
    "en": ["en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"],
    "cmn": ["zh_CN-huayan-medium"],
}

# The lines that a medium Piper voice says, given _ENOUGH_MINUTES and up to _ENOUGH_VOICES
_PHRASES = 150
_NEGATIVES = 250
_ENOUGH_MINUTES = 5
_ENOUGH_VOICES = 4
_ROUNDS = 25  # The first few show how long all will take.

_OTHER_ALPHABET = "[\u0370-\u1dff\u3040-\u30ff\uac00-\ud7af]"
_LANGUAGE_ALIASES = {"zh": "cmn", "zh-cn": "cmn"}
_FEWEST_PHONEMES = 3
_MOST_PHONEMES = 40
_MIN_CHANGED_SHARE = 0.35  # of the phrase's phonemes, in a negative
_TRIES_PER_NEGATIVE = 4

log = logging.getLogger(__name__)


def is_chinese(text: str) -> bool:
    return bool(_HAN.search(text))


class TextSampler:
    """Draws texts for the voices: the phrase, and negatives that do not contain it."""

    def __init__(self, phrase: str, phonemes: Callable[[str], str], seed: int) -> None:
        """The function `phonemes` tells how a text sounds, since other spellings may be the phrase all the same."""
        self.phrase = phrase.strip(" .,!?。，！？")
        self.phonemes = phonemes
        self.random = random.Random(seed)
        self.phrase_phonemes = phonemes(phrase)
        self.separator = "" if is_chinese(phrase) else " "
        name = "talk_zh.txt" if is_chinese(phrase) else "talk_en.txt"
        self.sentences = files(__package__).joinpath(name).read_text("utf-8").splitlines()
        self.words = sorted({word for sentence in self.sentences for word in sentence.split()})

    def phrases(self, count: int) -> list[str]:
        return [self.phrase + self.random.choice(_ENDINGS) for _ in range(count)]

    def negatives(self, count: int) -> list[str]:
        """Return `count` texts, or fewer if the phrase is so short that nearly everything sounds like it."""
        kinds = [self._sound_alike, self._sound_alike, self._words, self._sentence]
        texts: list[str] = []
        for _ in range(_TRIES_PER_NEGATIVE * count):
            text = self.random.choice(kinds)()
            if self._is_negative(text):
                texts.append(text + self.random.choice(_ENDINGS))
            if len(texts) == count:
                break
        return texts

    def _sound_alike(self) -> str:
        """Return the phrase with its start, its end or its middle cut off or taken from another word."""
        length = len(self.phrase)
        size = self.random.randint(1, max(1, 2 * length // 3))
        word = self.random.choice(self.words)
        first = self.random.choice([0, length - size, self.random.randint(0, length - size)])
        replacement = self.random.choice(["", word, word[: size + 1], word[-size - 1 :]])
        return self.phrase[:first] + replacement + self.phrase[first + size :]

    def _words(self) -> str:
        return self.separator.join(self.random.choices(self.words, k=self.random.randint(1, 3)))

    def _sentence(self) -> str:
        return self.separator.join(self.random.choice(self.sentences).split())

    def _is_negative(self, text: str) -> bool:
        phonemes = self.phonemes(text)
        min_edits = max(1, round(_MIN_CHANGED_SHARE * len(self.phrase_phonemes)))
        return bool(phonemes) and edits_within(self.phrase_phonemes, phonemes) >= min_edits


def edits_within(pattern: str, text: str) -> int:
    """Return the least edit distance between `pattern` and any substring of `text`."""
    row = [0] * (len(text) + 1)
    for count, wanted in enumerate(pattern, 1):
        above = row
        row = [count]
        for position, found in enumerate(text):
            substitution = above[position] if found == wanted else above[position] + 1
            row.append(min(substitution, above[position + 1] + 1, row[-1] + 1))
    return min(row)


class Speech(NamedTuple):
    """The sounds that one kind of voice made."""

    phrases: list[np.ndarray]
    negatives: list[np.ndarray]


class _Job(NamedTuple):
    """What one voice says in one round."""

    voice: Voice
    phrases: list[str]
    negatives: list[str]
    seed: float


def synthesise(settings: WakeSettings, clock: Clock) -> list[Speech]:
    """Return the speech of each kind of voice that is available."""
    assert settings.phrase is not None
    if settings.language is None and re.search(_OTHER_ALPHABET, settings.phrase):
        raise InputError("--phrase is in neither Latin letters nor Chinese. Give --language, such as ru or ja.")
    language = settings.language or ("cmn" if is_chinese(settings.phrase) else "en")
    language = _LANGUAGE_ALIASES.get(language.lower(), language.lower())
    accents = accents_of(language)
    texts = TextSampler(settings.phrase, lambda text: phonemes_of(text, accents[0]), settings.seed)
    if not _FEWEST_PHONEMES <= len(texts.phrase_phonemes) <= _MOST_PHONEMES:
        raise InputError(
            f"--phrase {settings.phrase[:60]!r} has {len(texts.phrase_phonemes)} sounds. "
            f"Give one with {_FEWEST_PHONEMES} to {_MOST_PHONEMES}; three to five syllables work best."
        )
    log.info(
        "The voices say /%s/. If that is wrong, respell --phrase, or give --language.",
        "".join(phonemised(texts.phrase, accents[0])),
    )
    with clock.compiling("Fetched the voices"):
        voices = _voices(settings, language)

    time_share = min(1, (settings.minutes or _ENOUGH_MINUTES) / _ENOUGH_MINUTES)
    share = time_share * min(1, _ENOUGH_VOICES / len(voices))
    speech = {type(voice): Speech([], []) for voice in voices}

    def speak(job: _Job) -> Speech:
        rng = random.Random(job.seed)
        phrases = [job.voice.say(text, rng.choice(accents), rng) for text in job.phrases]
        negatives = [job.voice.say(text, rng.choice(accents), rng) for text in job.negatives]
        return Speech(phrases, negatives)

    # A voice's lines stay in order on one thread, so that a seed repeats its noise.
    for round_index in with_time_estimate(range(_ROUNDS), "Speaking", settings.minutes, clock):
        jobs = []
        for voice in voices:
            phrases = texts.phrases(_count_in_round(_PHRASES * share / voice.cost, round_index))
            negatives = texts.negatives(_count_in_round(_NEGATIVES * share / voice.cost, round_index))
            jobs.append(_Job(voice, phrases, negatives, seed=texts.random.random()))
        for voice, spoken in zip(voices, map_batches(speak, jobs, settings.threads), strict=True):
            speech[type(voice)].phrases.extend(spoken.phrases)
            speech[type(voice)].negatives.extend(spoken.negatives)
    return list(speech.values())


def _count_in_round(total: float, round_index: int) -> int:
    """Return one round's part of `total` lines. The first has one more, so that every voice says something."""
    rate = total / _ROUNDS
    count = round(rate * (round_index + 1)) - round(rate * round_index)
    return count + 1 if round_index == 0 else count


def _voices(settings: WakeSettings, language: str) -> list[Voice]:
    voices: list[Voice] = []
    for name in settings.voice or USUAL_VOICES.get(language.split("-")[0], []):
        if name == "none":
            continue
        try:
            voices.append(Piper(fetch_voice(name), settings.seed))
        except InputError as error:
            if settings.voice:
                raise
            log.warning("%s Going on without it.", error)
    advice = "Install the program espeak-ng (apt install espeak-ng, or brew install espeak-ng)"
    if shutil.which("espeak-ng"):
        return [*voices, Espeak()]
    if not voices:
        raise InputError(f"There is no voice to say --phrase. {advice}, or give a Piper voice with --voice.")
    log.warning("Only %d voices will say the phrase. %s for about eighty more.", len(voices), advice)
    return voices
