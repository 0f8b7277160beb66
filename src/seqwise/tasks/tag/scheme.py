"""Convert between the tags in a file, labelled spans, and the states of the CRF."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

# IOB1, BIO, IOE, BIOES, BILOU and BMES. A bare B, I or E is a prefix only when every tag is as short.
_PREFIXED = re.compile(r"([BIMELSU])[-_](.+)", re.IGNORECASE)
_PREFIXES = frozenset("BIMELSU")
_CONTINUING_PREFIXES = "IMEL"  # A token with one of these may continue a span.
_OPEN_PREFIXES = "BIM"  # The token after one of these may.
_UNNAMED = "SPAN"

# Without prefixes, a tag means "outside" only if it has more than this share of the tokens. Some part-of-speech sets
# have a rare tag "O" or "o", for onomatopoeia.
_LEAST_SHARE_OF_O = 0.1
_LEAST_SHARE_OF_OTHER_OUTSIDE = 0.5

_ROLE_COUNT = 4
_BEGIN, _INSIDE, _END, _SINGLE = range(_ROLE_COUNT)
_NO_LABEL = -1


def is_outside(tag: str) -> bool:
    """Return whether this is one of the ways in which people mark a token outside all spans."""
    return tag.lower() in ("o", "0", "_", "-", "other", "none", "out", "outside")


def prefixed_label(tag: str) -> str | None:
    """Return the label of a tag such as `B-PER`, or None if the tag has no prefix."""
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
        """Return the scheme of a corpus that has these tags."""
        inside = Counter({tag: count for tag, count in counts.items() if not is_outside(tag)})
        prefixed = sum(count for tag, count in inside.items() if prefixed_label(tag))
        is_mostly_prefixed = prefixed >= inside.total() / 2
        has_bare_prefixes = "B" in inside and len(inside) > 1 and _PREFIXES.issuperset(inside)
        if is_mostly_prefixed or has_bare_prefixes:
            return cls("prefixes")

        outside = max(filter(is_outside, counts), key=lambda tag: counts[tag], default=None)
        if outside is None:
            return cls("tokens")
        least_share = _LEAST_SHARE_OF_O if outside in ("O", "o") else _LEAST_SHARE_OF_OTHER_OUTSIDE
        is_common = counts[outside] > least_share * counts.total()
        is_binary = set(counts) == {"0", "1"}
        if is_common or is_binary:
            return cls("runs", outside)
        return cls("tokens")

    def spans(self, tags: Sequence[str]) -> list[Span]:
        """Read tags as conlleval does: a tag that cannot continue a span begins one."""
        if self.kind == "tokens":
            return [Span(index, index + 1, tag) for index, tag in enumerate(tags)]
        spans: list[Span] = []
        is_open = False
        for index, tag in enumerate(tags):
            if tag == self.outside or self._also_means_outside(tag):
                is_open = False
                continue
            prefix, label = self._parse(tag)
            if is_open and prefix in _CONTINUING_PREFIXES and label.casefold() == spans[-1].label.casefold():
                spans[-1] = spans[-1]._replace(end=index + 1)
            else:
                spans.append(Span(index, index + 1, label))
            is_open = prefix in _OPEN_PREFIXES
        return spans

    def tags(self, spans: Iterable[tuple[int, int, str]], length: int) -> list[str]:
        """Return the tags that mark these spans in a sentence of `length` tokens."""
        tags = [self.outside] * length
        for start, end, label in spans:
            if self.kind == "prefixes":
                tags[start:end] = ["B-" + label] + ["I-" + label] * (end - start - 1)
            else:
                tags[start:end] = [label] * (end - start)
        return tags

    def _also_means_outside(self, tag: str) -> bool:
        if self.kind == "prefixes":
            return is_outside(tag)
        return tag in ("O", "o")

    def _parse(self, tag: str) -> tuple[str, str]:
        """Return a tag's prefix and its label. A tag without a prefix counts as inside."""
        if self.kind == "prefixes":
            if match := _PREFIXED.fullmatch(tag):
                return match[1].upper(), match[2]
            if tag in _PREFIXES:
                return tag, _UNNAMED
        return "I", tag


class States:
    """The CRF's states: outside, then begin, inside, end and single for each label. Or just one for each label.

    New labels add states at the end, so `--from` keeps the meaning of the old ones.
    """

    def __init__(self, scheme: Scheme, labels: Sequence[str]) -> None:
        self.labels = list(labels)
        self._label_ids = {label: label_id for label_id, label in enumerate(labels)}
        self._has_spans = scheme.kind != "tokens"
        self._merges_neighbours = scheme.kind == "runs"
        if self._has_spans:
            self._state_labels = np.append(_NO_LABEL, np.arange(len(labels)).repeat(_ROLE_COUNT))
            roles = np.append(_SINGLE, np.tile(np.arange(_ROLE_COUNT), len(labels)))
        else:
            self._state_labels = np.arange(len(labels))
            roles = np.full(len(labels), _SINGLE)
        self._opens = np.isin(roles, (_BEGIN, _SINGLE))
        self._closes = np.isin(roles, (_END, _SINGLE))

    def __len__(self) -> int:
        return len(self._state_labels)

    def names(self) -> list[str]:
        if not self._has_spans:
            return self.labels
        names = ["O"]
        for label in self.labels:
            names += [f"{role}-{label}" for role in "BIES"]
        return names

    def allowed(self) -> np.ndarray:
        """Return which transitions (K + 1, K + 1) keep spans well formed. The last state is the edge of a sentence."""
        labels = np.append(self._state_labels, _NO_LABEL)
        opens = np.append(self._opens, True)
        closes = np.append(self._closes, True)
        same_label = (labels[:, None] == labels) & (labels != _NO_LABEL)
        within_span = ~closes[:, None] & ~opens & same_label
        between_spans = closes[:, None] & opens
        if self._merges_neighbours:  # Two neighbouring runs of one label would be one run.
            between_spans &= ~same_label
        return between_spans | within_span

    def encode(self, spans: Iterable[Span], length: int) -> list[int]:
        """Return the state of each token in a sentence that has these spans."""
        states = [0] * length
        for start, end, label in spans:
            if not self._has_spans:
                states[start] = self._label_ids[label]
                continue
            first_state = 1 + _ROLE_COUNT * self._label_ids[label]  # State 0 is outside.
            if end - start == 1:
                states[start] = first_state + _SINGLE
            else:
                states[start:end] = [first_state + _INSIDE] * (end - start)
                states[start] = first_state + _BEGIN
                states[end - 1] = first_state + _END
        return states

    def decode(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the starts, ends and label numbers of the spans along a well-formed path."""
        labels = self._state_labels[states]
        is_in_span = labels != _NO_LABEL
        starts = np.flatnonzero(self._opens[states] & is_in_span)
        ends = np.flatnonzero(self._closes[states] & is_in_span) + 1
        return starts, ends, labels[starts]
