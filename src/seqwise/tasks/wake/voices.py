"""Synthetic voices: Piper's are few but natural, and espeak-ng's are crude but many."""

import functools
import io
import json
import random
import re
import subprocess
import threading
import unicodedata
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from seqwise.errors import InputError, needing_extra
from seqwise.io import hub
from seqwise.io.audio.reading import read_sound

_ACCENTS = {
    "en": ["en-us", "en-us", "en-us", "en", "en-gb-x-rp", "en-029", "en-gb-scotland", "en-gb-x-gbclan"],
    "cmn": ["cmn-latn-pinyin"],  # Plain `cmn` reads the pinyin of many characters as English.
}
_HIGH_QUALITY_COST = 7.0  # relative to a medium Piper voice
_INHUMAN = re.compile("robo|whisper|demonic|fast|tweaky|ricishay|serious", re.IGNORECASE)
_PHONEMISER_LOCK = threading.Lock()


class Voice(Protocol):
    cost: float  # of a second of its speech, relative to a medium Piper voice

    def say(self, text: str, accent: str, rng: random.Random) -> np.ndarray:
        """Return the text spoken at 16 kHz, in a different manner each time."""


def accents_of(language: str) -> list[str]:
    return _ACCENTS.get(language, [language])


def phonemes_of(text: str, accent: str) -> str:
    """Return the text in the phonetic alphabet, without marks of stress or length."""
    return "".join(phoneme for phoneme in phonemised(text, accent) if unicodedata.category(phoneme) in ("Ll", "Lo"))


class Espeak:
    cost = 0.2

    def __init__(self) -> None:
        lines = self._run("--voices=variant").decode().splitlines()
        human = "\n".join(line for line in lines if not _INHUMAN.search(line))
        self._variants = sorted(re.findall(r"!v[/\\](\S+)", human))

    def say(self, text: str, accent: str, rng: random.Random) -> np.ndarray:
        import soundfile

        voice = f"{accent}+{rng.choice(self._variants)}"
        speed = rng.randint(125, 190)
        pitch = rng.randint(25, 85)
        wave = self._run(f"-v{voice}", f"-s{speed}", f"-p{pitch}", "-a70", "-b1", "--stdin", "--stdout", text=text)
        return _resampled(*soundfile.read(io.BytesIO(wave), dtype="float32"))

    @staticmethod
    def _run(*flags: str, text: str = "") -> bytes:
        result = subprocess.run(["espeak-ng", *flags], input=text.encode(), capture_output=True)
        if result.returncode:
            raise InputError(f"espeak-ng failed ({result.stderr.decode(errors='replace').strip()}). Check --language.")
        return result.stdout


class Piper:
    def __init__(self, path: Path, seed: int) -> None:
        import onnxruntime
        from piper import PiperConfig, PiperVoice

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.set_seed(seed)  # The graph draws its own noise.
        try:
            config = json.loads(Path(f"{path}.json").read_bytes())
            session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            self._voice = PiperVoice(session, PiperConfig.from_dict(config))
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise InputError(
                f"{path}: this is not a Piper voice with its .json beside it ({error}). Check --voice."
            ) from None
        if self._voice.config.phoneme_type != "espeak":
            raise InputError(f"{path}: this voice does not read espeak-ng's phonemes. Give another --voice.")
        quality = config.get("audio", {}).get("quality")
        self.cost = _HIGH_QUALITY_COST if quality == "high" else 1.0

    def say(self, text: str, accent: str, rng: random.Random) -> np.ndarray:
        from piper import SynthesisConfig

        voice = self._voice
        synthesis_config = SynthesisConfig(
            speaker_id=rng.randrange(voice.config.num_speakers),
            length_scale=rng.uniform(0.9, 1.4),
            noise_scale=rng.uniform(0.4, 1.0),
            noise_w_scale=rng.uniform(0.4, 1.1),
        )
        phonemes = [phoneme for phoneme in phonemised(text, accent) if phoneme in voice.config.phoneme_id_map]
        samples: Any = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes), synthesis_config)
        return _resampled(samples, voice.config.sample_rate)


def fetch_voice(name: str) -> Path:
    """Return the path of a voice, which is a file or a name on the hub such as en_US-john-medium."""
    if name.endswith(".onnx"):
        return Path(name)
    match = re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)
    if not match:
        raise InputError(f"--voice is {name!r}. Give a name such as en_US-john-medium, an .onnx file, or `none`.")
    locale, language, speaker, quality = match.groups()
    filename = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    with needing_extra("voices", "Fetching a voice"):
        folder = hub.fetch("rhasspy/piper-voices", f"{filename}.json", filename, remedy="give --voice an .onnx file")
    return folder / filename


def _resampled(samples: np.ndarray, rate: int) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float16), *read_sound((samples, rate))], dtype=np.float16)


def phonemised(text: str, accent: str) -> list[str]:
    with _PHONEMISER_LOCK:
        phonemiser = _phonemiser()
        try:
            return [phoneme for sentence in phonemiser.phonemize(accent, text) for phoneme in sentence]
        except RuntimeError:
            raise InputError(
                f"--language is {accent!r}. Give one that `espeak-ng --voices` lists, such as de."
            ) from None


@functools.cache
def _phonemiser() -> Any:
    with needing_extra("voices", "Speaking --phrase"):
        from piper.phonemize_espeak import EspeakPhonemizer
    return EspeakPhonemizer()
