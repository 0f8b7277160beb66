"""Sound as it happens: from a microphone, or from another program."""

import io
import logging
import wave
from collections.abc import Iterator

import numpy as np

from seqwise.data.audio import RATE, Blocks, mono
from seqwise.errors import InputError, needing_extra

_CHUNK_SECONDS = 0.08
_MOST_BYTES = 1 << 18  # at once, when sound is waiting
_OTHER_FORMATS = (b"fLaC", b"OggS", b"FORM", b"ID3\x03", b"ID3\x04")

log = logging.getLogger(__name__)


class Pcm:
    """Turns 16-bit little-endian bytes into samples (T, channels), wherever the chunks are cut."""

    def __init__(self, channels: int = 1) -> None:
        self._channels, self._rest = channels, b""

    def __call__(self, chunk: bytes) -> np.ndarray:
        chunk = self._rest + chunk
        whole = len(chunk) - len(chunk) % (2 * self._channels)
        self._rest = chunk[whole:]
        return np.frombuffer(chunk, "<i2", whole // 2).reshape(-1, self._channels) * np.float32(2**-15)


def from_pipe(stream: io.BufferedReader) -> Iterator[np.ndarray]:
    """Raw 16-bit samples at 16 kHz; or a 16-bit WAV file, whose header gives its rate and channels."""
    start, rate, channels = stream.peek(4)[:4], RATE, 1
    if start in _OTHER_FORMATS:
        raise InputError(
            "Standard input is a compressed sound, but raw samples are needed. For a file, use `seqwise run`."
        )
    if start == b"RIFF":
        try:
            header = wave.open(stream)  # noqa: SIM115  It reads up to the samples. Recorders leave a false length.
        except (wave.Error, EOFError, RuntimeError) as error:
            raise InputError(
                f"Standard input: this WAV header cannot be used ({error}). Send raw 16-bit samples."
            ) from None
        if header.getsampwidth() != 2:
            raise InputError(f"Standard input: the samples have {8 * header.getsampwidth()} bits. Send 16-bit samples.")
        rate, channels = header.getframerate(), header.getnchannels()
    chunks = map(Pcm(channels), iter(lambda: stream.read1(_MOST_BYTES), b""))
    return mono(((chunk, rate) for chunk in chunks), "Standard input")


def from_microphone(name: str | None) -> Iterator[np.ndarray]:
    """`name` is a device's number, or part of its name."""
    return mono(_recorded(int(name) if name and name.isdecimal() else name), "The microphone")


def _recorded(device: int | str | None) -> Blocks:
    instead = "or pipe raw 16 kHz 16-bit samples to standard input"
    try:
        with needing_extra("audio", "The microphone"):
            import sounddevice
    except OSError:
        raise InputError(
            f"The microphone needs PortAudio. Install it (on Debian: apt install libportaudio2), {instead}."
        ) from None
    try:
        # At the device's own rate, since many offer no other.
        with sounddevice.InputStream(device=device, channels=1, dtype="float32", latency="high") as stream:
            log.info("Listening to %s. Ctrl-C stops.", sounddevice.query_devices(stream.device)["name"])
            while True:
                block, has_lost = stream.read(round(_CHUNK_SECONDS * stream.samplerate))
                if has_lost:
                    log.warning("Some sound was lost, since the machine was too busy.")
                yield block, round(stream.samplerate)
    except (sounddevice.PortAudioError, ValueError) as error:
        found = [f"{one['index']} ({one['name']})" for one in sounddevice.query_devices() if one["max_input_channels"]]
        remedy = f"Choose with --microphone among {', '.join(found)}" if found else "Connect one"
        raise InputError(f"The microphone cannot be read ({error}). {remedy}, {instead}.") from None
