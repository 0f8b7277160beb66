"""Close connections that keep the server waiting, so that they cannot crowd out the others."""

import asyncio
import contextlib
import sys
import time
from operator import attrgetter

from seqwise.server import limits

_OPEN_FILES = 16_384  # Uploads and requests at work need files too.
_CHECKS_PER_DEADLINE = 20


class Connections:
    """A new connection is never refused. If too many are idle, the one that has been quiet for longest is closed."""

    def __init__(self, most_idle: int) -> None:
        self._most_idle = most_idle
        self.idle = set[Connection]()  # those on which it is the client's turn

    def make_room(self) -> None:
        while len(self.idle) >= self._most_idle:
            unused = [connection for connection in self.idle if not connection.is_in_use]
            # Uploads and streams are spared, unless they would leave new clients no time to send a request.
            has_enough_unused = len(unused) > self._most_idle // 4
            candidates = unused if has_enough_unused else self.idle
            min(candidates, key=attrgetter("last_active")).close()


class Connection:
    """The deadline of one client. Its protocol says whose turn it is."""

    def __init__(self, connections: Connections, transport: asyncio.Transport, seconds: float) -> None:
        self._connections = connections
        self._transport = transport
        self._seconds = seconds
        self._unsent = 0
        self._is_closed = False
        connections.make_room()
        self.wait_for_client(is_in_use=False)
        self._check_later()

    def wait_for_client(self, *, is_in_use: bool) -> None:
        self.is_in_use = is_in_use
        self.last_active = time.monotonic()
        self._deadline = self.last_active + self._seconds
        if not self._is_closed:
            self._connections.idle.add(self)

    def wait_for_server(self) -> None:
        self._connections.idle.discard(self)

    def transferred(self, size: int) -> None:
        """Extend the deadline a little for each byte, so that a trickle cannot keep the connection open."""
        self.last_active = time.monotonic()
        extended = self._deadline + size / limits.BYTES_PER_SECOND
        self._deadline = min(extended, self.last_active + self._seconds)

    def close(self) -> None:
        self.forget()
        self._transport.abort()  # `close` would wait for the client to read what is left.

    def forget(self) -> None:
        self._is_closed = True
        self._connections.idle.discard(self)
        self._timer.cancel()

    def _check_later(self) -> None:
        # One slow timer costs less than a new one for each request.
        self._timer = asyncio.get_running_loop().call_later(self._seconds / _CHECKS_PER_DEADLINE, self._check)

    def _check(self) -> None:
        unsent = self._transport.get_write_buffer_size()
        if unsent < self._unsent:
            self.transferred(self._unsent - unsent)
        self._unsent = unsent
        if self in self._connections.idle and time.monotonic() > self._deadline:
            self.close()
        else:
            self._check_later()


def reserve_connections() -> Connections:
    """Raise the limit on open files, often 256 or 1,024, and let idle connections take no more than half of it."""
    if sys.platform == "win32":
        return Connections(limits.IDLE_CONNECTIONS)
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return Connections(limits.IDLE_CONNECTIONS)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft < wanted:
        with contextlib.suppress(ValueError, OSError):  # macOS may allow fewer than its hard limit says.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
    return Connections(min(limits.IDLE_CONNECTIONS, soft // 2))
