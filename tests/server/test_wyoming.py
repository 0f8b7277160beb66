import asyncio
import contextlib
from ipaddress import ip_network

import numpy as np
import pytest
import soxr
from toys import WAKE_WORD, beeps, spaced
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.event import Event
from wyoming.info import Describe, Info
from wyoming.wake import Detect

import seqwise
from seqwise.errors import InputError
from seqwise.server.pcm import Converter
from seqwise.server.wyoming import Service, _chosen


@pytest.fixture(scope="module")
def address(served):
    return served(["wake", "transcribe"], "--wyoming")


def events(opening, samples, rate=16_000):
    pcm = (soxr.resample(samples, 16_000, rate) * 32768).astype("<i2").tobytes()
    chunks = [AudioChunk(rate, 2, 1, pcm[at : at + 2048]) for at in range(0, len(pcm), 2048)]
    return [message.event() for message in (opening, AudioStart(rate, 2, 1), *chunks, AudioStop())]


async def talk(address, sent):
    """What comes back before the answer to a last question."""
    async with AsyncClient.from_uri(address) as client:
        for event in [*sent, Describe().event()]:
            await client.write_event(event)
            await asyncio.sleep(0)
        answers = []
        while (event := await client.read_event()) and not Info.is_type(event.type):
            answers.append(event)
        return answers


def test_it_describes_both_services(address):
    async def ask():
        async with AsyncClient.from_uri(address) as client:
            await client.write_event(Describe().event())
            return Info.from_event(await client.read_event())

    info = asyncio.run(ask())
    assert (info.wake[0].models[0].name, info.asr[0].models[0].name) == ("wake", "transcribe")


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_streams_at_once_keep_their_own_state(address, toy_model, rate):
    sounds = [spaced(*["cba"] * count, WAKE_WORD) for count in range(4)]
    streams = [events(Detect(["wake"]), sound, rate) for sound in [*sounds, spaced("ab")]]

    async def together():
        return await asyncio.gather(
            *(talk(address, sent) for sent in [*streams, events(Transcribe(), beeps("cab ab"), rate)])
        )

    *detected, (missed,), (written,) = asyncio.run(together())
    expected = [1000 * one.detections[0].time for one in seqwise.load(toy_model("wake")).predict(sounds)]
    assert [event.data["timestamp"] for (event,) in detected] == pytest.approx(expected, abs=45)
    assert (missed.type, Transcript.from_event(written).text) == ("not-detected", "cab ab")


def test_a_client_may_vanish_or_talk_nonsense(address):
    async def vanish():
        async with AsyncClient.from_uri(address) as client:
            for event in events(Transcribe(), beeps("cab"))[:-1]:
                await client.write_event(event)

    asyncio.run(vanish())
    for nonsense in (Event("audio-chunk"), AudioChunk(0, 2, 1, b"ab").event(), AudioChunk(16_000, 2, 1, b"a").event()):
        with contextlib.suppress(ConnectionResetError):
            assert [event.type for event in asyncio.run(talk(address, [nonsense]))] == ["error"]
    assert asyncio.run(talk(address, events(Transcribe(), beeps("c"))))[0].data["text"] == "c"


@pytest.mark.parametrize(
    ("peer", "is_answered"), [("192.0.2.7", True), ("::ffff:192.0.2.7", True), ("198.51.100.7", False)]
)
def test_only_listed_addresses_are_answered(toy_model, peer, is_answered):
    service = Service({"wake": seqwise.load(toy_model("wake"))}, [ip_network("192.0.2.0/24")])
    assert service.answers(peer) == is_answered


def test_resampling_leaves_out_what_is_above_8_khz():
    whistle = (10_000 * np.sin(2 * np.pi * 15_000 * np.arange(48_000) / 48_000)).astype("<i2")
    convert = Converter()
    chunks = [convert(AudioChunk(48_000, 2, 1, part.tobytes())) for part in np.split(whistle, 100)]
    samples = np.frombuffer(b"".join([*chunks, convert.finish()]), "<i2")
    assert len(samples) == 16_000
    assert np.abs(samples[500:-500]).max() <= 2


def test_an_unknown_name_is_not_answered_by_another_model():
    assert _chosen(["old"], {"new": None}, "wake word") == ["new"]
    assert _chosen([None], {"en": None, "de": None}, "speech model") == ["en", "de"]
    with pytest.raises(InputError, match="Choose from: en, de"):
        _chosen(["fr"], {"en": None, "de": None}, "speech model")


def test_beyond_loopback_it_needs_a_list(cli, toy_model):
    assert "--allow-client" in cli("serve", toy_model("wake"), "--wyoming", "--host", "0.0.0.0").err
