"""Let a language model of any unit judge prefixes of speech as they grow."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.decoding.language_model import LanguageGraphs
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.tokenizer import is_unspaced
from seqwise.features.text.vocabulary import END, UNKNOWN

_SPELLING = 2.0  # nats for each character of a word that the language model does not know
_UNKNOWN_WORD = 4.0  # what such a word is guessed to cost besides, until it is whole


class LMScorer:
    """A language model, with its text in the letter case of the recogniser's.

    Every character also earns what it costs this model on average, so that its weight does not favour saying less.
    """

    def __init__(self, bundle: Bundle, speech: ReversibleTokenizer) -> None:
        self.graphs = LanguageGraphs(bundle, 1)
        self.speech = speech
        self.tokenizer = ReversibleTokenizer.from_dict(bundle.preprocessor, bundle.weights["subwords"])
        self.usual_cost = math.log(2) * min(bundle.scores.get("bits_per_character", 2), 8)
        theirs, ours = ("".join(tokenizer.vocabulary.entries) for tokenizer in (self.tokenizer, speech))
        self.recase = str.upper if theirs.isupper() else str.lower if ours.isupper() or theirs.islower() else str
        self.coverage = np.mean(
            [self.recase(character) in theirs for character in set(ours) if character.isalnum()] or [True]
        )
        self.words = sorted(self.tokenizer.vocabulary.entries) if self.tokenizer.unit == "word" else None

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
        self.parent = parent
        self.token = token
        self.children = dict[int, _Context]()
        self.state: np.ndarray | None = None
        self.scores = np.zeros(0)

    def child(self, token: int) -> "_Context":
        return self.children.get(token) or self.children.setdefault(token, _Context(self, token))


class _Prefix(NamedTuple):
    context: _Context
    partial: str  # the text since its last token
    symbol: str


class ShallowFusion:
    """For one search. A character model judges each symbol at once, and other models each word when it ends."""

    def __init__(self, lm_scorer: LMScorer, weight: float) -> None:
        self.lm_scorer = lm_scorer
        self.weight = weight
        self.prefixes = [_Prefix(_Context(None, END), "", "")]

    def extend(self, parents: list[int], symbols: list[int]) -> np.ndarray:
        lm_scorer = self.lm_scorer
        before = [self.prefixes[parent] for parent in parents]
        tokens = list(map(lm_scorer.speech.token, symbols))
        texts = [
            old.partial + lm_scorer.recase(lm_scorer.speech.spell(new, old.symbol))
            for old, new in zip(before, tokens, strict=True)
        ]
        wholes, partials = zip(*map(self._parted, texts), strict=True)
        contexts, gains = self._read([old.context for old in before], wholes)
        self.prefixes += map(_Prefix, contexts, partials, tokens)
        guesses = [
            lm_scorer.guess(new.strip()) - lm_scorer.guess(old.partial.strip())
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
            context.scores[END] - self.lm_scorer.guess(old.partial.strip())
            for context, old in zip(contexts, chosen, strict=True)
        ]
        return self.weight * (gains + ends)

    def _parted(self, text: str) -> tuple[str, str]:
        """What can be judged now, and the rest."""
        if self.lm_scorer.tokenizer.unit == "char" or (not text.isascii() and is_unspaced(text[-1:])):
            return text, ""
        whole, space, partial = text.rpartition(" ")
        return whole.rstrip(), space + partial

    def _read(self, contexts: list[_Context], texts: Sequence[str]) -> tuple[list[_Context], np.ndarray]:
        """Each context after its text, and what that text gains."""
        tokenizer = self.lm_scorer.tokenizer
        gains = self.lm_scorer.usual_cost * np.array(list(map(len, texts)), float)
        rows = [row for row, text in enumerate(texts) if text]
        lines = (
            tokenizer.split([texts[row] if tokenizer.unit == "char" else texts[row].strip() for row in rows])
            if rows
            else []
        )
        for place in range(max(map(len, lines), default=0)):
            going = [(row, line[place]) for row, line in zip(rows, lines, strict=True) if place < len(line)]
            self._prepare([contexts[row] for row, _ in going])
            for row, token in going:
                known = tokenizer.vocabulary.rows.get(token, UNKNOWN)
                gains[row] += contexts[row].scores[known] - (0 if known else _SPELLING * (len(token) + 1))
                contexts[row] = contexts[row].child(known)
        return contexts, gains

    def _prepare(self, contexts: list[_Context]) -> None:
        if unread := [context for context in dict.fromkeys(contexts) if context.state is None]:
            zeros = self.lm_scorer.graphs.start(1)[1][0]
            states = np.stack(
                [zeros if one.parent is None or one.parent.state is None else one.parent.state for one in unread]
            )
            scores, states = self.lm_scorer.graphs.step(np.array([context.token for context in unread]), states)
            for context, own_scores, state in zip(unread, scores, states, strict=True):
                context.scores = own_scores
                context.state = state
