"""Let the step in hand finish when a run is told to stop, so that the state that is saved is whole."""

import contextlib
import logging
import signal
import threading
from collections.abc import Iterator

# Ctrl-C; `kill`, a scheduler or a shutdown; and a terminal that closes. Windows lacks the last.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_DEFAULT_HANDLERS = (signal.SIG_DFL, signal.default_int_handler)
_SIGNAL_EXIT_BASE = 128  # A shell reports death by a signal as this plus its number.

log = logging.getLogger(__name__)


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield a list of the signals that have come. The caller then saves, and raises KeyboardInterrupt.

    After any signal but Ctrl-C, the program still ends. A program's own handlers are left as they are.
    """
    received: list[int] = []
    replaced = {}
    if threading.current_thread() is threading.main_thread():  # Only that thread may set handlers.
        for number in _SIGNALS:
            handler = signal.getsignal(number)
            if handler in _DEFAULT_HANDLERS:
                replaced[number] = handler

    def note(number: int, _: object) -> None:
        received.append(number)
        if number == signal.SIGINT:  # A second Ctrl-C does not wait.
            signal.signal(number, replaced[number])

    for number in replaced:
        signal.signal(number, note)
    try:
        yield received
    except KeyboardInterrupt as interrupt:
        if set(received) <= {signal.SIGINT}:
            raise
        log.warning("%s", interrupt)
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)
    fatal = [number for number in received if number != signal.SIGINT]
    if fatal:
        raise SystemExit(_SIGNAL_EXIT_BASE + fatal[0])
