"""Sound as it happens: from a microphone, or from another program."""

import io
import logging
from collections.abc import Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from seqwise.data.audio import PLAIN_FORMATS, Blocks, mono
from seqwise.data.containers import open_stream
from seqwise.errors import InputError, needing_extra

_CHUNK_SECONDS = 0.08
_MOST_BYTES = 1 << 18  # at once, when sound is waiting
_HEADERS = (*PLAIN_FORMATS, b"ID3\x03", b"ID3\x04")

log = logging.getLogger(__name__)


class Pcm:
    """Turns 16-bit little-endian bytes into samples, wherever the chunks are cut."""

    def __init__(self) -> None:
        self._rest = b""

    def __call__(self, chunk: bytes) -> np.ndarray:
        chunk = self._rest + chunk
        self._rest = chunk[len(chunk) // 2 * 2 :]
        return np.frombuffer(chunk, "<i2", len(chunk) // 2) * np.float32(2**-15)


def from_pipe(stream: io.BufferedReader) -> Iterator[np.ndarray]:
    """Raw 16-bit samples at 16 kHz; or WAV, FLAC or Ogg, whose headers say what they hold."""
    if not (start := stream.read(4)):
        raise InputError("Standard input is empty. Pipe sound to it, or give --microphone.")
    if start.startswith(_HEADERS):
        return mono(_decoded(start, stream), "Standard input")
    log.info("Listening to standard input, as raw 16-bit samples at 16 kHz in one channel.")
    return map(Pcm(), chain([start], iter(lambda: stream.read1(_MOST_BYTES), b"")))


def _decoded(start: bytes, stream: io.BufferedReader) -> Blocks:
    with needing_extra("audio", "Reading sound"):
        import av
    unread = [start]
    source: Any = SimpleNamespace(read=lambda count: unread.pop() if unread else stream.read1(count))
    try:
        # A recorder that writes to a pipe cannot go back to put the true length in its header.
        with open_stream(source, ignore_length="1", probesize="4096") as container:
            converter = av.AudioResampler("fltp")
            for frame in container.decode(audio=0):
                yield from ((block.to_ndarray().T, block.rate) for block in converter.resample(frame))
    except (av.FFmpegError, IndexError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Standard input: this sound cannot be read ({reason}). Send raw 16-bit samples.") from None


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
