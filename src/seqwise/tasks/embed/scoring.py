"""Score vectors on analogies and on people's ratings of word pairs, by the same rules as gensim."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqwise.data.fields import split_fields
from seqwise.data.sources import is_path
from seqwise.data.text import Source, read_lines
from seqwise.errors import InputError
from seqwise.runtime.threads import blas_threads, map_batches
from seqwise.tasks.embed.space import Space

_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_QUESTIONS_AT_ONCE, _WORDS_AT_ONCE = 256, 2048  # Their scores stay in the cache.

log = logging.getLogger(__name__)


def _is_pair(fields: list[str]) -> bool:
    return len(fields) >= 3 and bool(_RATING.fullmatch(fields[2]))


@dataclass(frozen=True)
class Exam:
    analogies: dict[str, list[list[str]]]  # by section: a is to b as c is to d
    pairs: list[tuple[str, str, float]]

    @classmethod
    def read(cls, data: list[Any], encoding: str | None) -> "Exam":
        exam = cls(defaultdict(list), [])
        rated_files = 0
        for item in data:
            if is_path(item):
                before = len(exam.pairs)
                exam._read_file(item, encoding)
                rated_files += len(exam.pairs) > before
            elif len(item) == 4 or _is_pair(list(map(str, item))):
                exam._add(list(map(str, item)), "all" if len(item) == 4 else None)
            else:
                raise InputError(f"Found {item!r}, but an analogy is four words, and a pair is two words and a rating.")
        if rated_files > 1:
            raise InputError(
                "Ratings from different files are not on one scale. Give one file of word pairs at a time."
            )
        return exam

    def _read_file(self, path: Source, encoding: str | None) -> None:
        lines = [(n, split_fields(line)) for n, line in enumerate(read_lines(path, encoding), 1)]
        lines = [(n, fields) for n, fields in lines if fields and not fields[0].startswith("#")]
        rated = 3 * sum(_is_pair(fields) for _, fields in lines) >= len(lines)
        fits = _is_pair if rated else lambda fields: len(fields) == 4
        top = [fields for _, fields in lines[:5]]
        starts = [i for i, fields in enumerate(top) if fields[0] == ":"] or [i for i, f in enumerate(top) if fits(f)]
        start = min(starts, default=0)
        for number, fields in lines[:start]:
            log.warning("%s:%d: skipped %r, which looks like a title or a header.", path, number, " ".join(fields)[:60])
        section, found = "all", 0
        for number, fields in lines[start:]:
            if fields[0].startswith(":") and not rated:
                section = " ".join(fields).lstrip(": ")
                continue
            if not fits(fields):
                wanted = "two words and a rating" if rated else "an analogy of four words"
                raise InputError(f"{path}:{number}: found {' '.join(fields)[:60]!r}, not {wanted}. Mend or remove it.")
            self._add(fields, None if rated else section)
            found += 1
        if not found:
            raise InputError(f"{path}: there is nothing to score. Give four words a line, or two words and a rating.")

    def _add(self, fields: list[str], section: str | None) -> None:
        if section is None:
            self.pairs.append((fields[0], fields[1], float(fields[2].replace(",", "."))))
        else:
            self.analogies[section].append(fields)

    def check_coverage(self, known: Container[str]) -> None:
        """A score needs one analogy or two pairs whose words, in upper case, are all `known`."""

        def covered(items: Iterable[Sequence[str]]) -> int:
            return sum(all(word.upper() in known for word in item) for item in items)

        if not any(map(covered, self.analogies.values())) and covered(pair[:2] for pair in self.pairs) < 2:
            raise InputError(
                "Too few of the analogies or pairs have vectors for all their words. Is the language right?"
            )

    def score(self, space: Space, restrict: int | None = None, threads: int | None = None) -> dict[str, Any]:
        """Case is ignored. Items with a word outside the first `restrict` are left out, which lowers `coverage`."""
        if restrict is not None:
            space = Space(space.words[:restrict], space.matrix[:restrict])
        self.check_coverage(space.rows_in_any_case)
        scores: dict[str, Any] = {}
        with blas_threads(1):
            marks = {name: _mark_analogies(space, questions, threads) for name, questions in self.analogies.items()}
        answered = sum(map(len, marks.values()))
        if answered:
            scores["accuracy"] = float(sum(map(np.sum, marks.values())) / answered)
        rows, covered = _rows_of(space, [pair[:2] for pair in self.pairs], 2)
        if len(rows) > 1:
            cosines = (space.directions[rows[:, 0]] * space.directions[rows[:, 1]]).sum(1)
            scores["spearman"] = spearman(cosines, np.array([pair[2] for pair in self.pairs])[covered])
        scores["coverage"] = (answered + len(rows)) / (sum(map(len, self.analogies.values())) + len(self.pairs))
        if answered:
            scores["per_section"] = {
                name: {"accuracy": float(hits.mean()), "answered": len(hits), "questions": len(self.analogies[name])}
                for name, hits in marks.items()
                if len(hits)
            }
        return scores


def _rows_of(space: Space, items: list[Any], width: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the items whose words all have vectors, and which items those are."""
    rows = np.array([[space.rows_in_any_case.get(word.upper(), -1) for word in item] for item in items], np.int64)
    rows = rows.reshape(-1, width)
    covered = np.flatnonzero((rows >= 0).all(1))
    return rows[covered], covered


def _mark_analogies(space: Space, questions: list[list[str]], threads: int | None) -> np.ndarray:
    """Whether `argmax cos(w, b - a + c)` is d, for each question that can be asked. No form of a, b or c may answer."""
    rows, directions = _rows_of(space, questions, 4)[0], space.directions

    def mark(batch: np.ndarray) -> np.ndarray:
        a, b, c, _ = directions[batch.T]
        aims, each = b - a + c, np.arange(len(batch))
        banned = [
            (i, form) for i, row in enumerate(batch[:, :3].tolist()) for word in row for form in space.forms(word)
        ]
        askers, forms = np.array(banned).T
        best, answers = np.full(len(batch), -np.inf), np.full(len(batch), -1)
        for start in range(0, len(directions), _WORDS_AT_ONCE):
            scores = aims @ directions[start : start + _WORDS_AT_ONCE].T
            here = (start <= forms) & (forms < start + _WORDS_AT_ONCE)
            scores[askers[here], forms[here] - start] = -np.inf
            top = scores.argmax(1)
            better = scores[each, top] > best
            best[better], answers[better] = scores[each, top][better], start + top[better]
        return np.array(
            [answer in space.forms(d) for answer, d in zip(answers.tolist(), batch[:, 3].tolist(), strict=True)]
        )

    batches = [rows[start : start + _QUESTIONS_AT_ONCE] for start in range(0, len(rows), _QUESTIONS_AT_ONCE)]
    return np.concatenate([np.zeros(0, bool), *map_batches(mark, batches, threads)])


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of ranks, where ties share their mean rank. It is 0 if either side is constant."""

    def centred_ranks(values: np.ndarray) -> np.ndarray:
        ordered = np.sort(values)
        return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2

    x, y = centred_ranks(first), centred_ranks(second)
    return float(x @ y / (math.sqrt((x @ x) * (y @ y)) or 1))
