import contextlib
import json
import select
import subprocess
import sys
import time
from pathlib import Path

import pytest
from server.fake_models import Slow
from server.running import PATIENCE, connect, http_port, model_line, status_of, wait_until_closed, wyoming_port
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect as connect_websocket
from wyoming.audio import AudioChunk, AudioStop
from wyoming.event import read_event, write_event

import seqwise
from seqwise.server import limits
from seqwise.server.connections import reserve_connections

WAKE = Path(__file__).parent.parent / "saved/wake-format-1.seqwise"
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
DESCRIBE = b'{"type": "describe"}\n'
UPGRADE = (
    b"GET /models/wake/listen HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


def head(length):
    return (
        b"POST /models/slow/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n" % length
    )


STALLS = {
    "nothing": b"",
    "half a header": HEALTH[:-9],
    "half a second header": HEALTH + HEALTH[:-9],
    "half a body": head(100_000) + b'{"inputs',
    "a refused body": head(limits.JSON_BYTES + 1),
    "a silent WebSocket": UPGRADE,
}


@pytest.fixture(scope="module")
def models():
    return {"slow": Slow(port=None), "wake": seqwise.load(WAKE)}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.2)
    monkeypatch.setattr(limits, "STREAM_SECONDS", 0.2)


def trickle_until_closed(client):
    with contextlib.suppress(ConnectionError):
        for _ in range(20 * PATIENCE):
            client.sendall(b"a")
            if select.select([client], [], [], 0.05)[0] and not client.recv(1 << 16):
                return
        pytest.fail("The connection was kept open.")


@pytest.mark.parametrize("stall", STALLS)
def test_a_stalled_connection_is_closed(models, impatient, stall):
    with http_port(models) as port, connect(port, STALLS[stall]) as client:
        wait_until_closed(client)


@pytest.mark.parametrize("stall", ["half a header", "half a second header", "half a body", "a refused body"])
def test_a_trickle_does_not_keep_a_connection_open(models, impatient, stall):
    with http_port(models) as port, connect(port, STALLS[stall]) as client:
        trickle_until_closed(client)


def test_a_client_that_reads_no_answers_is_closed(models, impatient):
    requests = 2000 * HEALTH.replace(b"health", b"openapi.json")
    with http_port(models) as port, connect(port, requests) as client, contextlib.suppress(ConnectionError):
        for _ in range(20 * PATIENCE):
            client.sendall(HEALTH)  # It fails once the server has hung up.
            time.sleep(0.05)
        pytest.fail("The connection was kept open.")


def test_a_request_at_work_has_no_deadline_and_is_not_crowded_out(monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 2)
    body = json.dumps({"inputs": ["a" * 1500]}).encode()
    with (
        model_line() as line,
        http_port({"slow": Slow(line.getsockname()[1])}, most_idle=4) as port,
        connect(port, head(len(body)) + body) as client,
    ):
        with line.accept()[0]:
            for silent in [connect(port) for _ in range(10)]:
                with silent:
                    wait_until_closed(silent)
        assert status_of(client) == 200


@pytest.mark.parametrize("stall", STALLS)
def test_stalled_connections_make_room_for_a_request(models, stall):
    with http_port(models, most_idle=8) as port, contextlib.ExitStack() as stack:
        for _ in range(30):
            stack.enter_context(connect(port, STALLS[stall]))
        assert status_of(stack.enter_context(connect(port, HEALTH))) == 200


def test_silent_connections_do_not_crowd_out_an_upload(models):
    body = b'{"inputs": ["a"]}'
    asking = head(len(body)).replace(b"\r\n\r\n", b"\r\nExpect: 100-continue\r\n\r\n")
    with http_port(models, most_idle=8) as port, connect(port, asking) as client, contextlib.ExitStack() as stack:
        assert b"100 Continue" in client.recv(100)
        silent = [stack.enter_context(connect(port)) for _ in range(30)]
        wait_until_closed(silent[20])
        client.sendall(body)
        assert status_of(client) == 200


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on open sockets")
@pytest.mark.parametrize(("flags", "question", "answer"), [([], HEALTH, b"200 OK"), (["--wyoming"], DESCRIBE, b"info")])
def test_more_silent_connections_than_open_files_shut_nobody_out(flags, question, answer):
    reserve_connections()  # for the test's own sockets
    serve = [sys.executable, "-m", "seqwise", "serve", WAKE, "--port", "0", *flags]
    command = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *serve]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, contextlib.ExitStack() as stack:
        stack.callback(server.kill)
        port = int(server.stderr.readline().split()[2].rpartition(":")[2])
        clients = [stack.enter_context(connect(port, b"" if index % 100 else question)) for index in range(1501)]
        for client in clients[::100]:
            assert answer in client.recv(100)
        server.kill()
        assert not server.stderr.read()


@pytest.mark.parametrize("sent", [b"", DESCRIBE[:9], b'{"type": "audio-chunk", "payload_length": 99999}\n'])
def test_wyoming_closes_a_stalled_or_trickling_connection(models, impatient, sent):
    with wyoming_port({"wake": models["wake"]}) as port, connect(port, sent) as silent, connect(port, sent) as slow:
        trickle_until_closed(slow)
        wait_until_closed(silent)


def test_only_wyoming_streams_that_send_sound_take_a_place(models, monkeypatch):
    def stream(client):
        with client.makefile("rwb") as file:
            write_event(AudioChunk(16_000, 2, 1, bytes(320)).event(), file)
            with contextlib.suppress(ConnectionError):
                write_event(AudioStop().event(), file)
            return read_event(file).type

    monkeypatch.setattr(limits, "STREAMS", 1)
    monkeypatch.setattr(limits, "PAUSE_SECONDS", PATIENCE)
    with wyoming_port({"wake": models["wake"]}) as port, contextlib.ExitStack() as stack:
        _, first, second, third = (stack.enter_context(connect(port)) for _ in range(4))
        assert stream(first) == "not-detected"
        assert stream(second) == "error"
        monkeypatch.setattr(limits, "PAUSE_SECONDS", 0)
        assert stream(third) == "not-detected"


def test_only_websockets_that_send_sound_take_a_place(models, monkeypatch):
    def stream(client):
        client.send(bytes(2 * limits.INLINE_CHUNK_BYTES))
        return json.loads(client.recv(PATIENCE))

    monkeypatch.setattr(limits, "STREAMS", 1)
    monkeypatch.setattr(limits, "PAUSE_SECONDS", PATIENCE)
    with http_port(models) as port, contextlib.ExitStack() as stack:
        address = f"ws://127.0.0.1:{port}/models/wake/listen"
        _, first, second, third = (stack.enter_context(connect_websocket(address, proxy=None)) for _ in range(4))
        assert "confidence" in stream(first)
        with pytest.raises(ConnectionClosed, match="1013"):
            stream(second)
        monkeypatch.setattr(limits, "PAUSE_SECONDS", 0)
        assert "confidence" in stream(third)
