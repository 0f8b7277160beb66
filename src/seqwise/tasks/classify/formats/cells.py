"""A labelled input, wherever it came from."""

import logging
import re
from itertools import compress
from typing import Any

from seqwise.data.labels import ClassifyExample
from seqwise.errors import InputError
from seqwise.features.featurizer import Featurizer
from seqwise.io.audio.reading import AUDIO_SUFFIXES
from seqwise.io.sources import is_list, is_path
from seqwise.io.tables.cells import as_text
from seqwise.io.text import suffix_of
from seqwise.io.video import VIDEO_SUFFIXES

_ITEM = re.compile(r"\"([^\"]*)\"|'([^']*)'|(-?\d+)")
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})\s*(?:,\s*(?:{_ITEM.pattern})\s*)*)?\]")

MEDIA = {"audio": AUDIO_SUFFIXES, "video": VIDEO_SUFFIXES}

log = logging.getLogger(__name__)


def media_kind(item: Any) -> str | None:
    """What kind of input a path names, if it is not text."""
    is_name = is_path(item) and len(str(item)) < 1000 and "://" not in str(item)
    return next(
        (kind for kind, suffixes in MEDIA.items() if is_name and suffix_of(str(item).strip()) in suffixes), None
    )


def labels_in(cell: Any, place: str, separator: str | None = None) -> tuple[str, ...]:
    """A cell's label, or its several labels. Only an empty list means that none applies."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell.strip()):  # as a data frame writes one into a cell
        cell = [double or single or bare for double, single, bare in _ITEM.findall(cell)]
    parts = cell if is_list(cell) else as_text(cell).split(separator) if separator else [cell]
    if any(isinstance(part, dict | list) for part in parts):
        raise InputError(f"{place}: the label is {str(cell)[:60]}. Give a name, a number or a list of them.")
    labels = tuple(dict.fromkeys(filter(None, (" ".join(as_text(part).split()) for part in parts))))
    if not labels and len(parts):
        raise InputError(f"{place}: the label is empty. Fill it in or remove the row.")
    return labels


def usable(examples: list[ClassifyExample], featurizer: Featurizer, name: str) -> list[ClassifyExample]:
    """The examples, checked, less any whose input is empty."""
    examples = [example._replace(input=featurizer.checked(example.input, example.place)) for example in examples]
    is_filled = [bool(str(e.input).strip() if is_path(e.input) else len(e.input)) for e in examples]
    if not any(example.split == examples[0].split for example in compress(examples, is_filled)):
        raise InputError(f"{name}: every input is empty. Check --text-column.")
    if not all(is_filled):
        place = examples[is_filled.index(False)].place
        count = is_filled.count(False)
        log.warning("%s: the input is empty. All %d such examples are left out.", place, count)
    return list(compress(examples, is_filled))
