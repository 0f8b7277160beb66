"""Tags as people spell them, spans as the tagger means them, and states as the CRF sees them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

# IOB1, BIO, IOE, BIOES, BILOU and BMES. A bare B, I or E is a prefix only when every tag is as short.
_PREFIXED = re.compile(r"([BIMELSU])[-_](.+)", re.IGNORECASE)
_UNNAMED = "SPAN"
_BEGIN, _INSIDE, _END, _SINGLE = range(4)


def is_outside(tag: str) -> bool:
    """Whether this is one of the ways in which people mark a token outside all spans."""
    return tag.lower() in ("o", "0", "_", "-", "other", "none", "out", "outside")


def prefixed_label(tag: str) -> str | None:
    match = _PREFIXED.fullmatch(tag)
    return match[2] if match else None


class Span(NamedTuple):
    start: int
    end: int
    label: str


@dataclass(frozen=True)
class Scheme:
    """How tags mark spans.

    prefixes  B-PER I-PER O     any scheme is read; BIO is written
    runs      NAME NAME O       or 1 1 0: a run of one label is a span
    tokens    NOUN NOUN VERB    every token is a span of its own
    """

    kind: Literal["prefixes", "runs", "tokens"] = "prefixes"
    outside: str = "O"

    @classmethod
    def of(cls, counts: Counter[str]) -> "Scheme":
        """The scheme of a corpus that has these tags."""
        inside = Counter({tag: count for tag, count in counts.items() if not is_outside(tag)})
        prefixed = sum(count for tag, count in inside.items() if prefixed_label(tag))
        if 2 * prefixed >= inside.total() or {"B"} < set(inside) <= set("BIMELSU"):
            return cls("prefixes")
        # Some part-of-speech sets have a rare tag "O" or "o", for onomatopoeia.
        outside, count = max(
            ((tag, n) for tag, n in counts.items() if is_outside(tag)), key=itemgetter(1), default=("", 0)
        )
        is_common = count > (0.1 if outside in ("O", "o") else 0.5) * counts.total()
        return cls("runs", outside) if is_common or set(counts) == {"0", "1"} else cls("tokens")

    def spans(self, tags: Sequence[str]) -> list[Span]:
        """Read tags as conlleval does: a tag that cannot continue a span begins one."""
        if self.kind == "tokens":
            return [Span(index, index + 1, tag) for index, tag in enumerate(tags)]
        spans: list[Span] = []
        is_open = False
        for index, tag in enumerate(tags):
            if tag == self.outside or (is_outside(tag) if self.kind == "prefixes" else tag in ("O", "o")):
                is_open = False
                continue
            prefix, label = self._parse(tag)
            if is_open and prefix in "IMEL" and label.casefold() == spans[-1].label.casefold():
                spans[-1] = spans[-1]._replace(end=index + 1)
            else:
                spans.append(Span(index, index + 1, label))
            is_open = prefix in "BIM"
        return spans

    def tags(self, spans: Iterable[tuple[int, int, str]], length: int) -> list[str]:
        tags = [self.outside] * length
        begin, inside = ("B-", "I-") if self.kind == "prefixes" else ("", "")
        for start, end, label in spans:
            tags[start:end] = [begin + label] + [inside + label] * (end - start - 1)
        return tags

    def _parse(self, tag: str) -> tuple[str, str]:
        if self.kind == "prefixes":
            if match := _PREFIXED.fullmatch(tag):
                return match[1].upper(), match[2]
            if len(tag) == 1 and tag in "BIMELSU":
                return tag, _UNNAMED
        return "I", tag


class States:
    """The CRF's states: outside, then begin, inside, end and single for each label. Or just one for each label.

    New labels add states at the end, so `--from` keeps the meaning of the old ones.
    """

    def __init__(self, scheme: Scheme, labels: Sequence[str]) -> None:
        self.labels = list(labels)
        self._numbers = {label: number for number, label in enumerate(labels)}
        self._has_spans = scheme.kind != "tokens"
        self._merges_neighbours = scheme.kind == "runs"
        if self._has_spans:
            self._label = np.append(-1, np.arange(len(labels)).repeat(4))
            role = np.append(_SINGLE, np.tile(np.arange(4), len(labels)))
        else:
            self._label = np.arange(len(labels))
            role = np.full(len(labels), _SINGLE)
        self._opens = np.isin(role, (_BEGIN, _SINGLE))
        self._closes = np.isin(role, (_END, _SINGLE))

    def __len__(self) -> int:
        return len(self._label)

    def names(self) -> list[str]:
        return (
            ["O", *(f"{role}-{label}" for label in self.labels for role in "BIES")] if self._has_spans else self.labels
        )

    def allowed(self) -> np.ndarray:
        """(K + 1, K + 1): the moves that keep spans well formed. The last state is the edge of a sentence."""
        label = np.append(self._label, -1)
        opens = np.append(self._opens, True)
        closes = np.append(self._closes, True)
        same = (label[:, None] == label) & (label >= 0)
        between_spans = closes[:, None] & opens & ~(same & self._merges_neighbours)
        return between_spans | (~closes[:, None] & ~opens & same)

    def encode(self, spans: Iterable[Span], length: int) -> list[int]:
        states = [0] * length
        for start, end, label in spans:
            if not self._has_spans:
                states[start] = self._numbers[label]
                continue
            roles = [_SINGLE] if end - start == 1 else [_BEGIN, *[_INSIDE] * (end - start - 2), _END]
            states[start:end] = [1 + 4 * self._numbers[label] + role for role in roles]
        return states

    def decode(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts, ends and label numbers of the spans along a well-formed path."""
        labels = self._label[states]
        starts = np.flatnonzero(self._opens[states] & (labels >= 0))
        return starts, np.flatnonzero(self._closes[states] & (labels >= 0)) + 1, labels[starts]
