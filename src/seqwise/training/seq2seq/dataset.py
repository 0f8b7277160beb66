"""The data set on which an encoder and its decoder train, and the choice of a tokenizer for its texts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.data.batches import Ragged
from seqwise.errors import InputError
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer, Unit
from seqwise.features.text.tokenizer import is_unspaced
from seqwise.training.seq2seq.settings import DecoderSettings

MOST_TOKENS = 2000  # in an input or an output, since attention costs their product

_MOST_WORDS = 50_000
_SAMPLE_LINES = 50_000
_SCRIPT_SAMPLE_LINES = 2000  # that show whether the script has spaces
# Subwords need texts of more than this many characters, each on average and all together.
_SHORT_TEXT = 25
_SMALL_CORPUS = 150_000
# The number of subwords grows with the square root of the number of characters.
_SUBWORDS_PER_ROOT = 3.3
_FEWEST_SUBWORDS = 200
_MOST_SUBWORDS = 8000


@dataclass(frozen=True, kw_only=True)
class Seq2SeqDataset:
    settings: DecoderSettings
    sources: Callable[[np.ndarray, np.random.Generator], Ragged]  # the encoder's steps for these inputs, augmented
    source_lengths: np.ndarray  # (B,)
    targets: Ragged  # each input's in turn, with their ENDs
    target_counts: np.ndarray  # (B,) how many each input has
    vocabulary: int
    fingerprint: str
    dev_size: int  # inputs
    finish: Callable[[dict[str, np.ndarray], dict[str, Graph]], Bundle]  # the model with these parts, scored on dev
    inherited: dict[str, np.ndarray]  # the weights of --from
    chosen_by: str = "chrf"  # It sees progress even in one-word outputs, where BLEU stays at 0.
    ctc_share: float = 0.0  # of the loss. At 1 there is no attention decoder.
    epochs: int | None = None  # of an untimed run, if the outputs' size is no guide


def fit_tokenizer(
    texts: Sequence[str],
    places: Sequence[str],
    settings: DecoderSettings,
    start: ReversibleTokenizer | None,
    prefers_words: bool = False,
) -> tuple[ReversibleTokenizer, Ragged]:
    """Return a new tokenizer, or else `start`, with the tokens of these texts; and the texts as it encodes them."""
    tokenizer = start or _new_tokenizer(texts, settings, prefers_words)
    lines = tokenizer.split(texts)
    tokenizer = tokenizer.extended(Counter(chain.from_iterable(lines)), _MOST_WORDS)
    return tokenizer, check_token_counts(tokenizer.encode(lines), places)


def check_token_counts(encoded: Ragged, places: Sequence[str]) -> Ragged:
    """Return the encoded texts, or raise an error that names the place of one that is too long."""
    longest = encoded.lengths.max(initial=0)
    if longest > MOST_TOKENS:
        place = places[int(encoded.lengths.argmax())]
        raise InputError(
            f"{place}: the text has {longest:,} tokens, but the limit is {MOST_TOKENS:,}. Split it into sentences."
        )
    return encoded


def _new_tokenizer(texts: Sequence[str], settings: DecoderSettings, prefers_words: bool) -> ReversibleTokenizer:
    characters = sum(map(len, texts))
    step = 1 + len(texts) // _SAMPLE_LINES
    sample = texts[::step]
    has_long_texts = characters > _SHORT_TEXT * len(texts)
    is_large = characters > _SMALL_CORPUS
    wants_subwords = prefers_words or (has_long_texts and is_large)
    default_unit: Unit = "char"
    if wants_subwords and not is_unspaced(" ".join(sample[:_SCRIPT_SAMPLE_LINES])):
        default_unit = "subword"
    default_size = int(np.clip(_SUBWORDS_PER_ROOT * characters**0.5, _FEWEST_SUBWORDS, _MOST_SUBWORDS))
    unit = settings.unit or default_unit
    size = settings.vocabulary or default_size
    return ReversibleTokenizer.fit(unit, sample, size, settings.threads)
