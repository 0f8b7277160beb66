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


def _describe(progress: Progress) -> str:
    parts = [f"epoch {progress.epoch:.1f}", f"loss {progress.loss:.4f}", f"{progress.speed:,.0f} {progress.unit}/s"]
    parts += [f"dev {name} {brief(score)}" for name, score in progress.scores.items()][:1]
    return f"{progress.fraction:4.0%}  {'  '.join(parts)}  {timedelta(seconds=round(progress.seconds_left))} left"


@contextlib.contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    with _bar() if sys.stderr.isatty() else contextlib.nullcontext() as draw:
        shown = time.monotonic()

        def report(progress: Progress) -> None:
            nonlocal shown
            if progress.is_milestone or time.monotonic() - shown > (_FRAME_SECONDS if draw else _QUIET_SECONDS):
                shown = time.monotonic()
                if draw:
                    draw(progress)
                else:
                    print(_describe(progress), file=sys.stderr, flush=True)

        yield report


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
            width = min(30, max(4, live.console.width - len(text) - 4))  # with room for an echoed ^C
            row.add_row(ProgressBar(1, progress.fraction, width), Text(text))
            live.update(row, refresh=True)

        yield draw
