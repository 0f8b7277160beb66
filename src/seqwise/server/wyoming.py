"""Wake words and speech to text for Home Assistant, over its Wyoming protocol."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any

import numpy as np
from wyoming import info
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import async_read_event, async_write_event
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from seqwise.data.audio import RATE
from seqwise.errors import InputError
from seqwise.server import limits
from seqwise.server.batching import Batcher, BusyError

_MESSAGES = {"audio-chunk": AudioChunk, "audio-start": AudioStart, "audio-stop": AudioStop, "ping": Ping}
_MESSAGES |= {"detect": Detect, "transcribe": Transcribe, "describe": info.Describe}

log = logging.getLogger(__name__)


class Service:
    """Loopback is always answered, and other addresses only if they are among `clients`."""

    def __init__(
        self,
        models: Mapping[str, Any],
        clients: Sequence[IPv4Network | IPv6Network] = (),
        languages: Sequence[str] = ("en",),
        **speech_options: Any,
    ) -> None:
        self.wake_words = {name: model for name, model in models.items() if model.task == "wake"}
        self.transcribers = {
            name: partial(model.predict, **speech_options)
            for name, model in models.items()
            if model.task == "transcribe"
        }
        if other := next((name for name in models if name not in self.wake_words | self.transcribers), None):
            raise InputError(f"--wyoming serves `wake` and `transcribe` models, but {other} is neither. Leave it out.")
        self.clients, self.languages = clients, list(languages)
        self.batcher, self._connections = Batcher(limits.WAITING_UPLOADS), 0

    async def __call__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            address = ip_address(writer.get_extra_info("peername")[0].partition("%")[0])
            address = getattr(address, "ipv4_mapped", None) or address
            if not (address.is_loopback or any(address in network for network in self.clients)):
                log.warning("Refused %s. To answer it, add --allow-client %s.", address, address)
            elif self._connections < limits.STREAMS:
                self._connections += 1
                try:
                    # A client may vanish at any moment, and Ctrl-C cancels those that are left.
                    with contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
                        await _Conversation(self, reader, writer).run()
                finally:
                    self._connections -= 1

    def describe(self) -> info.Info:
        def about(name: str, **more: Any) -> dict[str, Any]:
            made_by = info.Attribution("Seqwise", "")
            return {
                "name": name,
                "attribution": made_by,
                "installed": True,
                "description": name,
                "version": version("seqwise"),
                **more,
            }

        wake = [
            info.WakeModel(**about(name, languages=self.languages, phrase=model.summary().get("phrase", name)))
            for name, model in self.wake_words.items()
        ]
        speech = [info.AsrModel(**about(name, languages=self.languages)) for name in self.transcribers]
        return info.Info(
            wake=[info.WakeProgram(**about("Seqwise", models=wake))] if wake else [],
            asr=[info.AsrProgram(**about("Seqwise", models=speech))] if speech else [],
        )


class _Conversation:
    """One connection, with its own state. Unless it asks to transcribe, its sound is listened to for wake words."""

    def __init__(self, service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.service, self.reader, self.writer = service, reader, writer
        self.names = list(service.wake_words)
        self.transcriber = None if self.names else next(iter(service.transcribers))
        self._begin()

    async def run(self) -> None:
        source: Any = self
        try:
            while True:
                with _parsing():
                    event = await async_read_event(source)
                    message = event and _MESSAGES.get(event.type) and _MESSAGES[event.type].from_event(event)
                if event is None:
                    return
                await self._handle(message)
        except (InputError, BusyError) as error:
            await self._send(Error(str(error) or "Too many requests are waiting. Try again shortly."))

    async def readline(self) -> bytes:
        async with asyncio.timeout(limits.IDLE_SECONDS):
            return await self.reader.readline()

    async def readexactly(self, count: int) -> bytes:
        if count > limits.CHUNK_BYTES:
            await self._send(Error(f"An event has over {limits.CHUNK_BYTES:,} bytes. Send smaller chunks."))
            raise EOFError
        async with asyncio.timeout(limits.IDLE_SECONDS):
            return await self.reader.readexactly(count)

    async def _handle(self, message: Any) -> None:
        service = self.service
        match message:
            case AudioChunk():
                await self._hear(message)
            case AudioStart(timestamp=timestamp):
                self._begin(timestamp if isinstance(timestamp, int) else 0)
            case AudioStop():
                await self._end()
            case Detect(names=names):
                self.names, self.transcriber = _chosen(names, service.wake_words, "wake word"), None
                self._begin()
            case Transcribe(name=name):
                self.transcriber = _chosen([name], service.transcribers, "speech model")[0]
                self._begin()
            case info.Describe():
                await self._send(service.describe())
            case Ping(text=text):
                await self._send(Pong(text))

    def _begin(self, milliseconds: int = 0) -> None:
        self.listeners = {name: self.service.wake_words[name].stream() for name in self.names if not self.transcriber}
        self.converter, self.speech = AudioChunkConverter(RATE, 2, 1), bytearray()
        self.started, self.has_detected = milliseconds, False

    async def _hear(self, chunk: AudioChunk) -> None:
        bounds = (chunk.width, 1, 4), (chunk.channels, 1, 2), (chunk.rate, 8000, 192_000)
        is_usual = all(isinstance(value, int) and low <= value <= high for value, low, high in bounds)
        if not is_usual or len(chunk.audio) % (chunk.width * chunk.channels):
            raise InputError("Send whole frames of PCM, in one or two channels, at 8 to 192 kHz.")
        samples = self.converter.convert(chunk).audio
        for name, listener in self.listeners.items():
            await self._announce(name, listener(samples))
        if self.transcriber:
            self.speech += samples
            if len(self.speech) > 2 * RATE * limits.SOUND_SECONDS:
                raise InputError(f"The utterance lasts over {limits.SOUND_SECONDS} s. Send `audio-stop` sooner.")

    async def _end(self) -> None:
        for name, listener in self.listeners.items():
            await self._announce(name, listener.finish())
        if self.transcriber:
            samples, predict = np.frombuffer(self.speech, "<i2"), self.service.transcribers[self.transcriber]
            (heard,) = await self.service.batcher(predict, [samples], {}, len(samples) // 160)
            await self._send(Transcript(heard.text))
        elif not self.has_detected:
            await self._send(NotDetected())
        self._begin()

    async def _announce(self, name: str, detections: list[Any]) -> None:
        for detection in detections:
            self.has_detected = True
            await self._send(Detection(name, self.started + round(1000 * detection.time)))

    async def _send(self, message: Any) -> None:
        async with asyncio.timeout(limits.IDLE_SECONDS):
            await async_write_event(message.event(), self.writer)


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    """The protocol's parser trusts its input."""
    try:
        yield
    except (KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("This event is malformed.") from None


def _chosen(names: Any, served: Mapping[str, Any], kind: str) -> list[str]:
    """Home Assistant may still ask for a model that was renamed, and is then given them all."""
    if not served:
        raise InputError(f"No {kind} is served here.")
    return [name for name in served if isinstance(names, list) and name in names] or list(served)
