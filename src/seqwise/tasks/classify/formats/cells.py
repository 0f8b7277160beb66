"""Read one example's labels, and check its input, wherever they came from."""

import logging
import math
import numbers
import re
from collections.abc import Mapping
from itertools import compress
from typing import Any

from seqwise.data.examples import Example
from seqwise.data.labels import ClassifyExample
from seqwise.data.splits import parse_split
from seqwise.errors import InputError
from seqwise.features.featurizer import Featurizer
from seqwise.io.audio.reading import AUDIO_SUFFIXES
from seqwise.io.sources import is_list, is_path
from seqwise.io.tables.cells import as_text
from seqwise.io.text import suffix_of
from seqwise.io.video import VIDEO_SUFFIXES

MEDIA = {"audio": AUDIO_SUFFIXES, "video": VIDEO_SUFFIXES}

_ITEM = re.compile(r"\"([^\"]*)\"|'([^']*)'|(-?\d+)")
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})\s*(?:,\s*(?:{_ITEM.pattern})\s*)*)?\]")
_PATH_LIMIT = 1000  # characters
_SUM_TOLERANCE = 0.01  # Probabilities are often rounded.

log = logging.getLogger(__name__)


def media_kind(item: Any) -> str | None:
    """Return `audio` or `video` if the item is the path of such a file."""
    if not is_path(item) or len(str(item)) >= _PATH_LIMIT or "://" in str(item):
        return None
    suffix = suffix_of(str(item).strip())
    return next((kind for kind, suffixes in MEDIA.items() if suffix in suffixes), None)


def labels_in(cell: Any, place: str, separator: str | None = None) -> tuple[str, ...]:
    """Return a cell's label, or its several labels. Only an empty list means that none applies."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell.strip()):  # as a data frame writes one into a cell
        cell = ["".join(alternatives) for alternatives in _ITEM.findall(cell)]
    if is_list(cell):
        parts = cell
    elif separator:
        parts = as_text(cell).split(separator)
    else:
        parts = [cell]
    if any(isinstance(part, dict | list) for part in parts):
        raise InputError(f"{place}: the label is {str(cell)[:60]}. Give a name, a number or a list of them.")
    names = [" ".join(as_text(part).split()) for part in parts]
    labels = tuple(dict.fromkeys(filter(None, names)))
    if not labels and len(parts) > 0:
        raise InputError(f"{place}: the label is empty. Fill it in or remove the row.")
    return labels


def checked_example(example: Example[Any, Any], place: str, separator: str | None) -> ClassifyExample:
    """Check an `Example` that a caller made. Only these can have a weight or a soft target."""
    place = example.place or place
    if not _is_number(example.weight) or example.weight <= 0:
        raise InputError(f"{place}: the weight is {example.weight!r}. Give a number above 0, or remove the example.")
    group = None if example.group is None else str(example.group)
    example = example._replace(split=parse_split(str(example.split), place), group=group, place=place)
    if is_list(example.target) and any(_is_number(part) and 0 < part < 1 for part in example.target):
        raise InputError(f"{place}: the target is a list of probabilities. Give a dict from each label to its own.")
    if isinstance(example.target, Mapping):
        return example._replace(target=_soft_target(example.target, place))
    return example._replace(target=labels_in(example.target, place, separator))


def usable(examples: list[ClassifyExample], featurizer: Featurizer, name: str) -> list[ClassifyExample]:
    """Return the examples, checked, less any whose input is empty."""
    examples = [example._replace(input=featurizer.check(example.input, example.place)) for example in examples]
    is_filled = [_is_filled(example.input) for example in examples]
    filled = list(compress(examples, is_filled))
    first_split = examples[0].split  # In training this is `train`, which a filled dev split cannot make up for.
    if not any(example.split == first_split for example in filled):
        raise InputError(f"{name}: every input is empty. Check --text-column.")
    if len(filled) < len(examples):
        place = examples[is_filled.index(False)].place
        log.warning("%s: the input is empty. All %d such examples are left out.", place, len(examples) - len(filled))
    return filled


def _soft_target(given: Mapping[Any, Any], place: str) -> dict[str, float]:
    are_valid = all(_is_number(probability) and probability >= 0 for probability in given.values())
    if not are_valid or abs(sum(given.values()) - 1) > _SUM_TOLERANCE:
        raise InputError(f"{place}: the target is {str(given)[:60]}. Give probabilities that add up to 1.")
    target: dict[str, float] = {}
    for key, probability in given.items():
        (label,) = labels_in([as_text(key)], place)
        target[label] = target.get(label, 0) + float(probability)
    return target


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _is_filled(item: Any) -> bool:
    return bool(str(item).strip()) if is_path(item) else len(item) > 0
