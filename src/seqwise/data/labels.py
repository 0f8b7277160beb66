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

ClassifyExample = Example[Any, tuple[str, ...]]  # The input is a text, a series of shape (T, channels), or a path.

MOST_LABELS = 5000

_MOST_RATINGS = 11
_RATING = re.compile(r"([-+]?\d{1,9}(?:[.,]\d+)?)[\s_-]*(?:stars?|星|分)?|[★⭐]+☆*")

log = logging.getLogger(__name__)


def label_spellings(
    counts: Counter[str], known: Iterable[str], key: Callable[[str], str] = str.casefold
) -> dict[str, str]:
    """The labels to respell. `per` and `PER` are one label: the known spelling wins, or else the commonest."""
    spelling = {key(label): label for label in reversed([*known, *(label for label, _ in counts.most_common())])}
    changed = {label: spelling[key(label)] for label in counts if spelling[key(label)] != label}
    if changed:
        pairs = list(map(" is ".join, changed.items()))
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
        """With the examples' new labels last, so that earlier ones keep their weights."""
        new = {label for example in examples for label in example.target} - set(self.names)
        names = self.names + sorted(new, key=lambda label: (_rating(label) is None, _rating(label), label))
        if len(names) < 2:
            found = f"every example has the label {names[0]!r}" if names else "no example has a label"
            raise InputError(
                f"{name}: {found}, so there is nothing to tell apart. Add examples of another class, check "
                "--label-column, or for DNA give --shuffled-negatives."
            )
        several = self.several or any(len(example.target) != 1 for example in examples)
        if len(names) > MOST_LABELS or (not several and 20 < len(new) > 0.9 * len(examples)):
            raise InputError(
                f"{name}: found {len(names):,} labels in {len(examples):,} examples, such as {names[-1][:40]!r}. "
                f"Labels must repeat, and the limit is {MOST_LABELS:,}. Check --label-column."
            )
        if order is None and self.names:
            ratings = self.ratings if not new else _numeric_ratings(names) if self.ratings else None
        elif order is None:
            ratings = _numeric_ratings(names) if may_be_ratings else None
        else:
            ratings = None if order == "none" else _ordered_ratings(names, order)
        counts = Counter(label for example in examples for label in example.target)
        _warn_of_oddities(new, counts)
        shares = [(counts[name] + 0.5) / (len(examples) + 1) for name in names]
        return Labels(names, shares, several, None if several else ratings)

    def log_prior(self) -> np.ndarray:
        return np.log(self.shares) - self.several * np.log1p(-np.array(self.shares))

    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        """(B, K) the likeliest label; or with several, all that are more likely than not."""
        if self.several:
            return probabilities > 0.5
        return np.arange(len(self.names)) == probabilities.argmax(1)[:, None]

    def check_coverage(self, examples: Sequence[ClassifyExample], name: str) -> None:
        found = {label for example in examples for label in example.target}
        unknown = ", ".join(sorted(found.difference(self.names))[:5])
        if found and found.isdisjoint(self.names):
            known = ", ".join(self.names[:5])
            raise InputError(
                f"{name}: found labels such as {unknown}, but the model's are {known}. Check --label-column."
            )
        if unknown:
            log.warning("%s: the model never learned labels such as %s. They count as mistakes.", name, unknown)

    def respelled(self, examples: Sequence[ClassifyExample]) -> list[ClassifyExample]:
        counts = Counter(label for example in examples for label in example.target)
        changed = label_spellings(counts, self.names, _key)
        return [
            example._replace(target=tuple(dict.fromkeys(changed.get(label, label) for label in example.target)))
            if changed
            else example
            for example in examples
        ]

    def targets(self, examples: Sequence[ClassifyExample]) -> np.ndarray:
        """(B, K) whether each example has each label. Labels that the model lacks have no column."""
        columns = {name: column for column, name in enumerate(self.names)}
        targets = np.zeros((len(examples), len(self.names)), bool)
        cells = [(row, columns[x]) for row, example in enumerate(examples) for x in example.target if x in columns]
        targets[tuple(np.array(cells, int).reshape(-1, 2).T)] = True
        return targets


def _warn_of_oddities(new: set[str], counts: Counter[str]) -> None:
    """Such labels may be meant, but are more often a slip, a row of totals or a stand-in for nothing."""
    if lone := sorted(label for label in new if counts[label] == 1):
        log.warning("%d labels have only one example, such as: %s.", len(lone), ", ".join(lone[:5]))
    if len(words := [label for label in new if _rating(label) is None]) == 1 and len(new) > 3:
        log.warning("All labels but %r are numbers. Without its rows, they could be learned as ratings.", *words)
    if joined := [label for label in new if len(parts := re.split(r"\s*[;,|]\s*", label)) > 1 and parts[0] in new]:
        log.warning("%r is read as one label. If it is several, give --label-separator.", min(joined))


def _key(label: str) -> str:
    return re.sub(r"^([-+]?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", label).casefold())


def _rating(label: str) -> float | None:
    if match := _RATING.fullmatch(_key(label).replace("\ufe0f", "")):
        return as_number(match[1]) if match[1] else float(len(match[0].rstrip("☆")))
    return None


def _numeric_ratings(names: list[str]) -> list[float] | None:
    ratings = [rating for rating in map(_rating, names) if rating is not None]
    return ratings if 3 <= len(set(ratings)) == len(names) <= _MOST_RATINGS else None


def _ordered_ratings(names: list[str], order: str) -> list[float]:
    """Numbers rate as themselves, and other labels by their place in the order, from 1."""
    keys = [_key(" ".join(label.split())) for label in re.split("[,，]", order)]
    if missing := [name for name in names if _key(name) not in keys]:
        raise InputError(f"--order lacks the labels {', '.join(missing[:10])}. List them all, lowest first.")
    numbers = [rating for rating in map(_rating, keys) if rating is not None]
    scale = numbers if len(numbers) == len(keys) and numbers == sorted(numbers) else range(1, len(keys) + 1)
    return [float(scale[keys.index(_key(name))]) for name in names]
