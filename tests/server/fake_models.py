"""Stand-ins for models, in a module that the process for long requests can import."""

import os
import socket
from dataclasses import dataclass
from typing import Generic, TypeVar

from seqwise.errors import InputError

Answer = TypeVar("Answer")


@dataclass
class Echo:
    text: str


class Answering(Generic[Answer]):
    pass


class Slow(Answering[Echo]):
    """An input of over 1,000 items takes until the test, which listens on `port`, hangs up."""

    def __init__(self, port, task="tag", reads="text"):
        self.port = port
        self.task = task
        self.reads = reads

    def predict(self, inputs, *, beam=None):
        if beam or sum(map(len, inputs)) > 1000:
            self._wait()
        return [Echo("done") for _ in inputs]

    def sample(self, n, length, **options):
        if length > 100:
            self._wait()
        return ["done"] * n

    def _wait(self):
        with socket.create_connection(("127.0.0.1", self.port)) as test:
            test.recv(1)


def act(items):
    """Give the id of the process that did the work, unless told to fail."""
    if items == ["die"]:
        os._exit(1)
    if items == ["bad"]:
        raise InputError("Bad input.")
    print("Libraries print too.")
    return [os.getpid()]
