"""Read analogies, and people's ratings of word pairs."""

import logging
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from seqwise.data.cells import as_number, is_number
from seqwise.data.fields import split_fields
from seqwise.data.sources import is_path
from seqwise.data.text import Source, read_lines
from seqwise.errors import InputError

log = logging.getLogger(__name__)


def _is_pair(fields: list[str]) -> bool:
    return len(fields) >= 3 and is_number(fields[2]) and math.isfinite(as_number(fields[2]))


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
            self.pairs.append((fields[0], fields[1], as_number(fields[2])))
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
