"""Sound as it happens: from a microphone, or from another program."""

import io
import logging
import re
from collections.abc import Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from seqwise.errors import InputError, needing_extra
from seqwise.io.audio import mp3
from seqwise.io.audio.reading import Blocks, as_blocks, mono
from seqwise.io.containers import open_stream

_CHUNK_SECONDS = 0.08
_MOST_BYTES = 1 << 18  # at once, when sound is waiting
_HEADERS = re.compile(rb"RIFF|RF64|fLaC|OggS|FORM|ID3[\x02-\x04]|\x1a\x45\xdf\xa3|....ftyp", re.DOTALL)
_FOUR_MP3_FRAMES = 6000  # bytes, at most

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
    """Read raw 16-bit samples at 16 kHz, or a file such as WAV, Ogg or MP3, whose header says what it holds."""
    start = stream.read(8)
    if not start:
        raise InputError("Standard input is empty. Pipe sound to it, or give --microphone.")
    if mp3.SYNC.match(start):  # An MP3 without a tag begins so, but so may raw samples.
        start += stream.read(_FOUR_MP3_FRAMES)
    if _HEADERS.match(start) or mp3.is_run_at(start, 0):
        return mono(_decoded(start, stream), "Standard input")
    log.info("Listening to standard input, as raw 16-bit samples at 16 kHz in one channel.")
    return map(Pcm(), chain([start], iter(lambda: stream.read1(_MOST_BYTES), b"")))


def _decoded(start: bytes, stream: io.BufferedReader) -> Blocks:
    with needing_extra("audio", "Reading sound"):
        import av
    unread = io.BytesIO(start)
    source: Any = SimpleNamespace(read=lambda count: unread.read(count) or stream.read1(count))
    try:
        # A recorder that writes to a pipe cannot go back to put the true length in its header.
        with open_stream(source, ignore_length="1", probesize="4096") as container:
            yield from as_blocks(container.decode(audio=0))
    except (av.FFmpegError, IndexError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Standard input: this sound cannot be read ({reason}). Send raw 16-bit samples.") from None


def from_microphone(name: str | None) -> Iterator[np.ndarray]:
    """Record from a microphone. `name` is a device's number, or part of its name."""
    device = int(name) if name and name.isdecimal() else name
    return mono(_recorded(device), "The microphone")


def _recorded(device: int | str | None) -> Blocks:
    instead = "or pipe raw 16 kHz 16-bit samples to standard input"
    try:
        with needing_extra("audio", "The microphone"):
            import sounddevice
    except OSError:
        raise InputError(
            f"The microphone needs PortAudio. Install it (on Debian: apt install libportaudio2), {instead}."
        ) from None
    except InputError:
        raise
    except Exception as error:  # Importing starts PortAudio, and a failed import leaves no PortAudioError to name.
        raise InputError(f"The microphone cannot be read ({error}). Start the sound server, {instead}.") from None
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
