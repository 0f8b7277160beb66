"""What columns may be called: words that are usual whatever the task, and those that a reader expects."""

from collections.abc import Iterable
from typing import NamedTuple

from seqwise.io.tables.cells import name_key

LANGUAGE_NAMES = frozenset(
    (
        *("en", "eng", "english", "英文", "英语", "zh", "cmn", "chinese", "中文", "汉语"),
        *("de", "deu", "german", "deutsch", "fr", "fra", "french", "français", "es", "spa", "spanish", "español"),
        *("it", "ita", "italian", "italiano", "pt", "por", "portuguese", "português", "ru", "rus", "russian"),
        *("ja", "jpn", "japanese", "日文", "日语", "ko", "kor", "korean"),
    )
)
GENERAL_NAMES = frozenset(
    (
        *("text", "label", "id", "index", "name", "word", "phrase", "title", "headline", "description", "summary"),
        *("question", "answer", "query", "prompt", "response", "utterance", "remark", "note", "notes", "subject"),
        *("type", "kind", "class", "category", "tag", "group", "code", "status", "verdict", "value", "language"),
        *("date", "time", "timestamp", "author", "user", "speaker", "url"),
    )
)


class ColumnAliases(NamedTuple):
    """What a table's columns may be called, as `name_key` spells it."""

    expected: frozenset[str]  # A first row with one of these is a header, unless it is plainly data.
    hints: frozenset[str]  # These are as likely to be somebody's one-word text.
    roles: tuple[frozenset[str], ...]  # In a format with fixed roles, a header has a name from each of these sets.

    @classmethod
    def of(
        cls,
        expected: Iterable[str | None] = (),
        hints: Iterable[str | None] = (),
        roles: Iterable[Iterable[str]] = (),
    ) -> "ColumnAliases":
        return cls(_keys(expected), _keys([*hints, "split"]), tuple(map(_keys, roles)))

    def knows(self, cell: str) -> bool:
        key = name_key(cell)
        return key in self.expected or key in self.hints


def _keys(names: Iterable[str | None]) -> frozenset[str]:
    return frozenset(name_key(name) for name in names if name and not name.isdecimal())
