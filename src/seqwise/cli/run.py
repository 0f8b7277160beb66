"""`seqwise run`: one result for each line, in order."""

import contextlib
import select
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, ModelPath, Threads, accepted_by
from seqwise.cli.output import to_json
from seqwise.data.batches import chunks
from seqwise.data.text import read_lines
from seqwise.tasks import load


def run(
    model: ModelPath,
    /,
    *files: Annotated[Path, Parameter(help="Text files, an item a line. Standard input by default.")],
    text: Annotated[list[str] | None, Parameter(help="An item. May be repeated.", allow_leading_hyphen=True)] = None,
    tokenized: Annotated[bool, Parameter(help="Split tokens at white space only.")] = False,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Apply a model to text."""
    loaded = load(model, threads=threads)
    options = accepted_by(loaded.predict, loaded.task, tokenized=tokenized)
    for items in _batches(text or [], files, encoding):
        results = loaded.predict(items, **options)
        print("\n".join(map(to_json if as_json else str, results)), flush=True)


def _batches(texts: list[str], files: tuple[Path, ...], encoding: str | None) -> Iterator[list[str]]:
    if texts:
        yield texts
    for path in files:
        yield from chunks(read_lines(path, encoding))
    if not texts and not files:
        yield from chunks(read_lines(None, encoding), is_urgent=_input_has_paused)


def _input_has_paused() -> bool:
    """A person, or a program that waits for each answer, should not have to fill a batch first."""
    with contextlib.suppress(OSError):  # Windows cannot poll a pipe.
        return not select.select([sys.stdin], [], [], 0)[0]
    return sys.stdin.isatty()
