"""Training progress on standard error: a bar on a terminal, plain lines elsewhere."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from seqwise.cli.output import brief
from seqwise.training.loop import Progress

_QUIET_SECONDS = 60  # the longest that a log goes without a line
_FRAME_SECONDS = 0.2
_NARROWEST_BAR = 4
_WIDEST_BAR = 30
_MARGIN = 4  # room for an echoed ^C


def _describe(progress: Progress) -> str:
    parts = [f"epoch {progress.epoch:.1f}", f"loss {progress.loss:.4f}", f"{progress.speed:,.0f} {progress.unit}/s"]
    if progress.scores:
        name, score = next(iter(progress.scores.items()))
        parts.append(f"dev {name} {brief(score)}")
    time_left = timedelta(seconds=round(progress.seconds_left))
    return f"{progress.fraction:4.0%}  {'  '.join(parts)}  {time_left} left"


@contextlib.contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    """Yield a callback for the training loop, which shows every milestone and throttles the rest."""
    if sys.stderr.isatty():
        with _bar() as draw:
            yield _throttled(draw, _FRAME_SECONDS)
    else:
        yield _throttled(_print_line, _QUIET_SECONDS)


def _throttled(show: Callable[[Progress], None], seconds: float) -> Callable[[Progress], None]:
    last_shown = time.monotonic()

    def report(progress: Progress) -> None:
        nonlocal last_shown
        if progress.is_milestone or time.monotonic() - last_shown > seconds:
            last_shown = time.monotonic()
            show(progress)

    return report


def _print_line(progress: Progress) -> None:
    print(_describe(progress), file=sys.stderr, flush=True)


@contextlib.contextmanager
def _bar() -> Iterator[Callable[[Progress], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    with Live(console=Console(stderr=True, soft_wrap=True), auto_refresh=False, redirect_stdout=False) as live:

        def draw(progress: Progress) -> None:
            text = _describe(progress)
            row = Table.grid(padding=(0, 1))
            room = live.console.width - len(text) - _MARGIN
            width = min(_WIDEST_BAR, max(_NARROWEST_BAR, room))
            row.add_row(ProgressBar(1, progress.fraction, width), Text(text))
            live.update(row, refresh=True)

        yield draw
