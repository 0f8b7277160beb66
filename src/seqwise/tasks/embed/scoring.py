"""Score vectors on analogies and on people's ratings of word pairs, by the same rules as gensim."""

import math
from typing import Any

import numpy as np

from seqwise.core.threads import blas_threads, map_batches
from seqwise.tasks.embed.formats import WordBenchmark
from seqwise.tasks.embed.space import VectorSpace

# The scores of this many questions against this many words stay in the cache.
_QUESTIONS_AT_ONCE = 256
_WORDS_AT_ONCE = 2048

_NO_ROW = -1


def score(
    benchmark: WordBenchmark, space: VectorSpace, restrict: int | None = None, threads: int | None = None
) -> dict[str, Any]:
    """Return a space's scores on a benchmark, ignoring case.

    Items with a word outside the first `restrict` are left out, which lowers `coverage`.
    """
    if restrict is not None:
        space = VectorSpace(space.words[:restrict], space.matrix[:restrict])
    benchmark.check_coverage(space.rows_in_any_case)
    scores: dict[str, Any] = {}
    with blas_threads(1):
        is_right = {name: _check_analogies(space, section, threads) for name, section in benchmark.analogies.items()}
    answered = sum(map(len, is_right.values()))
    if answered:
        correct = sum(hits.sum() for hits in is_right.values())
        scores["accuracy"] = float(correct / answered)
    rows, covered = _rows_of(space, [pair[:2] for pair in benchmark.pairs], 2)
    if len(rows) > 1:
        cosines = (space.directions[rows[:, 0]] * space.directions[rows[:, 1]]).sum(1)
        ratings = np.array([pair[2] for pair in benchmark.pairs])
        scores["spearman"] = spearman(cosines, ratings[covered])
    questions = sum(map(len, benchmark.analogies.values()))
    scores["coverage"] = (answered + len(rows)) / (questions + len(benchmark.pairs))
    if answered:
        scores["per_section"] = {
            name: {"accuracy": float(hits.mean()), "answered": len(hits), "questions": len(benchmark.analogies[name])}
            for name, hits in is_right.items()
            if len(hits)
        }
    return scores


def _rows_of(space: VectorSpace, items: list[Any], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the items whose words all have vectors, and which items those are."""
    word_rows = [space.rows_in_any_case.get(word.upper(), _NO_ROW) for item in items for word in item]
    rows = np.array(word_rows, np.int64).reshape(-1, width)
    covered = np.flatnonzero((rows != _NO_ROW).all(1))
    return rows[covered], covered


def _check_analogies(space: VectorSpace, questions: list[list[str]], threads: int | None) -> np.ndarray:
    """Say whether `argmax cos(w, b - a + c)` is d, for each covered question. No form of a, b or c may answer."""
    rows = _rows_of(space, questions, 4)[0]
    directions = space.directions

    def check(batch: np.ndarray) -> np.ndarray:
        a, b, c, _ = directions[batch.T]
        queries = b - a + c
        each = np.arange(len(batch))
        banned = []
        for question, given in enumerate(batch[:, :3].tolist()):
            for row in given:
                banned += [(question, form) for form in space.forms(row)]
        banned_in, forms = np.array(banned).T
        best = np.full(len(batch), -np.inf)
        answers = np.full(len(batch), _NO_ROW)
        for start in range(0, len(directions), _WORDS_AT_ONCE):
            scores = queries @ directions[start : start + _WORDS_AT_ONCE].T
            here = (start <= forms) & (forms < start + _WORDS_AT_ONCE)
            scores[banned_in[here], forms[here] - start] = -np.inf
            top = scores.argmax(1)
            better = scores[each, top] > best
            best[better] = scores[each, top][better]
            answers[better] = start + top[better]
        expected = batch[:, 3].tolist()
        return np.array([answer in space.forms(d) for answer, d in zip(answers.tolist(), expected, strict=True)])

    batches = [rows[start : start + _QUESTIONS_AT_ONCE] for start in range(0, len(rows), _QUESTIONS_AT_ONCE)]
    return np.concatenate([np.zeros(0, bool), *map_batches(check, batches, threads)])


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation of ranks, where ties share their mean rank. It is 0 if either side is constant."""

    def centred_ranks(values: np.ndarray) -> np.ndarray:
        ordered = np.sort(values)
        return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2

    x = centred_ranks(first)
    y = centred_ranks(second)
    norms = math.sqrt((x @ x) * (y @ y))
    return float(x @ y / norms) if norms else 0.0
