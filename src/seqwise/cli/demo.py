"""`seqwise demo`: learn to tag names from a small sample, then tag a few new sentences."""

import random
import re
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seqwise.cli.options import Encoding, Threads
from seqwise.cli.train import train_and_report
from seqwise.tasks.tag.model import Tagger

SENTENCES = [
    "Harry Potter and Hermione Granger invented a new spell.",
    "Teddy Roosevelt was a great President.",
    "Teddy bears are on sale.",
    "Mary Poppins flew to Lisbon on Tuesday.",
    "林黛玉昨天去了苏州。",
]

_MARKED = re.compile(r"\[(.+?)\]\((\w+)\)")
_RETELLINGS = 10

Example = tuple[str, list[tuple[int, int, str]]]


def demo(
    *,
    output: Annotated[Path, Parameter(alias="-o", help="The model file to write.")] = Path("demo.seqwise"),
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Train a small name tagger on a sample that ships with Seqwise, and run it."""
    lines = files(__package__).joinpath("demo_sample.txt").read_text("utf-8").splitlines()
    dev = lines[::8]
    train = _retold([line for line in lines if line not in dev])
    tagger = train_and_report(Tagger, train, output, dev=list(map(_example, dev)), epochs=8, threads=threads)
    print("", *tagger.predict(SENTENCES), sep="\n")
    print(f'\nTry your own: seqwise run {output} --text "Jane Eyre moved to Oslo."')


def _retold(lines: list[str]) -> list[Example]:
    """Swap names between sentences, so that so small a sample teaches their contexts and not just the names."""
    names = defaultdict(list)
    for line in lines:
        for mark in _MARKED.finditer(line):
            names[mark[2], mark[1].isascii()].append(mark[0])
    choose = random.Random(0).choice
    return [
        _example(_MARKED.sub(lambda mark: choose(names[mark[2], mark[1].isascii()]), line))
        for line in lines * _RETELLINGS
    ]


def _example(line: str) -> Example:
    spans = []
    while mark := _MARKED.search(line):
        spans.append((mark.start(), mark.start() + len(mark[1]), mark[2]))
        line = line[: mark.start()] + mark[1] + line[mark.end() :]
    return line, spans
