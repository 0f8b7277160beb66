import asyncio
import io
import os
import threading
from functools import partial
from pathlib import Path

import httpx2
import numpy as np
import pytest
import soundfile
from server.fake_models import Slow, act
from server.running import PATIENCE, connect, http_port, model_line, rounded, status_of, wait_until_closed, wyoming_port
from toys import TOYS
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStop
from wyoming.event import read_event, write_event

import seqwise
from seqwise.errors import InputError
from seqwise.server import limits
from seqwise.server.batching import Batcher, BusyError
from seqwise.server.scheduling import ClientLeftError, Scheduler
from seqwise.server.worker import Worker

SAVED = Path(__file__).parent.parent / "saved"


@pytest.fixture(autouse=True)
def fake_models_in_the_worker(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent), prepend=os.pathsep)


def post(route, **content):
    request = httpx2.Request("POST", f"http://localhost/models/slow/{route}", **content)
    headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    return f"POST {request.url.path} HTTP/1.1\r\n{headers}\r\n".encode() + request.read()


def texts(*inputs, **options):
    return post("predict", json={"inputs": inputs, **options})


def silence(seconds):
    soundfile.write(file := io.BytesIO(), np.zeros(int(16_000 * seconds), np.int16), 16_000, format="FLAC")
    return post("predict", files={"files": ("a", file.getvalue())})


LONG_AND_SHORT = {
    "many inputs": ("tag", "text", lambda: texts(*["a" * 50] * 1000), lambda: texts("a")),
    "one text": ("tag", "text", lambda: texts("a" * 100_000), lambda: texts("a")),
    "wide beam": ("translate", "text", lambda: texts("a" * 500, beam=64), lambda: texts("a")),
    "sampling": (
        "lm",
        "text",
        lambda: post("sample", json={"n": 16, "length": 2000}),
        lambda: post("sample", json={"length": 9}),
    ),
    "small file of long sound": ("transcribe", "sound", lambda: silence(200), lambda: silence(0.05)),
}


@pytest.mark.parametrize("case", LONG_AND_SHORT)
def test_a_long_request_holds_up_no_other_and_stops_when_its_client_leaves(case):
    task, reads, long, short = LONG_AND_SHORT[case]
    with model_line() as line, http_port({"slow": Slow(line.getsockname()[1], task, reads)}) as port:
        with connect(port, long()) as leaver, line.accept()[0] as work:
            with connect(port, short()) as other:
                assert status_of(other) == 200
            leaver.close()
            wait_until_closed(work)
        with connect(port, long()) as stayer:
            line.accept()[0].close()
            assert status_of(stayer) == 200


def test_short_medium_and_long_requests_run_side_by_side():
    with (
        model_line() as line,
        http_port({"slow": Slow(line.getsockname()[1])}) as port,
        connect(port, texts("a" * limits.LONG_COST)),
        line.accept()[0],
        connect(port, texts("a" * limits.MEDIUM_COST)),
        line.accept()[0],
        connect(port, texts("a")) as short,
    ):
        assert status_of(short) == 200


def test_a_long_utterance_holds_up_no_other_and_stops_when_its_client_leaves():
    def say(client, chunks, samples):
        with client.makefile("wb") as file:
            for message in (Transcribe(), *[AudioChunk(16_000, 2, 1, bytes(2 * samples))] * chunks, AudioStop()):
                write_event(message.event(), file)

    with (
        model_line() as line,
        wyoming_port({"slow": Slow(line.getsockname()[1], "transcribe", "sound")}) as port,
        connect(port) as leaver,
        connect(port) as other,
    ):
        say(leaver, 200, 16_000)
        with line.accept()[0] as work, other.makefile("rb") as answers:
            say(other, 1, 160)
            assert read_event(answers).data["text"] == "done"
            leaver.close()
            wait_until_closed(work)


def test_large_pictures_and_videos_are_long():
    assert limits.cost_of_picture(640 * 480) < limits.MEDIUM_COST
    assert limits.cost_of_picture(limits.PIXELS) >= limits.LONG_COST
    assert limits.cost_of_video(250, 1920 * 1080) >= limits.LONG_COST


@pytest.mark.parametrize("task", TOYS)
def test_long_requests_answer_as_python_does(toy_model, task, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MEDIUM_COST", 0)
    monkeypatch.setattr(limits, "LONG_COST", 0)
    model = seqwise.load(toy_model(task))
    inputs = TOYS[task]["inputs"]
    content = {"json": {"inputs": inputs}}
    if model.reads in ("sound", "picture"):
        inputs = TOYS[task]["files"]([item for item in inputs if len(item)], tmp_path)
        content = {"files": [("files", path.read_bytes()) for path in inputs]}
    with (
        http_port({task: model}) as port,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}/models/{task}", trust_env=False, timeout=PATIENCE) as client,
    ):
        assert client.post("/predict", **content).json()["results"] == rounded(model.predict(inputs))
        if task in ("lm", "music"):
            assert client.post("/sample", json={"seed": 1}).json()["results"] == rounded(model.sample(seed=1))


def test_a_worker_gets_the_speech_models_language_model():
    predict = partial(
        seqwise.load(SAVED / "transcribe-format-1.seqwise").predict, lm=seqwise.load(SAVED / "lm-format-1.seqwise")
    )
    sounds = [SAVED / "beeps.flac"]
    assert asyncio.run(Worker(predict, 1)(sounds, {})) == predict(sounds)


def test_a_worker_is_kept_after_bad_input_and_replaced_after_dying():
    async def ask():
        worker = Worker(act, 1)
        first = await worker(["good"], {})
        with pytest.raises(InputError, match="Bad input"):
            await worker(["bad"], {})
        assert await worker(["good"], {}) == first
        with pytest.raises(RuntimeError, match="died"):
            await worker(["die"], {})
        assert await worker(["good"], {}) not in (first, [os.getpid()])

    asyncio.run(ask())


def test_an_idle_worker_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "WORKER_SECONDS", 0)

    async def ask():
        worker = Worker(act, 1)
        first = await worker(["good"], {})
        await asyncio.sleep(0.01)  # Timers fire in order.
        assert await worker(["good"], {}) != first

    asyncio.run(ask())


def test_waiting_requests_are_batched_and_a_bad_one_fails_alone():
    batches = []
    release = threading.Event()

    def work(items):
        release.wait()
        batches.append(items)
        return [1 / item for item in items]

    async def ask():
        batcher = Batcher(work, 3)
        answers = asyncio.gather(*(batcher([item], {}, 1) for item in (1, 2, 0, 4, 5)), return_exceptions=True)
        await asyncio.sleep(0)
        release.set()
        return await answers

    outcomes = [type(one) if isinstance(one, Exception) else one[0] for one in asyncio.run(ask())]
    assert outcomes == [1, 0.5, ZeroDivisionError, 0.25, BusyError]
    assert batches[:2] == [[1], [2, 0, 4]]


def test_a_waiting_request_is_dropped_when_its_client_leaves():
    done = []
    release = threading.Event()

    def work(items):
        release.wait()
        done.extend(items)
        return items

    async def ask():
        schedule = Scheduler(work, 9)
        stays = asyncio.Event().wait
        first, leaver, last = (
            asyncio.create_task(schedule([item], {}, limits.MEDIUM_COST, has_left))
            for item, has_left in enumerate([stays, lambda: asyncio.sleep(0), stays])
        )
        with pytest.raises(ClientLeftError):
            await leaver
        release.set()
        await asyncio.gather(first, last)

    asyncio.run(ask())
    assert done == [0, 2]
