"""Wake words and speech to text for Home Assistant, over its Wyoming protocol."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any

import numpy as np
from wyoming import info
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import async_read_event, async_write_event
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from seqwise.errors import InputError
from seqwise.io.audio.reading import RATE
from seqwise.server import limits
from seqwise.server.batching import BusyError
from seqwise.server.connections import Connection, Connections
from seqwise.server.pcm import Converter
from seqwise.server.scheduling import Leaving, Scheduler
from seqwise.server.streams import Streams, detect

_MESSAGES = {
    "audio-chunk": AudioChunk,
    "audio-start": AudioStart,
    "audio-stop": AudioStop,
    "describe": info.Describe,
    "detect": Detect,
    "ping": Ping,
    "transcribe": Transcribe,
}
_BYTES_PER_SAMPLE = 2  # once converted
_BACKLOG = 2048  # as in Uvicorn

log = logging.getLogger(__name__)


class Service:
    """The models behind a Wyoming port. It answers loopback, and other addresses if they are among `clients`."""

    def __init__(
        self,
        models: Mapping[str, Any],
        clients: Sequence[IPv4Network | IPv6Network] = (),
        languages: Sequence[str] = ("en",),
        **speech_options: Any,
    ) -> None:
        self.wake_words = {name: model for name, model in models.items() if model.task == "wake"}
        self.transcribers = {
            name: Scheduler(partial(model.predict, **speech_options), limits.WAITING_UPLOADS)
            for name, model in models.items()
            if model.task == "transcribe"
        }
        for name, model in models.items():
            if model.task not in ("wake", "transcribe"):
                raise InputError(
                    f"--wyoming serves `wake` and `transcribe` models, but {name} is neither. Leave it out."
                )
        self.clients = clients
        self.languages = list(languages)
        self.streams = Streams()

    async def serve(self, listener: socket.socket, connections: Connections) -> None:
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: _Protocol(self, connections), sock=listener, backlog=_BACKLOG)
        with contextlib.closing(server):
            await loop.create_future()

    def answers(self, peer: str) -> bool:
        address = ip_address(peer.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_loopback or any(address in network for network in self.clients):
            return True
        log.warning("Refused %s. To answer it, add --allow-client %s.", address, address)
        return False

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


class _Protocol(asyncio.StreamReaderProtocol):
    """The two streams of a connection, with a deadline, and an event for when the client leaves."""

    def __init__(self, service: Service, connections: Connections) -> None:
        self.reader = asyncio.StreamReader()
        super().__init__(self.reader, self._run_session)
        self._service = service
        self._connections = connections
        self._connection: Connection | None = None
        self._left = asyncio.Event()

    def connection_made(self, transport: Any) -> None:
        peer = transport.get_extra_info("peername")  # None if the client has gone already
        if peer and self._service.answers(peer[0]):
            self._connection = Connection(self._connections, transport, limits.STREAM_SECONDS)
            super().connection_made(transport)
        else:
            transport.abort()

    def eof_received(self) -> bool | None:
        self._left.set()
        return super().eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._left.set()
        if self._connection:
            self._connection.forget()
        super().connection_lost(exc)

    async def _run_session(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        assert self._connection
        # A client may vanish at any moment, and Ctrl-C cancels those that are left.
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            await _Session(self._service, reader, writer, self._connection, self._left.wait).run()


class _Session:
    """One connection, with its own state. Unless it asks to transcribe, its sound is listened to for wake words."""

    def __init__(
        self,
        service: Service,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        connection: Connection,
        has_left: Leaving,
    ) -> None:
        self.service = service
        self.reader = reader
        self.writer = writer
        self.connection = connection
        self.has_left = has_left
        self.names = list(service.wake_words)
        self.transcriber = None if self.names else next(iter(service.transcribers))
        self._begin()

    async def run(self) -> None:
        source: Any = self  # The parser reads through this object's methods, which limit an event's size.
        try:
            while True:
                with _parsing():
                    event = await async_read_event(source)
                    if event is None:
                        return
                    message_class = _MESSAGES.get(event.type)
                    message = message_class.from_event(event) if message_class else None
                self.connection.wait_for_client(is_in_use=True)
                await self._handle(message)
        except (InputError, BusyError) as error:
            await self._send(Error(str(error) or "Too many requests are waiting. Try again shortly."))
        finally:
            self.service.streams.remove(self)

    async def readline(self) -> bytes:
        return await self.reader.readline()

    async def readexactly(self, count: int) -> bytes:
        if count > limits.CHUNK_BYTES:
            await self._send(Error(f"An event has over {limits.CHUNK_BYTES:,} bytes. Send smaller chunks."))
            raise EOFError
        return await self.reader.readexactly(count)

    async def _handle(self, message: Any) -> None:
        service = self.service
        match message:
            case AudioChunk():
                await self._receive_audio(message)
            case AudioStart(timestamp=timestamp):
                self._begin(timestamp if isinstance(timestamp, int) else 0)
            case AudioStop():
                await self._end()
            case Detect(names=names):
                self.names = _chosen(names, service.wake_words, "wake word")
                self.transcriber = None
                self._begin()
            case Transcribe(name=name):
                self.transcriber = _chosen([name], service.transcribers, "speech model")[0]
                self._begin()
            case info.Describe():
                await self._send(service.describe())
            case Ping(text=text):
                await self._send(Pong(text))

    def _begin(self, milliseconds: int = 0) -> None:
        wake_names = [] if self.transcriber else self.names
        self.listeners = {name: self.service.wake_words[name].stream() for name in wake_names}
        self.converter = Converter()
        self.speech = bytearray()
        self.started = milliseconds
        self.has_detected = False

    async def _receive_audio(self, chunk: AudioChunk) -> None:
        if not _is_usable(chunk):
            raise InputError("Send whole frames of PCM, in one or two channels, at 8 to 192 kHz.")
        if not self.service.streams.admit(self):
            raise BusyError
        await self._listen(self.converter(chunk))

    async def _listen(self, samples: bytes) -> None:
        for name, listener in self.listeners.items():
            await self._send_detections(name, await detect(listener, samples))
        if self.transcriber:
            self.speech += samples
            if len(self.speech) > _BYTES_PER_SAMPLE * RATE * limits.SOUND_SECONDS:
                raise InputError(f"The utterance lasts over {limits.SOUND_SECONDS} s. Send `audio-stop` sooner.")

    async def _end(self) -> None:
        await self._listen(self.converter.finish())
        for name, listener in self.listeners.items():
            await self._send_detections(name, listener.finish())
        if self.transcriber:
            await self._send(Transcript(await self._transcribe(self.transcriber)))
        elif not self.has_detected:
            await self._send(NotDetected())
        self._begin()

    async def _transcribe(self, name: str) -> str:
        samples = np.frombuffer(self.speech, "<i2")
        cost = limits.cost_of_sound(len(samples))
        self.connection.wait_for_server()
        try:
            (transcript,) = await self.service.transcribers[name]([samples], {}, cost, self.has_left)
        finally:
            self.connection.wait_for_client(is_in_use=True)
        return transcript.text

    async def _send_detections(self, name: str, detections: list[Any]) -> None:
        for detection in detections:
            self.has_detected = True
            await self._send(Detection(name, self.started + round(1000 * detection.time)))

    async def _send(self, message: Any) -> None:
        if self.writer.is_closing():
            raise EOFError
        await async_write_event(message.event(), self.writer)


def _is_usable(chunk: AudioChunk) -> bool:
    """Return whether a chunk holds whole frames, in a format that can be converted."""
    if not all(isinstance(value, int) for value in (chunk.width, chunk.channels, chunk.rate)):
        return False
    is_usual_format = 1 <= chunk.width <= 4 and 1 <= chunk.channels <= 2 and 8000 <= chunk.rate <= 192_000
    frame_bytes = chunk.width * chunk.channels
    return is_usual_format and len(chunk.audio) % frame_bytes == 0


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    """Turn the errors of Wyoming's parser, which trusts its input, into a message for the client."""
    try:
        yield
    except (KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("This event is malformed.") from None


def _chosen(names: Any, served: Mapping[str, Any], kind: str) -> list[str]:
    """Return the served models that a client names, or all of them if it names none.

    A lone model answers to any name, since Home Assistant may still use an old one.
    """
    if not served:
        raise InputError(f"No {kind} is served here.")
    wanted = [name for name in names if name] if isinstance(names, list) else []
    if not wanted or len(served) == 1:
        return list(served)
    found = [name for name in served if name in wanted]
    if found:
        return found
    raise InputError(f"No {kind} is named {wanted[0]!r:.60}. Choose from: {', '.join(served)}.")
