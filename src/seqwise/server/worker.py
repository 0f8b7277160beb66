"""A process for long requests. Unlike a thread, it can be stopped at any point, and never holds the server's GIL."""

import asyncio
import contextlib
import logging
import os
import pickle
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from seqwise.errors import InputError
from seqwise.server import limits
from seqwise.server.batching import BusyError, Work


class Worker:
    """Runs one request at a time. The process starts when it is needed, and gives its memory back when left idle."""

    def __init__(self, work: Work, most_waiting: int) -> None:
        self._work = work
        self._most_waiting = most_waiting
        self._requests = 0
        self._lock = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)  # for the pipes, which block
        self._process: subprocess.Popen[bytes] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def __call__(self, items: list[Any], options: dict[str, Any]) -> list[Any]:
        """Return `work(items, **options)`. Cancelling this stops the work at once."""
        if self._requests > self._most_waiting:
            raise BusyError
        self._requests += 1
        try:
            async with self._lock:
                outcome = await self._run(items, options)
        finally:
            self._requests -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _run(self, items: list[Any], options: dict[str, Any]) -> list[Any] | Exception:
        loop = asyncio.get_running_loop()
        if self._idle_timer:
            self._idle_timer.cancel()
        messages: list[Any] = [(items, options)]
        if self._process is None or self._process.poll() is not None:
            self._stop()
            self._process = _start()
            messages.insert(0, self._work)
        try:
            outcome = await loop.run_in_executor(self._thread, _exchange, self._process, messages)
        except BaseException:
            self._stop()
            raise
        self._idle_timer = loop.call_later(limits.WORKER_SECONDS, self._stop)
        return outcome

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._thread.submit(_reap, self._process)
            self._process = None


def _start() -> subprocess.Popen[bytes]:
    # -P keeps the current folder off the import path. In a group of its own, it does not get the server's Ctrl-C.
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)


def _exchange(process: Any, messages: list[Any]) -> list[Any] | Exception:
    try:
        for message in messages:
            _send(message, process.stdin)
        return pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        raise RuntimeError("The process for long requests has died, perhaps for lack of memory.") from None


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _reap(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), process:  # This closes its pipes.
        process.wait()


def _outcome(work: Work, items: list[Any], options: dict[str, Any]) -> list[Any] | Exception:
    try:
        return work(items, **options)
    except InputError as error:
        return InputError(str(error))
    except Exception:
        return RuntimeError(traceback.format_exc())


def _main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    logging.getLogger("seqwise").setLevel(logging.ERROR)  # Warnings quote the clients' text.
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), answers:  # The server has stopped.
        work = pickle.load(sys.stdin.buffer)
        while True:
            items, options = pickle.load(sys.stdin.buffer)
            _send(_outcome(work, items, options), answers)


if __name__ == "__main__":
    _main()
