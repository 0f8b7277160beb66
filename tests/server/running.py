"""Servers in a thread of the test's own process, where their limits can be patched."""

import asyncio
import contextlib
import http.client
import json
import socket
import threading

import pytest
from uvicorn.loops.auto import auto_loop_factory

from seqwise.core.results import to_json
from seqwise.server.app import create_app
from seqwise.server.connections import Connections
from seqwise.server.protocols import http_server
from seqwise.server.wyoming import Service

PATIENCE = 60  # seconds, which only a failing test waits


@contextlib.contextmanager
def http_port(models, most_idle=100):
    server = http_server(create_app(models), Connections(most_idle))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


@contextlib.contextmanager
def wyoming_port(models, most_idle=100):
    loop = auto_loop_factory()()
    stop = asyncio.Event()

    async def serve():
        serving = asyncio.create_task(Service(models).serve(listener, Connections(most_idle)))
        await stop.wait()
        serving.cancel()

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(serve())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=run, daemon=True)
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join(PATIENCE)


@contextlib.contextmanager
def model_line():
    """The socket that a `Slow` model calls when it starts on long work. The call ends when the work does."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        yield listener


def connect(port, sent=b""):
    client = socket.create_connection(("127.0.0.1", port), PATIENCE)
    client.sendall(sent)
    return client


def status_of(client):
    with http.client.HTTPResponse(client) as response:
        response.begin()
        response.read()
        return response.status


def wait_until_closed(client):
    """Give the number of bytes that came first."""
    client.settimeout(PATIENCE)
    size = 0
    with contextlib.suppress(ConnectionError):
        while data := client.recv(1 << 20):
            size += len(data)
    return size


def rounded(value):
    """Results, as a server's answer should give them."""
    return json.loads(to_json(value), parse_float=lambda text: pytest.approx(float(text), abs=1e-4))
