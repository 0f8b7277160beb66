"""Have synthetic voices say the phrase, and other things."""

import logging
import random
import re
import shutil
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from seqwise.core.clock import Clock, preparing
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

# that a medium Piper voice says, given the minutes
_PHRASES = 150
_OTHERS = 250
_ENOUGH_MINUTES = 5
_OTHER_SCRIPT = "[\u0370-\u1dff\u3040-\u30ff\uac00-\ud7af]"
_ROUNDS = 25
_FEWEST_PHONEMES = 3
_MOST_PHONEMES = 40

log = logging.getLogger(__name__)


def is_chinese(text: str) -> bool:
    return bool(_HAN.search(text))


class Lines:
    def __init__(self, phrase: str, phonemes: Callable[[str], str], seed: int) -> None:
        """`phonemes` tells how a text sounds, since other spellings may be the phrase all the same."""
        self.phrase = phrase.strip(" .,!?。，！？")
        self.phonemes = phonemes
        self.draw = random.Random(seed)
        self.sound = phonemes(phrase)
        self.space = "" if is_chinese(phrase) else " "
        name = "talk_zh.txt" if is_chinese(phrase) else "talk_en.txt"
        self.sentences = files(__package__).joinpath(name).read_text("utf-8").splitlines()
        self.words = sorted({word for sentence in self.sentences for word in sentence.split()})

    def phrases(self, count: int) -> list[str]:
        return [self.phrase + self.draw.choice(_ENDINGS) for _ in range(count)]

    def others(self, count: int) -> list[str]:
        """Fewer, if the phrase is so short that nearly everything sounds like it."""
        kinds = [self._sound_alike, self._sound_alike, self._words, self._sentence]
        texts: Iterator[str] = (self.draw.choice(kinds)() for _ in range(4 * count))
        fitting = (text + self.draw.choice(_ENDINGS) for text in texts if self._is_other(text))
        return [text for _, text in zip(range(count), fitting, strict=False)]

    def _sound_alike(self) -> str:
        """The phrase, with its start, its end or its middle cut off or taken from another word."""
        draw = self.draw
        length = len(self.phrase)
        size = draw.randint(1, max(1, 2 * length // 3))
        word = draw.choice(self.words)
        first = draw.choice([0, length - size, draw.randint(0, length - size)])
        filling = draw.choice(["", word, word[: size + 1], word[-size - 1 :]])
        return self.phrase[:first] + filling + self.phrase[first + size :]

    def _words(self) -> str:
        return self.space.join(self.draw.choices(self.words, k=self.draw.randint(1, 3)))

    def _sentence(self) -> str:
        return self.space.join(self.draw.choice(self.sentences).split())

    def _is_other(self, text: str) -> bool:
        sound = self.phonemes(text)
        return bool(sound) and edits_within(self.sound, sound) >= max(1, round(0.35 * len(self.sound)))


def edits_within(pattern: str, text: str) -> int:
    """The fewest changes that turn some stretch of `text` into `pattern`."""
    row = [0] * (len(text) + 1)
    for count, wanted in enumerate(pattern, 1):
        above = row
        row = [count]
        for place, found in enumerate(text):
            row.append(min(above[place] + (found != wanted), above[place + 1] + 1, row[-1] + 1))
    return min(row)


class Speech(NamedTuple):
    """Sounds, by one kind of voice."""

    phrases: list[np.ndarray]
    others: list[np.ndarray]


def synthesise(settings: WakeSettings, clock: Clock) -> list[Speech]:
    assert settings.phrase is not None
    if settings.language is None and re.search(_OTHER_SCRIPT, settings.phrase):
        raise InputError("--phrase is in neither Latin letters nor Chinese. Give --language, such as ru or ja.")
    language = settings.language or ("cmn" if is_chinese(settings.phrase) else "en")
    language = {"zh": "cmn", "zh-cn": "cmn"}.get(language.lower(), language.lower())
    accents = accents_of(language)
    lines = Lines(settings.phrase, lambda text: phonemes_of(text, accents[0]), settings.seed)
    if not _FEWEST_PHONEMES <= len(lines.sound) <= _MOST_PHONEMES:
        raise InputError(
            f"--phrase {settings.phrase[:60]!r} has {len(lines.sound)} sounds. "
            f"Give one with {_FEWEST_PHONEMES} to {_MOST_PHONEMES}; three to five syllables work best."
        )
    log.info(
        "The voices say /%s/. If that is wrong, respell --phrase, or give --language.",
        "".join(phonemised(lines.phrase, accents[0])),
    )
    with clock.compiling("Fetched the voices"):
        voices = _voices(settings, language)

    share = min(1, (settings.minutes or _ENOUGH_MINUTES) / _ENOUGH_MINUTES) * min(1, 4 / len(voices))
    speech = {type(voice): Speech([], []) for voice in voices}

    def speak(job: tuple[Voice, list[str], list[str], random.Random]) -> list[list[np.ndarray]]:
        voice, *parts, draw = job
        return [[voice.say(text, draw.choice(accents), draw) for text in texts] for texts in parts]

    # A voice's lines stay in order on one thread, so that a seed repeats its noise.
    for turn in preparing(range(_ROUNDS), "Speaking", settings.minutes, clock):
        jobs = []
        for voice in voices:
            rates = [count * share / voice.cost / _ROUNDS for count in (_PHRASES, _OTHERS)]
            phrases, others = (round(rate * (turn + 1)) - round(rate * turn) + (not turn) for rate in rates)
            jobs.append((voice, lines.phrases(phrases), lines.others(others), random.Random(lines.draw.random())))
        for voice, sounds in zip(voices, map_batches(speak, jobs, settings.threads), strict=True):
            for kept, new in zip(speech[type(voice)], sounds, strict=True):
                kept += new
    return list(speech.values())


def _voices(settings: WakeSettings, language: str) -> list[Voice]:
    voices: list[Voice] = []
    for name in settings.voice or USUAL_VOICES.get(language.split("-")[0], []):
        try:
            voices += [] if name == "none" else [Piper(fetch_voice(name), settings.seed)]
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
