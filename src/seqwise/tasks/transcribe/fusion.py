"""Let a language model of any unit judge prefixes of speech as they grow."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqwise.data.tokenizer import is_unspaced
from seqwise.data.units import Units
from seqwise.data.vocabulary import END, UNKNOWN
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.language import LanguageGraphs

_SPELLING = 2.0  # nats for each character of a word that the language model does not know
_UNKNOWN_WORD = 4.0  # what such a word is guessed to cost besides, until it is whole


class Judge:
    """A language model, with its text in the letter case of the recogniser's.

    Every character also earns what it costs this model on average, so that its weight does not favour saying less.
    """

    def __init__(self, bundle: Bundle, speech: Units) -> None:
        self.graphs, self.speech = LanguageGraphs(bundle, 1), speech
        self.units = Units.restored(bundle.preparation, bundle.weights["subwords"])
        self.usual_cost = math.log(2) * min(bundle.scores.get("bits_per_character", 2), 8)
        theirs, ours = ("".join(units.vocabulary.entries) for units in (self.units, speech))
        self.recase = str.upper if theirs.isupper() else str.lower if ours.isupper() or theirs.islower() else str
        self.coverage = np.mean(
            [self.recase(character) in theirs for character in set(ours) if character.isalnum()] or [True]
        )
        self.words = sorted(self.units.vocabulary.entries) if self.units.unit == "word" else None

    def guess(self, partial: str) -> float:
        """For an unfinished word: nothing, unless it can only become an unknown one."""
        if not partial or self.words is None:
            return 0.0
        at = bisect_left(self.words, partial)
        if at < len(self.words) and self.words[at].startswith(partial):
            return 0.0
        return -_UNKNOWN_WORD - len(partial) * max(_SPELLING - self.usual_cost, 0)


class _Context:
    """Some tokens that the language model has been given. It reads the last only when asked what follows."""

    def __init__(self, parent: "_Context | None", token: int) -> None:
        self.parent, self.token, self.children = parent, token, dict[int, _Context]()
        self.state: np.ndarray | None = None
        self.scores = np.zeros(0)

    def child(self, token: int) -> "_Context":
        return self.children.get(token) or self.children.setdefault(token, _Context(self, token))


class _Prefix(NamedTuple):
    context: _Context
    partial: str  # the text since its last token
    symbol: str


class Fuser:
    """For one search. A character model judges each symbol at once, and other models each word when it ends."""

    def __init__(self, judge: Judge, weight: float) -> None:
        self.judge, self.weight = judge, weight
        self.prefixes = [_Prefix(_Context(None, END), "", "")]

    def extend(self, parents: list[int], symbols: list[int]) -> np.ndarray:
        judge, before = self.judge, [self.prefixes[parent] for parent in parents]
        tokens = list(map(judge.speech.token, symbols))
        texts = [
            old.partial + judge.recase(judge.speech.spell(new, old.symbol))
            for old, new in zip(before, tokens, strict=True)
        ]
        wholes, partials = zip(*map(self._parted, texts), strict=True)
        contexts, gains = self._read([old.context for old in before], wholes)
        self.prefixes += map(_Prefix, contexts, partials, tokens)
        guesses = [
            judge.guess(new.strip()) - judge.guess(old.partial.strip())
            for old, new in zip(before, partials, strict=True)
        ]
        return self.weight * (gains + guesses)

    def finish(self, prefixes: list[int]) -> np.ndarray:
        chosen = [self.prefixes[prefix] for prefix in prefixes]
        contexts, gains = self._read(
            [prefix.context for prefix in chosen], [prefix.partial.rstrip() for prefix in chosen]
        )
        self._prepare(contexts)
        ends = [
            context.scores[END] - self.judge.guess(old.partial.strip())
            for context, old in zip(contexts, chosen, strict=True)
        ]
        return self.weight * (gains + ends)

    def _parted(self, text: str) -> tuple[str, str]:
        """What can be judged now, and the rest."""
        if self.judge.units.unit == "char" or (not text.isascii() and is_unspaced(text[-1:])):
            return text, ""
        whole, space, partial = text.rpartition(" ")
        return whole.rstrip(), space + partial

    def _read(self, contexts: list[_Context], texts: Sequence[str]) -> tuple[list[_Context], np.ndarray]:
        """Each context after its text, and what that text gains."""
        units, gains = self.judge.units, self.judge.usual_cost * np.array(list(map(len, texts)), float)
        rows = [row for row, text in enumerate(texts) if text]
        lines = (
            units.split([texts[row] if units.unit == "char" else texts[row].strip() for row in rows]) if rows else []
        )
        for place in range(max(map(len, lines), default=0)):
            going = [(row, line[place]) for row, line in zip(rows, lines, strict=True) if place < len(line)]
            self._prepare([contexts[row] for row, _ in going])
            for row, token in going:
                known = units.vocabulary.rows.get(token, UNKNOWN)
                gains[row] += contexts[row].scores[known] - (0 if known else _SPELLING * (len(token) + 1))
                contexts[row] = contexts[row].child(known)
        return contexts, gains

    def _prepare(self, contexts: list[_Context]) -> None:
        if unread := [context for context in dict.fromkeys(contexts) if context.state is None]:
            zeros = self.judge.graphs.start(1)[1][0]
            states = np.stack(
                [zeros if one.parent is None or one.parent.state is None else one.parent.state for one in unread]
            )
            scores, states = self.judge.graphs.step(np.array([context.token for context in unread]), states)
            for context, own_scores, state in zip(unread, scores, states, strict=True):
                context.scores, context.state = own_scores, state
