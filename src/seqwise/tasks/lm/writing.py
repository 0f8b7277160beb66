"""Turn a language model's draws into text."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from seqwise.data.spelling import visible
from seqwise.data.units import END_TOKEN
from seqwise.search.sampling import Sampling, sample
from seqwise.tasks.lm.scoring import Scorer

_LINE_LENGTH, _RUNNING_LENGTH = 1000, 300  # tokens in a sample, unless a length is given


def write(
    scorer: Scorer, generators: list[np.random.Generator], prefix: str, sampling: Sampling
) -> Iterator[tuple[int, str]]:
    """A text for each generator, as pieces, each with its text's index."""
    units, graphs, is_running = scorer.preparation.units, scorer.graphs, scorer.is_running
    prefix = prefix if units.unit == "char" else prefix.rstrip(" ")  # The next token brings its own space.
    lines = units.split(visible(prefix).split("\n"))
    opening = units.encode(lines if is_running else lines[-1:]).values[:-1]
    start, is_bare = graphs.start(len(generators), opening), not prefix.strip()
    steps = sample(graphs, *start, generators, sampling, stops=not is_running, shortest=is_bare)
    previous = [lines[-1][-1] if lines[-1] else END_TOKEN] * len(generators)

    def spell(row: int, token: str) -> str:
        text, previous[row] = units.spell(token, previous[row]) if token else "\n" * is_running, token
        return text

    steps = islice(steps, sampling.length or (_RUNNING_LENGTH if is_running else _LINE_LENGTH))
    pieces = ((rows, list(map(spell, rows, map(units.token, ids)))) for rows, ids in steps)
    return _one_after_another(pieces, [deque([prefix]) for _ in generators])


def _one_after_another(
    steps: Iterable[tuple[list[int], list[str]]], waiting: list[deque[str]]
) -> Iterator[tuple[int, str]]:
    """Samples are drawn side by side. The first that is still going comes out live, and later ones wait for it."""
    done = 0
    for rows, pieces in steps:
        for row, piece in zip(rows, pieces, strict=True):
            waiting[row].append(piece)
        for row in range(done, rows[0] + 1):
            while waiting[row]:
                yield row, waiting[row].popleft()
        done = rows[0]
    yield from ((row, "".join(waiting[row])) for row in range(done, len(waiting)))
