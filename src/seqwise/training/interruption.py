"""Let the step in hand finish when a run is told to stop, so that the state that is saved is whole."""

import contextlib
import logging
import signal
import threading
from collections.abc import Iterator

# Ctrl-C; `kill`, a scheduler or a shutdown; and a terminal that closes. Windows lacks the last.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

log = logging.getLogger(__name__)


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Gives the signals that have come. The caller then saves, and raises KeyboardInterrupt with a message.

    After any signal but Ctrl-C, the program still ends. A program's own handlers are left as they are.
    """
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
    usual = {number: one for number, one in handlers.items() if one in (signal.SIG_DFL, signal.default_int_handler)}

    def note(number: int, _: object) -> None:
        received.append(number)
        if number == signal.SIGINT:  # A second Ctrl-C does not wait.
            signal.signal(number, usual[number])

    for number in usual:
        signal.signal(number, note)
    try:
        yield received
    except KeyboardInterrupt as interrupt:
        if set(received) <= {signal.SIGINT}:
            raise
        log.warning("%s", interrupt)
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if fatal := [number for number in received if number != signal.SIGINT]:
        raise SystemExit(128 + fatal[0])
