"""A classifier's labels: their spelling, their order, and whether an input may have several."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seqwise.data.examples import Example
from seqwise.errors import InputError
from seqwise.io.tables.cells import as_number

# A hard target is the labels that apply, and a soft one has a probability for each. Both iterate over labels.
LabelTarget = tuple[str, ...] | dict[str, float]
ClassifyExample = Example[Any, LabelTarget]  # The input is a text, a series of shape (T, channels), or a path.

MOST_LABELS = 5000

# More labels than this, with nearly one for each example, are ids or texts.
_FEW_LABELS = 20
_MOST_DISTINCT_SHARE = 0.9
_LEAST_RATINGS = 3
_MOST_RATINGS = 11
_RATING = re.compile(r"([-+]?\d{1,9}(?:[.,]\d+)?)[\s_-]*(?:stars?|星|分)?|[★⭐]+☆*")
_WHOLE_DECIMAL = re.compile(r"^([-+]?\d+)[.,]0+$")
_LABEL_SEPARATOR = re.compile(r"\s*[;,|]\s*")

log = logging.getLogger(__name__)


def hard_labels(example: ClassifyExample) -> tuple[str, ...]:
    """Return the labels that the example is counted and scored by. Of a soft target, that is the likeliest."""
    if isinstance(example.target, dict):
        return (max(example.target, key=example.target.__getitem__),)
    return example.target


def label_counts(examples: Iterable[ClassifyExample]) -> Counter[str]:
    return Counter(label for example in examples for label in hard_labels(example))


def label_spellings(
    counts: Counter[str], known: Iterable[str], key: Callable[[str], str] = str.casefold
) -> dict[str, str]:
    """Return the labels to respell. `per` and `PER` are one label: the known spelling wins, or else the commonest."""
    commonest_first = [label for label, _ in counts.most_common()]
    spellings: dict[str, str] = {}
    for label in (*known, *commonest_first):
        spellings.setdefault(key(label), label)
    changed = {label: spellings[key(label)] for label in counts if spellings[key(label)] != label}
    if changed:
        pairs = [f"{old} is {new}" for old, new in changed.items()]
        log.warning("Labels that differ only in case or form are merged: %s.", ", ".join(pairs[:10]))
    return changed


@dataclass(frozen=True)
class Labels:
    names: list[str]
    shares: list[float] = field(default_factory=list)  # of the training examples that have each
    several: bool = False  # An input may have any number of them.
    ratings: list[float] | None = None  # for each name, if they are ordered

    def extended(
        self, examples: Sequence[ClassifyExample], order: str | None, may_be_ratings: bool, name: str
    ) -> "Labels":
        """Return these labels with the examples' new ones last, so that earlier ones keep their weights."""
        new = {label for example in examples for label in example.target} - set(self.names)
        names = self.names + sorted(new, key=_numbers_first)
        if len(names) < 2:
            found = f"every example has the label {names[0]!r}" if names else "no example has a label"
            raise InputError(
                f"{name}: {found}, so there is nothing to tell apart. Add examples of another class, check "
                "--label-column, or for DNA give --shuffled-negatives."
            )
        several = self.several or any(len(hard_labels(example)) != 1 for example in examples)
        hardly_repeat = len(new) > max(_FEW_LABELS, _MOST_DISTINCT_SHARE * len(examples))
        if len(names) > MOST_LABELS or (hardly_repeat and not several):
            raise InputError(
                f"{name}: found {len(names):,} labels in {len(examples):,} examples, such as {names[-1][:40]!r}. "
                f"Labels must repeat, and the limit is {MOST_LABELS:,}. Check --label-column."
            )
        ratings = self._ratings_for(names, order, may_be_ratings)
        counts = label_counts(examples)
        _warn_of_oddities(new, counts)
        shares = [(counts[label] + 0.5) / (len(examples) + 1) for label in names]  # smoothed, so that none is 0 or 1
        return Labels(names, shares, several, None if several else ratings)

    def log_prior(self) -> np.ndarray:
        """Return each label's log share, or with several labels its log odds."""
        if self.several:
            return np.log(self.shares) - np.log1p(-np.array(self.shares))
        return np.log(self.shares)

    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        """Return a mask (B, K) of the likeliest label, or with several, of all that are more likely than not."""
        if self.several:
            return probabilities > 0.5
        return np.arange(len(self.names)) == probabilities.argmax(1)[:, None]

    def check_coverage(self, examples: Sequence[ClassifyExample], name: str) -> None:
        """Warn of labels that the model lacks, and refuse examples that have no others."""
        found = set(label_counts(examples))
        unknown = ", ".join(sorted(found.difference(self.names))[:5])
        if found and found.isdisjoint(self.names):
            known = ", ".join(self.names[:5])
            raise InputError(
                f"{name}: found labels such as {unknown}, but the model's are {known}. Check --label-column."
            )
        if unknown:
            log.warning("%s: the model never learned labels such as %s. They count as mistakes.", name, unknown)

    def respelled(self, examples: Sequence[ClassifyExample]) -> list[ClassifyExample]:
        """Return the examples with one spelling for each label."""
        counts = Counter(label for example in examples for label in example.target)
        changed = label_spellings(counts, self.names, _key)
        if not changed:
            return list(examples)
        return [example._replace(target=_respelled(example.target, changed)) for example in examples]

    def targets(self, examples: Sequence[ClassifyExample]) -> np.ndarray:
        """Return whether each example has each label (B, K). Labels that the model lacks have no column."""
        column_of = {name: column for column, name in enumerate(self.names)}
        rows = []
        columns = []
        for row, example in enumerate(examples):
            for label in hard_labels(example):
                if label in column_of:
                    rows.append(row)
                    columns.append(column_of[label])
        targets = np.zeros((len(examples), len(self.names)), bool)
        targets[rows, columns] = True
        return targets

    def soft_targets(self, examples: Sequence[ClassifyExample]) -> np.ndarray | None:
        """Return each example's probability of each label (B, K), or None if every target is hard."""
        if not any(isinstance(example.target, dict) for example in examples):
            return None
        probabilities = self.targets(examples).astype(np.float32)
        for row, example in enumerate(examples):
            if isinstance(example.target, dict):
                probabilities[row] = [example.target.get(label, 0) for label in self.names]
        return probabilities

    def _ratings_for(self, names: list[str], order: str | None, may_be_ratings: bool) -> list[float] | None:
        """Return the rating of each of `names`, which start with these labels, if they are ordered."""
        if order is not None:
            return None if order == "none" else _ordered_ratings(names, order)
        if names == self.names:
            return self.ratings
        if self.names:  # The --from model has settled whether its labels are ratings.
            may_be_ratings = bool(self.ratings)
        return _numeric_ratings(names) if may_be_ratings else None


def _respelled(target: LabelTarget, changed: dict[str, str]) -> LabelTarget:
    if not isinstance(target, dict):
        return tuple(dict.fromkeys(changed.get(label, label) for label in target))
    merged: dict[str, float] = {}
    for label, probability in target.items():
        spelling = changed.get(label, label)
        merged[spelling] = merged.get(spelling, 0) + probability
    return merged


def _warn_of_oddities(new: set[str], counts: Counter[str]) -> None:
    """Warn of labels that may be meant, but are more often a slip, a row of totals or a stand-in for nothing."""
    lone = sorted(label for label in new if counts[label] == 1)
    if lone:
        log.warning("%d labels have only one example, such as: %s.", len(lone), ", ".join(lone[:5]))
    words = [label for label in new if _rating(label) is None]
    if len(words) == 1 and len(new) > _LEAST_RATINGS:
        log.warning("All labels but %r are numbers. Without its rows, they could be learned as ratings.", words[0])
    joined = []
    for label in new:
        first, *others = _LABEL_SEPARATOR.split(label)
        if others and first in new:
            joined.append(label)
    if joined:
        log.warning("%r is read as one label. If it is several, give --label-separator.", min(joined))


def _key(label: str) -> str:
    """Return what the spellings of one label have in common: `4.0` is `4`, and `POS` is `pos`."""
    return _WHOLE_DECIMAL.sub(r"\1", unicodedata.normalize("NFKC", label).casefold())


def _numbers_first(label: str) -> tuple[bool, float | None, str]:
    rating = _rating(label)
    return rating is None, rating, label


def _rating(label: str) -> float | None:
    """Return the number that a label such as `4`, `4 stars` or `★★★★☆` stands for, if it stands for one."""
    match = _RATING.fullmatch(_key(label).replace("\ufe0f", ""))  # An emoji star may have this selector after it.
    if not match:
        return None
    if match[1]:
        return as_number(match[1])
    return float(len(match[0].rstrip("☆")))


def _numeric_ratings(names: list[str]) -> list[float] | None:
    ratings = [rating for rating in map(_rating, names) if rating is not None]
    are_distinct_numbers = len(set(ratings)) == len(names)
    return ratings if are_distinct_numbers and _LEAST_RATINGS <= len(names) <= _MOST_RATINGS else None


def _ordered_ratings(names: list[str], order: str) -> list[float]:
    """Rate rising numbers as themselves, and other labels by their place in the order, from 1."""
    keys = [_key(" ".join(label.split())) for label in re.split("[,，]", order)]
    if missing := [name for name in names if _key(name) not in keys]:
        raise InputError(f"--order lacks the labels {', '.join(missing[:10])}. List them all, lowest first.")
    numbers = [rating for rating in map(_rating, keys) if rating is not None]
    are_rising_numbers = len(numbers) == len(keys) and numbers == sorted(numbers)
    scale = numbers if are_rising_numbers else range(1, len(keys) + 1)
    return [float(scale[keys.index(_key(name))]) for name in names]
