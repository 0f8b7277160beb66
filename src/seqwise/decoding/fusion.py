"""Shallow fusion: a language model of any unit scores the prefixes of a transcript as they grow."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.decoding.language_model import LanguageGraphs
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.tokenizer import is_unspaced
from seqwise.features.text.vocabulary import END, UNKNOWN

_SPELLING_COST = 2.0  # nats for each character of a word that the language model does not know
_UNKNOWN_WORD_COST = 4.0  # what such a word is guessed to cost besides, until it is whole
_USUAL_BITS = 2  # for a character, if the language model has no dev score
_MAX_BITS = 8


class LMScorer:
    """A language model, with its text in the letter case of the recogniser's.

    Every character also earns what it costs this model on average, so that its weight does not favour saying less.
    """

    def __init__(self, bundle: Bundle, speech: ReversibleTokenizer) -> None:
        self.graphs = LanguageGraphs(bundle, 1)
        self.speech = speech
        self.tokenizer = ReversibleTokenizer.from_dict(bundle.preprocessor, bundle.weights["subwords"])
        bits = bundle.scores.get("bits_per_character", _USUAL_BITS)
        self.usual_cost = math.log(2) * min(bits, _MAX_BITS)
        lm_text = "".join(self.tokenizer.vocabulary.entries)
        speech_text = "".join(speech.vocabulary.entries)
        self.recase = _case_converter(speech_text, lm_text)
        is_known = [self.recase(character) in lm_text for character in set(speech_text) if character.isalnum()]
        self.coverage = np.mean(is_known) if is_known else 1.0
        self.words = sorted(self.tokenizer.vocabulary.entries) if self.tokenizer.unit == "word" else None

    def partial_word_score(self, partial: str) -> float:
        """Estimate the score of an unfinished word. It is 0, unless the word can only become an unknown one."""
        if not partial or self.words is None:
            return 0.0
        at = bisect_left(self.words, partial)
        if at < len(self.words) and self.words[at].startswith(partial):
            return 0.0
        return -_UNKNOWN_WORD_COST - len(partial) * max(_SPELLING_COST - self.usual_cost, 0)


def _case_converter(speech_text: str, lm_text: str) -> Callable[[str], str]:
    """Return the function that puts the recogniser's text in the language model's letter case."""
    if lm_text.isupper():
        return str.upper
    if speech_text.isupper() or lm_text.islower():
        return str.lower
    return str


class _Context:
    """Some tokens that the language model has been given. It reads the last only when asked what follows."""

    def __init__(self, parent: "_Context | None", token: int) -> None:
        self.parent = parent
        self.token = token
        self.children: dict[int, _Context] = {}
        self.state: np.ndarray | None = None
        self.scores = np.zeros(0)

    def child(self, token: int) -> "_Context":
        if token not in self.children:
            self.children[token] = _Context(self, token)
        return self.children[token]


class _Prefix(NamedTuple):
    context: _Context
    partial: str  # the text since its last token
    symbol: str


class ShallowFusion:
    """Scores the prefixes of one search: each symbol with a character model, or else each word when it ends."""

    def __init__(self, lm_scorer: LMScorer, weight: float) -> None:
        self.lm_scorer = lm_scorer
        self.weight = weight
        self.prefixes = [_Prefix(_Context(None, END), "", "")]

    def extend(self, parents: list[int], symbols: list[int]) -> np.ndarray:
        lm_scorer = self.lm_scorer
        before = [self.prefixes[parent] for parent in parents]
        tokens = list(map(lm_scorer.speech.token, symbols))
        texts = []
        for old, token in zip(before, tokens, strict=True):
            spelled = lm_scorer.speech.spell(token, old.symbol)
            texts.append(old.partial + lm_scorer.recase(spelled))
        wholes, partials = zip(*map(self._split_unfinished, texts), strict=True)
        contexts, gains = self._read([old.context for old in before], wholes)
        self.prefixes += map(_Prefix, contexts, partials, tokens)
        estimates = [
            lm_scorer.partial_word_score(new.strip()) - lm_scorer.partial_word_score(old.partial.strip())
            for old, new in zip(before, partials, strict=True)
        ]
        return self.weight * (gains + estimates)

    def finish(self, prefixes: list[int]) -> np.ndarray:
        chosen = [self.prefixes[prefix] for prefix in prefixes]
        last_words = [prefix.partial.rstrip() for prefix in chosen]
        contexts, gains = self._read([prefix.context for prefix in chosen], last_words)
        self._compute_scores(contexts)
        ends = [
            context.scores[END] - self.lm_scorer.partial_word_score(old.partial.strip())
            for context, old in zip(contexts, chosen, strict=True)
        ]
        return self.weight * (gains + ends)

    def _split_unfinished(self, text: str) -> tuple[str, str]:
        """Split a text into what can be scored now, and an unfinished word."""
        if self.lm_scorer.tokenizer.unit == "char":
            return text, ""
        if not text.isascii() and is_unspaced(text[-1:]):
            return text, ""
        whole, space, partial = text.rpartition(" ")
        return whole.rstrip(), space + partial

    def _read(self, contexts: list[_Context], texts: Sequence[str]) -> tuple[list[_Context], np.ndarray]:
        """Return each context after its text, and the score that the text adds."""
        tokenizer = self.lm_scorer.tokenizer
        gains = self.lm_scorer.usual_cost * np.array(list(map(len, texts)), float)
        rows = [row for row, text in enumerate(texts) if text]
        if not rows:
            return contexts, gains
        new_texts = [texts[row] for row in rows]
        if tokenizer.unit != "char":
            new_texts = [text.strip() for text in new_texts]
        lines = tokenizer.split(new_texts)
        for position in range(max(map(len, lines))):
            live = [(row, line[position]) for row, line in zip(rows, lines, strict=True) if position < len(line)]
            self._compute_scores([contexts[row] for row, _ in live])
            for row, token in live:
                token_id = tokenizer.vocabulary.rows.get(token, UNKNOWN)
                score = contexts[row].scores[token_id]
                if token_id == UNKNOWN:
                    score = score - _SPELLING_COST * (len(token) + 1)
                gains[row] += score
                contexts[row] = contexts[row].child(token_id)
        return contexts, gains

    def _compute_scores(self, contexts: list[_Context]) -> None:
        """Let the language model read the last token of each context that has no scores yet, in one batch."""
        unread = [context for context in dict.fromkeys(contexts) if context.state is None]
        if not unread:
            return
        graphs = self.lm_scorer.graphs
        _, first_states = graphs.start(1)
        before = []
        for context in unread:
            if context.parent is None or context.parent.state is None:
                before.append(first_states[0])
            else:
                before.append(context.parent.state)
        tokens = np.array([context.token for context in unread])
        scores, states = graphs.step(tokens, np.stack(before))
        for context, own_scores, state in zip(unread, scores, states, strict=True):
            context.scores = own_scores
            context.state = state
